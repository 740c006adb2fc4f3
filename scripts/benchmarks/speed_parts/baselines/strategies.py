"""Inputs from Hypothesis."""

import functools
from collections.abc import Sequence
from typing import Any

import hypothesis
import numpy as np
import torch
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays, from_dtype

from speed_parts.baselines.methods import Test

MODERATE = 10


@functools.cache
def elements_of(dtype: Any) -> tuple[Any, Any, Any]:
    """NumPy's dtype, its moderate numbers, where a tolerance means something, and all of them."""
    # NumPy has no bf16.
    own = np.dtype(str(dtype).replace("torch.", "").replace("bfloat16", "float32"))
    limits = {"min_value": 0 if own.kind == "u" else -MODERATE, "max_value": MODERATE}
    return own, from_dtype(own, **({} if own.kind == "b" else limits)), from_dtype(own)


@functools.cache
def arrays_of(dtype: Any, shape: tuple[int, ...], moderate: bool) -> Any:
    own, some, every = elements_of(dtype)
    return arrays(own, shape, elements=some if moderate else every)


class HypothesisSource:
    def __init__(self, data: Any) -> None:
        self._draw = data.draw

    def integer(self, low: int, high: int) -> int:
        return low if low == high else int(self._draw(st.integers(low, high)))

    def integers(self, low: int, high: int, count: int) -> Any:
        strategy = arrays(np.int64, count, elements=st.integers(low, high))
        return torch.from_numpy(self._draw(strategy))

    def tensor(self, dtype: Any, shape: Sequence[int]) -> Any:
        strategy = arrays_of(dtype, tuple(shape), self._draw(st.booleans()))
        return torch.from_numpy(self._draw(strategy)).to(dtype)


def search_with_hypothesis(test: Test, seed: int, examples: int) -> None:
    settings = hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )

    def holds(data: Any) -> None:
        test(HypothesisSource(data))

    hypothesis.seed(seed)(settings(hypothesis.given(st.data())(holds)))()
