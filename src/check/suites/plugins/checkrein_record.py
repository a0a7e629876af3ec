"""What the last finished run has seen: the files as they were, and the tests that depend on each part."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from checkrein_outline import Outline, digest

if TYPE_CHECKING:
    from collections.abc import Iterable

FORMAT = 6
# After a file's name, the last run first. Work that is undone, or left on a branch, leads back to one.
GENERATIONS = ("", ".1", ".2")


class Unit(NamedTuple):
    file: str
    # Empty for the file's own statements.
    function: str = ""
    # Empty for the function as a whole.
    block: str = ""

    def whole(self) -> Unit:
        return Unit(self.file, self.function)


# Units that are no code: what every run must repeat, and a doctest, which may use any name.
ALWAYS, ANY_NAME = Unit("", "always"), Unit("", "any name")
# In place of a function: the content of a data file, or the names in a folder.
READ = "<read>"


def read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def read_saved(path: str) -> dict[str, Any]:
    try:
        saved: dict[str, Any] = json.loads(read(path))
    except ValueError:
        return {}
    return saved if saved.get("format") == FORMAT else {}


class Files:
    """The check's files as they were when the run began. Each has its name from the root."""

    def __init__(self, root: str, test_root: str, names: list[str], changes: list[str]) -> None:
        self.root, self.changes = os.path.join(root, ""), set(changes)
        self.digests = {name: digest(read(self.root + name)) for name in names}
        # Where pytest's own paths start.
        self.test_root = test_root
        self.known_names: dict[str, str] = {}

    def differing(self, digests: dict[str, str]) -> set[str]:
        return {name for name, _ in self.digests.items() ^ digests.items()}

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
        # For each block of each function, one bit for each test that depends on it.
        self.users: dict[Unit, dict[str, int]] = defaultdict(dict)
        for *unit, bits in saved.get("users", ()):
            self.add_users(Unit(*unit), int(bits, 16))
        # The functions on which any test may depend.
        self.shared: set[Unit] = {Unit(*it) for it in saved.get("shared", ())}
        # Tests that failed, were skipped, or were not loaded or reached, so we do not know all that they execute.
        self.due: set[str] = set(saved.get("due", ()))
        # Their next failure is no news.
        self.failed: set[str] = set(saved.get("failed", ()))
        # By pytest's own process, where the effects of an import reach every later test.
        self.imported: set[str] = set(saved.get("imported", ()))
        # Each with its seconds.
        self.slow: dict[str, float] = saved.get("slow", {})
        # The files, and the folders with a slash after them, on which any test may depend.
        self.opened: set[str] = set(saved.get("opened", ()))

    @classmethod
    def load(cls, path: str) -> Record:
        return cls(read_saved(path))

    @classmethod
    def nearest(cls, files: Files, own: str, shared: str) -> Record:
        """The one whose files differ least from these. Each is true for the files as it knows them."""
        paths = [*(own + it for it in GENERATIONS), shared]
        found = [it for it in map(read_saved, paths) if it.get("tests")]

        def distance(saved: dict[str, Any]) -> tuple[int, int]:
            return len(files.differing(saved["digests"])), len(saved["due"])

        record = cls(min(found, key=distance, default=None))
        record.failed.update(*(it["failed"] for it in found[:1]))
        return record

    def save(self, path: str) -> None:
        users = [(*unit, f"{bits:x}") for unit, bits in self.units().items()]
        saved = {**vars(self), "format": FORMAT, "tests": list(self.tests), "users": users}
        with open(f"{path}.{os.getpid()}", "w", encoding="utf-8") as file:
            file.write(json.dumps(saved, default=list))
        for newer, older in reversed(list(zip(GENERATIONS, GENERATIONS[1:]))):
            with suppress(FileNotFoundError):
                os.replace(path + newer, path + older)
        os.replace(file.name, path)

    def join(self, other: Record) -> None:
        """Adds the part of another worker. All have collected the same tests, so their bits agree."""
        self.outlines.update(other.outlines)
        for unit, bits in other.units().items():
            self.add_users(unit, bits)
        for name in ("shared", "due", "failed", "imported", "slow", "opened"):
            getattr(self, name).update(getattr(other, name))

    def outlines_among(self, files: Files) -> dict[str, dict[str, Any]]:
        """Those of the files that are still the same."""
        same = (it for it in self.outlines if files.digests.get(it) == self.digests[it])
        return {name: self.outlines[name] for name in same}

    def units(self) -> dict[Unit, int]:
        return {
            Unit(file, function, block): bits
            for (file, function, _), blocks in self.users.items()
            for block, bits in blocks.items()
        }

    def add_users(self, unit: Unit, bits: int) -> None:
        if bits:
            blocks = self.users[unit.whole()]
            blocks[unit.block] = blocks.get(unit.block, 0) | bits

    def bits_of(self, tests: Iterable[str]) -> int:
        bits = bytearray(len(self.tests) // 8 + 1)
        for at in map(self.tests.__getitem__, tests):
            bits[at >> 3] |= 1 << (at & 7)
        return int.from_bytes(bits, "little")

    def tests_of(self, units: Iterable[Unit]) -> set[str]:
        """With those of the blocks inside, and those of which we know only that they called the function."""
        bits = 0
        for unit in units:
            for block, users in self.users.get(unit.whole(), {}).items():
                if not block or block.startswith(unit.block):
                    bits |= users
        return {test for test, bit in zip(self.tests, reversed(f"{bits:b}")) if bit == "1"}

    def units_by_line(self, file: str) -> dict[int, Unit]:
        units: dict[int, Unit] = {}
        for first, last, function, block in self.outlines.get(file, {}).get("spans", ()):
            units.update(dict.fromkeys(range(first, last + 1), Unit(file, function, block)))
        return units
