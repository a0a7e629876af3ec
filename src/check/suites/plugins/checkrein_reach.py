"""Which blocks of code may behave otherwise after a change, though their own text is the same.

Names are matched as they are spelt, so this errs towards too many.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from checkrein_outline import module_of
from checkrein_record import Unit

if TYPE_CHECKING:
    from collections.abc import Iterator

# These bases do nothing with a class's members.
INERT_BASES = frozenset(["object", "Generic", "Protocol", "ABC", "Exception"])

TEXT_READERS = frozenset(
    ["__doc__", "getdoc", "__annotations__", "get_annotations", "get_type_hints"]
)


class Reach:
    def __init__(self, outlines: dict[str, dict[str, Any]]) -> None:
        self.outlines = outlines
        # What has another meaning now: in each file, and as other files would spell it.
        self.names: dict[str, set[str]] = {file: set() for file in outlines}
        self.spellings: set[str] = set()
        self.units: set[Unit] = set()
        # The files in which a statement with any effect is reached.
        self.effects: set[str] = set()
        self.has_new_text = False
        self.bases: dict[str, list[str]] = {}
        self.takers_of_all: dict[str, list[str]] = {}
        own = {"", *(word for file in outlines for word in file[: -len(".py")].split("/"))}
        for file, outline in outlines.items():
            for name, bases in outline["classes"].items():
                # A library's class may have the name of one of the project's.
                self.bases.setdefault(name, []).extend(
                    base if package in own or base in INERT_BASES else ""
                    for package, _, base in (it.partition("/") for it in bases)
                )
            for _, uses in outline["statements"].values():
                for star in (it for it in uses if it.endswith("/*")):
                    self.takers_of_all.setdefault(star[:-2], []).append(file)

    def add_change(self, file: str, old: dict[str, Any]) -> None:
        new = self.outlines[file]
        for name, blocks in old["functions"].items():
            for path, (digest, _) in blocks.items():
                if new["functions"].get(name, {}).get(path, [None])[0] != digest:
                    self.units.add(Unit(file, name, path))
        known = {name for binds, _ in old["statements"].values() for name in binds or ()}
        both = {**old["statements"], **new["statements"]}
        for digest in set(old["statements"]) ^ set(new["statements"]):
            binds, uses = both[digest]
            # No other file got a name from here before this one imported it.
            if binds and known.isdisjoint(binds) and any("/" in it for it in uses):
                self.units.add(Unit(file))
                self.names[file].update(binds)
            else:
                self.add_statement(file, binds)

    def add_statement(self, file: str, binds: list[str] | None) -> None:
        self.units.add(Unit(file))
        if binds is None:
            self.effects.add(file)
        for name in binds or ():
            self.add_name(file, name)

    def add_name(self, file: str, name: str) -> None:
        if name in self.names[file]:
            return
        self.names[file].add(name)
        owner, _, member = name.rpartition(".")
        if member == "__doc__":
            self.has_new_text = True
            if owner and not self.is_plain(owner, ()):
                self.add_name(file, owner)
            return
        # A dispatcher may put `visit_if` together from `visit_` and a word.
        cuts = [at for at, letter in enumerate(member) if letter == "_" and member[0] != "_"]
        ends = [end for at in cuts for end in (member[: at + 1], member[at:])] if owner else []
        self.spellings.update(f".{it}" for it in (member, *ends))
        if not owner:
            self.spellings.add(f"{module_of(file)}/{name}")
            for taker in self.takers_of_all.get(module_of(file), ()):
                self.add_name(taker, name)
        else:
            # The class's other statements use it by its plain name.
            self.names[file].add(f"{owner}:{member}")
            if member.endswith("__") or not self.is_plain(owner, ()):
                self.add_name(file, owner)

    def is_plain(self, name: str, seen: tuple[str, ...]) -> bool:
        """Whether only code that spells a member's name can notice that member."""
        if name in INERT_BASES or name in seen:
            return True
        bases = self.bases.get(name)
        return bases is not None and all(self.is_plain(it, (*seen, name)) for it in bases)

    def is_reached(self, file: str, own_name: str, uses: list[str]) -> bool:
        names, owner = self.names[file], own_name.rpartition(".")[0]
        if not self.spellings.isdisjoint(uses):
            return True
        return bool(names) and any(it in names or f"{owner}:{it}" in names for it in uses)

    def spread(self) -> None:
        size = 0
        while size < (size := sum(map(len, self.names.values()))):
            for file, outline in self.outlines.items():
                for binds, uses in outline["statements"].values():
                    if self.is_reached(file, binds[0] if binds else "", uses):
                        self.add_statement(file, binds)
        for file, name, path, uses in self.blocks():
            is_named = not self.names[file].isdisjoint([name, name.split(".")[0]])
            if is_named or self.is_reached(file, "", uses):
                self.units.add(Unit(file, name, path))

    def blocks(self) -> Iterator[tuple[str, str, str, list[str]]]:
        """The file, function, path and uses of each."""
        for file, outline in self.outlines.items():
            for name, blocks in outline["functions"].items():
                yield from ((file, name, path, uses) for path, (_, uses) in blocks.items())

    def readers_of_new_text(self) -> set[Unit]:
        """Apart from the units, since each decorator that copies a docstring is among them."""
        return {
            Unit(file, name, path)
            for file, name, path, uses in (self.blocks() if self.has_new_text else ())
            if any(it.lstrip(".") in TEXT_READERS for it in uses)
        }

    def users_of_caches(self) -> set[Unit]:
        """Only the first test runs the code behind a cache, but each gets its result."""
        near = {it.whole() for it in self.units}
        for _ in range(2):
            near |= self.callers(near)
        caches = {it for it in near if it.function in self.outlines[it.file]["caches"]}
        passed_over = {it for it in caches if not self.outlines[it.file]["caches"][it.function]}
        return caches | self.callers(passed_over)

    def callers(self, units: set[Unit]) -> set[Unit]:
        """The functions beside these that name one of them."""
        spellings: dict[str, set[str]] = {}
        for file, function, _ in units:
            if function and not function.endswith("__"):
                name = function.rpartition(".")[2]
                spellings.setdefault(file, set()).update([name, f".{name}"])
        return {
            Unit(file, name)
            for file, names in spellings.items()
            for name, blocks in self.outlines[file]["functions"].items()
            if not all(names.isdisjoint(uses) for _, uses in blocks.values())
        }
