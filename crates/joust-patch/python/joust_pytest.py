"""Per-test results from pytest."""

from __future__ import annotations

import contextlib
import importlib.util
import time

import pytest
from joust_offline import fail_at_once
from joust_tests import Plan, Recorder


class Plugin:
    def __init__(self, recorder: Recorder, xfail_passes: bool) -> None:
        self.recorder = recorder
        self.xfail_passes = xfail_passes
        self.began = 0.0
        self.parameters: dict[str, object] = {}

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
    plugin = Plugin(recorder, plan.xfail_passes)
    pytest.main([*plan.arguments, *fixed], plugins=[plugin])
