"""Moves through NumPy's own functions; what meets in one element is reduced in exact rationals."""

import functools
import math
from fractions import Fraction
from typing import Any

import numpy as np

from independent.indexing import NUMBERS, exactly
from independent.layers import embedding_bag
from independent.sources import NoAnswerError, source

FLOATS = "f32 f64"


def reduced(values: list[Any], reduce: str, dtype: str, alpha: int) -> Any:
    """With an alpha other than 1, the first value is x's."""

    def total(terms: list[Any]) -> Any:
        return terms[0] + sum(alpha * term for term in terms[1:])

    def mean(terms: list[Any]) -> Any:
        return total(terms) / Fraction(len(terms))

    if reduce in ("none", "min", "max"):
        return {"none": values[-1], "min": np.min(values), "max": np.max(values)}[reduce]
    ways: dict[str, Any] = {"add": total, "mul": math.prod, "mean": mean}
    return exactly(values, ways[reduce], dtype)


def put(x: Any, places: Any, updates: Any, **attrs: Any) -> Any:
    """`places` says which element of x each update goes to."""
    y = x.flatten()
    for place in np.unique(places):
        own = [y[place]] if attrs.get("include_self", 1) else []
        values = [*own, *updates[places == place]]
        y[place] = reduced(values, attrs["reduce"], attrs["dtype"], attrs.get("alpha", 1))
    return y.reshape(x.shape)


def numbered(x: Any) -> Any:
    return np.arange(x.size).reshape(x.shape)


def checked(indices: Any, size: int) -> Any:
    if not np.all((indices >= 0) & (indices < size)):
        raise NoAnswerError
    return indices


@source("take_along_axis", NUMBERS)
def take_along_axis(x: Any, indices: Any, axis: int) -> Any:
    return np.take_along_axis(x, checked(indices, x.shape[axis]), axis)


@source("take_along_axis+part", NUMBERS)
def take_from_part(x: Any, indices: Any) -> Any:
    return take_along_axis(x[: len(indices), :, : indices.shape[2]], indices, 1)


@source("put_along_axis", NUMBERS)
def put_along_axis(x: Any, indices: Any, updates: Any, axis: int, **attrs: Any) -> Any:
    return put(x, take_along_axis(numbered(x), indices, axis), updates, **attrs)


@source("put_along_axis+part", NUMBERS)
def put_into_part(x: Any, indices: Any, updates: Any, **attrs: Any) -> Any:
    return put(x, take_from_part(numbered(x), indices), updates, **attrs)


@source("gather+axis", NUMBERS)
def take(x: Any, indices: Any, axis: int) -> Any:
    return np.take(x, checked(indices, x.shape[axis]), axis)


@source("gather+batch", NUMBERS)
def take_in_batch(x: Any, indices: Any) -> Any:
    return take_along_axis(x, indices[..., None], -2)


@source("gather+nd", NUMBERS)
def take_pairs(x: Any, indices: Any, row_indices: Any) -> Any:
    return x[checked(indices, x.shape[0]), checked(row_indices, x.shape[1])]


def scatter(x: Any, indices: Any, updates: Any, axis: int = 0, **attrs: Any) -> Any:
    return put(x, take(numbered(x), indices, axis), updates, **attrs)


def scatter_in_batch(x: Any, indices: Any, updates: Any, **attrs: Any) -> Any:
    return put(x, take_in_batch(numbered(x), indices), updates, **attrs)


def scatter_pairs(x: Any, indices: Any, updates: Any, row_indices: Any, **attrs: Any) -> Any:
    return put(x, take_pairs(numbered(x), indices, row_indices), updates, **attrs)


def declare_scatters(function: Any, extension: str, actions: str, **fixed: Any) -> None:
    for action in actions.split():
        reduce = "none" if action == "update" else action
        declare = source(f"scatter_{action}{extension}", FLOATS if action == "mean" else NUMBERS)
        declare(functools.partial(function, reduce=reduce, **fixed))


declare_scatters(scatter, "", "mean")
declare_scatters(scatter, "+alpha", "add")
declare_scatters(scatter, "+axis", "update add mul min max mean")
declare_scatters(scatter, "+exclude_self", "add mul min max mean", include_self=0)
declare_scatters(scatter_in_batch, "+batch", "update add")
declare_scatters(scatter_pairs, "+nd", "update add")


@source("one_hot+axis", NUMBERS)
def one_hot(indices: Any, depth: int, on_value: Any, off_value: Any) -> Any:
    return np.where(indices[..., None, :] == np.arange(depth)[:, None], on_value, off_value)


@source("embedding_bag+padding", FLOATS)
def padded_bag(table: Any, indices: Any, offsets: Any, weights: Any, **attrs: Any) -> Any:
    kept = indices != attrs["padding_idx"]
    starts = np.concatenate([[0], np.cumsum(kept)])[offsets]
    return embedding_bag(table, indices[kept], starts, weights[kept], **attrs)


@source("flip", NUMBERS)
def flip(x: Any, axis: int) -> Any:
    return np.flip(x, axis)


@source("flip+axes", NUMBERS)
def flip_axes(x: Any, **attrs: Any) -> Any:
    names = ("blocks", "planes", "rows", "cols")
    return np.flip(x, [axis for axis, name in enumerate(names) if attrs[f"flip_{name}"]])


@source("concat", NUMBERS)
def concat(a: Any, b: Any, c: Any, axis: int) -> Any:
    return np.concatenate([a, b, c], axis)


@source("pad", NUMBERS)
@source("pad+2d", NUMBERS)
@source("pad+3d", NUMBERS)
@source("pad+crop", NUMBERS)
def pad(x: Any, mode: str, value: Any, axis: int = -1, **attrs: Any) -> Any:
    widths = np.zeros((x.ndim, 2), int)
    for back, sides in enumerate([("left", "right"), ("top", "bottom"), ("front", "back")]):
        if f"pad_{sides[0]}" in attrs:
            widths[axis - back] = [attrs[f"pad_{s}"] - attrs.get(f"crop_{s}", 0) for s in sides]
    cuts = np.maximum(-widths, 0)
    rest = x[tuple(slice(a, size - b) for (a, b), size in zip(cuts, x.shape, strict=True))]
    if mode == "constant":
        return np.pad(rest, widths + cuts, constant_values=np.array(value, x.dtype))
    if rest.size == 0:
        raise NoAnswerError
    # NumPy 1 is wrong for some uneven pads that are wider than the array, so pad by whole periods.
    periods = 2 * np.maximum(np.array(rest.shape) - (mode == "reflect"), 1)
    even = -(-(widths + cuts).max(1) // periods) * periods
    padded = np.pad(rest, np.stack([even, even], 1), mode)
    spare = even[:, None] - widths - cuts
    return padded[tuple(slice(a, n - b) for (a, b), n in zip(spare, padded.shape, strict=True))]
