"""Indexing along any axis, flip, concat and pad."""

from typing import Any

import numpy as np

from kerf.frameworks.moves import PADS, concat, pads_of
from kerf.frameworks.numpy.basic import NUMBERS, WRAPS, Function
from kerf.frameworks.numpy_style import flip
from kerf.frameworks.table import PROPAGATES, Entry

SETITEM = "numpy.ndarray.__setitem__"


def take(function: Function, x: Any, indices: Any, axis: int) -> Any:
    return function(x, indices, axis)


def take_pairs(getitem: Function, x: Any, indices: Any, row_indices: Any) -> Any:
    return getitem(x, (indices, row_indices))


def put(function: Function, x: Any, indices: Any, updates: Any, axis: int) -> Any:
    y = x.copy("K")
    function(y, indices, updates, axis)
    return y


def scatter_along(at: Function, x: Any, indices: Any, updates: Any, axis: int) -> Any:
    y = x.copy("K")
    at(y, (slice(None),) * (axis % x.ndim) + (indices,), updates)
    return y


def scatter_pairs(at: Function, x: Any, indices: Any, updates: Any, row_indices: Any) -> Any:
    y = x.copy("K")
    at(y, (indices, row_indices), updates)
    return y


def pad(function: Function, x: Any, mode: str, value: Any, **attrs: Any) -> Any:
    options = {"constant_values": np.array(value, x.dtype)} if mode == "constant" else {}
    return function(x, pads_of(x.ndim, attrs), mode, **options)


TABLE = [
    Entry("take_along_axis", NUMBERS, "numpy.take_along_axis", take, WRAPS),
    Entry("put_along_axis", NUMBERS, "numpy.put_along_axis", put, WRAPS),
    Entry("gather+axis", NUMBERS, "numpy.take", take, WRAPS),
    Entry("gather+nd", NUMBERS, "numpy.ndarray.__getitem__", take_pairs, WRAPS),
    Entry("scatter_update+axis", NUMBERS, SETITEM, scatter_along, WRAPS),
    Entry("scatter_add+axis", NUMBERS, "numpy.add.at", scatter_along, WRAPS),
    Entry("scatter_mul+axis", NUMBERS, "numpy.multiply.at", scatter_along, WRAPS),
    Entry("scatter_min+axis", NUMBERS, "numpy.minimum.at", scatter_along, f"{WRAPS} {PROPAGATES}"),
    Entry("scatter_max+axis", NUMBERS, "numpy.maximum.at", scatter_along, f"{WRAPS} {PROPAGATES}"),
    Entry("scatter_update+nd", NUMBERS, SETITEM, scatter_pairs, WRAPS),
    Entry("scatter_add+nd", NUMBERS, "numpy.add.at", scatter_pairs, WRAPS),
    Entry("flip", NUMBERS, "numpy.flip", flip),
    Entry("flip+axes", NUMBERS, "numpy.flip", flip),
    Entry("concat", NUMBERS, "numpy.concatenate", concat),
    *(Entry(op, NUMBERS, "numpy.pad", pad) for op in PADS),
]
