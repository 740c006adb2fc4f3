"""PyTorch. Each module has the table of one family of ops."""

import importlib
import pkgutil

import torch

from kerf.adapter.target import Target
from kerf.backends.torch import TorchBackend
from kerf.frameworks.table import target_from_table


def load(device: str) -> Target:
    table = [
        entry
        for module in pkgutil.iter_modules(__path__)
        for entry in importlib.import_module(f"{__name__}.{module.name}").TABLE
    ]
    return target_from_table(table, torch.__version__, TorchBackend(device))
