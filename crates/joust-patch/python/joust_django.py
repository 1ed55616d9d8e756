"""Per-test results from Django's runner, which a project starts with a script of its own."""

from __future__ import annotations

import contextlib
import os
import runpy
import sys
import traceback
import unittest
from unittest import TextTestResult

from joust_offline import fail_at_once
from joust_tests import Plan, Recorder
from joust_unittest import record


def name(test: unittest.TestCase) -> str:
    """Django prints a test's docstring in place of its name, and benchmarks list it so."""
    description = test.shortDescription()
    return f"{test.id()} -- {description}" if description else test.id()


def run(plan: Plan, recorder: Recorder) -> None:
    fail_at_once()
    add_success = TextTestResult.addSuccess
    stop = TextTestResult.stopTestRun

    def passed(result: TextTestResult, test: unittest.TestCase) -> None:
        add_success(result, test)
        recorder.result(name(test), "passed")

    def stopped(result: TextTestResult) -> None:
        stop(result)
        record(result, plan, recorder, name)

    for method, recording in [("addSuccess", passed), ("stopTestRun", stopped)]:
        setattr(TextTestResult, method, recording)
    os.environ["DJANGO_TEST_PROCESSES"] = "1"
    is_module = plan.arguments[0] == "-m"
    sys.argv = plan.arguments[is_module:]
    try:
        with contextlib.suppress(SystemExit):
            if is_module:
                runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
            else:
                script = os.path.abspath(sys.argv[0])
                sys.path.insert(0, os.path.dirname(script))
                runpy.run_path(script, run_name="__main__")
    except Exception:
        recorder.load_error(plan.arguments[is_module], traceback.format_exc())
