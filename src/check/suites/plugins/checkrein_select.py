"""Runs only the tests that pytest-testmon names, unless a change is of a kind that it cannot see.

Testmon knows which functions each test has executed in its own process. So everything runs after a
change to a file that is not Python, to code outside functions, or to a function whose result tests
share. A test that starts a process always runs.
"""

from __future__ import annotations

import ast
import hashlib
import json
import os
import sys
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Callable

import pytest

if TYPE_CHECKING:
    from collections.abc import Generator
    from types import FrameType

SPAWNS = frozenset(["subprocess.Popen", "os.system", "os.exec", "os.fork", "os.posix_spawn"])
Function = (ast.FunctionDef, ast.AsyncFunctionDef)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def outline(source: bytes) -> tuple[list[str], dict[str, str]]:
    """Digests of the statements that run at import, and of the functions of each name."""
    statements: list[str] = []
    functions: dict[str, str] = {}

    def visit(body: list[ast.stmt], owner: str) -> None:
        for node in body:
            if isinstance(node, Function):
                text = functions.get(node.name, "") + ast.dump(node)
                functions[node.name] = digest(text.encode())
                marks = [ast.dump(mark) for mark in node.decorator_list]
                if any("cache" in mark for mark in marks):
                    statements.append(digest(ast.dump(node).encode()))
                elif owner or marks:
                    statements.append(digest(f"{owner}.{node.name}{marks}".encode()))
            elif isinstance(node, ast.ClassDef):
                head = [*node.bases, *node.keywords, *node.decorator_list]
                statements.append(digest(f"{node.name}{[ast.dump(it) for it in head]}".encode()))
                visit(node.body, node.name)
            elif not isinstance(node, (ast.Import, ast.ImportFrom)):
                statements.append(digest((owner + ast.dump(node)).encode()))
            else:
                names = [f"{getattr(node, 'module', '')} {ast.dump(it)}" for it in node.names]
                statements.extend(f"import {digest(name.encode())}" for name in names)

    visit(ast.parse(source).body, "")
    return statements, functions


def describe(path: str, known: dict[str, Any] | None) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError:
        source = b""
    if known and known["digest"] == digest(source):
        return known
    try:
        statements, functions = outline(source) if path.endswith(".py") else (None, {})
    except (SyntaxError, ValueError, RecursionError):
        statements, functions = None, {}
    return {"digest": digest(source), "statements": statements, "functions": functions}


class Selector:
    def __init__(self, wishes: dict[str, Any], send: Callable[[str, dict[str, Any]], None]) -> None:
        self.root: str = wishes["root"]
        self.send = send
        self.file = os.path.join(wishes["data"], "last-run.json")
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

    def why_everything(self, test_files: set[str], has_selection: bool) -> str | None:
        if not self.before:
            return "there is no record of a finished run in this checkout"
        for name in sorted({*self.before, *self.now}):
            old, new = self.before.get(name), self.now.get(name)
            if old == new:
                continue
            if new is None or new["statements"] is None or name.endswith("conftest.py"):
                return f"testmon cannot follow the change to {name}"
            if old is None or name in test_files:
                continue
            added = set(new["statements"]) - set(old["statements"] or ())
            is_lost = old["statements"] is None or set(old["statements"]) - set(new["statements"])
            if is_lost or any(not statement.startswith("import ") for statement in added):
                return f"{name} changed outside its functions"
            changed = {
                it for it, was in old["functions"].items() if new["functions"].get(it) != was
            }
            if any(f"{name} {function}" in self.shared for function in changed):
                return f"a changed function of {name} runs at import, or in a shared fixture"
            if self.is_shared_spawn and changed:
                return "a shared fixture starts a process, which testmon cannot follow"
            if not has_selection and (added or old["functions"] != new["functions"]):
                return f"testmon knows no test for the change to {name}"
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
            wanted = unstable | set(failed or ()) | self.spawners
            self.skipped = stable - wanted
            changed = {name for name, file in self.now.items() if self.before.get(name) != file}
            files = {file_of(test) for test in self.skipped} - {file_of(test) for test in wanted}
            self.skipped_files = {file for file in files if self.name_of(file) not in changed}
            reason = f"testmon left out {len(self.skipped)} tests that the change does not reach"
        elif os.path.exists(self.file):
            # If this run is cut short, the next one must not trust half of it.
            os.remove(self.file)
        self.send("selection", {"is_narrow": bool(self.skipped), "reason": reason})
        sys.addaudithook(self.audit)

    def audit(self, event: str, _: object) -> None:
        if event in SPAWNS and self.running == "fixture":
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
            run = {"files": self.now, "shared": shared, "spawners": list(self.spawners)}
            with open(self.file, "w", encoding="utf-8") as file:
                json.dump({**run, "is_shared_spawn": self.is_shared_spawn}, file)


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
    # Our modules lie in the git folder and are new at each run, so every test would seem affected.
    for name in ("checkrein_report", __name__):
        sys.modules[name].__file__ = os.path.join(os.sep, "outside", f"{name}.py")
    os.makedirs(wishes["data"], exist_ok=True)
    os.environ["TESTMON_DATAFILE"] = os.path.join(wishes["data"], "database")
    return None
