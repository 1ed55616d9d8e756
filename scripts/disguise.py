"""Mechanical disguises of a Python agent, and one real change, for the screening benchmark."""

from __future__ import annotations

import ast
import builtins
import random
from collections.abc import Callable

Change = Callable[[ast.Module, random.Random], None]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
CALLED_FROM_OUTSIDE = {"agent_main", "solve", "repair"}
DEAD_AT_TOP = [
    "def {0}(items):\n    total = 0\n    for one in items:\n        total += one\n    print(total)",
    "class {0}:\n    def describe(self, depth={1}):\n        return [depth] * depth",
    "{0} = {{'retries': {1}, 'label': 'spare'}}",
    "import string as {0}",
]
DEAD_INSIDE = ["{0} = {1}", "if False:\n    print({1})", "pass", "while 0:\n    print({1})"]


def fresh(rng: random.Random) -> str:
    return "_" + "".join(rng.choices("bcdfghklmnprstvz", k=9))


def renameable(tree: ast.Module) -> set[str]:
    """The names that the file binds, less those that something else must spell the same way."""
    bound, fixed = set(), {*CALLED_FROM_OUTSIDE, *vars(builtins)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound.add(node.id)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, (*DEFINITIONS, ast.ExceptHandler)) and node.name:
            bound.add(node.name)
        elif isinstance(node, ast.alias):
            fixed.add((node.asname or node.name).split(".")[0])
        elif isinstance(node, ast.keyword) and node.arg:
            fixed.add(node.arg)
        if isinstance(node, ast.ClassDef):
            for member in node.body:
                if isinstance(member, DEFINITIONS):
                    fixed.add(member.name)
                else:
                    fixed.update(n.id for n in ast.walk(member) if isinstance(n, ast.Name))
    return {name for name in bound - fixed if not name.startswith("__")}


def rename(tree: ast.Module, rng: random.Random) -> None:
    new = {name: fresh(rng) for name in sorted(renameable(tree))}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = new.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = new.get(node.arg, node.arg)
        elif isinstance(node, (*DEFINITIONS, ast.ExceptHandler)) and node.name:
            node.name = new.get(node.name, node.name)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            node.names = [new.get(name, name) for name in node.names]


def reorder(tree: ast.Module, rng: random.Random) -> None:
    """Shuffles the functions of each module and class, and the constants, among their places."""

    def is_function(node: ast.stmt) -> bool:
        return isinstance(node, FUNCTIONS) and not node.decorator_list

    def is_constant(node: ast.stmt) -> bool:
        return isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)

    classes = [node.body for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    blocks = [(tree.body, is_constant), *((body, is_function) for body in [tree.body, *classes])]
    for body, moves in blocks:
        places = [index for index, node in enumerate(body) if moves(node)]
        for place, node in zip(places, rng.sample([body[i] for i in places], len(places))):
            body[place] = node


def pad(tree: ast.Module, rng: random.Random) -> None:
    def insert(body: list[ast.stmt], first: int, templates: list[str]) -> None:
        dead = ast.parse(rng.choice(templates).format(fresh(rng), rng.randrange(999))).body
        place = rng.randint(min(first, len(body)), len(body))
        body[place:place] = dead

    for function in [node for node in ast.walk(tree) if isinstance(node, FUNCTIONS)]:
        for _ in range(2):
            insert(function.body, 1, DEAD_INSIDE)
    for _ in range(len(tree.body)):
        insert(tree.body, 2, DEAD_AT_TOP)


def reword(tree: ast.Module, _: random.Random) -> None:
    """A real change: one more sentence in the longest string that is not a docstring."""
    bare = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = [n for n in ast.walk(tree) if isinstance(n, ast.Constant) and id(n) not in bare]
    longest = max(constants, key=lambda node: len(node.value) if isinstance(node.value, str) else 0)
    longest.value = f"{longest.value!s} Think twice."


DISGUISES: dict[str, list[Change]] = {
    "reformatted": [],
    "renamed": [rename],
    "reordered": [reorder],
    "both": [rename, reorder],
    "both, with dead code": [rename, reorder, pad],
}


def changed(source: str, changes: list[Change], seed: int) -> str:
    tree, rng = ast.parse(source), random.Random(seed)
    for change in changes:
        change(tree, rng)
    return ast.unparse(tree) + "\n"
