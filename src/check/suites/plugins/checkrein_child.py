"""As `sitecustomize`, has a Python that a test starts write down each function that it enters."""

from __future__ import annotations

import os
import sys

# To import `typing` would slow down every child.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

HERE = os.path.dirname(__file__)
# Debuggers, coverage tools and profilers have the lower numbers.
MONITORING_TOOL = 4


def watch(root: str, report: str) -> None:
    seen: set[tuple[object, str]] = set()
    # Bound now, since the program may patch the module.
    open_file, write_bytes, close, appending = os.open, os.write, os.close, os.O_APPEND | os.O_CREAT

    def write(text: str) -> None:
        # At once, since tests kill their servers. No descriptor is kept, since daemons close them all.
        try:
            file = open_file(report, os.O_WRONLY | appending)
            write_bytes(file, os.fsencode(text))
            close(file)
        except OSError:
            pass

    def tell(what: object, name: str) -> None:
        if (what, name) not in seen and name != report and name[:1] != "<":
            seen.add((what, name))
            path = os.path.abspath(name)
            if path.startswith(root) and "site-packages" not in path:
                write(f"{what} {path}\0")

    def note(code: CodeType) -> None:
        tell(0 if code.co_name == "<module>" else code.co_firstlineno, code.co_filename)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            tell("opened", str(arguments[0]))
        elif event == "subprocess.Popen":
            env = os.environ if arguments[3] is None else arguments[3]
            if HERE not in str(env.get("PYTHONPATH")):
                write("unfollowed \0")

    def on_event(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            note(frame.f_code)

    write("")
    sys.addaudithook(audit)
    monitoring = getattr(sys, "monitoring", None)
    if monitoring is None:
        import threading

        threading.setprofile(on_event)
        sys.setprofile(on_event)
        return

    def on_start(code: CodeType, _: int) -> object:
        note(code)
        return monitoring.DISABLE

    monitoring.use_tool_id(MONITORING_TOOL, "checkrein")
    monitoring.register_callback(MONITORING_TOOL, monitoring.events.PY_START, on_start)
    monitoring.set_events(MONITORING_TOOL, monitoring.events.PY_START)


def give_way() -> None:
    """Loads the `sitecustomize` that this one has hidden."""
    sys.path[:] = [path for path in sys.path if path != HERE]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


give_way()
if "CHECKREIN_CALLS" in os.environ and sys.version_info >= (3, 8):
    watch(*os.environ["CHECKREIN_CALLS"].split("\n"))
