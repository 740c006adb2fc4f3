"""Casts and quantisation."""

from typing import Any, Callable, Dict, Optional

import torch

from kerf.backends.backend import LIBRARY_DTYPES
from kerf.declaration import Unsupported
from kerf.frameworks.table import NUMBERS, Entry


def cast(function: Callable[..., Any], x: Any, to: str) -> Any:
    if not hasattr(torch, LIBRARY_DTYPES[to]):
        raise Unsupported(f"torch {torch.__version__} has no {to}")
    return function(x, getattr(torch, LIBRARY_DTYPES[to]))


def channel_axis(block_rows: int, block_cols: int) -> Optional[int]:
    """None for one scale in all."""
    axes: Dict[Any, Optional[int]] = {(0, 0): None, (1, 0): 0, (0, 1): 1}
    if (block_rows, block_cols) not in axes:
        raise Unsupported("torch has scales for a tensor or a channel, and none for a block")
    return axes[block_rows, block_cols]


def quantize(
    per_tensor: Callable[..., Any],
    x: Any,
    scale: Any,
    zero_point: Any,
    block_rows: int,
    block_cols: int,
    to: str,
) -> Any:
    if to not in ("i8", "u8"):
        raise Unsupported("torch quantises to integers only")
    dtype = torch.qint8 if to == "i8" else torch.quint8
    axis = channel_axis(block_rows, block_cols)
    if axis is None:
        return per_tensor(x, scale.item(), zero_point.item(), dtype).int_repr()
    scales, zero_points = scale.flatten().double(), zero_point.flatten().long()
    return torch.quantize_per_channel(x, scales, zero_points, axis, dtype).int_repr()


def dequantize(
    per_tensor: Callable[..., Any],
    x: Any,
    scale: Any,
    zero_point: Any,
    block_rows: int,
    block_cols: int,
) -> Any:
    axis = channel_axis(block_rows, block_cols)
    if axis is None:
        return per_tensor(x, scale.item(), zero_point.item()).dequantize()
    scales, zero_points = scale.flatten().double(), zero_point.flatten().long()
    # The only way from integers to a quantised tensor.
    make = torch._make_per_channel_quantized_tensor
    return make(x, scales, zero_points, axis).dequantize()


TABLE = [
    Entry("cast", f"{NUMBERS} bool f8e4m3 f8e5m2", "torch.Tensor.to", cast, backward=False),
    Entry("quantize", "f32", "torch.quantize_per_tensor", quantize, backward=False),
    Entry(
        "dequantize", "i8 u8", "torch._make_per_tensor_quantized_tensor", dequantize, backward=False
    ),
]
