"""From Python 3.12, records the functions that each test enters.

Testmon's line tracer makes a suite up to four times slower. Here a function reports only its first
call by each test.
"""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from traceback import walk_stack
from typing import TYPE_CHECKING, Any

from checkrein_watch import WHOLE_RUN, Watcher

if TYPE_CHECKING:
    from types import CodeType

monitoring: Any = getattr(sys, "monitoring", None)
# One tool meets all code once, and hands the project's own to the other. The rest have set uses.
MEETING, FOLLOWING = 3, 4
ELSEWHERE = ("<", *(os.path.join(os.path.dirname(it), "") for it in (os.__file__, __file__)))


def is_available() -> bool:
    return bool(monitoring) and not any(map(monitoring.get_tool, (MEETING, FOLLOWING)))


class Monitor(Watcher):
    def __init__(self, root: str, children: str, reports: str) -> None:
        # By the `id` of the code, which is kept so that no other code gets that number.
        self.places: dict[int, tuple[str, int, CodeType]] = {}
        # The code that the present owner has entered, and that is silent until the next one.
        self.resting: list[CodeType] = []
        self.entered: dict[str, set[int]] = defaultdict(set)
        events = monitoring.events.PY_START, monitoring.events.PY_RESUME
        self.events = sum(events)
        super().__init__(root, children, reports)
        for tool, callback in ((MEETING, self.meet), (FOLLOWING, self.follow)):
            monitoring.use_tool_id(tool, "checkrein")
            for event in events:
                monitoring.register_callback(tool, event, callback)
        monitoring.set_events(MEETING, self.events)

    def meet(self, code: CodeType, _: int) -> object:
        """It calls nothing that a test may have patched."""
        path = code.co_filename
        is_own = not (
            path.startswith(ELSEWHERE) or "site-packages" in path or "dist-packages" in path
        )
        if is_own and id(code) not in self.places:
            # Pytest's cached code still names its folder from before a move.
            loaded = sys._getframe(1).f_globals.get("__file__")
            is_loaded = isinstance(loaded, str) and loaded.endswith(path.rpartition(os.sep)[2])
            line = 0 if code.co_name == "<module>" else code.co_firstlineno
            self.places[id(code)] = (str(loaded) if is_loaded else path, line, code)
            monitoring.set_local_events(FOLLOWING, code, self.events)
            self.follow(code, 0)
        return monitoring.DISABLE

    def follow(self, code: CodeType, _: int) -> None:
        if self.owner == WHOLE_RUN:
            self.entered[self.importer(sys._getframe())].add(id(code))
        else:
            self.entered[self.owner].add(id(code))
            monitoring.set_local_events(FOLLOWING, code, 0)
            self.resting.append(code)

    def hand_to(self, owner: str) -> None:
        self.owner = owner
        while self.resting:
            monitoring.set_local_events(FOLLOWING, self.resting.pop(), self.events)
        # A server's loop is entered once, and serves every later test.
        for top in sys._current_frames().values():
            running = {id(frame.f_code) for frame, _ in walk_stack(top)}
            self.entered[owner] |= running & self.places.keys()

    def finish(self) -> None:
        monitoring.set_events(MEETING, 0)
        for owner, numbers in list(self.entered.items()):
            for path, line, _ in map(self.places.__getitem__, list(numbers)):
                self.lines[owner][path].add(line)
        super().finish()
