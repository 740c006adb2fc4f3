"""Scans in mpmath, and sorting by NumPy and by Python's own stable sort."""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np

from independent.reductions import FLOATS, NUMBERS, Row, by_row, wrapped
from independent.sources import source


def scanned(
    step: Callable[[Any, Any], Any], start: Any, x: Any, modes: tuple[int, int, int]
) -> Any:
    reverse, exclusive, axis = modes
    floats = x.dtype == float
    direction = -1 if reverse else 1

    def scan(row: Row) -> Row:
        values = [mpmath.mpf(value) if floats else value for value in row[::direction]]
        results = list(itertools.accumulate(values, step, initial=start))
        kept = (results[:-1] if exclusive else results[1:])[::direction]
        return kept if floats else [wrapped(value) for value in kept]

    return by_row(scan, x, axis, float if floats else np.int64)


def log_add(a: Any, b: Any) -> Any:
    if mpmath.isnan(a) or mpmath.isnan(b):
        return mpmath.nan
    low, high = sorted([a, b])
    if mpmath.isinf(high):
        return high
    with mpmath.workprec(200):
        return high + mpmath.log1p(mpmath.exp(low - high))


@source("cumsum", NUMBERS)
def cumsum(x: Any, reverse: int, exclusive: int, axis: int) -> Any:
    return scanned(operator.add, 0, x, (reverse, exclusive, axis))


@source("cumprod", NUMBERS)
def cumprod(x: Any, reverse: int, exclusive: int, axis: int) -> Any:
    return scanned(operator.mul, 1, x, (reverse, exclusive, axis))


@source("logcumsumexp", FLOATS)
def logcumsumexp(x: Any, reverse: int, exclusive: int, axis: int) -> Any:
    return scanned(log_add, -mpmath.inf, x, (reverse, exclusive, axis))


@source("cummax", NUMBERS)
def cummax(x: Any, reverse: int, axis: int) -> Any:
    if reverse:
        return np.flip(np.maximum.accumulate(np.flip(x, axis), axis), axis)
    return np.maximum.accumulate(x, axis)


@source("sort", NUMBERS)
def sort(x: Any, descending: int, axis: int) -> Any:
    return np.flip(np.sort(x, axis), axis) if descending else np.sort(x, axis)


@source("argsort", NUMBERS)
def argsort(x: Any, descending: int, axis: int) -> Any:
    def positions(row: Row) -> Row:
        keys = [(1, 0) if math.isnan(value) else (0, value) for value in row]
        return sorted(range(len(row)), key=keys.__getitem__, reverse=bool(descending))

    return by_row(positions, x, axis, np.int64)


@source("top_k", NUMBERS)
def top_k(x: Any, k: int, largest: int, axis: int) -> Any:
    indices = np.take(argsort(x, largest, axis), np.arange(k), axis)
    return np.take_along_axis(x, indices, axis), indices
