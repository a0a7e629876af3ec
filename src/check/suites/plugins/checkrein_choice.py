"""From the last finished run and today's files to the tests that must run."""

from __future__ import annotations

import posixpath
from typing import Any, NamedTuple

from checkrein_reach import Reach
from checkrein_record import ALWAYS, ANY_NAME, Files, Record

# Such a file is data only if the tests open it. So is Python that they never import.
PASSIVE = (".md", ".rst", ".py", "mkdocs.yml", ".pre-commit-config.yaml", ".readthedocs.yaml")


class CannotSelectError(Exception):
    """Says why every test must run."""


class Choice(NamedTuple):
    skipped_tests: set[str]
    # These need not even be loaded.
    skipped_files: set[str]
    changed_files: set[str]
    outlines: dict[str, dict[str, Any]]


def choose(record: Record, files: Files) -> Choice:
    if not record.tests:
        raise CannotSelectError("there is no record of a finished run")
    names = {*record.digests, *files.digests}
    changed = {it for it in names if record.digests.get(it) != files.digests.get(it)}
    modules = changed_modules(record, files, changed)
    outlines = {**record.outlines_among(files), **modules}
    reach = Reach(outlines)
    for name in modules:
        reach.add_change(name, record.outlines[name])
    reach.spread()

    test_files = {files.home_of(test) for test in record.tests}
    for name in sorted(reach.effects & record.imported - test_files):
        raise CannotSelectError(f"the change reaches what {name} does at import")
    for name, function in sorted(reach.units & record.shared):
        raise CannotSelectError(f"the change reaches `{function}` of {name}, which runs at import")

    # A slow test is not watched again, so it may have come to call a function that has no known test.
    callers = reach.callers({it for it in reach.units if it not in record.users})
    wanted = record.tests_of(reach.units | callers | reach.readers_of_new_text() - record.shared)
    wanted |= record.tests_of([ANY_NAME] if reach.spellings else [])
    wanted.update(it for it in record.tests if files.home_of(it) in changed | reach.effects)
    wanted = (wanted or some_tests(record, files)) | record.due | record.tests_of([ALWAYS])

    needed = {name for name, _ in reach.units} | {files.home_of(test) for test in wanted}
    may_break_import = any(not it[1] and it[0] not in test_files for it in reach.units)
    skipped_files = set() if may_break_import else test_files - needed
    return Choice(set(record.tests) - wanted, skipped_files, changed, outlines)


def changed_modules(record: Record, files: Files, changed: set[str]) -> dict[str, dict[str, Any]]:
    """Their new outlines, if no other change can reach a test."""
    data = record.opened - set(record.outlines)
    data_folders = {posixpath.dirname(it) for it in data if it.endswith(PASSIVE)}
    # What came with a pull is not this work's doing, unless it meets work that has passed before.
    is_new_work = not any(it.endswith(".py") and it in record.changes for it in files.changes)
    outlines = {}
    for name in sorted(changed):
        is_new_data = name not in record.digests and posixpath.dirname(name) in data_folders
        if name.endswith("conftest.py"):
            is_followed = False
        elif name in record.outlines:
            outline = files.outline(name)
            is_followed = outline is not None
            outlines.update({name: outline} if outline else {})
        else:
            is_followed = name.endswith(PASSIVE) and name not in data and not is_new_data
        if not is_followed and (name in files.changes or not is_new_work):
            raise CannotSelectError(f"any test may depend on {name}")
    return outlines


def some_tests(record: Record, files: Files) -> set[str]:
    """A few that execute a changed file, since even a new comment does not pass without a test."""
    modules = [name for name in files.changes if name in record.outlines]
    groups = (record.tests_of([unit]) for unit in record.users if unit[0] in modules)
    tests = min(filter(None, groups), key=len, default=set())
    if modules and not tests:
        raise CannotSelectError(f"no test is known to execute {modules[0]}")
    return tests
