"""Finds the kernel of a kerf.check in the user's own files, where an import gives the same one."""

import os
import sys
from types import ModuleType
from typing import Any, List, NamedTuple, Optional

from kerf.sending.modules import as_imported, is_as_imported, is_library
from kerf.sending.receiving import receiver_for

NEEDS_FOLDER = """\
# The kernel holds values from the time of kerf.check, so this loads them with kerf from a
# temporary folder. For a test that lasts, check a top-level function that makes its own."""


class Home(NamedTuple):
    module: str
    name: str
    folders: List[str]  # from which it and the user's other modules are imported


def import_folder(module: ModuleType) -> str:
    path = str(module.__file__)
    for _ in range(module.__name__.count(".") + 1 + hasattr(module, "__path__")):
        path = os.path.dirname(path)
    return os.path.relpath(path)


def home_of_checked(stand_in: ModuleType, kernel: Any) -> Optional[Home]:
    """The stand-in is the module that the check wrote."""
    receiver = receiver_for(os.path.dirname(os.path.abspath(str(stand_in.__file__))))
    module, name = getattr(kernel, "__module__", ""), getattr(kernel, "__name__", "")
    imported = as_imported.get(module, {}).get(name)
    if not receiver.has_only_imported() or not is_as_imported(kernel, imported):
        return None
    owned = [
        other
        for other in [sys.modules[module], *sys.modules.values()]
        if isinstance(other, ModuleType) and vars(other).get("__file__")
        if not is_library(vars(other)) and other.__name__ not in ("__main__", stand_in.__name__)
    ]
    return Home(module, name, list(dict.fromkeys(map(import_folder, owned))))
