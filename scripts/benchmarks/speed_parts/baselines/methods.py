"""The two ways to make inputs, behind one interface, and the comparison that both use."""

import importlib
import random
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch


class Source(Protocol):
    def integer(self, low: int, high: int) -> int: ...

    def integers(self, low: int, high: int, count: int) -> Any: ...

    def tensor(self, dtype: Any, shape: Sequence[int]) -> Any: ...


Test = Callable[[Source], None]


class RandomSource:
    def integer(self, low: int, high: int) -> int:
        return random.randint(low, high)

    def integers(self, low: int, high: int, count: int) -> Any:
        return torch.randint(low, high + 1, (count,))

    def tensor(self, dtype: Any, shape: Sequence[int]) -> Any:
        if dtype.is_floating_point:
            return torch.randn(shape, dtype=dtype)
        if dtype == torch.bool:
            return torch.randint(2, shape, dtype=dtype)
        return torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max, shape, dtype=dtype)


def search_at_random(test: Test, seed: int, examples: int) -> None:
    random.seed(seed)
    torch.manual_seed(seed)
    source = RandomSource()
    for _ in range(examples):
        test(source)


def search_by(method: str) -> Callable[[Test, int, int], None]:
    """A search takes a test, a seed and a number of examples, and raises the test's failure."""
    if method == "random":
        return search_at_random
    # Only who uses Hypothesis pays for importing it.
    module = importlib.import_module("speed_parts.baselines.strategies")
    return module.search_with_hypothesis  # type: ignore[no-any-return]


def widened(tensor: Any) -> Any:
    """For the reference."""
    if tensor.is_floating_point():
        return tensor.double()
    return tensor if tensor.dtype == torch.bool else tensor.long()


def assert_close(result: Any, expected: Any) -> None:
    """With torch's own tolerances for the result's dtype."""
    torch.testing.assert_close(result, expected.to(result.dtype), equal_nan=True)
