"""Names a kernel's function in a program: a library's by its entry, a user's by its module."""

import functools
import inspect
import keyword
import os
import re
import sys
from typing import Any, Dict, Iterator, List, Tuple

from kerf.adapter.referenced import Referenced
from kerf.adapter.target import Kernel, SetupError
from kerf.adapter.user_target import CHECK_MODULE, split_spec
from kerf.declaration import declarations
from kerf.export.checked import NEEDS_FOLDER, Home, home_of_checked
from kerf.export.referenced import referenced_function
from kerf.export.sources import Code, Sources
from kerf.frameworks.table import Entry, find_in_library

# As people write them. Each has its submodules as attributes.
ALIASES = {"jax.numpy": "jnp", "numpy": "np", "tensorflow": "tf"}

STAND_IN = """# The module declares its kernels to a fuzzer, which this test does without.
sys.modules.setdefault("kerf", types.SimpleNamespace(
    kernel=lambda *a, **k: lambda f: f, check=lambda *a, **k: None, Unsupported=Exception))"""


def entries() -> Iterator[Entry]:
    for name, module in list(sys.modules.items()):
        for value in list(vars(module).values()) if name.startswith("kerf.frameworks.") else ():
            if isinstance(value, list):
                yield from (item for item in value if isinstance(item, Entry))


def library_name(dotted: str, sources: Sources) -> Code:
    root, *parts = dotted.split(".")
    reached: Any = sys.modules[root]
    for part in parts:
        reached = getattr(reached, part, None)
    if reached is None:
        # The library hides the package.
        sources.add_import(f"from {'.'.join([root, *parts[:-2]])} import {parts[-2]}")
        return Code(".".join(parts[-2:]))
    for module, alias in ALIASES.items():
        if dotted.startswith(f"{module}."):
            sources.add_import(f"import {module} as {alias}")
            return Code(alias + dotted[len(module) :])
    module = dotted
    while module not in sys.modules or module == dotted:
        module = module.rpartition(".")[0]
    sources.add_import(f"import {module}")
    return Code(dotted)


def library_function(kernel: Kernel, sources: Sources) -> Any:
    """The kernel's function, with the library's own as code."""
    function: Any = kernel.function
    *fixed, found = function.args
    wrapping = getattr(found, "export_text", "")
    found = found.__wrapped__ if wrapping else found
    if not str(getattr(found, "__module__", "")).startswith("kerf."):
        names = [n for entry in entries() if entry.op == kernel.op for n in entry.names.split()]
        # Each look-up of a method makes another object.
        named = [name for name in names if find_in_library(name) == found]
        if not named:
            raise SetupError(f"no table names the function for {kernel.op}")
        found = Code((wrapping or "{}").format(library_name(named[0], sources)))
    return functools.partial(function.func, *fixed, found, **function.keywords)


def is_plain_name(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)) and not keyword.iskeyword(name)


def loaded_module(source: str) -> Any:
    if source in sys.modules and not source.endswith(".py"):
        return sys.modules[source]
    stem = os.path.splitext(os.path.basename(source))[0]
    return sys.modules.get(f"kerf_target_{stem}") or sys.modules[stem]


def import_by_name(name: str, sources: Sources, is_its_own: bool = True) -> Tuple[str, str]:
    """The line, and the module's name in the program."""
    if is_its_own and all(map(is_plain_name, name.split("."))):
        return f"import {name}", name
    sources.add_import("import importlib")
    return f"module = importlib.import_module({ascii(name)})", "module"


def import_lines(source: str, sources: Sources) -> Tuple[List[str], str]:
    """Also gives the module's name in the program. Paths hold wherever the replay line does."""
    is_file = source.endswith(".py") or os.sep in source
    folder, file_name = os.path.split(source) if is_file else ("", "")
    lines = [f"sys.path[:0] = {ascii([folder, '.'] if folder else ['.'])}"]
    name = file_name[: -len(".py")] if is_file else source
    is_its_own = loaded_module(source).__name__ == name
    if not is_file or (is_its_own and file_name.endswith(".py") and is_plain_name(name)):
        line, text = import_by_name(name, sources, is_its_own)
        return [*lines, line], text
    sources.add_import("import importlib.machinery")
    sources.add_import("import types")
    return [
        *lines,
        'module = sys.modules["module"] = types.ModuleType("module")',
        f"module.__file__ = {ascii(source)}",
        'importlib.machinery.SourceFileLoader("module", module.__file__).exec_module(module)',
    ], "module"


def is_from_kerf(value: Any) -> bool:
    home = getattr(value, "__name__" if inspect.ismodule(value) else "__module__", "")
    return home in ("kerf", "kerf.binary", "kerf.declaration", "kerf.checking")


def checked_function(home: Home, variables: Dict[str, str], sources: Sources) -> Code:
    for module in ("os", "sys", "types"):
        sources.add_import(f"import {module}")
    lines = [STAND_IN, f"sys.path[:0] = {ascii(home.folders)}"]
    lines += [f"os.environ.setdefault{ascii(variable)}" for variable in variables.items()]
    line, text = import_by_name(home.module, sources)
    sources.define(text.partition(".")[0], "\n".join([*lines, line]) + "\n")
    return Code(f"{text}.{home.name}")


def user_function(kernel: Kernel, spec: str, sources: Sources) -> Code:
    if isinstance(kernel.function, Referenced):
        own = user_function(kernel._replace(function=kernel.function.function), spec, sources)
        return referenced_function(kernel.function, own, sources)
    source, path = split_spec(spec)
    module = loaded_module(source)
    is_check = os.path.basename(source) == CHECK_MODULE
    home = home_of_checked(module, kernel.function) if is_check else None
    if home:
        return checked_function(home, module._variables, sources)
    if not path:
        held = [name for name, value in vars(module).items() if value is kernel.function]
        if not held:
            raise SetupError(f"{source} has it under no name; name it as py:MODULE:FUNCTION")
        path = held[0]
    sources.add_import("import sys")
    lines, text = import_lines(source, sources)
    if declarations or any(map(is_from_kerf, vars(module).values())):
        sources.add_import("import types")
        lines.insert(0, STAND_IN)
    lines[:0] = [NEEDS_FOLDER] if is_check else []
    sources.define(text.partition(".")[0], "\n".join(lines) + "\n")
    for part in path.split("."):
        text = f"{text}.{part}" if is_plain_name(part) else f"getattr({text}, {ascii(part)})"
    return Code(text)
