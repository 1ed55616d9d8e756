"""The types of a `BaseAgent` bundle. Their names and fields are gitminer's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace


@dataclass
class FileContext:
    path: str
    content: str
    language: str = ""


@dataclass
class Problem:
    id: str
    issue_title: str
    issue_body: str
    repo_name: str
    base_commit: str
    context_files: list[FileContext] = field(default_factory=list)
    file_tree: list[str] = field(default_factory=list)
    test_cmd: list[str] = field(default_factory=list)
    allowed_models: list[str] = field(default_factory=list)
    time_limit_seconds: int = 120
    output_token_budget: int = 50_000
    # joust's additions.
    workspace: str = ""
    call_budget: int = 20


@dataclass
class Patch:
    diff: str
    reasoning: str = ""
    # Accepted and ignored: the gateway does the counting.
    tokens_used: int = 0


class BaseAgent(ABC):
    @abstractmethod
    def solve(self, problem: Problem) -> Patch:
        """Return a unified diff that resolves the issue."""

    def repair(self, problem: Problem, failed_patch: Patch, test_output: str) -> Patch:
        """Try again, knowing how an answer failed. Only `joust run --repair` calls this."""
        parts = [
            problem.issue_body,
            f"An earlier patch did not resolve this:\n```diff\n{failed_patch.diff}\n```",
            f"The tests reported:\n```\n{test_output[-2000:]}\n```",
        ]
        return self.solve(replace(problem, issue_body="\n\n".join(parts)))
