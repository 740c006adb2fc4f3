"""Reads a module's top-level statements, each of them whole."""

import ast
import functools
import importlib
import inspect
import symtable
from typing import Iterator, List, NamedTuple


class Statement(NamedTuple):
    node: ast.stmt
    text: str


@functools.lru_cache(maxsize=None)
def statements_of(module: str) -> List[Statement]:
    """Python 3.6 does not say where a node ends, so each reaches to the start of the next."""
    source = inspect.getsource(importlib.import_module(module))
    lines, nodes = source.splitlines(), ast.parse(source).body
    starts = [min(n.lineno for n in [node, *getattr(node, "decorator_list", ())]) for node in nodes]
    statements = []
    for node, start, following in zip(nodes, starts, [*starts[1:], len(lines) + 1]):
        own = lines[start - 1 : following - 1]
        while own and own[-1][:1] in ("", "#"):
            own.pop()
        statements.append(Statement(node, "\n".join(own) + "\n"))
    return statements


def defines(node: ast.stmt, name: str) -> bool:
    if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
        return node.name == name
    if isinstance(node, (ast.If, ast.Try)):
        return any(defines(part, name) for part in node.body)
    targets = getattr(node, "targets", None) or [getattr(node, "target", ast.Pass())]
    parts = [part for target in targets for part in ast.walk(target)]
    return any(isinstance(part, ast.Name) and part.id == name for part in parts)


def needed_names(source: str) -> Iterator[str]:
    """The globals and builtins that it reads."""
    scopes = [symtable.symtable(source, "<adapter>", "exec")]
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        yield from (s.get_name() for s in scope.get_symbols() if s.is_global() and not s.is_local())
