"""A Python file as its functions and its other statements, each with the names that it uses.

A use is a plain `name`, a `.member` of anything, or an import of `module/name`.
"""

from __future__ import annotations

import ast
import hashlib
import posixpath
import re
from typing import TYPE_CHECKING, Any

from checkrein_blocks import Body, is_stored, is_text

if TYPE_CHECKING:
    from collections.abc import Iterable

Function = (ast.FunctionDef, ast.AsyncFunctionDef)
# These decorators tell nobody else about what they wrap.
QUIET = re.compile(
    r"'(\w*property|setter|deleter|\w+method|overload|override|final|\w*contextmanager|dataclass"
    r"|mark|patch|skip\w*|lru_cache|cache)'"
)
# The function's result outlives the test that first asked for it.
REMEMBERS = re.compile(r"'(lru_cache|cache|cached|memoized?)'")
# What a file does only as a program counts as a function of this name.
MAIN = "__main__"
IS_MAIN = ast.dump(ast.parse("__name__ == '__main__'", mode="eval").body)
MEMBER_IN_TEXT = re.compile(r"\.(\w+)|^(?:%s|{})?(\w+)(?:%s|{})?$")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def module_of(path: str) -> str:
    """The last part of its name, which every import of it has."""
    folder, name = posixpath.split(path)
    return posixpath.basename(folder) if name == "__init__.py" else name[: -len(".py")]


class Outline:
    def __init__(self, path: str, source: bytes) -> None:
        self.path, self.source_lines = path, source.splitlines()
        # By digest: what it binds, which is `None` if it may have any effect, and what it uses.
        self.statements: dict[str, tuple[list[str] | None, list[str]]] = {}
        # By name, with its class before it, and by block: a digest, and what it uses.
        # The empty path stands for the function as a whole.
        self.functions: dict[str, dict[str, tuple[str, list[str]]]] = {}
        # The first and last line of each function and block, each before those inside it.
        self.spans: list[tuple[int, int, str, str]] = []
        # The bases of each class, as `package/name`. An empty one stands for code that may read any member.
        self.classes: dict[str, list[str]] = {}
        # The functions that may keep a result for later tests, each with whether those still enter it.
        self.caches: dict[str, bool] = {}
        # For each imported name, the outermost package that it comes from, and its name there.
        self.sources: dict[str, tuple[str, str]] = {}
        self.visit(self.cut_main(ast.parse(source).body), "", [])

    def saved(self) -> dict[str, Any]:
        keys = ("statements", "functions", "spans", "classes", "caches")
        return {key: getattr(self, key) for key in keys}

    def cut_main(self, body: list[ast.stmt]) -> list[ast.stmt]:
        """Returns what is left for an import to run."""
        guards = (it for it in body if isinstance(it, ast.If) and ast.dump(it.test) == IS_MAIN)
        main: list[ast.stmt] = [it for it in guards if not it.orelse]
        text = "".join(map(ast.dump, main))
        self.functions[MAIN] = {"": (digest(text.encode()), self.uses(main))}
        self.spans += [(it.lineno, it.end_lineno or it.lineno, MAIN, "") for it in main]
        return [it for it in body if it not in main]

    def origin(self, node: ast.ImportFrom) -> str:
        package = posixpath.normpath(posixpath.join(self.path, *[".."] * node.level))
        return node.module.split(".")[-1] if node.module else posixpath.basename(package)

    def uses(self, nodes: Iterable[ast.AST]) -> list[str]:
        names, waiting = set(), list(nodes)
        while waiting:
            node = waiting.pop()
            if isinstance(node, ast.Name):
                names.add(node.id)
            elif isinstance(node, ast.Attribute):
                names.add(f".{node.attr}")
            elif isinstance(node, ast.ImportFrom):
                names.update(f"{self.origin(node)}/{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                # It may name something for `getattr` or `mock.patch`, or be a program.
                pattern = r"(\w+)()" if "import " in node.value else MEMBER_IN_TEXT
                names.update(f".{one or other}" for one, other in re.findall(pattern, node.value))
            if not is_text(node):
                waiting.extend(ast.iter_child_nodes(node))
        return sorted(names)

    def add(self, label: str, parts: list[ast.AST], binds: list[str] | None) -> None:
        text = f"{label} {binds} {''.join(map(ast.dump, parts))}"
        self.statements[digest(text.encode())] = (binds, self.uses(parts))

    def visit(self, body: list[ast.stmt], owner: str, conditions: list[ast.AST]) -> None:
        """`owner` is the class with a dot after it. `conditions` decide whether `body` runs."""
        previous = ""
        for node in body:
            marks = getattr(node, "decorator_list", [])
            is_quiet = all(QUIET.search(ast.dump(mark)) for mark in marks)
            if isinstance(node, Function):
                self.add_function(node, owner, conditions, is_quiet)
            elif isinstance(node, ast.ClassDef):
                head = [*conditions, *node.bases, *node.keywords, *marks]
                self.add("class", head, [owner + node.name] if is_quiet else None)
                self.classes[owner + node.name] = self.bases_of(node)
                self.visit(node.body, f"{owner}{node.name}.", conditions)
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    name = (alias.asname or alias.name).split(".")[0]
                    self.add("import", [*conditions, alias], [owner + name])
                    self.sources[name] = (alias.name.split(".")[0], name)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    is_plain = alias.name != "*" and node.module != "__future__"
                    one = ast.ImportFrom(node.module, [alias], node.level)
                    binds = [owner + (alias.asname or alias.name)] if is_plain else None
                    self.add("import", [*conditions, one], binds)
                    package = "" if node.level else str(node.module).split(".")[0]
                    self.sources[alias.asname or alias.name] = (package, alias.name)
            elif isinstance(node, ast.If):
                for holds, branch in ((True, node.body), (False, node.orelse)):
                    is_for_types = getattr(node.test, "attr", getattr(node.test, "id", ""))
                    if not holds or is_for_types != "TYPE_CHECKING":
                        self.visit(branch, owner, [*conditions, node.test, ast.Constant(holds)])
            elif is_text(node):
                self.add("text", [node], [f"{owner}__doc__"])
            elif (exported := exports(node)) is not None:
                for name in exported:
                    self.add("export", conditions, [name])
            else:
                names = assigned(node)
                # The order of fields counts.
                label, previous = previous if owner else "", str(names)
                # Like a docstring, an annotation without a value only describes its class.
                if isinstance(node, ast.AnnAssign) and not node.value:
                    names = ["__doc__"]
                self.add(label, [*conditions, node], names and [owner + it for it in names])

    def bases_of(self, node: ast.ClassDef) -> list[str]:
        bases = []
        for base in (it.value if isinstance(it, ast.Subscript) else it for it in node.bases):
            first = next((it.id for it in ast.walk(base) if isinstance(it, ast.Name)), "")
            package, name = self.sources.get(first, ("", first))
            is_named = isinstance(base, (ast.Name, ast.Attribute))
            bases.append(f"{package}/{getattr(base, 'attr', name)}" if is_named else "")
        has_hook = any(getattr(it, "name", "") == "__init_subclass__" for it in node.body)
        return [*bases, ""] if node.decorator_list or node.keywords or has_hook else bases

    def add_function(
        self,
        node: ast.FunctionDef | ast.AsyncFunctionDef,
        owner: str,
        conditions: list[ast.AST],
        is_quiet: bool,
    ) -> None:
        name, marks = owner + node.name, node.decorator_list
        head: list[ast.AST] = [*conditions, *marks]
        # Whoever has the function may read these and never call it.
        described: list[ast.AST] = [node.args, *filter(is_text, node.body[:1])]
        remembers = any(REMEMBERS.search(ast.dump(mark)) for mark in marks)
        if remembers or keeps_results(node):
            self.caches[name] = not remembers
        if remembers:
            # Later tests get its result without entering it, so it is followed like a constant.
            self.add(name, [*head, node], [name] if is_quiet else None)
        elif not is_quiet:
            self.add(name, [*head, *described], [owner[:-1]] if owner else None)
        else:
            self.add("" if owner else "".join(map(ast.dump, described)), head, [name])
        self.add_blocks(node, name)

    def add_blocks(self, node: ast.FunctionDef | ast.AsyncFunctionDef, name: str) -> None:
        first = min(it.lineno for it in (node, *node.decorator_list))
        self.spans.append((first, node.end_lineno or first, name, ""))
        # A property's setter has the name of its getter.
        blocks = self.functions.setdefault(name, {})
        earlier, uses = blocks.get("", ("", []))
        body, root = Body(node.body, self.source_lines), chr(ord("A") + len(blocks))
        for path, first, last, nodes in body.cut(node.body, root):
            text = f"{body.locals_in(nodes)} {''.join(map(ast.dump, nodes))}"
            blocks[path] = (digest(text.encode()), self.uses(nodes))
            self.spans.append((first, last, name, path))
        defaults = [it for it in (*node.args.defaults, *node.args.kw_defaults) if it]
        uses = sorted({*uses, *self.uses([*node.body, *defaults])})
        blocks[""] = (digest(f"{earlier} {body.marks} {ast.dump(node)}".encode()), uses)


def keeps_results(function: ast.AST) -> bool:
    """Whether it sets a global, or an item of something that is not its own."""
    nodes = list(ast.walk(function))
    stored = list(filter(is_stored, nodes))
    own = {getattr(it, "id", None) for it in stored} | {getattr(it, "arg", None) for it in nodes}
    items = [it for it in stored if isinstance(it, ast.Subscript)]
    keys = [it.slice for it in items]
    asked_for = {it.value for it in nodes if isinstance(it, ast.Constant) and it not in keys}

    def is_only_set(item: ast.Subscript) -> bool:
        """Like `self.headers["Accept"] = …`, which no later call takes for its answer."""
        is_new = isinstance(item.slice, ast.Constant) and item.slice.value not in asked_for
        return is_new and isinstance(item.value, ast.Attribute)

    tables = (getattr(it.value, "id", "") for it in items if not is_only_set(it))
    return not own.issuperset(tables) or any(isinstance(it, ast.Global) for it in nodes)


def assigned(node: ast.stmt) -> list[str] | None:
    if isinstance(node, ast.Pass):
        return []
    if not isinstance(node, (ast.Assign, ast.AnnAssign)):
        return None
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    names = [it.id for it in targets if isinstance(it, ast.Name)]
    return names if len(names) == len(targets) else None


def exports(node: ast.stmt) -> list[str] | None:
    items = getattr(getattr(node, "value", None), "elts", None)
    if assigned(node) != ["__all__"] or items is None:
        return None
    return [str(getattr(item, "value", "")) for item in items]
