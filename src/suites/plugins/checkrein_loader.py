"""Every Python of a check runs this as `sitecustomize`. It hands our plugin to pytest alone.

An entry point would show in `pip freeze`. And if the check itself set PYTEST_PLUGINS, a script
that replaces PYTHONPATH would leave pytest with a plugin that it cannot import.
"""

import os
import sys

# Importing typing would slow every start of Python.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

HERE = os.path.dirname(os.path.abspath(__file__))
PLUGIN = "checkrein_report"
# Coverage passes over a file with such a name.
globals()["__file__"] = os.path.join("<checkrein>", os.path.basename(__file__))


class Finder:
    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> "ModuleSpec | None":
        # pytest imports this as it starts a run, and reads the variable soon after.
        if name == "_pytest.helpconfig":
            others = os.environ.get("PYTEST_PLUGINS")
            os.environ["PYTEST_PLUGINS"] = f"{PLUGIN},{others}" if others else PLUGIN
        if name != PLUGIN:
            return None
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, os.path.join(HERE, f"{PLUGIN}.py"))


sys.meta_path.insert(0, Finder())

# The environment may have a module of this name, which ours has hidden.
sys.path[:] = [path for path in sys.path if os.path.abspath(path) != HERE]
ours = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = ours
