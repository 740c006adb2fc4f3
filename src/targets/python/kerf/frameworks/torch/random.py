"""Samplers."""

from typing import Any

import torch

from kerf.frameworks.table import FLOATS, Entry


def uniform(fill: Any, n: int, low: float, high: float, seed: int, dtype: Any, device: str) -> Any:
    generator = torch.Generator(device).manual_seed(seed)
    return fill(torch.empty(n, dtype=dtype, device=device), low, high, generator=generator)


TABLE = [
    Entry("random_uniform", FLOATS, "torch.Tensor.uniform_", uniform, backward=False),
]
