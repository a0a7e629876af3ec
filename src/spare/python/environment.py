"""Makes a Python environment for the spare copy, on top of the one that runs this.

It sees that one's packages and has its commands, but an install goes no further than itself.
"""

import glob
import os
import shutil
import site
import sys
import sysconfig
import venv

# pip builds a package with none of the environment's own.
IN_BUILD = "'pip-build-env' in os.environ.get('PYTHONPATH', '')"


def write(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


def python_script(path: str) -> "str | None":
    try:
        with open(path, encoding="utf-8") as file:
            start = file.read(400)
            is_python = start.startswith("#!") and "python" in "".join(start.split("\n")[:2])
            return start + file.read() if is_python else None
    except (OSError, UnicodeError):
        return None


def make(folder: str) -> None:
    venv.create(folder, clear=True, symlinks=True)
    outer = [path for path in sys.path if path in [*site.getsitepackages(), site.USER_SITE]]
    for packages in glob.glob(os.path.join(glob.escape(folder), "lib", "*", "site-packages")):
        # Its name comes last, so that what is installed here comes first.
        lines = [f"import os, site; {IN_BUILD} or site.addsitedir({path!a})\n" for path in outer]
        write(os.path.join(packages, "~outer.pth"), "".join(lines))

    scripts = sysconfig.get_path("scripts")
    bodies = {
        name: "import runpy\nrunpy.run_module('pip', run_name='__main__')\n"
        for name in ("pip", "pip3")
    }
    for name in os.listdir(scripts) if os.path.isdir(scripts) else []:
        path = os.path.join(scripts, name)
        if shutil.which(name) == path and python_script(path):
            bodies[name] = f"import runpy\nrunpy.run_path({path!a}, run_name='__main__')\n"
    for name, body in bodies.items():
        path = os.path.join(folder, "bin", name)
        if not os.path.lexists(path):
            # To sh the second line starts our Python, and to Python it is a string.
            write(path, '#!/bin/sh\n"exec" "${0%/*}/python" "$0" "$@"\n' + body)
            os.chmod(path, 0o755)


if __name__ == "__main__":
    make(sys.argv[1])
