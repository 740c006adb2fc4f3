"""Indexing along any axis, flip, concat and pad."""

from typing import Any

import tensorflow as tf

from kerf.backends.tensorflow import VERSION
from kerf.declaration import Unsupported
from kerf.frameworks.moves import PADS, concat, flipped_axes, pads_of
from kerf.frameworks.table import NUMBERS, Entry
from kerf.frameworks.tensorflow.common import in_tf

# These have checks of their own against indices into an empty tensor.
BATCH_NOT_EMPTY = "cols > 0 || batch * n == 0"
NOT_EMPTY = "planes * rows * cols > 0 || n == 0"


def gather_along(gather: Any, x: Any, indices: Any, axis: int) -> Any:
    return gather(x, indices, axis=axis)


def gather_in_batch(gather: Any, x: Any, indices: Any) -> Any:
    batch_dims = len(indices.shape) - 1
    return gather(x, indices, axis=batch_dims, batch_dims=batch_dims)


def gather_nd_in_batch(gather_nd: Any, x: Any, indices: Any) -> Any:
    return gather_nd(x, indices[..., None], batch_dims=len(indices.shape) - 1)


def gather_pairs(gather_nd: Any, x: Any, indices: Any, row_indices: Any) -> Any:
    return gather_nd(x, tf.stack([indices, row_indices], -1))


def scatter_pairs(scatter: Any, x: Any, indices: Any, updates: Any, row_indices: Any) -> Any:
    return scatter(x, tf.stack([indices, row_indices], -1), updates)


def take_along_axis(function: Any, x: Any, indices: Any, axis: int) -> Any:
    return function(x, indices, axis)


def one_hot(function: Any, indices: Any, depth: Any, on_value: Any, off_value: Any) -> Any:
    return function(indices, depth, on_value, off_value, axis=len(indices.shape) - 1)


def flip(reverse: Any, x: Any, **attrs: Any) -> Any:
    return reverse(x, tf.constant(flipped_axes(attrs), tf.int32))


def pad(function: Any, x: Any, mode: str, value: Any, **attrs: Any) -> Any:
    if mode in ("edge", "wrap"):
        raise Unsupported(f"tf.pad has no mode {mode}")
    constant = tf.cast(tf.constant(value, tf.float64 if x.dtype.is_floating else tf.int64), x.dtype)
    return function(x, pads_of(len(x.shape), attrs), mode.upper(), constant_values=constant)


TABLE = [
    Entry("gather+axis", NUMBERS, in_tf("gather"), gather_along),
    Entry("gather+nd", NUMBERS, in_tf("gather_nd"), gather_pairs, requires=NOT_EMPTY),
    *(
        Entry(
            f"scatter_{action}+nd",
            NUMBERS,
            in_tf(f"tensor_scatter_nd_{action}"),
            scatter_pairs,
            requires=NOT_EMPTY,
        )
        for action in ("update", "add")
    ),
    # Documented: an index outside the depth leaves its row off.
    Entry(
        "one_hot+axis",
        NUMBERS,
        in_tf("one_hot"),
        one_hot,
        "indices.out_of_range=skip",
        backward=False,
    ),
    Entry("flip", NUMBERS, in_tf("reverse"), flip),
    Entry("flip+axes", NUMBERS, in_tf("reverse"), flip),
    Entry("concat", NUMBERS, in_tf("concat"), concat),
    *(Entry(op, NUMBERS, in_tf("pad"), pad) for op in PADS),
]
# Earlier releases have these functions without `batch_dims`.
if VERSION >= (1, 14):
    TABLE += [
        Entry("gather+batch", NUMBERS, in_tf("gather"), gather_in_batch),
        Entry(
            "gather+batch",
            NUMBERS,
            in_tf("gather_nd"),
            gather_nd_in_batch,
            requires=BATCH_NOT_EMPTY,
            name="batch_gather_nd",
        ),
    ]

# Documented as a variant of NumPy's function, in which negative indices count from the end.
NOT_FOR_XLA = [
    Entry(
        "take_along_axis",
        NUMBERS,
        in_tf("experimental.numpy.take_along_axis"),
        take_along_axis,
        "indices.negative=wrap",
    )
]
