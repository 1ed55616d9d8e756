"""Per-test results from pytest."""

from __future__ import annotations

import importlib.util

import pytest
from joust_tests import Recorder


class Plugin:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.recorder.load_error(report.nodeid, report.longreprtext)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self.recorder.result(report.nodeid, "failed", report.longreprtext)
        elif report.outcome in ("passed", "skipped") and (report.when == "call" or report.skipped):
            self.recorder.result(report.nodeid, report.outcome)


def run(arguments: list[str], recorder: Recorder) -> None:
    # Every test must get its own result, in a fixed order, in this process.
    fixed = ["--maxfail=0", "--continue-on-collection-errors", "-p", "no:randomly"]
    if importlib.util.find_spec("xdist"):
        fixed.append("--numprocesses=0")
    pytest.main([*arguments, *fixed], plugins=[Plugin(recorder)])
