"""Adds what a run has shown to the record.

A run that is cut short adds nothing. The last record then still holds, for the files as it knows them.
"""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from functools import lru_cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest
from checkrein_data import TestSide
from checkrein_outline import MAIN
from checkrein_record import ALWAYS, ANY_NAME, READ, Record, Unit
from checkrein_watch import FIXTURE, IMPORT, Watcher

if TYPE_CHECKING:
    from collections.abc import Iterable

    from checkrein_choice import Choice
    from checkrein_reads import Read

SLOW_SECONDS = 0.25


def is_finished(session: pytest.Session, exitstatus: int) -> bool:
    return exitstatus in (0, 1, 5) and not (session.shouldfail or session.shouldstop)


class Keeper:
    """For a process that runs tests."""

    def __init__(self, choice: Choice, watcher: Watcher, target: str) -> None:
        self.record, self.files = choice.next_record(watcher.is_costly), choice.files
        self.watcher, self.target = watcher, target
        self.units_by_line = lru_cache(None)(self.record.units_by_line)
        self.items: list[pytest.Item] = []
        self.due: set[str] = set()
        self.failed: set[str] = set()
        self.finished: set[str] = set()
        self.loaded_with_tests: set[str] = set()
        self.bits_by_owner: dict[str, int] = {}
        if watcher.is_costly:
            watcher.spared = self.record.slow.keys() | (self.record.tests.keys() - choice.wanted)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.items, self.loaded_with_tests = list(session.items), self.imported()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.due.update(it for it in self.record.tests if it.startswith(report.nodeid))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.finished.add(report.nodeid)
        if report.failed:
            self.failed.add(report.nodeid)
        if not report.passed:
            self.due.add(report.nodeid)
        elif report.when == "call" and report.duration > SLOW_SECONDS:
            self.record.slow[report.nodeid] = report.duration

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if (
            is_finished(session, exitstatus)
            and self.watcher.has_seen(self.finished)
            and not session.config.option.collectonly
        ):
            # The end of the run may have been left out after a failure.
            self.due.update(it.nodeid for it in self.items[len(session.items) :])
            self.watcher.finish()
            self.add_files(session.config)
            self.add_tests()
            self.add_code()
            self.add_reads()
            self.record.save(self.target)

    def imported(self) -> set[str]:
        # A lazy module would load itself if it were asked.
        modules = (it for it in list(sys.modules.values()) if issubclass(type(it), ModuleType))
        paths = (object.__getattribute__(it, "__dict__").get("__file__") for it in modules)
        return self.own(path for path in paths if isinstance(path, str))

    def installed(self) -> set[str]:
        """The files of which the tests may load a copy or a build, where nothing is recorded."""

        def is_loaded(name: str) -> bool:
            words = name[: -len(".py")].replace("/__init__", "").split("/")
            return any(".".join(words[at:]) in sys.modules for at in range(len(words)))

        others = self.files.digests.keys() - self.record.imported
        return {name for name in others if name.endswith(".py") and is_loaded(name)}

    def own(self, paths: Iterable[str]) -> set[str]:
        names = {self.files.name_of(path) for path in paths if "site-packages" not in path}
        return names & self.files.digests.keys()

    def add_files(self, config: pytest.Config) -> None:
        record, files = self.record, self.files
        record.digests, record.changes = files.digests, files.changes
        record.imported |= self.imported()
        executed = self.own({path for _, path, _ in self.watcher.findings()})
        # One that gets no outline counts as data.
        record.opened |= self.own([str(config.inipath)]) | record.imported | executed
        record.opened |= self.installed()
        for name in (record.imported | executed) - record.outlines.keys():
            if outline := files.outline(name):
                record.outlines[name] = outline

    def add_tests(self) -> None:
        record, files = self.record, self.files
        tests_of: dict[str, list[str]] = defaultdict(list)
        for item in self.items:
            record.tests.setdefault(item.nodeid, len(record.tests))
            tests_of[item.nodeid].append(item.nodeid)
            for name in getattr(item, "fixturenames", ()):
                tests_of[FIXTURE + name].append(item.nodeid)
        for test in record.tests:
            tests_of[IMPORT + files.home_of(test)].append(test)
        self.bits_by_owner = {owner: record.bits_of(tests) for owner, tests in tests_of.items()}
        blind = (test for owner in self.watcher.blind for test in tests_of[owner])
        record.add_users(ALWAYS, record.bits_of(blind))
        doctests = (item.nodeid for item in self.items if hasattr(item, "dtest"))
        record.add_users(ANY_NAME, record.bits_of(doctests))
        record.due, record.failed = self.due, self.failed | (record.failed - self.finished)

    def imported_by(self, owner: str) -> str:
        return self.files.name_of(owner[len(IMPORT) :]) if owner.startswith(IMPORT) else ""

    def bits_of(self, owner: str) -> int:
        file = self.imported_by(owner)
        return self.bits_by_owner.get(IMPORT + file if file else owner, 0)

    def add_code(self) -> None:
        record = self.record
        # Most tests take the same few ways through a function.
        takers: dict[tuple[str, frozenset[int], bool], int] = defaultdict(int)
        for owner, path, lines in self.watcher.findings():
            bits = self.bits_of(owner)
            # A test that will not be watched again may come to take any branch.
            is_rough = self.watcher.is_costly and owner in record.slow
            takers[path, lines, is_rough] |= bits
            if not bits:
                units = self.units(path, lines)
                record.shared.update(it.whole() for it in units if it.function not in ("", MAIN))
        for (path, lines, is_rough), bits in takers.items():
            for unit in self.units(path, lines):
                record.add_users(unit.whole() if is_rough else unit, bits)

    def add_reads(self) -> None:
        record, test_side = self.record, TestSide(self.record, self.files)
        readers: dict[str, int] = defaultdict(int)
        for read in list(self.watcher.reads):
            name, bits = self.files.name_of(read.path), self.bits_of(read.owner)
            if name in record.digests or (name and read.ending):
                if bits and self.is_for_its_owner(read, test_side):
                    readers[name + read.ending] |= bits
                else:
                    record.opened.add(name + read.ending)
        for name in readers.keys() - record.opened:
            record.add_users(Unit(name, READ), readers[name])

    def is_for_its_owner(self, read: Read, test_side: TestSide) -> bool:
        """The project's code and a library may keep what they read for later tests, as may a cache."""

        def keeps_nothing(path: str, line: int) -> bool:
            name = self.files.name_of(path)
            if name not in self.record.outlines or name not in test_side:
                return False
            function = self.units_by_line(name).get(line, Unit(name)).function
            caches = self.record.outlines[name]["caches"]
            return function not in caches if function else name == self.imported_by(read.owner)

        return read.callers is not None and all(keeps_nothing(*it) for it in read.callers)

    def units(self, path: str, lines: frozenset[int]) -> set[Unit]:
        name = self.files.name_of(path)
        by_line, outside = self.units_by_line(name), Unit(name)
        units = {by_line.get(line, outside) for line in lines}
        # Whoever starts a file, which is its line 0, may do so as a program.
        units |= {Unit(name, MAIN)} if 0 in lines else set()
        # Loading the tests is enough to show whether such a file can be imported.
        return units - {outside} if name in self.loaded_with_tests else units


class Joiner:
    """For the process that leads the workers of pytest-xdist, each of which saves its part in `folder`."""

    def __init__(self, folder: str, target: str) -> None:
        self.folder, self.target = folder, target
        self.workers: list[str] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self.workers.append(node.workerinput["workerid"])

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        parts = [Record.load(os.path.join(self.folder, name)) for name in self.workers]
        if is_finished(session, exitstatus) and parts and all(part.tests for part in parts):
            for part in parts[1:]:
                parts[0].join(part)
            parts[0].save(self.target)
