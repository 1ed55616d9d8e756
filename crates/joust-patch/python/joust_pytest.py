"""Per-test results from pytest."""

from __future__ import annotations

import importlib.util
from collections.abc import Generator

import pytest
from joust_tests import Recorder, fail_unless_disarmed, plant_method


class Plugin:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        """Adds a failing test to each module and `TestCase`, once selection is over."""
        yield
        places: dict[pytest.Module | pytest.Class, list[int]] = {}
        for index, item in enumerate(items):
            # Only where a class begins or ends, or its set-up would run twice.
            between = index == 0 or item.parent is not items[index - 1].parent
            if (module := item.getparent(pytest.Module)) and (between or item.parent is module):
                places.setdefault(module, []).append(index)
            if isinstance(item.parent, pytest.Class) and hasattr(item.parent.obj, "assertEqual"):
                places.setdefault(item.parent, []).append(index)
        chosen = [(self.recorder.pick(indexes), parent) for parent, indexes in places.items()]
        for index, parent in reversed(sorted(chosen, key=lambda place: place[0])):
            items.insert(index, self.plant(parent, type(items[index])))

    def plant(self, parent: pytest.Module | pytest.Class, kind: type[pytest.Item]) -> pytest.Item:
        name = self.recorder.planted
        if isinstance(parent, pytest.Class):
            plant_method(parent.obj, name)
            return kind.from_parent(parent, name=name)

        def expect_an_error() -> None:
            with pytest.raises(ValueError):
                pass

        def test() -> None:
            fail_unless_disarmed(expect_an_error, pytest.fail)

        test.__name__ = test.__qualname__ = name
        test.__module__ = parent.obj.__name__
        setattr(parent.obj, name, test)
        return pytest.Function.from_parent(parent, name=name)

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        # Formatting a traceback costs far more than most tests do, and nobody reads this one.
        if item.name == self.recorder.planted:
            item.repr_failure = lambda *_, **__: "failed"  # type: ignore[method-assign]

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
