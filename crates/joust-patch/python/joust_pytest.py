"""Per-test results from pytest."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import time

import pytest
from joust_offline import fail_at_once
from joust_tests import Plan, Recorder


def named_tests(arguments: list[str]) -> dict[str, set[str]]:
    """By file, the top-level names that are asked for, if nothing is asked for whole."""
    named: dict[str, set[str]] = {}
    for file, *names in (argument.split("::") for argument in arguments):
        if names:
            named.setdefault(os.path.abspath(file), set()).add(names[0].partition("[")[0])
        elif os.path.exists(file):
            return {}
    return named


class Plugin:
    def __init__(self, recorder: Recorder, plan: Plan) -> None:
        self.named = named_tests(plan.arguments)
        self.recorder = recorder
        self.xfail_passes = plan.xfail_passes
        self.began = 0.0
        self.parameters: dict[str, object] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[str] | None:
        """pytest would spell out the parameters of every test in a file before it drops them."""
        if not isinstance(collector, pytest.Module):
            return None
        named = self.named.get(getattr(collector.obj, "__file__", ""))
        return None if named is None or name in named else []

    def pytest_collection_finish(self) -> None:
        self.recorder.covered("")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.parameters = getattr(getattr(item, "callspec", None), "params", {})

    def record_parameters(self, test: str) -> None:
        clean = self.recorder.clean
        with contextlib.suppress(Exception):
            values = [(name, clean(repr(value)[:600])) for name, value in self.parameters.items()]
            if values:
                self.recorder.event("parameters", id=clean(test), values=values)

    def pytest_collectstart(self) -> None:
        self.began = time.process_time()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.nodeid.endswith(".py"):
            seconds = time.process_time() - self.began
            self.recorder.event("loaded", id=self.recorder.clean(report.nodeid), seconds=seconds)
        if report.failed:
            self.recorder.load_error(report.nodeid, report.longreprtext)
        elif report.skipped:
            self.recorder.result(report.nodeid, "skipped", str(report.longrepr))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_xfail = hasattr(report, "wasxfail") and "xfail" in report.keywords
        if report.failed:
            self.recorder.result(report.nodeid, "failed", report.longreprtext)
            self.record_parameters(report.nodeid)
        elif report.skipped and not (is_xfail and self.xfail_passes):
            self.recorder.result(report.nodeid, "skipped", str(report.longrepr))
        elif report.when == "call" and report.outcome in ("passed", "skipped"):
            self.recorder.result(report.nodeid, "passed")


def run(plan: Plan, recorder: Recorder) -> None:
    fail_at_once()
    # Every test must get its own result, in a fixed order, in this process.
    fixed = ["--maxfail=0", "--continue-on-collection-errors", "-p", "no:randomly"]
    if importlib.util.find_spec("xdist"):
        fixed.append("--numprocesses=0")
    if importlib.util.find_spec("pytest_cov"):
        fixed.append("--no-cov")
    pytest.main([*plan.arguments, *fixed], plugins=[Plugin(recorder, plan)])
