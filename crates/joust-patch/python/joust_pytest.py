"""Per-test results from pytest."""

from __future__ import annotations

import importlib.util

import pytest
from joust_offline import fail_at_once
from joust_tests import Plan, Recorder


class Plugin:
    def __init__(self, recorder: Recorder, xfail_passes: bool) -> None:
        self.recorder = recorder
        self.xfail_passes = xfail_passes

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.recorder.load_error(report.nodeid, report.longreprtext)
        elif report.skipped:
            self.recorder.result(report.nodeid, "skipped", str(report.longrepr))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_xfail = hasattr(report, "wasxfail") and "xfail" in report.keywords
        if report.failed:
            self.recorder.result(report.nodeid, "failed", report.longreprtext)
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
