"""Notes each file that is opened and each folder that is listed, with the code that asked for it."""

from __future__ import annotations

import os
from os import PathLike, fsdecode, getcwd  # Bound now, since a test may patch the module.
from os.path import isabs, join
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from types import FrameType

# Each audit event, with what follows the path in the record.
ENDINGS = {"open": "", "sqlite3.connect": "", "os.listdir": "/", "os.scandir": "/"}
PYTHON_AND_WE = ("<", *(join(os.path.dirname(it), "") for it in (os.__file__, __file__)))


class Read(NamedTuple):
    owner: str
    path: str
    ending: str
    # The file and line of each call on the way from pytest, but for Python's and pytest's own.
    # `None` if they are not all the tests' own, or ran in another process.
    callers: frozenset[tuple[str, int]] | None = None


def is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def callers_of(frame: FrameType | None) -> frozenset[tuple[str, int]] | None:
    callers = set()
    while frame and (package := str(frame.f_globals.get("__name__")).split(".")[0]) != "pluggy":
        path = frame.f_code.co_filename
        if package != "_pytest" and (is_installed(path) or not path.startswith(PYTHON_AND_WE)):
            # A first, quick look. Which files serve the tests is known only at the end.
            if "test" not in path:
                return None
            callers.add((path, frame.f_lineno))
        frame = frame.f_back
    return frozenset(callers)


def read_of(owner: str, event: str, target: object, frame: FrameType) -> Read | None:
    """`None` for what tracebacks read, and what the search for modules and tests lists."""
    ending, module = ENDINGS[event], str(frame.f_globals.get("__name__"))
    if module == "tokenize" or (ending and "importlib" in module):
        return None
    if not isinstance(target, (str, bytes, PathLike)):
        return None
    try:
        path = fsdecode(target)
        path = path if isabs(path) else join(getcwd(), path)
    except (OSError, TypeError):
        return None
    if is_installed(path) or path.endswith(".pyc"):
        return None
    callers = callers_of(frame)
    return None if ending and callers == frozenset() else Read(owner, path, ending, callers)
