"""PyTorch."""

from typing import Any

import torch

from kerf.adapter.target import Target
from kerf.backends.torch import TorchBackend
from kerf.frameworks.table import FLOATS, NUMBERS, STEPWISE, Entry, along_rows, target_from_table


def layer_norm(function: Any, x: Any, gamma: Any, beta: Any, eps: float) -> Any:
    return function(x, x.shape[1:], gamma, beta, eps)


def load(device: str) -> Target:
    def uniform(fill: Any, n: int, low: float, high: float, seed: int, dtype: Any) -> Any:
        generator = torch.Generator(device).manual_seed(seed)
        return fill(torch.empty(n, dtype=dtype, device=device), low, high, generator=generator)

    table = [
        Entry("exp", FLOATS, "torch.exp"),
        Entry("log", FLOATS, "torch.log"),
        Entry("sqrt", FLOATS, "torch.sqrt"),
        Entry("tanh", FLOATS, "torch.tanh"),
        Entry("gelu", FLOATS, "torch.nn.functional.gelu"),
        Entry("sum", NUMBERS, "torch.sum", along_rows, "sum.integers=widen"),
        Entry("max", NUMBERS, "torch.amax", along_rows, "max.nan=propagate"),
        # Documented: of several maximal values, the index of the first is returned.
        Entry("argmax", NUMBERS, "torch.argmax", along_rows, "argmax.ties=first", backward=False),
        Entry("logsumexp", FLOATS, "torch.logsumexp", along_rows, STEPWISE),
        Entry("softmax", FLOATS, "torch.softmax", along_rows),
        Entry("layer_norm", FLOATS, "torch.nn.functional.layer_norm", layer_norm),
        Entry("matmul", f"{FLOATS} i32 i64", "torch.matmul"),
        Entry("random_uniform", FLOATS, "torch.Tensor.uniform_", uniform, backward=False),
    ]
    return target_from_table(table, torch.__version__, TorchBackend(device))
