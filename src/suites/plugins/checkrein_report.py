"""A pytest plugin that writes each test's result for checkrein. `events.rs` reads the lines.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import atexit
import json
import os
import sys
from contextlib import closing, suppress
from json import dumps  # Bound now, since a test may patch the module.
from os import write
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from collections.abc import Generator, Sequence

HERE = os.path.dirname(os.path.abspath(__file__))
MOST_CHARACTERS = 16_000
with open(os.path.join(HERE, "reports.txt"), encoding="utf-8") as file:
    REPORTS = file.read()
with open(os.path.join(REPORTS, "only.json"), encoding="utf-8") as file:
    ONLY = json.load(file)


def hide(variable: str, ours: str, separator: str) -> None:
    """Neither the tests nor a pytest that they start may find this plugin."""
    entries = os.environ.pop(variable, "").split(separator)
    if others := separator.join(entry for entry in entries if entry != ours):
        os.environ[variable] = others


def hide_from_coverage() -> None:
    """This file would lower the project's figure, and be missed by a later `coverage report`."""
    # A measurement that starts later passes over such a name.
    globals()["__file__"] = os.path.join("<checkrein>", os.path.basename(__file__))
    if "coverage" in sys.modules and (running := sys.modules["coverage"].Coverage.current()):
        atexit.register(lambda: forget_own_files(running.get_data().data_filename()))


def forget_own_files(data_file: str) -> None:
    """Coverage can only empty a file's entry, so it is deleted from the documented tables."""
    import sqlite3

    ours, pattern = "SELECT id FROM file WHERE path LIKE ?", [f"%{os.path.basename(HERE)}%"]
    if not os.path.exists(data_file):
        return
    with suppress(sqlite3.Error), closing(sqlite3.connect(data_file)) as data, data:
        for table in ("line_bits", "arc", "tracer"):
            data.execute(f"DELETE FROM {table} WHERE file_id IN ({ours})", pattern)
        data.execute(f"DELETE FROM file WHERE id IN ({ours})", pattern)


def mark_output() -> None:
    """Tells checkrein which lines are pytest's, if they go straight to it."""
    with suppress(OSError):
        if all(str(os.fstat(it).st_ino) == os.environ.get("CHECKREIN_PIPE") for it in (1, 2)):
            write(1, b"[checkrein part runs]\n")
            atexit.register(end_output, os.getpid())


def end_output(process: int) -> None:
    with suppress(OSError, ValueError):
        if os.getpid() == process:
            sys.stdout.flush()
            write(1, b"[checkrein part ran]\n")


def clip(text: str) -> str:
    half = MOST_CHARACTERS // 2
    short = text if len(text) <= MOST_CHARACTERS else f"{text[:half]} […] {text[-half:]}"
    return short.encode(errors="replace").decode()


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self.root = str(config.rootpath)
        self.folder = os.getcwd()
        self.finished: set[str] = set()
        self.failures = 0
        self.wanted = {(it["group"], it["name"]) for it in ONLY}
        self.files = {os.path.abspath(group) for group, _ in self.wanted}
        name = os.path.join(REPORTS, "events", f"{os.getpid()}-{id(self)}")
        self.output = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.send("begin", {"framework": "pytest", "folder": self.folder})

    def send(self, event: str, fields: dict[str, Any]) -> None:
        write(self.output, (dumps({event: fields}) + "\n").encode())

    def test(self, node: str, **fields: Any) -> dict[str, Any]:
        path, _, name = node.partition("::")
        if self.root != self.folder:
            path = os.path.relpath(os.path.join(self.root, path), self.folder)
        return {"group": clip(path.replace(os.sep, "/")), "name": clip(name), **fields}

    def is_wanted(self, item: pytest.Item) -> bool:
        test = self.test(item.nodeid)
        return not self.wanted.isdisjoint([(test["group"], test["name"]), (test["group"], "")])

    def pytest_ignore_collect(self, collection_path: os.PathLike[str]) -> bool | None:
        path = os.fspath(collection_path)
        is_other = path not in self.files and os.path.basename(path) != "__init__.py"
        return True if self.files and is_other and os.path.isfile(path) else None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self.wanted:
            items[:] = filter(self.is_wanted, items)

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        for item in items:
            self.send("test", self.test(getattr(item, "nodeid", ""), state="deselected"))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.failure(report, "broken")
        elif report.skipped:
            self.send("test", self.test(report.nodeid, state="skipped"))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.send("start", self.test(nodeid))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.finished.add(report.nodeid)
        is_subtest = hasattr(report, "context")
        if report.failed:
            self.failure(report, "failed")
        # A test that is expected to fail vouches for nothing, even if it happens to pass.
        elif (report.skipped or hasattr(report, "wasxfail")) and not is_subtest:
            self.send("test", self.test(report.nodeid, state="skipped"))
        elif report.passed and report.when == "call" and not is_subtest:
            self.send("test", self.test(report.nodeid, state="passed"))

    def failure(self, report: pytest.TestReport | pytest.CollectReport, state: str) -> None:
        self.failures += 1
        test, text = self.test(report.nodeid, state=state), report.longreprtext
        marked = "\n".join(line[1:].strip() for line in text.splitlines() if line[:2] == "E ")
        crash = getattr(report.longrepr, "reprcrash", None)
        trace = getattr(report.longrepr, "reprtraceback", None)
        places = [getattr(it, "reprfileloc", None) for it in getattr(trace, "reprentries", ())]
        place = next(([str(it.path), it.lineno] for it in places if it), None)
        captured = [f"--- {title} ---\n{content[-2000:]}" for title, content in report.sections]
        # A doctest's text has the lines around it, before the one that failed.
        cause = clip(crash.message if crash else marked or text[max(text.find("\nExpected"), 0) :])
        output = clip("\n".join([text, *captured]))
        self.send("test", {**test, "cause": cause, "place": place, "output": output})

    @pytest.hookimpl(hookwrapper=True)
    def pytest_sessionfinish(
        self, session: pytest.Session, exitstatus: int
    ) -> Generator[None, None, None]:
        stopped = None
        if exitstatus in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
            stopped = "pytest could not run its tests"
        elif len(self.finished) < session.testscollected and exitstatus:
            stopped = f"pytest ran {len(self.finished)} of {session.testscollected} tests"
            if session.shouldfail or session.shouldstop:
                stopped += ". Remove `-x` or `--maxfail` to keep it going"
            elif session.testsfailed:
                stopped += ". Add `--continue-on-collection-errors` to keep it going"
        if session.testsfailed > self.failures:
            cause = "A plugin has failed the run, as pytest-cov does for too little coverage."
            self.send("test", self.test("::the run as a whole", state="failed", cause=cause))
        self.send("end", {"stopped": stopped})
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    # For a few tests, starting the workers of pytest-xdist takes longer than running them.
    if ONLY and getattr(config.option, "numprocesses", None):
        config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput") and not config.option.collectonly:
        config.pluginmanager.register(Recorder(config))


# Older versions name the arguments of some hooks otherwise, and would refuse the plugin.
if int(pytest.__version__.split(".")[0]) < 7:
    del pytest_configure
else:
    mark_output()
hide("PYTHONPATH", HERE, os.pathsep)
hide("PYTEST_PLUGINS", __name__, ",")
hide_from_coverage()
