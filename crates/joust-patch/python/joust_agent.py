"""Runs a `BaseAgent` bundle, unchanged, as a program that speaks joust's agent protocol."""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from types import ModuleType

from agent.base import BaseAgent, FileContext, Patch, Problem

PROVIDER = b"https://openrouter.ai/api/v1"
MODULE = "submission"


class GatewayLoader(SourceFileLoader):
    """Points the provider's address, which these agents hard-code, at the gateway."""

    def get_data(self, path: str) -> bytes:
        data = super().get_data(path)
        gateway = os.environ["OPENAI_BASE_URL"].encode()
        return data.replace(PROVIDER, gateway) if path.endswith(".py") else data


def load(bundle: str) -> ModuleType:
    def finder(path: str) -> FileFinder:
        if not path.startswith(bundle):
            raise ImportError(path)
        return FileFinder(path, (GatewayLoader, [".py"]))

    sys.path_hooks.insert(0, finder)
    sys.path.append(bundle)
    # The file cannot be imported as `agent`: that is the package it imports from.
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = os.path.join(bundle, "agent.py")
    loader = GatewayLoader(MODULE, module.__file__)
    module.__spec__ = ModuleSpec(MODULE, loader, origin=module.__file__)
    loader.exec_module(module)
    return module


def construct(module: ModuleType) -> BaseAgent:
    """Prefers the file's own classes to imported ones, and a subclass to its parent."""
    classes: list[type[BaseAgent]] = [
        value
        for _, value in sorted(vars(module).items())
        if isinstance(value, type)
        and issubclass(value, BaseAgent)
        and not value.__abstractmethods__
    ]
    classes.sort(key=lambda cls: (cls.__module__ != MODULE, bool(cls.__subclasses__())))
    for cls in classes:
        try:
            return cls()
        except TypeError:
            if cls is classes[-1]:
                raise
    sys.exit("agent.py defines no subclass of agent.base.BaseAgent with a `solve` method")


def answer() -> Patch:
    if "JOUST_PROBLEM" not in os.environ:
        # Only asked whether the agent loads.
        construct(load(os.getcwd()))
        os._exit(0)
    with open(os.environ["JOUST_PROBLEM"], encoding="utf-8") as file:
        given = json.load(file)
    problem = Problem(
        id=given["id"],
        issue_title=given["issue_title"],
        issue_body=given["issue_body"],
        repo_name=given["repo_name"],
        base_commit=given["base_commit"],
        context_files=[FileContext(**context) for context in given["context_files"]],
        file_tree=given["file_tree"],
        test_cmd=given["test_cmd"],
        allowed_models=[os.environ["JOUST_MODEL"]],
        time_limit_seconds=given["seconds"],
        output_token_budget=given["output_tokens"],
        workspace=given["workspace"],
        call_budget=given["calls"],
    )
    agent = construct(load(os.getcwd()))
    if repair := given["repair"]:
        failed = Patch(repair["diff"], repair["reasoning"])
        return agent.repair(problem, failed, repair["test_output"])
    return agent.solve(problem)


def main() -> None:
    try:
        patch = answer()
    except ModuleNotFoundError as error:
        sys.exit(
            f"{error}: give joust a folder with agent.py, and its package in a requirements.txt"
        )
    if not isinstance(getattr(patch, "diff", None), str):
        sys.exit(f"`solve` must return a Patch whose diff is text, not {type(patch).__name__}")
    with open(os.environ["JOUST_ANSWER"], "w", encoding="utf-8") as file:
        json.dump({"diff": patch.diff, "reasoning": str(patch.reasoning or "")}, file)
    sys.stdout.flush()
    sys.stderr.flush()
    # The answer is in; a thread that the agent left running must not cost it the trial.
    os._exit(0)
