"""Indexing along any axis, flip, concat and pad."""

from typing import Any, Callable

import torch

from kerf.declaration import Unsupported
from kerf.frameworks.moves import (
    CROPPING_PADS,
    PADS,
    concat,
    flipped_axes,
    pads_of,
    without_unit_ends,
)
from kerf.frameworks.table import FLOATS, NUMBERS, PROPAGATES, Entry
from kerf.frameworks.torch.indexing import REDUCE, in_each_column

Function = Callable[..., Any]

FUNCTIONAL = "torch.nn.functional"
REDUCTIONS = {"add": "sum", "mul": "prod", "min": "amin", "max": "amax", "mean": "mean"}
PAD_MODES = {"reflect": "reflect", "edge": "replicate", "wrap": "circular"}
# Subscripts and take_along_dim are documented to follow NumPy's.
WRAPS = "indices.negative=wrap"


def select(function: Function, x: Any, indices: Any, axis: int) -> Any:
    return function(x, axis, indices)


def take_along_dim(function: Function, x: Any, indices: Any, axis: int) -> Any:
    return function(x, indices, axis)


def gather_part(gather: Function, x: Any, indices: Any) -> Any:
    axis, (matrix, positions) = without_unit_ends(x, indices)
    return gather(matrix, axis, positions).reshape(indices.shape)


def put(scatter_reduce: Function, *inputs: Any, reduce: str, include_self: int, axis: int) -> Any:
    x, indices, updates = inputs
    if reduce == "none":
        return x.scatter(axis, indices, updates)
    reduction = REDUCTIONS[reduce]
    return scatter_reduce(x, axis, indices, updates, reduction, include_self=bool(include_self))


def put_part(scatter_reduce: Function, *inputs: Any, reduce: str, include_self: int) -> Any:
    axis, tensors = without_unit_ends(*inputs)
    y = put(scatter_reduce, *tensors, reduce=reduce, include_self=include_self, axis=axis)
    return y.reshape(inputs[0].shape)


def along(function: Function, x: Any, indices: Any, updates: Any, axis: int) -> Any:
    return function(x, axis, indices, updates)


def scatter_multiply(scatter: Function, x: Any, indices: Any, updates: Any, axis: int) -> Any:
    return scatter(x, axis, indices, updates, reduce="multiply")


def scaled(index_add: Function, x: Any, indices: Any, updates: Any, alpha: int) -> Any:
    return index_add(x, 0, indices, updates, alpha=alpha)


def scaled_along(index_add: Function, *inputs: Any, alpha: int, axis: int) -> Any:
    x, indices, updates = inputs
    return index_add(x, axis, indices, updates, alpha=alpha)


def index_reduce(action: str, extensions: str) -> Entry:
    reduction, include_self = REDUCTIONS[action], "exclude_self" not in extensions

    def call(function: Function, x: Any, indices: Any, updates: Any, axis: int = 0) -> Any:
        return function(x, axis, indices, updates, reduction, include_self=include_self)

    dtypes = FLOATS if action == "mean" else NUMBERS
    settings = PROPAGATES if action in ("min", "max") else ""
    return Entry(f"scatter_{action}{extensions}", dtypes, "torch.index_reduce", call, settings)


def add_without_self(scatter_reduce: Function, x: Any, indices: Any, updates: Any) -> Any:
    positions = in_each_column(indices, updates)
    return scatter_reduce(x, 0, positions, updates, "sum", include_self=False)


def embedding(function: Function, x: Any, indices: Any) -> Any:
    return function(indices, x)


def subscript(getitem: Function, x: Any, *indices: Any) -> Any:
    return getitem(x, indices)


def subscript_along(getitem: Function, x: Any, indices: Any, axis: int) -> Any:
    return getitem(x, (slice(None),) * (axis % x.dim()) + (indices,))


def in_batch(indices: Any) -> Any:
    """A subscript for each axis of the batch, and then the indices."""
    ranges = [
        torch.arange(size, device=indices.device).reshape([size] + [1] * (indices.dim() - 1 - axis))
        for axis, size in enumerate(indices.shape[:-1])
    ]
    return (*ranges, indices)


def subscript_in_batch(getitem: Function, x: Any, indices: Any) -> Any:
    return getitem(x, in_batch(indices))


def put_at(accumulate: bool, batched: bool) -> Function:
    def call(function: Function, x: Any, indices: Any, updates: Any, *row_indices: Any) -> Any:
        subscripts = in_batch(indices) if batched else (indices, *row_indices)
        return function(x, subscripts, updates, accumulate)

    return call


def index_put(op: str) -> Entry:
    call = put_at(op.startswith("scatter_add"), op.endswith("+batch"))
    name = "" if "+" in op else f"index_put_{op}"
    return Entry(op, NUMBERS, "torch.index_put", call, WRAPS, name=name)


def bag(function: Function, *inputs: Any, mode: str, weighted: int, **options: Any) -> Any:
    table, indices, offsets, weights = inputs
    factors = weights if weighted and mode == "sum" else None
    return function(indices, table, offsets, mode=mode, per_sample_weights=factors, **options)


def bag_with_last_offset(function: Function, *inputs: Any, mode: str, weighted: int) -> Any:
    table, indices, offsets, weights = inputs
    tensors = table, indices, torch.cat([offsets, offsets.new_full([1], len(indices))]), weights
    return bag(function, *tensors, mode=mode, weighted=weighted, include_last_offset=True)


def flip(function: Function, x: Any, **attrs: Any) -> Any:
    return function(x, flipped_axes(attrs))


def pad(function: Function, x: Any, mode: str, value: Any, **attrs: Any) -> Any:
    """The pads are listed from the last axis."""
    if mode == "constant":
        return function(x, sum(pads_of(x.dim(), attrs)[::-1], ()), value=value)
    if mode not in PAD_MODES:
        raise Unsupported("torch has no symmetric padding")
    # The other modes take the last axes, behind one or two more.
    axis = attrs.pop("axis", -1)
    x = x.transpose(axis, -1)
    count = sum(name.startswith("pad_") for name in attrs) // 2
    frame = x.shape[:-count]
    if len(frame) not in (1, 2):
        x = x.reshape((frame.numel(),) + x.shape[-count:])
    y = function(x, sum(pads_of(count, attrs)[::-1], ()), PAD_MODES[mode])
    return y.reshape(frame + y.shape[-count:]).transpose(axis, -1)


GETITEM = "torch.Tensor.__getitem__"
EMBEDDING_BAG = f"{FUNCTIONAL}.embedding_bag"
SIGNED = f"{FLOATS} i8 i32 i64"

TABLE = [
    Entry("take_along_axis", NUMBERS, "torch.gather", select),
    Entry(
        "take_along_axis",
        NUMBERS,
        "torch.take_along_dim",
        take_along_dim,
        WRAPS,
        name="take_along_dim",
    ),
    Entry("take_along_axis+part", NUMBERS, "torch.gather", gather_part),
    Entry("put_along_axis", NUMBERS, REDUCE, put, PROPAGATES),
    Entry(
        "put_along_axis", NUMBERS, "torch.scatter_add", along, fixed="reduce=add", name="put_add"
    ),
    Entry(
        "put_along_axis",
        NUMBERS,
        "torch.scatter",
        scatter_multiply,
        backward=False,
        fixed="reduce=mul",
        name="put_multiply",
    ),
    Entry("put_along_axis+part", NUMBERS, REDUCE, put_part, PROPAGATES),
    Entry("gather", NUMBERS, f"{FUNCTIONAL}.embedding", embedding, name="embedding_rows"),
    Entry("gather+axis", NUMBERS, "torch.index_select", select),
    Entry("gather+axis", NUMBERS, GETITEM, subscript_along, WRAPS, name="subscript"),
    Entry("gather+batch", NUMBERS, GETITEM, subscript_in_batch, WRAPS),
    Entry("gather+nd", NUMBERS, GETITEM, subscript, WRAPS),
    Entry("scatter_update+axis", NUMBERS, "torch.index_copy", along),
    Entry("scatter_add+axis", NUMBERS, "torch.index_add", along),
    Entry("scatter_add+alpha", SIGNED, "torch.index_add", scaled),
    Entry("scatter_add+alpha+axis", SIGNED, "torch.index_add", scaled_along),
    Entry("scatter_add+exclude_self", NUMBERS, REDUCE, add_without_self),
    index_reduce("mean", ""),
    *(
        index_reduce(action, extensions)
        for action in ("mul", "min", "max", "mean")
        for extensions in ("+axis", "+exclude_self+axis")
    ),
    *(
        index_put(f"scatter_{action}{extension}")
        for action in ("update", "add")
        for extension in ("", "+batch", "+nd")
    ),
    Entry("embedding_bag+padding", FLOATS, EMBEDDING_BAG, bag),
    Entry("embedding_bag", FLOATS, EMBEDDING_BAG, bag_with_last_offset, name="bag_last_offset"),
    Entry("flip", NUMBERS, "torch.flip", flip),
    Entry("flip+axes", NUMBERS, "torch.flip", flip),
    Entry("concat", NUMBERS, "torch.cat", concat),
    *(Entry(op, NUMBERS, f"{FUNCTIONAL}.pad", pad) for op in PADS + CROPPING_PADS),
]
