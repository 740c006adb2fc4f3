"""Indexing along any axis, flip, concat and pad."""

from typing import Any

import jax
import jax.numpy as jnp

from kerf.frameworks.jax.indexing import ARRAY, AT, DROPS, TAKE, Function
from kerf.frameworks.moves import CROPPING_PADS, PADS, concat, pads_of
from kerf.frameworks.numpy_style import flip
from kerf.frameworks.table import NUMBERS, PROPAGATES, Entry


def take(function: Function, x: Any, indices: Any, axis: int) -> Any:
    return function(x, indices, axis)


def over_batch(function: Function, indices: Any) -> Function:
    for _ in indices.shape[:-1]:
        function = jax.vmap(function)
    return function


def take_in_batch(function: Function, x: Any, indices: Any) -> Any:
    def take_rows(matrix: Any, rows: Any) -> Any:
        return function(matrix, rows, 0)

    return over_batch(take_rows, indices)(x, indices)


def take_pairs(asarray: Function, x: Any, indices: Any, row_indices: Any) -> Any:
    return asarray(x).at[indices, row_indices].get(mode="fill")


def put(function: Function, x: Any, indices: Any, updates: Any, axis: int) -> Any:
    return function(x, indices, updates, axis, inplace=False)


def scatter_along(method: str) -> Function:
    def call(asarray: Function, x: Any, indices: Any, updates: Any, axis: int) -> Any:
        subscripts = (slice(None),) * (axis % x.ndim) + (indices,)
        return getattr(asarray(x).at[subscripts], method)(updates)

    return call


def scatter_in_batch(method: str) -> Function:
    def call(asarray: Function, x: Any, indices: Any, updates: Any) -> Any:
        def scatter_rows(matrix: Any, rows: Any, values: Any) -> Any:
            return getattr(asarray(matrix).at[rows], method)(values)

        return over_batch(scatter_rows, indices)(x, indices, updates)

    return call


def scatter_pairs(method: str) -> Function:
    def call(asarray: Function, x: Any, indices: Any, updates: Any, row_indices: Any) -> Any:
        return getattr(asarray(x).at[indices, row_indices], method)(updates)

    return call


def one_hot(function: Function, indices: Any, depth: int, dtype: Any) -> Any:
    return function(indices, depth, dtype=dtype, axis=indices.ndim - 1)


def pad(function: Function, x: Any, mode: str, value: Any, **attrs: Any) -> Any:
    options = {"constant_values": jnp.asarray(value, x.dtype)} if mode == "constant" else {}
    return function(x, pads_of(x.ndim, attrs), mode, **options)


def pad_or_crop(function: Function, x: Any, value: Any, **attrs: Any) -> Any:
    edges = [(before, after, 0) for before, after in pads_of(x.ndim, attrs)]
    return function(x, jnp.asarray(value, x.dtype), edges)


TABLE = [
    Entry("take_along_axis", NUMBERS, "jax.numpy.take_along_axis", take, TAKE),
    Entry("put_along_axis", NUMBERS, "jax.numpy.put_along_axis", put, AT),
    Entry("gather+axis", NUMBERS, "jax.numpy.take", take, TAKE),
    Entry("gather+batch", NUMBERS, "jax.numpy.take", take_in_batch, TAKE),
    Entry("gather+nd", NUMBERS, ARRAY, take_pairs, TAKE),
    Entry("scatter_update+axis", NUMBERS, ARRAY, scatter_along("set"), AT),
    Entry("scatter_add+axis", NUMBERS, ARRAY, scatter_along("add"), AT),
    # Its gradient is defined for unique indices only.
    Entry("scatter_mul+axis", NUMBERS, ARRAY, scatter_along("multiply"), AT, backward=False),
    Entry("scatter_min+axis", NUMBERS, ARRAY, scatter_along("min"), f"{AT} {PROPAGATES}"),
    Entry("scatter_max+axis", NUMBERS, ARRAY, scatter_along("max"), f"{AT} {PROPAGATES}"),
    Entry("scatter_update+batch", NUMBERS, ARRAY, scatter_in_batch("set"), AT),
    Entry("scatter_add+batch", NUMBERS, ARRAY, scatter_in_batch("add"), AT),
    Entry("scatter_update+nd", NUMBERS, ARRAY, scatter_pairs("set"), AT),
    Entry("scatter_add+nd", NUMBERS, ARRAY, scatter_pairs("add"), AT),
    Entry("one_hot+axis", NUMBERS, "jax.nn.one_hot", one_hot, DROPS, backward=False),
    Entry("flip", NUMBERS, "jax.numpy.flip", flip),
    Entry("flip+axes", NUMBERS, "jax.numpy.flip", flip),
    Entry("concat", NUMBERS, "jax.numpy.concatenate", concat),
    *(Entry(op, NUMBERS, "jax.numpy.pad", pad) for op in PADS),
    *(
        Entry(op, NUMBERS, "jax.lax.pad", pad_or_crop, fixed="mode=constant")
        for op in CROPPING_PADS
    ),
]
