"""Copies what a table's entry needs from the adapter's own source."""

import ast
import dis
import functools
import importlib
import inspect
import re
import sys
from types import CodeType
from typing import Any, Dict, Iterator, List, Sequence, Set, Tuple

from kerf.adapter.target import SetupError
from kerf.export.tokens import lambdas_on_line, sole_expression, substituted, without_annotations


class Code(str):
    """An expression of the program, as opposed to a string value."""


def global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from global_names(constant)


@functools.lru_cache(maxsize=None)
def statements_of(module: str) -> List[Tuple[ast.stmt, str]]:
    source = inspect.getsource(importlib.import_module(module))
    lines, nodes = source.splitlines(), ast.parse(source).body
    starts = [min(n.lineno for n in [node, *getattr(node, "decorator_list", ())]) for node in nodes]
    statements = []
    for node, start, following in zip(nodes, starts, [*starts[1:], len(lines) + 1]):
        own = [re.sub(r"  # (noqa|type:).*", "", line) for line in lines[start - 1 : following - 1]]
        while own and own[-1][:1] in ("", "#"):
            own.pop()
        statements.append((node, "\n".join(own) + "\n"))
    return statements


def defines(node: ast.stmt, name: str) -> bool:
    if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
        return node.name == name
    if isinstance(node, (ast.If, ast.Try)):
        return any(defines(part, name) for part in node.body)
    targets = getattr(node, "targets", None) or [getattr(node, "target", ast.Pass())]
    parts = [part for target in targets for part in ast.walk(target)]
    return any(isinstance(part, ast.Name) and part.id == name for part in parts)


def lambda_source(function: Any) -> str:
    own = function.__code__
    module = inspect.getsource(sys.modules[function.__module__])
    found = lambdas_on_line(module, own.co_firstlineno)
    if len(found) != 1:
        raise SetupError(f"line {own.co_firstlineno} of {function.__module__} has several lambdas")
    return found[0]


def captured(function: Any) -> Dict[str, Any]:
    cells = function.__closure__ or ()
    return dict(zip(function.__code__.co_freevars, (cell.cell_contents for cell in cells)))


class Sources:
    """The imports and definitions at the top of a program."""

    def __init__(self) -> None:
        self.imports: Set[str] = set()
        self.definitions: Dict[str, str] = {}  # each after those that it needs
        self.names: Set[str] = set()
        self._copied: Set[Tuple[str, str]] = set()

    def add_import(self, statement: str) -> None:
        self.imports.add(statement)
        self.names.add(statement.split()[-1].partition(".")[0])

    def define(self, name: str, text: str) -> None:
        if self.definitions.setdefault(name, text) != text:
            raise SetupError(f"the adapter has two definitions of {name}")
        self.names.add(name)

    def _import(self, node: Any, alias: ast.alias) -> None:
        words = alias.name + (f" as {alias.asname}" if alias.asname else "")
        if isinstance(node, ast.Import):
            self.add_import(f"import {words}")
        elif node.module.partition(".")[0] != "kerf":
            self.add_import(f"from {node.module} import {words}")
        elif inspect.ismodule(getattr(sys.modules[node.module], alias.name)):
            raise SetupError(f"the adapter uses {node.module}.{alias.name} as a module")
        else:
            self.copy(node.module, alias.name)
            if alias.asname:
                self.define(alias.asname, f"{alias.asname} = {alias.name}\n")

    def copy(self, module: str, name: str) -> None:
        """Does nothing for a builtin."""
        if (module, name) in self._copied:
            return
        self._copied.add((module, name))
        texts = []
        for node, text in statements_of(module):
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                for alias in node.names:
                    if (alias.asname or alias.name.partition(".")[0]) == name:
                        self._import(node, alias)
            elif defines(node, name):
                texts.append(without_annotations(text))
        if texts:
            self.copy_names_in(module, "".join(texts))
            self.define(name, "".join(texts))

    def copy_names_in(self, module: str, text: str, local: Sequence[str] = ()) -> None:
        for name in global_names(compile(text, module, "exec")):
            if name not in local:
                self.copy(module, name)

    def expression(self, value: Any) -> Code:
        if isinstance(value, Code):
            return value
        if isinstance(value, functools.partial):
            self.add_import("import functools")
            arguments = self.arguments([value.func, *value.args], value.keywords)
            return Code(f"functools.partial({arguments})")
        if inspect.isfunction(value) and value.__module__.startswith("kerf."):
            return self._function(value)
        if isinstance(value, str):
            return Code(f'"{value}"' if value.isidentifier() else ascii(value))
        text = ascii(value)
        try:
            ast.literal_eval(text)
        except (ValueError, SyntaxError):
            raise SetupError(f"the adapter's value {text} has no source") from None
        return Code(text)

    def arguments(self, positional: Sequence[Any], keywords: Dict[str, Any]) -> str:
        named = [f"{name}={self.expression(value)}" for name, value in keywords.items()]
        return ", ".join([*map(self.expression, positional), *named])

    def _function(self, function: Any) -> Code:
        module, cells = function.__module__, captured(function)
        outer, nested, _ = function.__qualname__.partition(".<locals>.")
        if function.__name__ == "<lambda>":
            text = lambda_source(function)
            self.copy_names_in(module, f"({text})", list(cells))
            if not cells:
                return Code(f"({text})")
            values = self.arguments(list(cells.values()), {})
            return Code(f"(lambda {', '.join(cells)}: {text})({values})")
        self.copy(module, outer)
        if not nested:
            return Code(outer)
        # A closure is made again from the arguments that it holds on to.
        parameters = inspect.signature(getattr(sys.modules[module], outer)).parameters
        if not set(parameters) <= set(cells):
            raise SetupError(f"the arguments of {module}.{outer} are lost")
        return Code(f"{outer}({self.arguments([cells[name] for name in parameters], {})})")

    def call(self, function: Any, positional: Sequence[Any], keywords: Dict[str, Any]) -> Code:
        """Where the function is one expression, that with the arguments put in."""
        if isinstance(function, functools.partial):
            all_keywords = {**function.keywords, **keywords}
            return self.call(function.func, [*function.args, *positional], all_keywords)
        inlined = self._inlined(function, positional, keywords)
        return Code(
            inlined or f"{self.expression(function)}({self.arguments(positional, keywords)})"
        )

    def _inlined(self, function: Any, positional: Sequence[Any], keywords: Dict[str, Any]) -> str:
        if not inspect.isfunction(function) or hasattr(function, "__wrapped__"):
            return ""
        if function.__name__ == "<lambda>":
            body = sole_expression(lambda_source(function))
        else:
            body = sole_expression(inspect.cleandoc("\n" + inspect.getsource(function)) + "\n")
        if body is None or function.__code__.co_flags & inspect.CO_VARKEYWORDS:
            return ""
        bound = inspect.signature(function).bind(*positional, **keywords)
        bound.apply_defaults()
        given, values = {**captured(function), **bound.arguments}, {}
        for name, value in given.items():
            if name == inspect.getfullargspec(function).varargs:
                values[f"*{name}"] = self.arguments(value, {})
            else:
                values[name] = self.expression(value)
        text = substituted(body, values)
        if text is not None:
            self.copy_names_in(function.__module__, f"({body})", list(given))
        return text or ""
