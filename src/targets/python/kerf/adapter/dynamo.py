"""Keeps a function under torch.compile compiled, without importing torch for one that is not."""

import contextlib
import functools
import sys
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, Dict, Iterator, List, Set

CONFIG = "torch._dynamo.config"
# Each by its newer name and its older one.
LIMITS = (
    ("recompile_limit", "cache_size_limit"),
    ("accumulated_recompile_limit", "accumulated_cache_size_limit"),
)
NO_LIMIT = 1 << 30
MOST_VISITED = 2000


def recompile_limits() -> List[str]:
    """Those of this release. Empty until something imports Dynamo."""
    config = sys.modules.get(CONFIG)
    known = ([name for name in names if hasattr(config, name)] for names in LIMITS)
    return [names[0] for names in known if names]


@functools.lru_cache(maxsize=None)
def lift_limits_of(config: ModuleType) -> None:
    for name in recompile_limits():
        setattr(config, name, NO_LIMIT)


def keep_compiling() -> None:
    """Past a few shapes Dynamo would run the function eagerly. Any call may import it."""
    if CONFIG in sys.modules:
        lift_limits_of(sys.modules[CONFIG])


def names_in(code: CodeType) -> Set[str]:
    inner = (names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def named_by(function: FunctionType) -> Iterator[Any]:
    """Its variables, and the attributes of modules that it spells out."""
    names = sorted(names_in(function.__code__))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # not assigned yet
            values.append(cell.cell_contents)
    for value in values:
        if isinstance(value, ModuleType):
            yield from (vars(value)[name] for name in names if name in vars(value))
        else:
            yield value


def callees_of(value: Any) -> Iterator[Any]:
    if isinstance(value, (dict, list, tuple)):
        yield from filter(callable, value.values() if isinstance(value, dict) else value)
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args)
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, FunctionType):
        if str(value.__module__).partition(".")[0] != "torch":
            yield from named_by(value)
    elif callable(value):
        yield from (vars(type(value)).get(name) for name in ("__call__", "forward"))
    if callable(value):
        yield from getattr(value, "__dict__", {}).values()


def reaches_compile(function: Any) -> bool:
    """Whether torch.compile, or something that it returned, is in sight of the function."""
    compile_ = getattr(sys.modules.get("torch"), "compile", None)
    queue = [function] if compile_ else []
    seen: Dict[int, Any] = {}
    for value in queue:
        if id(value) in seen or isinstance(value, type) or len(seen) >= MOST_VISITED:
            continue
        seen[id(value)] = value
        # Of Dynamo's wrappers, only those that compile have this.
        if value is compile_ or (
            callable(value) and "get_compiler_config" in getattr(value, "__dict__", ())
        ):
            return True
        queue.extend(callees_of(value))
    return False
