"""From Python 3.12, records the lines that each test executes.

Testmon's tracer makes a suite up to four times slower. Here a line reports only once for each test.
"""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from inspect import CO_OPTIMIZED
from traceback import walk_stack
from typing import TYPE_CHECKING, Any

from checkrein_reads import PYTHON_AND_WE, is_installed
from checkrein_watch import WHOLE_RUN, Watcher

if TYPE_CHECKING:
    from collections.abc import Generator
    from types import CodeType

monitoring: Any = getattr(sys, "monitoring", None)
# One tool meets all code once, and hands the project's own to the other. The rest have set uses.
MEETING, FOLLOWING = 3, 4


def is_available() -> bool:
    return bool(monitoring) and not any(map(monitoring.get_tool, (MEETING, FOLLOWING)))


class Monitor(Watcher):
    def __init__(self, root: str, children: str, reports: str) -> None:
        # By the `id` of the code, which is kept so that no other code gets that number.
        self.places: dict[int, tuple[str, int, CodeType]] = {}
        # The lines that the present owner has executed in each code. They are silent until the next one.
        self.hits: dict[int, list[int]] = defaultdict(list)
        # The ways that each owner took through some code. Equal ones are kept once.
        self.ways: dict[str, list[tuple[str, frozenset[int]]]] = defaultdict(list)
        self.known_ways: dict[tuple[int, ...], tuple[str, frozenset[int]]] = {}
        # The code that each file's import has entered.
        self.entered: dict[str, set[int]] = defaultdict(set)
        # What the present import has entered. It is silent until a module starts or ends.
        self.silent: list[CodeType] = []
        super().__init__(root, children, reports)
        events = monitoring.events
        self.calls = events.PY_START | events.PY_RESUME
        for tool, callback in ((MEETING, self.meet), (FOLLOWING, self.on_call)):
            monitoring.use_tool_id(tool, "checkrein")
            monitoring.register_callback(tool, events.PY_START, callback)
            monitoring.register_callback(tool, events.PY_RESUME, callback)
        monitoring.register_callback(FOLLOWING, events.LINE, self.on_line)
        monitoring.register_callback(FOLLOWING, events.PY_RETURN, self.wake)
        monitoring.set_events(MEETING, self.calls)

    def meet(self, code: CodeType, _: int) -> object:
        """It calls nothing that a test may have patched."""
        path = code.co_filename
        is_own = not (path.startswith(PYTHON_AND_WE) or is_installed(path))
        if is_own and id(code) not in self.places:
            # Pytest's cached code still names its folder from before a move.
            loaded = sys._getframe(1).f_globals.get("__file__")
            is_loaded = isinstance(loaded, str) and loaded.endswith(path.rpartition(os.sep)[2])
            line = 0 if code.co_name == "<module>" else code.co_firstlineno
            self.places[id(code)] = (str(loaded) if is_loaded else path, line, code)
            self.listen(code)
            self.on_call(code, 0)
        return monitoring.DISABLE

    def listen(self, code: CodeType) -> None:
        # The lines of a module or class only define functions.
        is_by_line = self.owner != WHOLE_RUN and code.co_flags & CO_OPTIMIZED
        events = self.calls | (monitoring.events.LINE if is_by_line else 0)
        events |= monitoring.events.PY_RETURN if code.co_name == "<module>" else 0
        # Only an event that is newly set wakes what was silent.
        monitoring.set_local_events(FOLLOWING, code, 0)
        monitoring.set_local_events(FOLLOWING, code, events)

    def wake(self, *_: object) -> None:
        silent, self.silent = self.silent, []
        for code in silent:
            self.listen(code)

    def on_call(self, code: CodeType, _: int) -> object:
        if self.owner != WHOLE_RUN:
            self.hits.setdefault(id(code), [])
            return monitoring.DISABLE
        self.entered[self.importer(sys._getframe())].add(id(code))
        if code.co_name == "<module>":
            self.wake()
        else:
            self.silent.append(code)
        return monitoring.DISABLE

    def on_line(self, code: CodeType, line: int) -> object:
        self.hits[id(code)].append(line)
        return monitoring.DISABLE

    def hand_to(self, owner: str) -> None:
        last, self.owner = self.owner, owner
        hits, self.hits = self.hits, defaultdict(list)
        for number in list(self.places if last == WHOLE_RUN else hits):
            self.listen(self.places[number][2])
        for number, lines in list(hits.items()):
            key = (number, *lines)
            if key not in self.known_ways:
                # Python may report no line of a function that has only one.
                path, first_line, _ = self.places[number]
                self.known_ways[key] = (path, frozenset(lines or [first_line]))
            self.ways[last].append(self.known_ways[key])
        # A server's loop is entered once, and serves every later test.
        for top in sys._current_frames().values():
            for number in {id(frame.f_code) for frame, _ in walk_stack(top)} & self.places.keys():
                self.hits[number].append(self.places[number][1])

    def findings(self) -> Generator[tuple[str, str, frozenset[int]], None, None]:
        yield from super().findings()
        for owner, ways in self.ways.items():
            yield from ((owner, path, lines) for path, lines in ways)

    def finish(self) -> None:
        monitoring.set_events(MEETING, 0)
        self.hand_to(self.owner)
        for owner, numbers in list(self.entered.items()):
            for path, line, _ in map(self.places.__getitem__, list(numbers)):
                self.lines[owner][path].add(line)
        super().finish()
