"""From the last finished run and today's files to the tests that must run."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from checkrein_data import Data, TestSide
from checkrein_reach import Reach
from checkrein_record import ALWAYS, ANY_NAME, Files, Record

if TYPE_CHECKING:
    from collections.abc import Iterator

# Pytest itself looks these up in a file of tests.
FOR_PYTEST = re.compile(r"\b(set_?up|tear_?down|pytest[_m])", re.IGNORECASE)
# Where it is costly to watch every test, only one whole run in so many does.
WHOLE_RUNS_PER_RECORD = 4
TOKEN_TESTS = 3


class Choice:
    def __init__(self, record: Record, files: Files) -> None:
        self.files, self.last = files, record
        self.changed = files.differing(record.digests)
        found = ((name, files.outline(name)) for name in self.changed & record.outlines.keys())
        self.modules = {name: outline for name, outline in found if outline}
        self.outlines = {**record.outlines_among(files), **self.modules}
        self.reach = reach = Reach(self.outlines)
        for name in self.modules:
            reach.add_change(name, record.outlines[name])
        reach.spread()
        test_side = TestSide(record, files)
        self.test_files, data = test_side.homes, Data(record, test_side)
        others = (it for it in self.changed if it not in self.modules or it.endswith("conftest.py"))
        self.data = {it: data.units(it, it not in files.digests) for it in sorted(others)}
        self.wanted = self.reached_tests() or self.some_tests()
        self.why_all = next(self.reasons_for_all(), None)
        self.wanted |= record.due | record.tests_of([ALWAYS])

    def skipped_tests(self) -> set[str]:
        return set() if self.why_all else self.last.tests.keys() - self.wanted

    def skipped_files(self) -> set[str]:
        """These need not even be loaded."""
        units = self.reach.units
        may_break_import = any(not it.function and it.file not in self.test_files for it in units)
        if self.why_all or may_break_import:
            return set()
        homes = {self.files.home_of(it) for it in self.wanted}
        return self.test_files - self.changed - homes - {it.file for it in units}

    def next_record(self, is_costly: bool) -> Record:
        """What this run adds to. That is the last one, unless it is time for a new one."""
        self.last.whole_runs += bool(self.why_all and self.last.tests)
        is_due = self.last.whole_runs >= WHOLE_RUNS_PER_RECORD if is_costly else self.why_all
        record = Record() if is_due else self.last
        record.outlines, record.failed = self.outlines, self.last.failed
        return record

    def reached_tests(self) -> set[str]:
        record, reach = self.last, self.reach
        # A test that was not watched may have come to call a function that has no known test.
        callers = reach.callers({it for it in reach.units if it.whole() not in record.users})
        readers = {it for it in reach.readers_of_new_text() if it.whole() not in record.shared}
        units = reach.units | callers | readers | reach.users_of_caches()
        # Or it may have come to take another branch.
        units = {it.whole() for it in units} if record.whole_runs else units
        units |= {ANY_NAME} if self.modules else set()
        units.update(unit for own in self.data.values() for unit in own or ())
        whole_files = (self.changed - self.modules.keys()) | reach.effects
        whole_files.update(
            it for it, names in reach.names.items() if any(map(FOR_PYTEST.search, names))
        )
        of_files = {it for it in record.tests if self.files.home_of(it) in whole_files}
        return record.tests_of(units) | of_files

    def some_tests(self) -> set[str]:
        """A few that execute a changed file, since even a new comment does not pass without a test."""
        users = {
            unit: it for unit, it in self.last.units().items() if unit.file in self.files.changes
        }
        tests = self.last.tests_of(sorted(users, key=lambda it: bin(users[it]).count("1"))[:1])
        return set(sorted(tests, key=lambda it: (self.last.slow.get(it, 0), it))[:TOKEN_TESTS])

    def reasons_for_all(self) -> Iterator[str]:
        record, changes = self.last, self.files.changes
        if not record.tests:
            yield "there is no record of a finished run"
        # What came with a pull is not this work's doing, unless it meets work that has passed before.
        is_new_work = not any(it.endswith(".py") and it in record.changes for it in changes)
        for name, units in self.data.items():
            if units is None and (name in changes or not is_new_work):
                yield f"any test may depend on {name}"
        for name in sorted(self.reach.effects & record.imported - self.test_files):
            yield f"the change reaches what {name} does at import"
        for name, function, _ in sorted({it.whole() for it in self.reach.units} & record.shared):
            yield f"the change reaches `{function}` of {name}, which runs at import"
        for name in sorted(changes & record.outlines.keys()) if not self.wanted else ():
            yield f"no test is known to execute {name}"
