"""A pytest plugin that writes each test's result for checkrein. `events.rs` reads the lines."""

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
with open(os.path.join(REPORTS, "wishes.json"), encoding="utf-8") as file:
    WISHES = json.load(file)
if WISHES["testmon"]:
    import checkrein_monitor
    import checkrein_select
    import checkrein_testmon
    from checkrein_hurry import Hurry
    from checkrein_keep import Joiner, Keeper
# What happens before the recorder is there.
EARLY_EVENTS: list[tuple[str, dict[str, Any]]] = []


def hide() -> None:
    """Neither the tests nor a pytest that they start may find this plugin."""
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != HERE]
    paths = os.environ.pop("PYTHONPATH", "").split(os.pathsep)
    others = os.pathsep.join(path for path in paths if os.path.abspath(path) != HERE)
    if others:
        os.environ["PYTHONPATH"] = others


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


def clip(text: str) -> str:
    half = MOST_CHARACTERS // 2
    short = text if len(text) <= MOST_CHARACTERS else f"{text[:half]} […] {text[-half:]}"
    return short.encode(errors="replace").decode()


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self.root = str(config.rootpath)
        self.folder = os.getcwd()
        self.finished: set[str] = set()
        self.wanted = {(it["group"], it["name"]) for it in WISHES["only"]}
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

    def pytest_sessionstart(self) -> None:
        for event in EARLY_EVENTS:
            self.send(*event)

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
        test, text = self.test(report.nodeid, state=state), report.longreprtext
        marked = "\n".join(line[1:].strip() for line in text.splitlines() if line[:2] == "E ")
        crash = getattr(report.longrepr, "reprcrash", None)
        trace = getattr(report.longrepr, "reprtraceback", None)
        places = [getattr(it, "reprfileloc", None) for it in getattr(trace, "reprentries", ())]
        place = next(([str(it.path), it.lineno] for it in places if it), None)
        captured = [f"--- {title} ---\n{content[-2000:]}" for title, content in report.sections]
        cause = clip(crash.message if crash else marked or text)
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
        hurry = session.config.pluginmanager.get_plugin("checkrein-hurry")
        self.send("end", {"stopped": stopped, "is_cut_short": getattr(hurry, "has_cut", False)})
        yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, args: list[str]
) -> Generator[None, None, None]:
    wishes = WISHES["testmon"]
    reason = wishes and checkrein_select.why_not(early_config)
    needs_testmon = wishes and not reason and not checkrein_monitor.is_available()
    if needs_testmon and not checkrein_testmon.load(early_config, wishes):
        reason = "pytest-testmon is not installed. Run `checkrein setup`"
    if reason:
        EARLY_EVENTS.append(("selection", {"is_narrow": False, "reason": reason}))
    if reason or not wishes:
        yield
        return
    selector = checkrein_select.Selector(wishes, early_config, REPORTS)
    early_config.pluginmanager.register(selector, "checkrein-selector")
    EARLY_EVENTS.append(("selection", selector.why()))
    args.extend(["--testmon-noselect"] if needs_testmon else [])
    parts = os.path.join(REPORTS, os.path.splitext(selector.name)[0])
    if selector.needs_workers:
        # They take their `sys.path` from here, and so load this plugin too.
        getattr(sys.modules.get("xdist.plugin"), "_sys_path", []).append(HERE)
        os.environ[checkrein_select.NAME_FOR_WORKERS] = selector.name
        early_config.pluginmanager.register(Joiner(parts, selector.record_file))
        yield
        return
    if WISHES["is_awaited"] and selector.choice.last.tests and not selector.worker:
        hurry = Hurry(selector.choice.last, may_reorder=bool(selector.skipped))
        early_config.pluginmanager.register(hurry, "checkrein-hurry")
    calls = os.path.join(REPORTS, f"calls-{os.getpid()}")
    children = os.path.join(HERE, "child")
    watcher = (
        checkrein_testmon.Testmon(selector.choice, children, calls)
        if needs_testmon
        else checkrein_monitor.Monitor(wishes["root"], children, calls)
    )
    target = os.path.join(parts, selector.worker) if selector.worker else selector.record_file
    early_config.pluginmanager.register(watcher)
    early_config.pluginmanager.register(Keeper(selector.choice, watcher, target))
    with watcher.noting_calls():
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    # For a few tests, starting the workers of pytest-xdist takes longer than running them.
    selector: Any = config.pluginmanager.get_plugin("checkrein-selector")
    has_few = WISHES["only"] or (selector and not selector.needs_workers)
    if has_few and getattr(config.option, "numprocesses", None):
        config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput") and not config.option.collectonly:
        config.pluginmanager.register(Recorder(config))


# Older versions name the arguments of some hooks otherwise, and would refuse the plugin.
if int(pytest.__version__.split(".")[0]) < 7:
    del pytest_configure, pytest_load_initial_conftests
hide()
hide_from_coverage()
