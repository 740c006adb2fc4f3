"""Products, distances and layers."""

from typing import Any, Dict, Tuple

import numpy as np

from kerf.frameworks.onnxruntime.nodes import FLOATS, NARROW, WORDS
from kerf.frameworks.table import Entry

# The specified formula multiplies by alpha.
ZERO_ALPHA = "gemm.zero_alpha=may_multiply"


def gemm(
    node: Any, a: Any, b: Any, c: Any, alpha: float, beta: float, trans_a: int, trans_b: int
) -> Any:
    return node(a, b, c, alpha=float(alpha), beta=float(beta), transA=trans_a, transB=trans_b)


def unscaled_gemm(node: Any, a: Any, b: Any, c: Any, trans_a: int, trans_b: int) -> Any:
    return node(a, b, c, transA=trans_a, transB=trans_b)


def pair(attrs: Dict[str, int], name: str) -> Tuple[int, int]:
    return attrs[f"{name}_h"], attrs[f"{name}_w"]


def steps(attrs: Dict[str, int]) -> Dict[str, Any]:
    pads = tuple(attrs[f"pad_{side}"] for side in ("top", "left", "bottom", "right"))
    return {"strides": pair(attrs, "stride"), "pads": pads}


def conv1d(node: Any, x: Any, w: Any, bias: Any, **attrs: int) -> Any:
    pads = attrs["pad_left"], attrs["pad_right"]
    strides, dilations = (attrs["stride"],), (attrs["dilation"],)
    return node(x, w, bias, strides=strides, pads=pads, dilations=dilations, group=attrs["groups"])


def conv2d(node: Any, x: Any, w: Any, bias: Any, **attrs: int) -> Any:
    dilations = pair(attrs, "dilation")
    return node(x, w, bias, dilations=dilations, group=attrs["groups"], **steps(attrs))


def max_pool2d(node: Any, x: Any, ceil_mode: int, **attrs: int) -> Any:
    window = {"kernel_shape": pair(attrs, "kernel"), "dilations": pair(attrs, "dilation")}
    return node(x, ceil_mode=ceil_mode, **window, **steps(attrs))


def avg_pool2d(node: Any, x: Any, ceil_mode: int, count_include_pad: int, **attrs: int) -> Any:
    modes = {"ceil_mode": ceil_mode, "count_include_pad": count_include_pad}
    return node(x, kernel_shape=pair(attrs, "kernel"), **modes, **steps(attrs))


def attention(node: Any, q: Any, k: Any, v: Any, mask: Any, causal: str, scale: float) -> Any:
    options = {"scale": float(scale)} if scale else {}
    if causal == "bottom_right":
        mask = np.tril(mask, k.shape[2] - q.shape[2])
    # Without a mask, other code runs.
    masks = [] if mask.all() else [mask]
    return node(q, k, v, *masks, is_causal=int(causal == "top_left"), **options)


def rope(node: Any, x: Any, cos: Any, sin: Any, interleaved: int) -> Any:
    """The rows become the heads of one sequence."""
    return node(x[None], cos[None], sin[None], interleaved=interleaved)[0]


def euclidean(node: Any, a: Any, b: Any) -> Any:
    return node(a, b, metric="euclidean")


TABLE = [
    Entry("dot", f"{FLOATS} {WORDS}", "MatMul"),
    Entry("matmul", f"{FLOATS} {WORDS}", "MatMul"),
    Entry("matmul", "i8", "MatMulInteger"),
    Entry("batch_matmul", f"{FLOATS} {WORDS}", "MatMul"),
    Entry("gemm", NARROW, "Gemm", gemm, ZERO_ALPHA),
    Entry("gemm", "f64", "Gemm", unscaled_gemm),
    Entry("cdist", "f32 f64", "com.microsoft.CDist", euclidean),
    Entry("conv1d", NARROW, "Conv", conv1d),
    Entry("conv2d", NARROW, "Conv", conv2d),
    Entry("max_pool2d", f"{FLOATS} i8 u8", "MaxPool", max_pool2d),
    Entry("avg_pool2d", NARROW, "AveragePool", avg_pool2d),
    Entry("attention", NARROW, "Attention", attention, "rounding=op"),
    Entry("rope", NARROW, "RotaryEmbedding", rope, any_rank=False),
]
