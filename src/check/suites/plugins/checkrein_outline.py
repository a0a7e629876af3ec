"""What a Python file does at import, and which names a change to that can reach.

Testmon answers such a change with the tests that executed any code of the file. That is enough
only while no other file uses what has changed.
"""

from __future__ import annotations

import ast
import hashlib
import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

Function = (ast.FunctionDef, ast.AsyncFunctionDef)
# These decorators tell nobody else about what they wrap.
QUIET = re.compile(r"'(property|setter|classmethod|staticmethod|overload|override|dataclass)'")


class Statement(NamedTuple):
    digest: str
    # A method's name starts with a dot. `None` where the statement may have any effect.
    binds: list[str] | None
    uses: set[str]


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    inner = [it for node in nodes for it in ast.walk(node)]
    plain = {it.id for it in inner if isinstance(it, ast.Name)}
    return plain | {f".{it.attr}" for it in inner if isinstance(it, ast.Attribute)}


class Outline:
    def __init__(self, source: bytes) -> None:
        self.statements: list[Statement] = []
        self.bodies: dict[str, list[ast.AST]] = {}
        self.visit(ast.parse(source).body, "")

    def functions(self) -> dict[str, str]:
        """A digest of all the functions of each name."""
        return {
            name: digest("".join(map(ast.dump, nodes)).encode())
            for name, nodes in self.bodies.items()
        }

    def add(self, label: str, parts: Iterable[ast.AST], binds: list[str] | None) -> None:
        parts = list(parts)
        text = label + "".join(map(ast.dump, parts))
        self.statements.append(Statement(digest(text.encode()), binds, names_in(parts)))

    def visit(self, body: list[ast.stmt], owner: str) -> None:
        """`owner` is the outermost class, which stands for all that it holds."""
        for node in body:
            marks = getattr(node, "decorator_list", [])
            is_quiet = all(QUIET.search(ast.dump(mark)) for mark in marks)
            if isinstance(node, Function):
                self.bodies.setdefault(node.name, []).append(node)
                label = f"{owner}.{node.name}"
                if any("cache" in ast.dump(mark) for mark in marks):
                    self.add(label, [node], None)
                elif not owner:
                    self.add(label, marks, [node.name] if is_quiet else None)
                else:
                    is_called_by_name = is_quiet and not node.name.endswith("__")
                    self.add(label, marks, [f".{node.name}" if is_called_by_name else owner])
            elif isinstance(node, ast.ClassDef):
                head = [*node.bases, *node.keywords, *marks]
                self.add(f"{owner}.{node.name}", head, [owner or node.name] if is_quiet else None)
                self.visit(node.body, owner or node.name)
            elif isinstance(node, (ast.Import, ast.ImportFrom)):
                for alias in node.names:
                    name = (alias.asname or alias.name).split(".")[0]
                    label = f"{getattr(node, 'level', '')} {getattr(node, 'module', '')}"
                    self.add(label, [alias], None if name == "*" else [owner or name])
            else:
                names = bound_by(node)
                self.add(owner, [node], [owner] if owner and names else names)

    def reach(self, before: dict[str, list[str] | None], shared: set[str]) -> set[str] | None:
        """The names whose meaning may have changed since `before`. `None` if anything may have.

        `shared` are the functions whose results outlive a test.
        """
        now = {it.digest: it.binds for it in self.statements}
        changed = [{**before, **now}[it] for it in set(before) ^ set(now)]
        if None in changed:
            return None
        known = {name for binds in before.values() for name in binds or ()}
        # Nothing could use a new name so far, but a new method may override one.
        names = {it for binds in changed for it in binds or () if it in known or it[0] == "."}
        while users := [
            it
            for it in self.statements
            if it.uses & names and (it.binds is None or not names.issuperset(it.binds))
        ]:
            if any(it.binds is None for it in users):
                return None
            names.update(name for it in users for name in it.binds or ())
        is_shared = any(names & names_in(self.bodies.get(name, ())) for name in shared)
        return None if is_shared else names


def bound_by(node: ast.stmt) -> list[str] | None:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return None if ">>>" in str(node.value.value) else []
    if isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test) and not node.orelse:
        return None if isinstance(node.test, (ast.UnaryOp, ast.BoolOp)) else []
    if isinstance(node, (ast.Assign, ast.AnnAssign)):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        names = [it.id for it in targets if isinstance(it, ast.Name)]
        return names if len(names) == len(targets) else None
    return None


def mentions(path: str, names: set[str]) -> Iterator[re.Pattern[bytes]]:
    """How another file would refer to these names of the file at `path`."""
    stem = path.rsplit("/", 1)[-1][: -len(".py")]
    module = r"[\w.]+" if stem == "__init__" else rf"[\w.]*\b{re.escape(stem)}"
    for name in names:
        yield re.compile(rf"""[."']{name.lstrip(".")}\b""".encode())
        if name[0] != ".":
            imported = rf"from\s+{module}\s+import\s+(\([^)]*|(\\\s|[^\n])*)(\b{name}\b|\*)"
            yield re.compile(imported.encode())
