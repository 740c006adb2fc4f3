"""Gathers and selections through NumPy; sums and products in exact rationals."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from independent.sources import NoAnswerError, source

NUMBERS = "f32 f64 i8 i64"
INTEGER_BITS = {"i8": 8, "i64": 64}


def to_float(value: Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def exactly(values: list[Any], combine: Callable[[list[Any]], Any], dtype: str) -> Any:
    if dtype in INTEGER_BITS:
        half = 1 << (INTEGER_BITS[dtype] - 1)
        return (int(combine([Fraction(int(value)) for value in values])) + half) % (2 * half) - half
    if all(math.isfinite(value) for value in values):
        try:
            return to_float(Fraction(combine([Fraction(value) for value in values])))
        except ZeroDivisionError:
            pass
    # Zeros, infinities and NaNs decide the result, and of the other numbers only the signs count.
    return combine(
        [np.sign(value) if math.isfinite(value) and value else value for value in values]
    )


def scatter(x: Any, indices: Any, updates: Any, combine: Any, dtype: str) -> Any:
    y = x.copy()
    for row, col in np.ndindex(x.shape):
        y[row, col] = exactly([x[row, col], *updates[indices == row, col]], combine, dtype)
    return y


def by_segment(x: Any, ids: Any, count: int, reduce: Callable[[list[Any]], Any]) -> Any:
    """An empty segment holds 0."""
    y = np.zeros((count, x.shape[1]), x.dtype)
    for row, col in np.ndindex(y.shape):
        if row in ids:
            y[row, col] = reduce(list(x[ids == row, col]))
    return y


def in_place(function: Any, x: Any, indices: Any, updates: Any) -> Any:
    y = x.copy()
    function.at(y, indices, updates)
    return y


@source("gather", NUMBERS)
def gather(x: Any, indices: Any) -> Any:
    if not np.all((indices >= 0) & (indices < len(x))):
        raise NoAnswerError
    return x[indices]


@source("one_hot", NUMBERS)
def one_hot(indices: Any, depth: int, on_value: Any, off_value: Any) -> Any:
    return np.where(indices[..., None] == np.arange(depth), on_value, off_value)


@source("scatter_update", NUMBERS)
def scatter_update(x: Any, indices: Any, updates: Any) -> Any:
    y = x.copy()
    y[indices] = updates
    return y


@source("scatter_add", NUMBERS)
def scatter_add(x: Any, indices: Any, updates: Any, dtype: str) -> Any:
    return scatter(x, indices, updates, sum, dtype)


@source("scatter_sub", NUMBERS)
def scatter_sub(x: Any, indices: Any, updates: Any, dtype: str) -> Any:
    return scatter(x, indices, updates, lambda values: values[0] - sum(values[1:]), dtype)


@source("scatter_mul", NUMBERS)
def scatter_mul(x: Any, indices: Any, updates: Any, dtype: str) -> Any:
    return scatter(x, indices, updates, math.prod, dtype)


@source("scatter_div", NUMBERS)
def scatter_div(x: Any, indices: Any, updates: Any, dtype: str) -> Any:
    return scatter(x, indices, updates, lambda values: values[0] / math.prod(values[1:]), dtype)


@source("scatter_min", NUMBERS)
def scatter_min(x: Any, indices: Any, updates: Any) -> Any:
    return in_place(np.minimum, x, indices, updates)


@source("scatter_max", NUMBERS)
def scatter_max(x: Any, indices: Any, updates: Any) -> Any:
    return in_place(np.maximum, x, indices, updates)


@source("segment_sum", NUMBERS)
def segment_sum(x: Any, ids: Any, num_segments: int, dtype: str) -> Any:
    return by_segment(x, ids, num_segments, lambda values: exactly(values, sum, dtype))


@source("segment_mean", "f32 f64")
def segment_mean(x: Any, ids: Any, num_segments: int, dtype: str) -> Any:
    def mean(values: list[Any]) -> Any:
        return sum(values) / len(values)

    return by_segment(x, ids, num_segments, lambda values: exactly(values, mean, dtype))


@source("segment_min", NUMBERS)
def segment_min(x: Any, ids: Any, num_segments: int) -> Any:
    return by_segment(x, ids, num_segments, np.min)


@source("segment_max", NUMBERS)
def segment_max(x: Any, ids: Any, num_segments: int) -> Any:
    return by_segment(x, ids, num_segments, np.max)
