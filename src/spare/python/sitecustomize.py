"""Has any Python in the spare copy import the copy's code in place of the checkout's.

An editable install names the checkout by its full path, wherever its environment lies.
"""

import json
import os
import sys

# Importing typing would slow every start of Python.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

HERE = os.path.dirname(os.path.abspath(__file__))
with open(os.path.join(HERE, "places.json"), encoding="utf-8") as file:
    COPY, CHECKOUTS = json.load(file)


def holds(folder: str, path: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def in_copy(path: str) -> str:
    real = os.path.realpath(path)
    if any(holds(os.path.realpath(own), real) for own in (sys.prefix, sys.base_prefix)):
        return path
    for checkout in CHECKOUTS:
        if holds(checkout, real):
            return str(COPY) + real[len(checkout) :]
    return path


class Redirect:
    """Stands before the finder that an editable install has added."""

    def __init__(self, finder: object) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> object:
        return getattr(self.finder, name)

    def find_spec(
        self,
        name: str,
        path: "Sequence[str] | None" = None,
        target: "ModuleType | None" = None,
    ) -> "ModuleSpec | None":
        from importlib.util import spec_from_file_location

        spec: ModuleSpec | None = self.finder.find_spec(name, path, target)  # type: ignore[attr-defined]
        if spec is None or not spec.origin or in_copy(spec.origin) == spec.origin:
            return spec
        origin = in_copy(spec.origin)
        return spec_from_file_location(name, origin) if os.path.exists(origin) else None


sys.path[:] = [in_copy(path) if os.path.isabs(path) else path for path in sys.path]
sys.meta_path[:] = [
    Redirect(finder) if "editable" in repr(finder).lower() else finder for finder in sys.meta_path
]

# The environment may have a module of this name, which ours has hidden.
sys.path[:] = [path for path in sys.path if os.path.abspath(path) != HERE]
ours = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = ours
