"""Samplers."""

from typing import Any

import torch

from kerf.declaration import Unsupported
from kerf.frameworks.table import FLOATS, INTEGERS, Entry


def uniform(fill: Any, n: int, low: float, high: float, seed: int, dtype: Any, device: str) -> Any:
    generator = torch.Generator(device).manual_seed(seed)
    return fill(torch.empty(n, dtype=dtype, device=device), low, high, generator=generator)


def normal(fill: Any, n: int, mean: float, std: float, seed: int, dtype: Any, device: str) -> Any:
    generator = torch.Generator(device).manual_seed(seed)
    return fill(torch.empty(n, dtype=dtype, device=device), mean, std, generator=generator)


def truncated_normal(
    fill: Any,
    n: int,
    mean: float,
    std: float,
    low: float,
    high: float,
    seed: int,
    dtype: Any,
    device: str,
) -> Any:
    # The page of torch.nn.init says that the method suits a mean between the bounds, and from this
    # distance on the function itself warns that its samples may be wrong.
    if std > 0 and low < high and (mean < low - 2 * std or mean > high + 2 * std):
        raise Unsupported("trunc_normal_ promises nothing for bounds this far from the mean")
    torch.manual_seed(seed)
    return fill(torch.empty(n, dtype=dtype, device=device), mean, std, low, high)


def categorical(multinomial: Any, logits: Any, n: int, seed: int) -> Any:
    generator = torch.Generator(logits.device).manual_seed(seed)
    return multinomial(torch.softmax(logits, -1), n, True, generator=generator)


TABLE = [
    Entry("random_uniform", FLOATS, "torch.Tensor.uniform_", uniform, backward=False),
    Entry("random_int", INTEGERS, "torch.Tensor.random_", uniform, backward=False),
    Entry("random_normal", FLOATS, "torch.Tensor.normal_", normal, backward=False),
    Entry(
        "random_truncated_normal",
        FLOATS,
        "torch.nn.init.trunc_normal_",
        truncated_normal,
        backward=False,
    ),
    Entry("categorical", FLOATS, "torch.multinomial", categorical, backward=False, any_rank=False),
]
