"""Copies what a table's entry needs from the adapter's own source."""

import ast
import functools
import inspect
import sys
from typing import Any, Dict, List, Optional, Sequence, Set, Tuple

from kerf.adapter.target import SetupError
from kerf.export.definitions import defines, needed_names, statements_of
from kerf.export.inlining import sole_expression, substituted


class Code(str):
    """An expression of the program, as opposed to a string value."""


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

    def import_lines(self) -> List[str]:
        """What comes from one module shares a line."""
        lines: Dict[str, str] = {}
        for statement in sorted(self.imports, key=lambda line: (line.split()[1], line)):
            origin, _, name = statement.partition(" import ")
            lines[origin] = f"{lines[origin]}, {name}" if origin in lines else statement
        return list(lines.values())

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
                texts.append(text)
        if texts:
            self.copy_names_in(module, "".join(texts))
            self.define(name, "".join(texts))

    def copy_names_in(self, module: str, text: str, local: Sequence[str] = ()) -> None:
        for name in needed_names(text):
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
            raise SetupError(f"a lambda in {module} cannot be copied; make it a def")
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

    def _inlined(
        self, function: Any, positional: Sequence[Any], keywords: Dict[str, Any]
    ) -> Optional[str]:
        if not inspect.isfunction(function) or function.__name__ == "<lambda>":
            return None
        body, parameters = sole_expression(function), inspect.getfullargspec(function)
        if body is None or parameters.varkw:
            return None
        bound = inspect.signature(function).bind(*positional, **keywords)
        bound.apply_defaults()
        given, values = {**captured(function), **bound.arguments}, {}
        for name, value in given.items():
            if name == parameters.varargs:
                values[f"*{name}"] = self.arguments(value, {})
            else:
                values[name] = self.expression(value)
        text = substituted(body, values)
        if text is not None:
            self.copy_names_in(function.__module__, body.text, list(given))
        return text
