"""Per-test results from unittest."""

from __future__ import annotations

import unittest

from joust_tests import Recorder


def run(arguments: list[str], recorder: Recorder) -> None:
    class Result(unittest.TestResult):
        def addSuccess(self, test: unittest.TestCase) -> None:
            recorder.result(test.id(), "passed")

    class Runner:
        def run(self, suite: unittest.TestSuite | unittest.TestCase) -> unittest.TestResult:
            result = Result()
            suite.run(result)
            for test, message in result.failures + result.errors:
                # A failed subtest counts against the test that holds it.
                test = getattr(test, "test_case", test)
                if type(test).__module__.startswith("unittest."):
                    recorder.load_error(test.id(), message)
                else:
                    recorder.result(test.id(), "failed", message)
            for test, _ in result.skipped + result.expectedFailures:
                recorder.result(test.id(), "skipped")
            for test in result.unexpectedSuccesses:
                recorder.result(test.id(), "failed", "passed, but is marked as an expected failure")
            return result

    try:
        unittest.main(module=None, argv=["unittest", *arguments], testRunner=Runner(), exit=False)
    except Exception as error:
        # unittest lets a syntax error in a named module escape.
        recorder.load_error(" ".join(arguments), f"{type(error).__name__}: {error}")
