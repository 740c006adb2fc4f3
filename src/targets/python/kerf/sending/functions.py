"""Sends a function, by name or as code, with the values that it reads."""

import contextlib
import importlib.util
import inspect
import linecache
import marshal
import os
import sys
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, Iterator, List, Optional, Set, Tuple

from kerf.sending.bytecode import is_as_in_file, names_in, operands
from kerf.sending.modules import (
    carried_over,
    find_function,
    finds,
    home_of,
    is_as_imported,
    is_library,
    is_standard,
)
from kerf.sending.recipe import Recipe, Step, is_plain

if TYPE_CHECKING:
    from kerf.sending.sender import Sender

ATTRIBUTES = ("__name__", "__qualname__", "__module__", "__doc__", "__defaults__", "__kwdefaults__")
# pytest's marks, and what functools.wraps copies from a compiled function.
LEFT_BEHIND = ("pytestmark", "get_compiler_config", "aot_compile")


def make_cell() -> Any:
    """An empty one, since the variable is never assigned."""
    content: Any
    return (lambda: content).__closure__[0]  # type: ignore[index]  # noqa: F821


def fill_cell(cell: Any, value: Any) -> None:
    """Python 3.6 cannot assign to cell_contents."""
    content = None

    def assign(value: Any) -> None:
        nonlocal content
        content = value

    FunctionType(assign.__code__, {}, closure=(cell,))(value)


def make_code(marshalled: bytes, lines: List[str]) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    if lines:
        linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)
    return code


def code_recipe(code: CodeType) -> Recipe:
    # Triton and tracebacks read the source, which a notebook keeps only in memory.
    lines = [] if os.path.exists(code.co_filename) else linecache.getlines(code.co_filename)
    return Recipe(make_code, (marshal.dumps(code), lines))


def make_function(code: CodeType, module: ModuleType, cells: Any) -> FunctionType:
    vars(module).setdefault("__builtins__", __builtins__)
    return FunctionType(code, vars(module), closure=cells)


def set_global(module: ModuleType, name: str, value: Any) -> None:
    if not is_as_imported(value, vars(module).get(name, NotImplemented)):
        carried_over.append(name)
    vars(module)[name] = value


def keep(*values: Any) -> None:
    """Loading them was the purpose."""


def captured(function: FunctionType) -> Iterator[Tuple[str, Any, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # not assigned yet
            yield name, cell, cell.cell_contents


def imported_by(function: FunctionType) -> Iterator[ModuleType]:
    package = function.__globals__.get("__package__")
    for name in operands(function.__code__, "IMPORT_NAME"):
        # How far up a relative import goes is not in its name.
        for dots in range(package.count(".") + 2 if package else 1):
            full = importlib.util.resolve_name("." * dots + name, package) if dots else name
            if full in sys.modules:
                yield sys.modules[full]


def attribute_steps(module: Any, names: Set[str], sender: "Sender", seen: Set[int]) -> List[Step]:
    """For `config.SCALE`, and for `scipy.special`, which is there only once it is imported."""
    if id(module) in seen:
        return []
    seen.add(id(module))
    namespace, steps = vars(module), []
    for name in sorted(name for name in names & set(namespace) if not name.startswith("__")):
        value = namespace[name]
        if not is_library(namespace) or (is_plain(value) and not is_standard(namespace)):
            steps += sender.global_steps(namespace, name)
        elif inspect.ismodule(value) and value.__name__ == f"{module.__name__}.{name}":
            steps.append(Step(value.__name__, keep, (value,)))
        if inspect.ismodule(value):
            steps += attribute_steps(value, names, sender, seen)
    return steps


def fills(code: CodeType, name: str, value: Any) -> bool:
    """Whether the global looks like the code's own cache, or its note that it has set things up."""
    if name not in code.co_names:
        return False
    if isinstance(value, dict):
        return bool(operands(code, "STORE_SUBSCR")) or "setdefault" in code.co_names
    return name in operands(code, "STORE_GLOBAL")


def global_steps(function: FunctionType, sender: "Sender") -> List[Step]:
    code, namespace = function.__code__, function.__globals__
    names = [name for name in operands(code, "LOAD_GLOBAL", "LOAD_NAME") if name in namespace]
    if "globals" in code.co_names:
        names += sorted(names_in(code) & set(namespace))
    sender.spelled |= names_in(code)
    helpers = filter(inspect.isfunction, (namespace[name] for name in names))
    codes = [code, *(helper.__code__ for helper in helpers if helper.__globals__ is namespace)]
    for name in names:
        if any(fills(near, name, namespace[name]) for near in codes):
            sender.leave_to_import(namespace, name)
    steps = [step for name in names for step in sender.global_steps(namespace, name)]
    values = [namespace[name] for name in names] + [value for _, _, value in captured(function)]
    seen: Set[int] = set()
    for module in filter(inspect.ismodule, [*values, *imported_by(function)]):
        steps += attribute_steps(module, names_in(code), sender, seen)
    return steps


def by_name(function: FunctionType, sender: "Sender") -> Optional[Tuple[Any, ...]]:
    """The arguments of find_function, if an import makes the same function."""
    home = home_of(function)
    if home is None or sender.is_script(vars(home)):
        return None
    if is_library(vars(home)):
        same = is_library(function.__globals__)
    else:
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        same = (
            function.__globals__ is vars(home)
            and set(function.__code__.co_freevars) <= {"__class__"}
            and is_plain(defaults)
            and is_as_in_file(function.__code__)
        )
    for name in (function.__qualname__, function.__name__) if same else ():
        if finds(function, find_function, home, name, function.__code__.co_name):
            return home, name, function.__code__.co_name
    return None


def annotation_step(function: FunctionType, sender: "Sender") -> Step:
    """Triton reads them. One that cannot be sent is for a type checker."""
    try:
        annotations = function.__annotations__
    except NameError:  # they are evaluated late from Python 3.14 on
        annotations = {}
    sent = {name: value for name, value in annotations.items() if sender.can_copy(value)}
    return Step("its annotations", setattr, (function, "__annotations__", sent))


def function_recipe(function: FunctionType, sender: "Sender") -> Recipe:
    name, found = function.__qualname__, by_name(function, sender)
    is_users = sender.is_script(function.__globals__) or not is_library(function.__globals__)
    if found and not is_users:
        return Recipe(find_function, found)
    steps = []
    for key in ("__defaults__", "__kwdefaults__") if found else ATTRIBUTES:
        steps.append(Step(f"{name}.{key}", setattr, (function, key, getattr(function, key))))
    if not found:
        steps.append(annotation_step(function, sender))
        for variable, cell, value in captured(function):
            steps.append(Step(f"the variable '{variable}' of {name}", fill_cell, (cell, value)))
    for key, value in vars(function).items():
        if key not in LEFT_BEHIND:
            steps.append(Step(f"{name}.{key}", setattr, (function, key, value)))
    if is_users:
        steps += global_steps(function, sender)
    if found:
        return Recipe(find_function, found, steps)
    module = sender.module_for(function.__globals__)
    return Recipe(make_function, (function.__code__, module, function.__closure__), steps)
