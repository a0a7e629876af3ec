"""Finds out which lines each test depends on.

Testmon sees what a test executes in its own process. To that this adds what it cannot see: imports,
fixtures that tests share, and the processes that a test starts.
"""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import contextmanager
from functools import wraps
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from collections.abc import Generator, Iterable, Mapping
    from types import FrameType

UNFOLLOWED = frozenset(["os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn"])
PLACE_OF_ENV = 11
# An owner of lines is a test, a shared fixture, a file that is being imported, or else the whole run.
FIXTURE, IMPORT, WHOLE_RUN = "fixture ", "import ", ""


class Watcher:
    def __init__(self, root: str, children: str, reports: str) -> None:
        """`children` holds our `sitecustomize`, which writes into `reports`."""
        self.root, self.children, self.reports = os.path.join(root, ""), children, reports
        self.lines: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        # What testmon has seen of each test. Equal sets are kept once, since tests may be many and alike.
        self.executed: dict[str, dict[str, frozenset[int]]] = {}
        self.known_sets: dict[frozenset[int], frozenset[int]] = {}
        # The owners that started a process of which we know nothing.
        self.blind: set[str] = set()
        self.opened: set[str] = set()
        self.owner = WHOLE_RUN
        # These tests are not watched, since that may take several times as long.
        self.spared: set[str] = set()
        # The paths of the files that differ from the record, if that is added to.
        self.changed: set[str] | None = None
        # The owner of each process, by the number of its report.
        self.starters: list[str] = []
        os.makedirs(reports, exist_ok=True)
        sys.addaudithook(self.audit)
        self.follow_processes()

    def audit(self, event: str, arguments: tuple[object, ...]) -> None:
        if event == "exec" and self.owner == WHOLE_RUN:
            self.before_import(arguments[0])
        elif event == "open" or event in UNFOLLOWED:
            caller = sys._getframe().f_back
            module = caller.f_globals.get("__name__") if caller else None
            if event != "open" and module != "subprocess":
                self.blind.add(self.owner)
            # Tracebacks read source files too.
            elif isinstance(arguments[0], (str, os.PathLike)) and module != "tokenize":
                self.opened.add(os.fspath(arguments[0]))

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

    def before_import(self, code: Any) -> None:
        """Where the record has the rest, only the import of a changed file is watched."""
        path = getattr(code, "co_filename", "")
        if not self.changed or sys.getprofile() or os.path.realpath(path) not in self.changed:
            return

        def until_its_end(frame: FrameType, event: str, _: object) -> None:
            if event == "call":
                self.note(None, frame)
            elif event == "return" and frame.f_code is code:
                sys.setprofile(None)

        sys.setprofile(until_its_end)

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
    def pytest_collection(self) -> Generator[None, None, None]:
        with self.noting_calls():
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, None, None]:
        if fixturedef.scope == "function":
            yield
            return
        test, self.owner = self.owner, FIXTURE + fixturedef.argname
        with self.noting_calls(self.owner):
            yield
        self.owner = test

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, None, None]:
        self.owner = item.nodeid
        yield
        self.owner = WHOLE_RUN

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

    def findings(self) -> Generator[tuple[str, str, frozenset[int]], None, None]:
        """Each owner with a file and its lines there. A server's thread may still be adding some."""
        tables: list[Mapping[str, Mapping[str, Iterable[int]]]] = [self.executed, self.lines]
        for table in tables:
            for owner, files in list(table.items()):
                for path, lines in list(files.items()):
                    yield owner, path, frozenset(lines)

    def hear_children(self) -> None:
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
                    self.opened.add(path)
                else:
                    self.lines[owner][path].add(int(line))
