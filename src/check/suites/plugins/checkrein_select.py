"""Runs only the tests that pytest-testmon names, unless a change is of a kind that it cannot see.

Testmon knows which functions each test has executed in its own process. So everything runs after a
change to data, to code outside functions that another file uses, or to a function whose result
tests share. A test that starts a process always runs.
"""

from __future__ import annotations

import json
import os
import sys
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Callable

import pytest
from checkrein_outline import Outline, digest, mentions

if TYPE_CHECKING:
    from collections.abc import Generator
    from types import FrameType

SPAWNS = frozenset(["subprocess.Popen", "os.system", "os.exec", "os.fork", "os.posix_spawn"])
# Such a file is data only if the tests open one.
PROSE = (".md", ".rst")


def read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def describe(path: str, known: dict[str, Any] | None) -> dict[str, Any]:
    source = read(path)
    if known and known["digest"] == digest(source):
        return known
    try:
        outline = Outline(source) if path.endswith(".py") else None
        binds = outline and {it.digest: it.binds for it in outline.statements}
        functions = outline.functions() if outline else {}
    except (SyntaxError, ValueError, RecursionError):
        binds, functions = None, {}
    return {"digest": digest(source), "binds": binds, "functions": functions}


class Selector:
    def __init__(self, wishes: dict[str, Any], send: Callable[[str, dict[str, Any]], None]) -> None:
        self.root: str = wishes["root"]
        self.send = send
        self.file = os.path.join(wishes["data"], "finished-run.json")
        try:
            with open(self.file, encoding="utf-8") as file:
                last = json.load(file)
        except (OSError, ValueError):
            last = {}
        self.before: dict[str, Any] = last.get("files", {})
        self.now = {
            name: describe(os.path.join(self.root, name), self.before.get(name))
            for name in wishes["files"]
        }
        self.shared: set[str] = set(last.get("shared", ()))
        self.spawners: set[str] = set(last.get("spawners", ()))
        self.skipped: set[str] = set()
        self.skipped_files: set[str] = set()
        self.running = ""
        self.is_shared_spawn = bool(last.get("is_shared_spawn"))
        self.opened_prose: set[str] = set(last.get("opened_prose", ()))
        self.reached_files: set[str] = set()
        sys.addaudithook(self.audit)

    def why_everything(self, test_files: set[str], has_selection: bool) -> str | None:
        if not self.before:
            return "there is no record of a finished run in this checkout"
        for name in sorted({*self.before, *self.now}):
            old, new = self.before.get(name), self.now.get(name)
            if old == new:
                continue
            if self.is_shared_spawn and name not in test_files:
                return "a shared fixture starts a process, which testmon cannot follow"
            if new and name.endswith(PROSE):
                if name in self.opened_prose or (old is None and self.opened_prose):
                    return f"the tests may read {name}"
            elif new is None or new["binds"] is None or name.endswith("conftest.py"):
                return f"testmon cannot follow the change to {name}"
            elif old and name not in test_files:
                if reason := self.why_beyond_testmon(name, test_files):
                    return reason
                if not has_selection and any(old[it] != new[it] for it in ("binds", "functions")):
                    return f"testmon knows no test for the change to {name}"
        return None

    def why_beyond_testmon(self, name: str, test_files: set[str]) -> str | None:
        """Also notes the test files that use what has changed in this file."""
        old, new = self.before[name], self.now[name]
        shared = {it for it in old["functions"] if f"{name} {it}" in self.shared}
        if any(old["functions"][it] != new["functions"].get(it) for it in shared):
            return f"a changed function of {name} runs at import, or in a shared fixture"
        outline = Outline(read(os.path.join(self.root, name)))
        names = None if old["binds"] is None else outline.reach(old["binds"], shared)
        if names is None:
            return f"{name} changed outside its functions"
        patterns = list(mentions(name, names))
        for other in self.now if patterns else ():
            is_code = other != name and other.endswith(".py")
            source = read(os.path.join(self.root, other)) if is_code else b""
            if any(pattern.search(source) for pattern in patterns):
                if other not in test_files:
                    return f"{other} uses what changed outside the functions of {name}"
                self.reached_files.add(other)
        return None

    def name_of(self, path: str) -> str:
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        config = session.config
        # Testmon's own selection would also reorder the tests.
        config.pluginmanager.unregister(name="TestmonSelect")
        data = config.testmon_data  # type: ignore[attr-defined]
        stable, unstable = set(data.stable_test_names), set(data.unstable_test_names)

        def file_of(test: str) -> str:
            return os.path.join(config.rootpath, test.split("::")[0])

        test_files = {self.name_of(file_of(test)) for test in stable | unstable}
        reason = self.why_everything(test_files, bool(unstable))
        if reason is None:
            failed = getattr(data, "failed_test_names", None) or getattr(data, "failing_tests", ())
            reached = {test for test in stable if self.name_of(file_of(test)) in self.reached_files}
            wanted = unstable | reached | set(failed or ()) | self.spawners
            self.skipped = stable - wanted
            changed = {name for name, file in self.now.items() if self.before.get(name) != file}
            files = {file_of(test) for test in self.skipped} - {file_of(test) for test in wanted}
            self.skipped_files = {file for file in files if self.name_of(file) not in changed}
            reason = f"testmon left out {len(self.skipped)} tests that the change does not reach"
        elif os.path.exists(self.file):
            # If this run is cut short, the next one must not trust half of it.
            os.remove(self.file)
        self.send("selection", {"is_narrow": bool(self.skipped), "reason": reason})

    def audit(self, event: str, arguments: tuple[object, ...]) -> None:
        if event == "open" and str(arguments[0]).endswith(PROSE):
            self.opened_prose.add(self.name_of(os.path.realpath(str(arguments[0]))))
        elif event in SPAWNS and self.running == "fixture":
            self.is_shared_spawn = True
        elif event in SPAWNS and self.running:
            self.spawners.add(self.running)

    def pytest_ignore_collect(self, collection_path: os.PathLike[str]) -> bool | None:
        return True if os.fspath(collection_path) in self.skipped_files else None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if item.nodeid not in self.skipped]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.running = nodeid

    @contextmanager
    def noting_calls(self) -> Generator[None, None, None]:
        calls = set()

        def note(frame: FrameType, event: str, _: object) -> None:
            if event == "call":
                calls.add((frame.f_code.co_filename, frame.f_code.co_name))

        previous = sys.getprofile()
        sys.setprofile(note)
        try:
            yield
        finally:
            sys.setprofile(previous)
            own = ((path, name) for path, name in calls if path.startswith(self.root))
            self.shared.update(f"{self.name_of(path)} {name}" for path, name in own)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Generator[None, None, None]:
        with self.noting_calls():
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, None, None]:
        if fixturedef.scope == "function":
            yield
            return
        test, self.running = self.running, "fixture"
        with self.noting_calls():
            yield
        self.running = test

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self.running = ""
        if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self.skipped:
            session.exitstatus = pytest.ExitCode.OK
        is_whole = exitstatus in (0, 1, 5) and not (session.shouldfail or session.shouldstop)
        if is_whole:
            shared = [call for call in self.shared if call.rsplit(" ", 1)[0] in self.now]
            run = {
                "files": self.now,
                "shared": shared,
                "spawners": list(self.spawners),
                "is_shared_spawn": self.is_shared_spawn,
                "opened_prose": [name for name in self.opened_prose if name in self.now],
            }
            with open(self.file, "w", encoding="utf-8") as file:
                json.dump(run, file)


def why_not(config: pytest.Config, wishes: dict[str, Any]) -> str | None:
    """Makes testmon ready, or says why it cannot be used."""
    options = config.known_args_namespace
    if getattr(options, "numprocesses", None):
        return "testmon is not used together with pytest-xdist"
    if sys.gettrace() is not None or "COVERAGE_RUN" in os.environ:
        return "testmon cannot work inside `coverage run`"
    if getattr(options, "cov_source", None) and not getattr(options, "no_cov", False):
        return "testmon cannot work together with `--cov`. Add `--no-cov`"
    if not config.pluginmanager.has_plugin("pytest-testmon"):
        sys.path.append(wishes["library"])
        try:
            config.pluginmanager.import_plugin("testmon.pytest_testmon")
        except ImportError:
            return "pytest-testmon is not installed. Run `checkrein setup`"
    # Testmon 2.4 means to pass over an option that an older coverage lacks, but misses its error.
    core = sys.modules["testmon.testmon_core"]
    if hasattr(core, "CoverageException"):
        errors = sys.modules["coverage.exceptions"]
        vars(core)["CoverageException"] = (errors.CoverageException, errors.ConfigError)
    # Our modules are new at each run, so every test would seem affected.
    for name in ("checkrein_report", "checkrein_outline", __name__):
        sys.modules[name].__file__ = os.path.join(os.sep, "outside", f"{name}.py")
    os.makedirs(wishes["data"], exist_ok=True)
    os.environ["TESTMON_DATAFILE"] = os.path.join(wishes["data"], "database")
    return None
