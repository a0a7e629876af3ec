"""Runs only the tests that executed something which a change can reach.

Testmon's own choice is not used: one new import or function makes it pick every test of that file,
and it misses a changed constant that another file reads.
"""

from __future__ import annotations

import os
import sys
from typing import Any

import pytest
from checkrein_choice import Choice
from checkrein_outline import digest
from checkrein_record import Files, Record

# Fewer than these run sooner than the workers of pytest-xdist start.
FEW_TESTS, FEW_SLOW_TESTS = 200, 8
NAME_FOR_WORKERS = "CHECKREIN_RECORD"


def record_name(config: pytest.Config, root: str, reports: str) -> str:
    """A script may start pytest several times, even with the same arguments. Each has its own record."""
    call = config.invocation_params
    start = digest(
        "\0".join(map(str, [call.dir, *call.args])).replace(root, "").encode(errors="replace")
    )
    number = sum(name.startswith(start) for name in os.listdir(reports))
    os.makedirs(os.path.join(reports, f"{start}-{number}"), exist_ok=True)
    return f"{start}-{number}.json"


class Selector:
    """Under pytest-xdist each worker makes the same choice."""

    def __init__(self, wishes: dict[str, Any], config: pytest.Config, reports: str) -> None:
        files = Files(wishes["root"], str(config.rootpath), wishes["files"], wishes["changes"])
        self.worker = os.environ.get("PYTEST_XDIST_WORKER", "")
        self.name = (
            os.environ[NAME_FOR_WORKERS]
            if self.worker
            else record_name(config, wishes["root"], reports)
        )
        os.makedirs(wishes["records"], exist_ok=True)
        self.record_file = os.path.join(wishes["records"], self.name)
        record = Record.nearest(files, self.record_file, wishes["shared_records"] + self.name)
        self.choice = choice = Choice(record, files)
        self.skipped, self.skipped_files = choice.skipped_tests(), choice.skipped_files()
        is_quick = (
            len(choice.wanted) < FEW_TESTS
            and len(choice.wanted & choice.last.slow.keys()) < FEW_SLOW_TESTS
        )
        self.needs_workers = bool(
            getattr(config.known_args_namespace, "numprocesses", None)
            and not self.worker
            and not (self.skipped and is_quick)
        )

    def why(self) -> dict[str, Any]:
        narrow = f"the selection left out {len(self.skipped)} tests that the change does not reach"
        return {"is_narrow": bool(self.skipped), "reason": self.choice.why_all or narrow}

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        session.config.pluginmanager.unregister(name="TestmonSelect")

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self.skipped:
            session.exitstatus = pytest.ExitCode.OK

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [it for it in items if it.nodeid not in self.skipped]

    def pytest_ignore_collect(self, collection_path: os.PathLike[str]) -> bool | None:
        return self.choice.files.name_of(os.fspath(collection_path)) in self.skipped_files or None


def why_not(config: pytest.Config) -> str | None:
    """A part of the tests would miss the thresholds, and testmon needs the tracer for itself."""
    options = config.known_args_namespace
    if sys.gettrace() is not None or "COVERAGE_RUN" in os.environ:
        return "no tests are selected inside `coverage run`"
    if getattr(options, "cov_source", None) and not getattr(options, "no_cov", False):
        return "no tests are selected together with `--cov`. Add `--no-cov`"
    return None
