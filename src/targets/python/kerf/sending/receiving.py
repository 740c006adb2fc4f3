"""Loads the objects of a check in the process that serves them, each when it is asked for."""

import functools
import os
import pickle
from types import ModuleType, SimpleNamespace
from typing import IO, Any, Dict, List, NamedTuple, Tuple

from kerf.adapter.target import SetupError
from kerf.declaration import declarations
from kerf.sending import scripts
from kerf.sending.modules import carried_over
from kerf.sending.patches import apply_patches
from kerf.sending.recipe import Unsendable
from kerf.sending.settings import apply_settings

LABEL, OBJECTS = "label.pickle", "objects.pickle"


class Label(NamedTuple):
    kernel_name: str
    scripts: List[scripts.Script]
    example_at: int  # in the file of objects


class Receiver:
    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, OBJECTS)
        with open(os.path.join(folder, LABEL), "rb") as file:
            self.label: Label = pickle.load(file)
        self._file: IO[bytes]
        self._loaded: Dict[str, Any] = {}
        self._has_set_up = False
        # The example refers to objects that came before it. The file is opened anew for it,
        # since forked processes would share a position.
        source: Any = SimpleNamespace(
            read=lambda size: self._file.read(size), readline=lambda: self._file.readline()
        )
        self._unpickler = pickle.Unpickler(source)

    def _load(self) -> Any:
        try:
            return self._unpickler.load()
        except Unsendable as error:
            raise SetupError(str(error)) from None

    def function(self, role: str) -> Any:
        if not self._loaded:
            for script in self.label.scripts:
                scripts.start(script)
            with open(self._path, "rb") as self._file:
                settings, (kernel, declared), reference, patches = [self._load() for _ in range(4)]
            apply_settings(settings)
            apply_patches(patches)
            self._has_set_up = bool(settings or patches or self.label.scripts)
            declarations[:] = declared
            self._loaded = {"kernel": kernel, "reference": reference}
        return self._loaded[role]

    def has_only_imported(self) -> bool:
        """Whether a fresh process has the same state once it imports the same modules."""
        return not self._has_set_up and not carried_over

    def example(self) -> Tuple[Any, ...]:
        """Its tensors may start CUDA or JAX, after which a process cannot fork."""
        self.function("kernel")
        if "example" not in self._loaded:
            with open(self._path, "rb") as self._file:
                self._file.seek(self.label.example_at)
                self._loaded["example"] = self._load()
        example = self._loaded["example"]
        arguments = example() if callable(example) else example
        return tuple(arguments) if isinstance(arguments, (tuple, list)) else (arguments,)


@functools.lru_cache(maxsize=None)
def receiver_for(folder: str) -> Receiver:
    return Receiver(folder)


def serve(module: ModuleType) -> None:
    """Gives the module the attributes `reference` and `example`, and the kernel by its name."""
    receiver = receiver_for(os.path.dirname(os.path.abspath(str(module.__file__))))
    first, *rest = receiver.label.kernel_name.split(".")

    def kernel(_: Any) -> Any:
        found = receiver.function("kernel")
        for part in reversed(rest):
            found = SimpleNamespace(**{part: found})
        return found

    def guarded(getter: Any) -> property:
        def get(module: Any) -> Any:
            try:
                return getter(module)
            except AttributeError as error:  # which would read as "has no function"
                raise RuntimeError(f"AttributeError: {error}") from error

        return property(get)

    members = {
        first: guarded(kernel),
        "reference": guarded(lambda _: receiver.function("reference")),
        "example": property(lambda _: receiver.example),
    }
    module.__class__ = type("Received", (ModuleType,), members)
