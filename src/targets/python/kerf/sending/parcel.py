"""Packs the objects of a check into a folder, with a module through which kerf finds them."""

import os
import pickle
import sys
import warnings
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from kerf.adapter.user_target import CHECK_MODULE, declarations_of
from kerf.sending.modules import Namespace, home_of, is_standard
from kerf.sending.names import home_name, own_name
from kerf.sending.patches import Patch, active_patches
from kerf.sending.receiving import LABEL, OBJECTS, Label
from kerf.sending.recipe import Unsendable
from kerf.sending.sender import Sender
from kerf.sending.settings import current_settings
from kerf.sending.variables import variables_for_replay

# The pickler takes several frames for each link of a chain of functions.
RECURSION_LIMIT = 8000
MODULE = '''"""Loads what kerf.check was given."""
import os, sys
sys.path[:0] = {path}
_variables = {variables}
for name, value in _variables.items():
    os.environ.setdefault(name, value)
# An exported program has a stand-in for kerf.
if not hasattr(sys.modules.get("kerf"), "__path__"):
    sys.modules.pop("kerf", None)
    sys.path.insert(0, {package})
from kerf.sending.receiving import serve
serve(sys.modules[__name__])
'''


class Parcel(NamedTuple):
    targets: Dict[str, str]  # of "kernel", "reference" and "example"
    notes: List[str]  # on what does not arrive as the caller has it
    replay_notes: List[str]  # on what a replay lacks


def patches_to_send(sender: Sender, patches: List[Patch]) -> List[Tuple[Any, str, Any]]:
    """One whose name the user's code does not spell may still act through a library."""
    sent = []
    for target, name in patches:
        value, home = vars(target)[name], home_of(target) if isinstance(target, type) else target
        if name in sender.spelled:
            sent.append((target, name, value))
        elif is_standard(vars(home)):
            continue  # such as a fixture's ban on sockets, which would hit kerf itself
        elif sender.can_copy((target, value)):
            sent.append((target, name, value))
        else:
            # Not a note, since pytest shows a warning also for a test that passes.
            text = f"kerf.check runs without the patch of {target.__name__}.{name}"
            warnings.warn(f"{text}, which cannot be sent to another process", stacklevel=1)
    return sent


def write_objects(folder: str, given: Dict[str, Any], name: str, caller: Namespace) -> List[str]:
    patches = active_patches()
    declared = declarations_of(given["kernel"]) if "kernel" in given else []
    with open(os.path.join(folder, OBJECTS), "wb") as file:
        sender = Sender(file, caller, patches)
        sender.send("the settings", current_settings())
        sender.send("the kernel", (given.get("kernel"), declared))
        sender.send("the reference", given.get("reference"))
        sent = patches_to_send(sender, patches)
        sender.send(f"the patch of {', '.join(name for _, name, _ in sent)}", sent)
        example_at = file.tell()
        sender.samples_large_tensors = not callable(given.get("example"))
        sender.send("the example", given.get("example"))
    with open(os.path.join(folder, LABEL), "wb") as file:
        pickle.dump(Label(name, sender.scripts(), example_at), file)
    return sender.notes


def pack(folder: str, given: Dict[str, Any], name: Optional[str], caller: Namespace) -> Parcel:
    """Raises Unsendable."""
    kernel = given.get("kernel")
    name = name or own_name(kernel)
    if name.partition(".")[0] in ("reference", "example"):
        name = f"kernel_{name}"
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    try:
        notes = write_objects(folder, given, name, caller)
    except (pickle.PicklingError, RecursionError) as error:
        raise Unsendable(
            f"{name} cannot be sent to another process ({error}); "
            "make what it uses inside the function"
        ) from None
    finally:
        sys.setrecursionlimit(limit)
    path, variables = os.path.join(folder, CHECK_MODULE), variables_for_replay()
    with open(path, "w") as file:
        file.write(
            MODULE.format(
                path=ascii([os.path.abspath(entry) for entry in sys.path]),
                variables=ascii(variables.saved),
                package=ascii(os.path.abspath(os.path.join(__file__, *[os.pardir] * 3))),
            )
        )
    targets = {role: f"py:{path}:{role}" for role in given}
    if "kernel" in given:
        # To known findings and corpora, two files of one name are two targets while both exist.
        targets["kernel"] = f"py:{os.path.join(folder, home_name(kernel))}:{name}"
    return Parcel(targets, notes, variables.notes())
