"""Normalisers."""

from typing import Any

from kerf.frameworks.table import FLOATS, Entry, along_rows


def layer_norm(function: Any, x: Any, gamma: Any, beta: Any, eps: float) -> Any:
    return function(x, x.shape[-1:], gamma, beta, eps)


TABLE = [
    Entry("softmax", FLOATS, "torch.softmax", along_rows),
    Entry("layer_norm", FLOATS, "torch.nn.functional.layer_norm", layer_norm),
]
