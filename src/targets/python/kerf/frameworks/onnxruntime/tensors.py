"""Indexing, samplers and conversions."""

from typing import Any, Callable, Dict, Tuple

import numpy as np
from onnx import TensorProto

from kerf.backends.numpy import numpy_dtype
from kerf.declaration import Unsupported
from kerf.frameworks.onnxruntime.nodes import NARROW, NUMBERS, element_type
from kerf.frameworks.table import INTEGERS, Entry

# Specified: a negative index counts from the end, and any beyond the axis is an error.
WRAPS = "indices.negative=wrap"
FLOAT8 = "f8e4m3 f8e5m2"
# Specified, as the default of the attribute `saturate`.
SATURATES = "cast.fp8_overflow=saturate"


def one_hot(node: Any, indices: Any, depth: int, on_value: Any, off_value: Any, dtype: Any) -> Any:
    # The only kernel for i32 values takes an f32 depth.
    classes = np.array(depth, np.float32 if dtype == np.int32 else np.int64)
    y = node(np.atleast_1d(indices), classes, np.array([off_value, on_value], dtype))
    return y if indices.ndim else y[0]


def scatter(reduction: str) -> Callable[..., Any]:
    def call(node: Any, x: Any, indices: Any, updates: Any) -> Any:
        return node(x, indices[:, None], updates, reduction=reduction)

    return call


def real_seed(seed: int) -> float:
    return float(seed % 2**24)


def uniform(node: Any, n: int, low: float, high: float, seed: int) -> Any:
    return node(shape=(n,), low=float(low), high=float(high), seed=real_seed(seed))


def normal(node: Any, n: int, mean: float, std: float, seed: int) -> Any:
    return node(shape=(n,), mean=float(mean), scale=float(std), seed=real_seed(seed))


def categorical(node: Any, logits: Any, n: int, seed: int) -> Any:
    return node(logits, sample_size=n, dtype=TensorProto.INT64, seed=real_seed(seed))


def cast(node: Any, x: Any, to: str) -> Any:
    return node(x, to=element_type(numpy_dtype(to)))


def blocks(rows: int, cols: int) -> Tuple[Any, Dict[str, int]]:
    """For blocks of this size, the index that gives the scales ONNX's rank, and the attributes."""
    if rows == 0 and cols == 0:
        return (0, 0, ...), {}
    if (rows, cols) == (1, 0):
        return (..., 0), {"axis": 0}
    if (rows, cols) == (0, 1):
        return (0, ...), {"axis": 1}
    if rows == 1:
        return ..., {"axis": 1, "block_size": cols}
    if cols == 1:
        return ..., {"axis": 0, "block_size": rows}
    raise Unsupported("ONNX's blocks lie along one axis")


def quantize(node: Any, *inputs: Any, block_rows: int, block_cols: int, to: str) -> Any:
    x, scale, zero_point = inputs
    part, attributes = blocks(block_rows, block_cols)
    return node(x, scale[part], zero_point[part].astype(numpy_dtype(to)), **attributes)


def dequantize(node: Any, *inputs: Any, block_rows: int, block_cols: int) -> Any:
    x, scale, zero_point = inputs
    part, attributes = blocks(block_rows, block_cols)
    return node(x, scale[part], zero_point[part].astype(x.dtype), **attributes)


TABLE = [
    Entry("gather", f"bf16 {NUMBERS}", "Gather", settings=WRAPS),
    # Specified: an index beyond the depth gives a row of off_value.
    Entry("one_hot", "f32 i32 i64", "OneHot", one_hot, f"{WRAPS} indices.out_of_range=skip"),
    Entry("scatter_update", f"bf16 {NUMBERS}", "ScatterND", scatter("none"), WRAPS),
    *(
        Entry(f"scatter_{reduction}", f"f32 f64 {INTEGERS}", "ScatterND", scatter(reduction), WRAPS)
        for reduction in ("add", "mul", "min", "max")
    ),
    # Specified (onnx.ai/onnx/operators/onnx__RandomUniform.html) as the upper boundary of the
    # values, with no word of excluding it.
    Entry("random_uniform", "f32", "RandomUniform", uniform, "random_uniform.high=included"),
    Entry("random_normal", "f32", "RandomNormal", normal),
    Entry("categorical", NARROW, "Multinomial", categorical, any_rank=False),
    Entry("cast", f"bf16 {NUMBERS} bool {FLOAT8}", "Cast", cast, SATURATES),
    # The scale has the dtype of the real numbers, and kerf's is f32.
    Entry("quantize", "f32", "QuantizeLinear", quantize, f"quantize.ties=even {SATURATES}"),
    Entry("dequantize", f"i8 u8 {FLOAT8}", "DequantizeLinear", dequantize),
]
