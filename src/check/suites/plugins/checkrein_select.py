"""Runs only the tests that executed something which a change can reach.

Testmon records what each test executes. Its own choice is not used: one new import or function makes
it pick every test of that file, and it misses a changed constant that another file reads.
"""

from __future__ import annotations

import os
import sys
from typing import Any

import pytest
from checkrein_choice import CannotSelectError, Choice, choose
from checkrein_record import Files, Record

# Fewer than these run sooner than the workers of pytest-xdist start.
FEW_TESTS, FEW_SLOW_TESTS = 200, 8


class Selector:
    """Under pytest-xdist each worker makes the same choice."""

    def __init__(self, wishes: dict[str, Any], config: pytest.Config) -> None:
        self.files = files = Files(wishes["root"], wishes["files"], wishes["changes"])
        files.test_root = str(config.rootpath)
        self.record_file: str = wishes["record"]
        own = Record.load(self.record_file)
        self.record = record = own if own.tests else Record.load(wishes["others_record"])
        try:
            self.choice = choose(record, files)
            record.outlines = self.choice.outlines
            count = len(self.choice.skipped_tests)
            self.reason = f"testmon left out {count} tests that the change does not reach"
        except CannotSelectError as error:
            self.choice, self.reason = Choice(set(), set(), set(), {}), str(error)
            self.record = Record({"outlines": record.outlines_among(files)})
        self.worker = os.environ.get("PYTEST_XDIST_WORKER", "")
        wanted = record.tests.keys() - self.choice.skipped_tests
        is_quick = len(wanted) < FEW_TESTS and len(wanted & record.slow) < FEW_SLOW_TESTS
        self.needs_workers = bool(
            getattr(config.known_args_namespace, "numprocesses", None)
            and not self.worker
            and not (self.choice.skipped_tests and is_quick)
        )

    def why(self) -> dict[str, Any]:
        return {"is_narrow": bool(self.choice.skipped_tests), "reason": self.reason}

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        session.config.pluginmanager.unregister(name="TestmonSelect")

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self.choice.skipped_tests:
            session.exitstatus = pytest.ExitCode.OK

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [it for it in items if it.nodeid not in self.choice.skipped_tests]

    def pytest_ignore_collect(self, collection_path: os.PathLike[str]) -> bool | None:
        return self.files.name_of(os.fspath(collection_path)) in self.choice.skipped_files or None


def why_not(config: pytest.Config, wishes: dict[str, Any]) -> str | None:
    """Makes testmon ready, or says why it cannot be used."""
    options = config.known_args_namespace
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
    folder = os.path.dirname(wishes["record"])
    os.makedirs(folder, exist_ok=True)
    os.environ["TESTMON_DATAFILE"] = os.path.join(folder, "database")
    return None
