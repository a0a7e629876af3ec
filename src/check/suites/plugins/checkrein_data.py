"""Which tests can notice a change to a file that is no module."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from typing import TYPE_CHECKING

from checkrein_record import READ, Unit

if TYPE_CHECKING:
    from checkrein_record import Files, Record

# Such a file is data only if the tests open it. So is Python that they never import.
PASSIVE = re.compile(
    r"(\.(md|rst|pyi?)|(^|/)[A-Z]+(\.txt)?|\.editorconfig|\.bumpversion\.\w+"
    r"|(^\.github/.*|codecov|gitlab-ci|mkdocs|pre-commit-config|readthedocs)\.ya?ml)$"
)


def folders_above(name: str) -> list[str]:
    """The nearest first, each with a slash after it."""
    return [name[: at + 1] for at in reversed(range(len(name))) if name[at] == "/"]


class TestSide:
    """The files that only serve the tests."""

    def __init__(self, record: Record, files: Files) -> None:
        self.homes = {files.home_of(test) for test in record.tests}
        folders = {folder for home in self.homes for folder in folders_above(home)}
        self.folders = tuple(it for it in folders if "test" in posixpath.basename(it[:-1]))

    def __contains__(self, name: str) -> bool:
        return name in self.homes or name.startswith(self.folders)


class Data:
    def __init__(self, record: Record, test_side: TestSide) -> None:
        self.record, self.test_side = record, test_side
        self.neighbours: dict[str, list[str]] = defaultdict(list)
        for name in record.digests:
            self.neighbours[posixpath.dirname(name)].append(name)
        homes = (names[0] for names in self.neighbours.values())
        self.folders = {folder for name in homes for folder in folders_above(name)}

    def is_read(self, name: str) -> bool:
        return Unit(name, READ) in self.record.users

    def units(self, name: str, has_gone: bool) -> set[Unit] | None:
        """What stands for the file in the record. `None` if any test may depend on it."""
        record, is_passive = self.record, bool(PASSIVE.search(name))
        is_new = name not in record.digests
        # A new file is taken to be like those beside it.
        alike = self.neighbours[posixpath.dirname(name)] if is_new else [name]
        if is_new and is_passive:
            alike = [it for it in alike if PASSIVE.search(it) and it not in record.outlines]
        # Elsewhere it may also be read out of our sight: by a build, an install or the check's script.
        is_seen = is_passive or (name in self.test_side and any(map(self.is_read, alike)))
        if is_new or has_gone:
            alike = [*alike, *[it for it in folders_above(name) if it in self.folders][:1]]
        if not is_seen or name.endswith("conftest.py") or not record.opened.isdisjoint(alike):
            return None
        return {Unit(it, READ) for it in alike}
