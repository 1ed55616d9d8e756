"""joust's reference agent: observe, plan, act, and repair until the visible tests agree.

It edits a real checkout and takes its diff from git, so the model never has to write one. It is
one file, so that `agent.py` alone is the whole bundle. Each section stands by itself: begin with
`Reference.solve` at the bottom, and change the section where your idea belongs.
"""

from __future__ import annotations

import json
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from agent.base import BaseAgent, Patch, Problem

# --- What to tune ---------------------------------------------------------------------------------

CONTEXT_CHARACTERS = 40_000
PASSAGE_LINES = 60
PLANNING_TURNS = 3
REPAIRS = 3
TEST_FILES = 4
# The share of the trial's time that one run of the tests may take.
TEST_SHARE = 0.25

ROLE = """\
You maintain the repository {repo}. Resolve the issue with a complete change that fits the code \
around it. Tests that you cannot see will judge it."""

PLAN = """\
# {title}

{body}

# Passages that match the issue

{passages}

# Your plan

Name the cause, and the change that each file needs. If you must see more first, ask for it:
<read path="src/file.py" line="120"/> shows a file from that line on.
<find>exact text</find> shows where that text occurs."""

ACT = """\
Now make the change, and add a test for it. Write each edit like this:

<edit path="src/file.py">
<old>
whole lines copied from the file, enough to occur only once
</old>
<new>
the lines that replace them
</new>
</edit>

Leave <old> empty to create a file. Remove one with <delete path="src/file.py"/>."""

MISFIT = """\
These were not applied, though any others were:
{misfits}

Send only those again, corrected."""

BROKEN = """\
Your edits are applied, and now tests fail:

{output}

Send further edits, or none if those tests only pin what the issue asks to change."""


# --- The model ------------------------------------------------------------------------------------


class Spent(Exception):
    """No more can be asked. What is in the checkout by now is the answer."""


class Conversation:
    def __init__(self, problem: Problem, deadline: float) -> None:
        self.model = problem.allowed_models[0]
        self.deadline = deadline
        self.calls_left = problem.call_budget
        self.messages = [{"role": "system", "content": ROLE.format(repo=problem.repo_name)}]

    def ask(self, prompt: str) -> str:
        seconds = self.deadline - time.time()
        if self.calls_left == 0 or seconds <= 0:
            raise Spent("out of calls or time")
        self.calls_left -= 1
        self.messages.append({"role": "user", "content": prompt})
        request = urllib.request.Request(
            os.environ["OPENAI_BASE_URL"] + "/chat/completions",
            json.dumps({"model": self.model, "messages": self.messages}).encode(),
            {"Content-Type": "application/json"},
        )
        try:
            with urllib.request.urlopen(request, timeout=seconds) as response:
                reply = str(json.load(response)["choices"][0]["message"]["content"] or "")
        except urllib.error.HTTPError as error:
            # The gateway has already retried whatever was worth retrying.
            raise Spent(error.read().decode(errors="replace")) from error
        except OSError as error:
            raise Spent(f"no reply: {error}") from error
        self.messages.append({"role": "assistant", "content": reply})
        return reply

    def replies(self) -> list[str]:
        return [message["content"] for message in self.messages if message["role"] == "assistant"]


# --- The checkout ---------------------------------------------------------------------------------


class Misfit(Exception):
    """A request that does not fit the checkout. The model is told why."""


class Checkout:
    def __init__(self, root: str) -> None:
        self.root = Path(root).resolve()
        self.paths = self.git("ls-files", "-z").split("\0")[:-1]
        self.edited: set[str] = set()

    def git(self, *arguments: str, check: bool = True) -> str:
        command = ["git", "--literal-pathspecs", *arguments]
        done = subprocess.run(command, cwd=self.root, stdout=subprocess.PIPE, check=check)
        return done.stdout.decode(errors="replace")

    def file(self, path: str) -> Path:
        file = (self.root / path).resolve()
        if self.root not in file.parents or ".git" in file.relative_to(self.root).parts:
            raise Misfit("it is outside the repository")
        return file

    def read(self, path: str) -> str:
        # As bytes, since text mode would rewrite line ends.
        try:
            return self.file(path).read_bytes().decode()
        except (OSError, UnicodeError) as error:
            raise Misfit("there is no such text file") from error

    def write(self, path: str, text: str | None) -> None:
        file = self.file(path)
        try:
            if text is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(text.encode())
        except OSError as error:
            raise Misfit(str(error.strerror)) from error
        self.edited.add(str(file.relative_to(self.root)))

    def diff(self) -> str:
        """Of the edited files alone, so that nothing a test run left behind is in it."""
        if not self.edited:
            return ""
        self.git("update-index", "--add", "--remove", "--", *self.edited)
        return self.git("diff", "--cached", "--no-renames", "--no-color", "--no-ext-diff", "HEAD")


def lines_of(text: str) -> list[str]:
    """As git counts them: `str.splitlines` also breaks at a form feed."""
    return re.findall(r".*\n|.+", text)


def is_test(path: str) -> bool:
    return bool(re.search(r"(^|[/_.])(tests?|specs?)[/_.]|Tests?\.", path))


# --- Observe: rank the repository's passages by the issue's words ---------------------------------

CODE = re.compile(r"\.(pyi?|rs|[cm]?[jt]sx?|vue|go|java|kts?|scala|rb|c|h|cc|cpp|cs|php|sh)$")
DEFINITION = re.compile(r"\b(?:def|class|fn|func|function|fun|struct|enum|trait|type|const) (\w+)")
MOST_FILE_CHARACTERS = 400_000
MOST_CHARACTERS_READ = 15_000_000


@dataclass
class Passage:
    path: str
    line: int
    text: str

    def __str__(self) -> str:
        return f'<file path="{self.path}" line="{self.line}">\n{self.text}</file>'


def words(text: str) -> list[str]:
    """Names, and the parts of compound ones: `parseArgs` gives parseargs, parse and args."""
    compound = re.findall(r"\b\w*[a-z0-9][_A-Z]\w+", text)
    return [word.lower() for word in compound + re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", text)]


def passages(checkout: Checkout, issue: str) -> list[Passage]:
    wanted = [path for path in checkout.paths if CODE.search(path) or path in issue]
    # In a repository too large to read whole, the likeliest files go first.
    wanted.sort(key=lambda path: (Path(path).stem not in issue, is_test(path), path.count("/")))
    found, room = [], MOST_CHARACTERS_READ
    for path in wanted:
        try:
            text = checkout.read(path)
        except Misfit:
            continue
        if len(text) <= min(room, MOST_FILE_CHARACTERS):
            room -= len(text)
            lines = lines_of(text)
            for at in range(0, len(lines), PASSAGE_LINES):
                found.append(Passage(path, at + 1, "".join(lines[at : at + PASSAGE_LINES])))
    return found


def observe(checkout: Checkout, problem: Problem) -> list[Passage]:
    """The best passages that fit, by BM25, with more for defining a word or being named."""
    issue = f"{problem.issue_title}\n{problem.issue_body}"
    query, title = set(words(issue)), set(words(problem.issue_title))
    suggested = {file.path for file in problem.context_files}
    found = passages(checkout, issue)
    counts = [Counter(w for w in words(f"{p.path} {p.text}") if w in query) for p in found]
    users = Counter(word for count in counts for word in count)
    weight = {w: math.log(1 + len(found) / n) * (2 if w in title else 1) for w, n in users.items()}

    def relevance(passage: Passage, count: Counter[str]) -> float:
        score = sum(weight[word] * times / (times + 1.2) for word, times in count.items())
        score += sum(weight.get(name.lower(), 0) for name in set(DEFINITION.findall(passage.text)))
        is_named = passage.path in suggested or Path(passage.path).name in issue
        return score * (1.5 if is_named else 1) * (0.5 if is_test(passage.path) else 1)

    chosen, room = [], CONTEXT_CHARACTERS
    for passage, _ in sorted(zip(found, counts), key=lambda pair: -relevance(*pair)):
        if len(passage.text) <= room:
            room -= len(passage.text)
            chosen.append(passage)
    return sorted(chosen, key=lambda passage: (passage.path, passage.line))


# --- Plan: let the model look further -------------------------------------------------------------

READ = re.compile(r'<read path="([^"\0]+)"(?: line="(\d{1,9})")? ?/>')
FIND = re.compile(r"<find>([^\n\0]+?)</find>")
MOST_LOOKS = 4


def look(checkout: Checkout, reply: str) -> list[str]:
    """What a reply asks to see."""
    shown = []
    for path, line in READ.findall(reply)[:MOST_LOOKS]:
        first = max(int(line or 1), 1)
        try:
            lines = lines_of(checkout.read(path))[first - 1 :][: 3 * PASSAGE_LINES]
            shown.append(str(Passage(path, first, "".join(lines)[: CONTEXT_CHARACTERS // 4])))
        except Misfit as misfit:
            shown.append(f"{path}: {misfit}")
    for text in FIND.findall(reply)[:MOST_LOOKS]:
        hits = checkout.git("grep", "-nIF", "-e", text, check=False).splitlines()
        shown.append("\n".join(hit[:200] for hit in hits[:30]) or f"`{text}` does not occur.")
    return shown


def plan(model: Conversation, checkout: Checkout, problem: Problem) -> str:
    """Gives what the model has yet to be shown."""
    context = "\n\n".join(map(str, observe(checkout, problem)))
    prompt = PLAN.format(title=problem.issue_title, body=problem.issue_body, passages=context)
    # One call is always kept for the edits.
    for _ in range(min(PLANNING_TURNS, model.calls_left - 1)):
        prompt = "\n\n".join(look(checkout, model.ask(prompt)))
        if not prompt:
            break
    return prompt


# --- Act: apply the model's edits -----------------------------------------------------------------

EDIT = re.compile(
    r'<edit path="([^"\0]+)">\s*<old>\n?(.*?)</old>\s*<new>\n?(.*?)</new>\s*</edit>'
    r'|<delete path="([^"\0]+)" ?/>',
    re.DOTALL,
)


@dataclass
class Edit:
    path: str
    old: str
    # None deletes the file.
    new: str | None


def edits_in(reply: str) -> list[Edit]:
    found = EDIT.findall(reply.replace("\r\n", "\n"))
    return [
        Edit(gone, "", None) if gone else Edit(path, old, new) for path, old, new, gone in found
    ]


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def locate(lines: list[str], old: list[str]) -> int:
    """Where `old` is. Models misjudge white space, so it need match only if that decides."""
    for bare in (str.rstrip, str.strip):
        have, want = list(map(bare, lines)), list(map(bare, old))
        places = [at for at in range(len(have)) if have[at : at + len(want)] == want]
        if len(places) == 1:
            return places[0]
        if places:
            raise Misfit(f"<old> occurs {len(places)} times; copy more of the lines around it")
    raise Misfit(f"<old>, which begins `{old[0].strip()}`, is not in the file")


def replaced(text: str, old_text: str, new_text: str) -> str:
    lines, old = lines_of(text), lines_of(old_text)
    at = locate(lines, old)
    found = lines[at : at + len(old)]
    # The new lines are shifted by as much as the old ones were off.
    pairs = ((indent(given), indent(real)) for given, real in zip(old, found) if given.strip())
    given, real = next(pairs, ("", ""))
    ending = "\r\n" if lines[0].endswith("\r\n") else "\n"
    new = ""
    for line in lines_of(new_text):
        shifted = real + line[len(given) :] if line.strip() and line.startswith(given) else line
        new += shifted.removesuffix("\n") + ending
    if not found[-1].endswith("\n"):
        new = new.removesuffix(ending)
    return "".join([*lines[:at], new, *lines[at + len(old) :]])


def apply(checkout: Checkout, edits: list[Edit]) -> list[str]:
    """Applies those that fit, and says what is wrong with the rest."""
    misfits = []
    for edit in edits:
        try:
            text = edit.new
            if text is not None and edit.old:
                text = replaced(checkout.read(edit.path), edit.old, text)
            elif (
                text is not None and checkout.file(edit.path).exists() and checkout.read(edit.path)
            ):
                raise Misfit("the file exists, so <old> must hold some of its lines")
            checkout.write(edit.path, text)
        except Misfit as misfit:
            misfits.append(f"- {edit.path}: {misfit}")
    return misfits


# --- Check: run the visible tests -----------------------------------------------------------------

FAILURE = re.compile(r"^.*(?:FAIL|ERROR|\berror[\[:]|^rspec |Failure:|^not ok).*", re.MULTILINE)
# The languages whose runners take test files as arguments, with what such a file is called.
TEST_FILE = {
    "python": r"(^|/)test_[^/]*\.py$|_test\.py$",
    "typescript": r"\.(test|spec)\.[cm]?[jt]sx?$",
    "ruby": r"_(spec|test)\.rb$",
}


@dataclass
class TestRun:
    passed: bool
    output: str

    def failures(self) -> set[str]:
        """Without numbers, since times, counts and line numbers move."""
        return {re.sub(r"\d+", "", line) for line in FAILURE.findall(self.output)}


class Tests:
    """The tests nearest to the first edits, and how they fare before those are made."""

    def __init__(self, checkout: Checkout, edits: list[Edit], deadline: float) -> None:
        posed = json.loads(Path(os.environ["JOUST_PROBLEM"]).read_bytes())
        self.checkout, self.deadline = checkout, deadline
        self.command: list[str] = posed["test_cmd"]
        self.folder: str = posed.get("test_dir", checkout.root)
        self.env: dict[str, str] = {**os.environ, **posed["test_env"]}
        # Python would take an edit of the same length, in the same second, for no edit.
        self.env["PYTHONDONTWRITEBYTECODE"] = "1"
        self.seconds: float = posed["seconds"] * TEST_SHARE
        self.pattern = TEST_FILE.get(posed.get("language"))
        self.files = self.nearest([edit.path for edit in edits])
        self.before = self.run()

    def nearest(self, edited: list[str]) -> list[str]:
        names = {word for path in edited for word in words(Path(path).stem)} - {"test", "spec"}

        def nearness(path: str) -> tuple[bool, int]:
            return path in edited, len(names.intersection(words(path)))

        return sorted(self.test_files(self.checkout.paths), key=nearness)[-TEST_FILES:]

    def test_files(self, paths: list[str]) -> list[str]:
        return [path for path in paths if self.pattern and re.search(self.pattern, path)]

    def run(self) -> TestRun | None:
        """None if there are no tests, or no time for them."""
        seconds = min(self.seconds, self.deadline - time.time())
        if not self.command or seconds <= 0:
            return None
        paths = sorted({*self.files, *self.test_files(list(self.checkout.edited))})
        files = [self.checkout.root / path for path in paths]
        arguments = [os.path.relpath(file, self.folder) for file in files if file.exists()]
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                self.command + arguments,
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                passed = process.wait(seconds) == 0
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                return None
            log.seek(0)
            return TestRun(passed, log.read().decode(errors="replace"))

    def complaint(self) -> str | None:
        """The runner's last words, if something fails now that did not before."""
        after = self.before and self.run()
        if self.before is None or after is None:
            print("The visible tests could not be run in time.", file=sys.stderr)
            return None
        is_new = self.before.passed or after.failures() - self.before.failures()
        return after.output[-4000:] if is_new and not after.passed else None


# --- The agent ------------------------------------------------------------------------------------

# Kept back from the time limit, to take the diff and answer.
LAST_SECONDS = 4


def act(model: Conversation, checkout: Checkout, unseen: str) -> None:
    prompt, tests = f"{unseen}\n\n{ACT}".lstrip(), None
    for _ in range(1 + REPAIRS):
        reply = model.ask(prompt)
        edits = edits_in(reply)
        if not edits and not checkout.edited:
            prompt = "\n\n".join([*look(checkout, reply), ACT])
            continue
        if not edits:
            return
        tests = tests or Tests(checkout, edits, model.deadline)
        if misfits := apply(checkout, edits):
            prompt = MISFIT.format(misfits="\n".join(misfits))
        elif output := tests.complaint():
            prompt = BROKEN.format(output=output)
        else:
            return


class Reference(BaseAgent):
    def solve(self, problem: Problem) -> Patch:
        model = Conversation(problem, time.time() + problem.time_limit_seconds - LAST_SECONDS)
        checkout = Checkout(problem.workspace)
        try:
            act(model, checkout, plan(model, checkout, problem))
        except Spent as why:
            print(f"Stopped early: {why}", file=sys.stderr)
        return Patch(checkout.diff(), "\n\n".join(model.replies()))
