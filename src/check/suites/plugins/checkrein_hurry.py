"""Gets a run to its first new failure soon, and then spares the agent the wait for the rest.

If that failure does not block after all, checkrein runs every test.
"""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from collections.abc import Generator

    from checkrein_record import Record

# A wait as short as this is a fair price for naming more failures.
WORTH_SECONDS = 2


class Hurry:
    def __init__(self, last: Record, may_reorder: bool) -> None:
        self.slow, self.failed_before = dict(last.slow), set(last.failed)
        self.may_reorder, self.has_cut = may_reorder, False
        self.since_failure: float | None = None

    def seconds(self, items: list[pytest.Item]) -> float:
        return sum(self.slow.get(it.nodeid, 0) for it in items)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """A file stays in one piece, so that its fixtures are set up once."""
        yield
        is_worthwhile = self.may_reorder and self.seconds(items) >= WORTH_SECONDS
        files = [list(own) for _, own in groupby(items, lambda it: it.path)]
        # Where files are mixed, somebody has chosen that order.
        if is_worthwhile and len(files) == len({it.path for it in items}):
            items[:] = [it for own in sorted(files, key=self.seconds) for it in own]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.since_failure is not None:
            self.since_failure += report.duration
        elif report.failed and report.nodeid not in self.failed_before:
            self.since_failure = 0

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, None, None]:
        yield
        if self.since_failure is None or nextitem is None:
            return
        if self.since_failure + self.seconds([nextitem]) >= WORTH_SECONDS:
            items = item.session.items
            end = items.index(nextitem)
            self.has_cut, item.session.testscollected = True, end
            del items[end:]
