"""Per-test results from unittest."""

from __future__ import annotations

import unittest
from collections.abc import Callable

from joust_tests import Plan, Recorder


def record(
    result: unittest.TestResult,
    plan: Plan,
    recorder: Recorder,
    name: Callable[[unittest.TestCase], str],
) -> None:
    """Records every test that did not simply pass."""
    for test, message in result.failures + result.errors:
        # A failed subtest counts against the test that holds it.
        test = getattr(test, "test_case", test)
        if type(test).__module__.startswith("unittest."):
            recorder.load_error(test.id(), message)
        else:
            recorder.result(name(test), "failed", message)
    for test, reason in result.skipped:
        recorder.result(name(test), "skipped", reason)
    for test, _ in result.expectedFailures:
        recorder.result(name(test), "passed" if plan.xfail_passes else "skipped")
    for test in result.unexpectedSuccesses:
        recorder.result(name(test), "failed", "passed, but is marked as an expected failure")


def run(plan: Plan, recorder: Recorder) -> None:
    arguments = plan.arguments

    class Result(unittest.TestResult):
        def addSuccess(self, test: unittest.TestCase) -> None:
            recorder.result(test.id(), "passed")

    class Runner:
        def run(self, suite: unittest.TestSuite | unittest.TestCase) -> unittest.TestResult:
            result = Result()
            recorder.covered("")
            suite.run(result)
            record(result, plan, recorder, lambda test: test.id())
            return result

    try:
        unittest.main(module=None, argv=["unittest", *arguments], testRunner=Runner(), exit=False)
    except Exception as error:
        # unittest lets a syntax error in a named module escape.
        recorder.load_error(" ".join(arguments), f"{type(error).__name__}: {error}")
