"""Finds out which lines each test depends on, also in the processes that it starts.

A subclass sees what runs in pytest's own process.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from functools import wraps
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING, Any

import pytest
from checkrein_reads import ENDINGS, Read, read_of

if TYPE_CHECKING:
    from collections.abc import Generator
    from types import FrameType

UNFOLLOWED = frozenset(["os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn"])
PLACE_OF_ENV = 11
# An owner of lines is a test, a shared fixture, a file that is being imported, or else the whole run.
FIXTURE, IMPORT, WHOLE_RUN = "fixture ", "import ", ""


class Watcher:
    # Whether to watch a test may take several times as long as to run it.
    is_costly = False

    def __init__(self, root: str, children: str, reports: str) -> None:
        """`children` holds our `sitecustomize`, which writes into `reports`."""
        self.root, self.children, self.reports = os.path.join(root, ""), children, reports
        self.lines: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        # The owners that started a process of which we know nothing.
        self.blind: set[str] = set()
        self.reads: set[Read] = set()
        self.owner = WHOLE_RUN
        # The owner of what is read while a file's tests are collected.
        self.collector = WHOLE_RUN
        # These tests are not watched.
        self.spared: set[str] = set()
        # The owner of each process, by the number of its report.
        self.starters: list[str] = []
        os.makedirs(reports, exist_ok=True)
        sys.addaudithook(self.audit)
        self.follow_processes()

    def audit(self, event: str, arguments: tuple[object, ...]) -> None:
        if event in ENDINGS or event in UNFOLLOWED:
            caller = sys._getframe().f_back or sys._getframe()
            if event in UNFOLLOWED:
                if caller.f_globals.get("__name__") != "subprocess":
                    self.blind.add(self.owner)
            elif read := read_of(self.owner or self.collector, event, arguments[0], caller):
                self.reads.add(read)

    def follow_processes(self) -> None:
        """Tests often give a child an environment of their own, so ours is added at the last moment."""
        popen, start = subprocess.Popen.__init__, BaseProcess.start

        @wraps(popen)
        def followed(*arguments: Any, **options: Any) -> None:
            if self.owner in self.spared:
                return popen(*arguments, **options)
            env = dict(os.environ if options.get("env") is None else options["env"])
            report = os.path.join(self.reports, str(len(self.starters)))
            self.starters.append(self.owner)
            paths = filter(None, [self.children, str(env.get("PYTHONPATH", ""))])
            env.update(PYTHONPATH=os.pathsep.join(paths), CHECKREIN_CALLS=f"{self.root}\n{report}")
            has_env_by_place = len(arguments) > PLACE_OF_ENV
            return popen(*arguments, **(options if has_env_by_place else {**options, "env": env}))

        @wraps(start)
        def unfollowed(process: BaseProcess) -> None:
            self.blind.add(self.owner)
            start(process)

        subprocess.Popen.__init__ = followed  # type: ignore[method-assign]
        BaseProcess.start = unfollowed  # type: ignore[method-assign, assignment]

    def importer(self, frame: FrameType | None) -> str:
        while frame and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        path = frame.f_code.co_filename if frame else ""
        return IMPORT + path if path.startswith(self.root) else WHOLE_RUN

    def hand_to(self, owner: str) -> None:
        self.owner = owner

    def has_seen(self, tests: set[str]) -> bool:
        return True

    @contextmanager
    def noting_calls(self, owner: str | None = None) -> Generator[None, None, None]:
        """Surrounds what runs for no single test."""
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, None, None]:
        outer, self.collector = self.collector, IMPORT + str(collector.path)
        yield
        self.collector = outer

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, None, None]:
        if fixturedef.scope == "function":
            yield
            return
        test = self.owner
        self.hand_to(FIXTURE + fixturedef.argname)
        with self.noting_calls(self.owner):
            yield
        self.hand_to(test)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, None, None]:
        # It stays the owner until the next test, for the sake of its threads.
        self.hand_to(item.nodeid)
        yield

    def findings(self) -> Generator[tuple[str, str, frozenset[int]], None, None]:
        """Each owner with a file and its lines there. A server's thread may still be adding some."""
        for owner, files in list(self.lines.items()):
            for path, lines in list(files.items()):
                yield owner, path, frozenset(lines)

    def finish(self) -> None:
        for number, owner in enumerate(self.starters):
            try:
                with open(os.path.join(self.reports, str(number)), "rb") as file:
                    entries = os.fsdecode(file.read()).split("\0")[:-1]
            except OSError:
                entries = ["unfollowed "]
            for line, _, path in (entry.partition(" ") for entry in entries):
                if line == "unfollowed":
                    self.blind.add(owner)
                elif line == "opened":
                    self.reads.add(Read(owner, path, ""))
                else:
                    self.lines[owner][path].add(int(line))
