"""Gets a selection to its first new failure soon, and then spares the agent the slow tests.

If that failure does not block after all, checkrein runs every test.
"""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from collections.abc import Generator

    from checkrein_record import Record

# With less than this in slow tests, it is better to name every failure.
WORTH_SECONDS = 2


class Hurry:
    def __init__(self, last: Record) -> None:
        self.slow, self.doubtful = dict(last.slow), set(last.due)
        self.may_cut = self.has_failed = self.has_cut = False

    def seconds(self, items: list[pytest.Item]) -> float:
        return sum(self.slow.get(it.nodeid, 0) for it in items)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """A file stays in one piece, so that its fixtures are set up once."""
        yield
        self.may_cut = self.seconds(items) >= WORTH_SECONDS
        files = [list(own) for _, own in groupby(items, lambda it: it.path)]
        # Where files are mixed, somebody has chosen that order.
        if self.may_cut and len(files) == len({it.path for it in items}):
            items[:] = [it for own in sorted(files, key=self.seconds) for it in own]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.has_failed |= report.failed and report.nodeid not in self.doubtful

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, None, None]:
        yield
        if self.has_failed and self.may_cut:
            self.may_cut, items = False, item.session.items
            later = range(items.index(item) + 1, len(items))
            end = next((at for at in later if items[at].nodeid in self.slow), len(items))
            self.has_cut, item.session.testscollected = end < len(items), end
            del items[end:]
