"""Conversions, in exact rationals."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from independent.sources import source

RANGES = {
    "i8": range(-(2**7), 2**7),
    "u8": range(2**8),
    "i32": range(-(2**31), 2**31),
    "i64": range(-(2**63), 2**63),
}
LARGEST_FLOAT8 = {"f8e4m3": 448.0, "f8e5m2": 57344.0}


def saturated(values: Any, to: str) -> Any:
    largest = LARGEST_FLOAT8.get(to, math.inf)
    return np.clip(values, -largest, largest)


def integers(values: list[int | None], shape: tuple[int, ...]) -> Any:
    """None is masked."""
    known = np.array([value or 0 for value in values], np.int64)
    return np.ma.array(known, mask=[value is None for value in values]).reshape(shape)


def to_integer(x: float, span: range) -> int | None:
    if isinstance(x, int):
        return (x - span.start) % (span.stop - span.start) + span.start
    return int(x) if math.isfinite(x) and int(x) in span else None


@source("cast", "f16 bf16 f32 f64 i8 u8 i32 i64 bool f8e4m3 f8e5m2")
def cast(x: Any, to: str = "f16") -> Any:
    if to == "bool":
        return x != 0
    if to in RANGES:
        return integers([to_integer(value, RANGES[to]) for value in x.ravel().tolist()], x.shape)
    return saturated(x.astype(float), to)


def spread(parameters: Any, shape: tuple[int, ...], block_rows: int, block_cols: int) -> Any:
    """One for each element."""
    rows, cols = shape
    return parameters.repeat(block_rows or rows, 0).repeat(block_cols or cols, 1)[:rows, :cols]


def level(x: float, scale: float, zero_point: int, span: range) -> int | None:
    if math.isnan(x):
        return None
    exact = x if math.isinf(x) else round(Fraction(x) / Fraction(scale)) + zero_point
    return int(min(max(exact, span[0]), span[-1]))


@source("quantize", "f16 bf16 f32")
def quantize(  # noqa: PLR0913
    x: Any, scale: Any, zero_point: Any, block_rows: int = 0, block_cols: int = 0, to: str = "i8"
) -> Any:
    scales, shifts = (spread(p, x.shape, block_rows, block_cols) for p in (scale, zero_point))
    if to not in RANGES:
        return saturated(x / scales, to)
    operands = zip(*(a.ravel().tolist() for a in (x, scales, shifts)), strict=True)
    return integers([level(a, b, c, RANGES[to]) for a, b, c in operands], x.shape)


@source("dequantize", "i8 u8 f8e4m3 f8e5m2")
def dequantize(
    x: Any, scale: Any, zero_point: Any, block_rows: int = 0, block_cols: int = 0
) -> Any:
    """Nine bits times 24 are exact in a double."""
    scales, shifts = (spread(p, x.shape, block_rows, block_cols) for p in (scale, zero_point))
    return (x - shifts) * scales
