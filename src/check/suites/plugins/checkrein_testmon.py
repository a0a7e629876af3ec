"""Before Python 3.12, has pytest-testmon record the lines that each test executes.

To that this adds what testmon cannot see: imports, and the fixtures that tests share.
"""

from __future__ import annotations

import os
import sys
import threading
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pytest
from checkrein_watch import WHOLE_RUN, Watcher

if TYPE_CHECKING:
    from collections.abc import Generator
    from types import FrameType

    from checkrein_choice import Choice


def load(config: pytest.Config, wishes: dict[str, Any]) -> bool:
    if not config.pluginmanager.has_plugin("pytest-testmon"):
        sys.path.append(wishes["library"])
        try:
            config.pluginmanager.import_plugin("testmon.pytest_testmon")
        except ImportError:
            return False
    # Testmon 2.4 means to pass over an option that an older coverage lacks, but misses its error.
    core = sys.modules["testmon.testmon_core"]
    if hasattr(core, "CoverageException"):
        errors = sys.modules["coverage.exceptions"]
        vars(core)["CoverageException"] = (errors.CoverageException, errors.ConfigError)
    os.environ["TESTMON_DATAFILE"] = os.path.join(wishes["records"], "database")
    return True


class Testmon(Watcher):
    is_costly = True

    def __init__(self, choice: Choice, children: str, reports: str) -> None:
        root = choice.files.root
        # The paths of the files that differ from the record, if that is added to.
        self.changed = (
            None if choice.why_all else {os.path.normpath(root + it) for it in choice.changed}
        )
        # What testmon has seen of each test. Equal sets are kept once, since tests may be many and alike.
        self.executed: dict[str, dict[str, frozenset[int]]] = {}
        self.known_sets: dict[frozenset[int], frozenset[int]] = {}
        super().__init__(root, children, reports)
        sys.addaudithook(self.before_import)

    def before_import(self, event: str, arguments: tuple[object, ...]) -> None:
        """Where the record has the rest, only the import of a changed file is watched."""
        if event != "exec" or self.owner != WHOLE_RUN or not self.changed or sys.getprofile():
            return
        code = arguments[0]

        def until_its_end(frame: FrameType, event: str, _: object) -> None:
            if event == "call":
                self.note(None, frame)
            elif event == "return" and frame.f_code is code:
                sys.setprofile(None)

        if os.path.realpath(getattr(code, "co_filename", "")) in self.changed:
            sys.setprofile(until_its_end)

    def note(self, owner: str | None, frame: FrameType) -> None:
        """With no owner, the call belongs to the import that makes it."""
        code = frame.f_code
        path = code.co_filename
        if (
            path.startswith(self.root)
            and "site-packages" not in path
            and code.co_name != "<module>"
        ):
            self.lines[owner or self.importer(frame)][path].add(code.co_firstlineno)

    @contextmanager
    def noting_calls(self, owner: str | None = None) -> Generator[None, None, None]:
        if owner is None and self.changed is not None:
            yield
            return

        def note(frame: FrameType, event: str, _: object) -> None:
            if event == "call":
                self.note(owner, frame)

        previous = sys.getprofile() if callable(sys.getprofile()) else None
        # A server's thread keeps this for as long as it lives.
        threading.setprofile(note)
        sys.setprofile(note)
        try:
            yield
        finally:
            sys.setprofile(previous)
            threading.setprofile(previous)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, None, None]:
        # By itself it sees nothing outside pytest's root, which may be just the folder of tests.
        plugin: Any = session.config.pluginmanager.get_plugin("TestmonCollect")
        plugin.testmon.rootdir = os.path.dirname(self.root)
        with self.noting_calls():
            yield

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        if item.nodeid not in self.spared:
            yield
            return
        tracer = sys.gettrace()
        sys.settrace(None)
        yield
        sys.settrace(tracer)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # Taken away, since testmon would spend a second on checksums that nothing reads.
        for test, files in vars(report).pop("nodes_files_lines", {}).items():
            sets = ((file, frozenset(lines)) for file, lines in files.items())
            self.executed[test] = {file: self.known_sets.setdefault(it, it) for file, it in sets}

    def has_seen(self, tests: set[str]) -> bool:
        return tests <= self.executed.keys()

    def findings(self) -> Generator[tuple[str, str, frozenset[int]], None, None]:
        yield from super().findings()
        for test, files in self.executed.items():
            yield from (
                (test, os.path.join(self.root, path), lines) for path, lines in files.items()
            )
