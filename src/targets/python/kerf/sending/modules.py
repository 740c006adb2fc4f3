"""Tells libraries from the user's own modules, and finds both again in another process."""

import functools
import importlib
import importlib.util
import os
import sys
from types import FunctionType, ModuleType
from typing import Any, Dict, Iterator, List, Optional

from kerf.sending.recipe import Unsendable, is_plain

Namespace = Dict[str, Any]

# Libraries even where they are built in a source tree.
FOUNDATIONS = ("kerf", "numpy", "scipy", "torch", "triton", "jax", "jaxlib", "tensorflow")
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
# The attributes under which decorators keep what they wrap.
WRAPPED = ("__func__", "__wrapped__", "fn", "py_func", "_init_fn")
DEEPEST_WRAPPING = 10

# What each module held before it was given the caller's values.
as_imported: Dict[str, Namespace] = {}
# The globals whose values an import may not give.
carried_over: List[str] = []


def is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def is_standard(namespace: Namespace) -> bool:
    path = str(namespace.get("__file__") or "")
    if not path:
        return namespace.get("__name__") in sys.builtin_module_names
    return path.startswith(STANDARD_LIBRARY) and not is_installed(path)


def is_library(namespace: Namespace) -> bool:
    """A library is taken to be the same in every process, but for patches."""
    path = str(namespace.get("__file__") or "")
    return (
        str(namespace.get("__name__")).partition(".")[0] in FOUNDATIONS
        or is_installed(path)
        or is_standard(namespace)
        or path.endswith(".so")
    )


def module_of(namespace: Namespace) -> Optional[ModuleType]:
    module = sys.modules.get(str(namespace.get("__name__")))
    return module if getattr(module, "__dict__", None) is namespace else None


def home_of(value: Any) -> Optional[ModuleType]:
    name = peek(value, "__module__")
    return sys.modules.get(name) if isinstance(name, str) else None


def is_instance(value: Any, module: str, name: str) -> bool:
    """Without importing the module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def peek(value: Any, name: str) -> Any:
    """Proxies raise all kinds of errors for an attribute that they lack."""
    try:
        return getattr(value, name, None)
    except Exception:
        return None


def layers_of(value: Any) -> Iterator[Any]:
    """The value, what it wraps, and so on."""
    for _ in range(DEEPEST_WRAPPING):
        yield value
        value = next(
            (inner for inner in (peek(value, n) for n in WRAPPED) if callable(inner)), None
        )
        if value is None:
            return


def is_from(module: Any, path: str) -> bool:
    own = getattr(module, "__file__", None) or getattr(module, "origin", None)
    return bool(own) and os.path.realpath(str(own)) == os.path.realpath(path)


def import_by_path(name: str, path: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise Unsendable(f"{path} cannot be imported; give it the suffix .py")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def import_by_name(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        parent, _, last = name.rpartition(".")
        # Such as torch.ops.aten, which is only an attribute.
        if not parent or not hasattr(import_by_name(parent), last):
            raise
        return getattr(import_by_name(parent), last)


def leads_to(name: str, path: str) -> bool:
    try:
        return is_from(sys.modules.get(name) or importlib.util.find_spec(name), path)
    except (ImportError, ValueError, AttributeError):
        return False


def find_module(name: str, path: Optional[str]) -> Any:
    """pytest, and the loaders of extensions, import files that are not on the path."""
    by_name = path is None or leads_to(name, path)
    module = import_by_name(name) if by_name else import_by_path(name, str(path))
    as_imported.setdefault(name, dict(vars(module)))
    return module


def find_named(module: ModuleType, qualified_name: str) -> Any:
    first, *rest = qualified_name.split(".")
    namespace = as_imported.get(module.__name__, vars(module))
    start = namespace[first] if first in namespace else getattr(module, first)
    return functools.reduce(getattr, rest, start)


def find_function(module: ModuleType, qualified_name: str, code_name: str) -> FunctionType:
    """Also beneath its decorators."""
    for layer in layers_of(find_named(module, qualified_name)):
        if isinstance(layer, FunctionType) and layer.__code__.co_name == code_name:
            return layer
    raise Unsendable(
        f"{qualified_name} is another function when {module.__name__} is imported again; "
        "give each definition a name of its own"
    )


def is_as_imported(value: Any, imported: Any) -> bool:
    """False also where it cannot tell, as for a class whose attributes may have been set."""
    if is_plain(value):
        return is_plain(imported) and repr(value) == repr(imported)
    if value is not imported or isinstance(value, ModuleType):
        return value is imported
    home = home_of(value) if callable(value) else None
    if isinstance(value, FunctionType) and not is_library(value.__globals__):
        return not vars(value)
    return home is not None and is_library(vars(home)) and hasattr(value, "__name__")


def finds(value: Any, finder: Any, *arguments: Any) -> bool:
    try:
        return finder(*arguments) is value
    except Exception:
        return False
