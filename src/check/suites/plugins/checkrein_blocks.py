"""A function's body as a tree of blocks. A test that enters no changed block runs as it did before.

A block is some statements up to the head of the first branching one. Its children are that one's
branches, and then what follows it. A child's path is its parent's and one more letter.
"""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterator

# By name, since older versions of Python lack some.
BRANCHING = frozenset(
    ["If", "For", "AsyncFor", "While", "Try", "TryStar", "With", "AsyncWith", "Match"]
)
# Python may make no instruction of these, and so never say that one was reached.
SILENT = (ast.Global, ast.Nonlocal, ast.Pass)
DEEPEST = 40
# What stands in a parent for its child.
CUT = ast.Expr(ast.Constant("<block>"))


class Block(NamedTuple):
    path: str
    first_line: int
    last_line: int
    nodes: list[ast.stmt]


def is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def is_silent(node: ast.stmt) -> bool:
    return (
        isinstance(node, SILENT)
        or is_text(node)
        or (isinstance(node, ast.AnnAssign) and not node.value)
    )


def is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del))


def walk(nodes: list[ast.stmt]) -> Iterator[ast.AST]:
    return (it for node in nodes for it in ast.walk(node))


def branches(node: ast.stmt) -> list[list[ast.stmt]]:
    holders = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    return [getattr(it, key, []) for it in holders for key in ("body", "orelse", "finalbody")]


class Body:
    def __init__(self, body: list[ast.stmt], source_lines: list[bytes]) -> None:
        self.source_lines = source_lines
        nodes = list(walk(body))
        # A binding in any block makes a name local in all of them.
        self.bound = {getattr(it, "id", None) for it in nodes if is_stored(it)}
        names = (getattr(it, "asname", None) or getattr(it, "name", None) for it in nodes)
        self.bound.update(it.split(".")[0] for it in names if it)
        # So do these change the whole function, wherever they stand.
        kinds = (ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal)
        self.marks = [getattr(it, "names", "yield") for it in nodes if isinstance(it, kinds)]
        read = (it for it in nodes if not is_stored(it))
        words = (getattr(it, "attr", None) or getattr(it, "value", None) for it in read)
        members = {it for it in words if isinstance(it, str)}
        # Only the first test may get to set a member that later ones read, so that is no block of its own.
        self.keeping_lines = [
            it.lineno
            for it in nodes
            if isinstance(it, ast.Attribute) and is_stored(it) and it.attr in members
        ]

    def cut(self, part: list[ast.stmt], path: str) -> list[Block]:
        """Takes the blocks out of `part`, each before its children."""
        if len(path) > DEEPEST or not self.has_own_lines(part):
            return []
        first = min(it.lineno for it in (part[0], *getattr(part[0], "decorator_list", ())))
        last = part[-1].end_lineno or first
        if len(path) > 1 and any(first <= it <= last for it in self.keeping_lines):
            return []
        kinds = (type(node).__name__ for node in part)
        end = next((at + 1 for at, kind in enumerate(kinds) if kind in BRANCHING), 0)
        own, rest = part[:end], part[end:]
        parts = [*branches(own[-1]), rest] if own else []
        children = [self.cut(it, path + chr(ord("a") + at)) for at, it in enumerate(parts)]
        part[:] = [CUT]
        return [Block(path, first, last, own + rest), *(it for own in children for it in own)]

    def has_own_lines(self, part: list[ast.stmt]) -> bool:
        if all(map(is_silent, part)):
            return False
        shares_a_line = self.source_lines[part[0].lineno - 1][: part[0].col_offset].strip()
        return not shares_a_line

    def locals_in(self, nodes: list[ast.stmt]) -> list[str]:
        return sorted({it.id for it in walk(nodes) if isinstance(it, ast.Name)} & self.bound)
