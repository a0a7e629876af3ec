"""What the last finished run has seen: the files as they were, and the tests that depend on each part."""

from __future__ import annotations

import json
import os
from bisect import bisect_right
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from checkrein_outline import Outline, digest

if TYPE_CHECKING:
    from collections.abc import Iterable

FORMAT = 3
# Units that are no code: what every run must repeat, and a doctest, which may use any name.
ALWAYS, ANY_NAME = ("", "always"), ("", "any name")


def read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


class Files:
    """The check's files as they were when the run began. Each has its name from the root."""

    def __init__(self, root: str, test_root: str, names: list[str], changes: list[str]) -> None:
        self.root, self.changes = os.path.join(root, ""), set(changes)
        self.digests = {name: digest(read(self.root + name)) for name in names}
        # Where pytest's own paths start.
        self.test_root = test_root
        self.known_names: dict[str, str] = {}

    def name_of(self, path: str) -> str:
        """Empty for a file outside the root."""
        if path not in self.known_names:
            real = os.path.realpath(os.path.join(self.test_root, path))
            inside = real[len(self.root) :] if real.startswith(self.root) else ""
            self.known_names[path] = inside.replace(os.sep, "/")
        return self.known_names[path]

    def home_of(self, test: str) -> str:
        return self.name_of(test.partition("::")[0])

    def outline(self, name: str) -> dict[str, Any] | None:
        """`None` if it is no Python, or has changed during the run."""
        source = read(self.root + name)
        if not name.endswith(".py") or digest(source) != self.digests.get(name):
            return None
        try:
            return Outline(name, source).saved()
        except (SyntaxError, ValueError, RecursionError):
            return None


class Record:
    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self.digests: dict[str, str] = saved.get("digests", {})
        # Only of the files that were imported.
        self.outlines: dict[str, dict[str, Any]] = saved.get("outlines", {})
        self.changes: set[str] = set(saved.get("changes", ()))
        # Those in which not every test was watched.
        self.whole_runs: int = saved.get("whole_runs", 0)
        self.tests: dict[str, int] = {test: at for at, test in enumerate(saved.get("tests", ()))}
        # For each unit of code, one bit for each test that depends on it.
        self.users: dict[tuple[str, str], int] = defaultdict(int)
        self.users.update({(it[0], it[1]): int(it[2], 16) for it in saved.get("users", ())})
        # The units on which any test may depend.
        self.shared: set[tuple[str, str]] = {(it[0], it[1]) for it in saved.get("shared", ())}
        # Tests that failed, were skipped or could not be loaded, so that we do not know all that they execute.
        self.due: set[str] = set(saved.get("due", ()))
        # By pytest's own process, where the effects of an import reach every later test.
        self.imported: set[str] = set(saved.get("imported", ()))
        self.slow: set[str] = set(saved.get("slow", ()))
        self.opened: set[str] = set(saved.get("opened", ()))

    @classmethod
    def load(cls, path: str) -> Record:
        try:
            saved = json.loads(read(path))
        except ValueError:
            return cls()
        return cls(saved if saved.get("format") == FORMAT else None)

    def save(self, path: str) -> None:
        users = [(*unit, f"{bits:x}") for unit, bits in self.users.items() if bits]
        saved = {**vars(self), "format": FORMAT, "tests": list(self.tests), "users": users}
        with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as file:
            file.write(json.dumps(saved, default=list))
        os.replace(file.name, path)

    def join(self, other: Record) -> None:
        """Adds the part of another worker. All have collected the same tests, so their bits agree."""
        self.outlines.update(other.outlines)
        for unit, bits in other.users.items():
            self.users[unit] |= bits
        for name in ("shared", "due", "imported", "slow", "opened"):
            getattr(self, name).update(getattr(other, name))

    def outlines_among(self, files: Files) -> dict[str, dict[str, Any]]:
        """Those of the files that are still the same."""
        same = (it for it in self.outlines if files.digests.get(it) == self.digests[it])
        return {name: self.outlines[name] for name in same}

    def add_users(self, unit: tuple[str, str], tests: Iterable[str]) -> None:
        bits = bytearray(len(self.tests) // 8 + 1)
        for at in map(self.tests.__getitem__, tests):
            bits[at >> 3] |= 1 << (at & 7)
        self.users[unit] |= int.from_bytes(bits, "little")

    def tests_of(self, units: Iterable[tuple[str, str]]) -> set[str]:
        bits = 0
        for unit in units:
            bits |= self.users.get(unit, 0)
        return {test for test, bit in zip(self.tests, reversed(f"{bits:b}")) if bit == "1"}

    def units_at(self, file: str, lines: Iterable[int]) -> set[tuple[str, str]]:
        spans = self.outlines[file]["lines"] if file in self.outlines else []
        starts = [span[0] for span in spans]
        found = ((bisect_right(starts, line) - 1, line) for line in lines)
        return {
            (file, spans[at][2] if at >= 0 and line <= spans[at][1] else "") for at, line in found
        }
