"""Convolution, pooling, attention, rope and embedding_bag."""

from typing import Any

import torch

from kerf.declaration import Unsupported
from kerf.frameworks.table import FLOATS, NUMBERS, Entry

FUNCTIONAL = "torch.nn.functional"
EVEN_ENDS = "pad_left == pad_right"
EVEN_PADS = f"pad_top == pad_bottom && {EVEN_ENDS}"
POOL_PADS = f"{EVEN_PADS} && 2 * pad_top <= kernel_h && 2 * pad_left <= kernel_w"
# Convolutions and attention are built of matrix products, each of which stores a 16-bit result.
COMPOSITE = "rounding=op"


def pair(attrs: Any, name: str) -> Any:
    return attrs[f"{name}_h"], attrs[f"{name}_w"]


def pads(attrs: Any) -> Any:
    return attrs["pad_top"], attrs["pad_left"]


def conv1d(function: Any, x: Any, w: Any, bias: Any, **attrs: Any) -> Any:
    steps = attrs["stride"], attrs["pad_left"], attrs["dilation"]
    return function(x, w, bias, *steps, attrs["groups"])


def conv2d(function: Any, x: Any, w: Any, bias: Any, **attrs: Any) -> Any:
    steps = pair(attrs, "stride"), pads(attrs), pair(attrs, "dilation")
    return function(x, w, bias, *steps, attrs["groups"])


def max_pool2d(function: Any, x: Any, **attrs: Any) -> Any:
    window = pair(attrs, "kernel"), pair(attrs, "stride"), pads(attrs), pair(attrs, "dilation")
    return function(x, *window, ceil_mode=bool(attrs["ceil_mode"]))


def avg_pool2d(function: Any, x: Any, **attrs: Any) -> Any:
    window = pair(attrs, "kernel"), pair(attrs, "stride"), pads(attrs)
    return function(x, *window, bool(attrs["ceil_mode"]), bool(attrs["count_include_pad"]))


def attention(function: Any, q: Any, k: Any, v: Any, mask: Any, **attrs: Any) -> Any:
    options = {"scale": attrs["scale"]} if attrs["scale"] else {}
    release = tuple(int(part) for part in torch.__version__.split(".")[:2])
    if options and release < (2, 1):
        raise Unsupported("scale came with torch 2.1")
    if q.shape[1] != k.shape[1] and release >= (2, 5):
        options["enable_gqa"] = True
    elif q.shape[1] != k.shape[1]:
        k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    causal = attrs["causal"]
    # Without a mask, other kernels run.
    if mask.all() and causal != "bottom_right":
        return function(q, k, v, is_causal=causal == "top_left", **options)
    if causal != "none":
        mask = mask.tril(0 if causal == "top_left" else k.shape[2] - q.shape[2])
    return function(q, k, v, mask, **options)


def rope(function: Any, x: Any, cos: Any, sin: Any, interleaved: int) -> Any:
    return function(x[None], cos[None], sin[None], interleaved=bool(interleaved))[0]


def embedding_bag(function: Any, *inputs: Any, mode: str, weighted: int) -> Any:
    table, indices, offsets, weights = inputs
    factors = weights if weighted and mode == "sum" else None
    return function(indices, table, offsets, mode=mode, per_sample_weights=factors)


TABLE = [
    Entry("conv1d", FLOATS, f"{FUNCTIONAL}.conv1d", conv1d, COMPOSITE, requires=EVEN_ENDS),
    Entry("conv2d", FLOATS, f"{FUNCTIONAL}.conv2d", conv2d, COMPOSITE, requires=EVEN_PADS),
    Entry(
        "max_pool2d",
        NUMBERS,
        f"{FUNCTIONAL}.max_pool2d",
        max_pool2d,
        "max.nan=propagate",
        requires=POOL_PADS,
    ),
    Entry("avg_pool2d", FLOATS, f"{FUNCTIONAL}.avg_pool2d", avg_pool2d, requires=POOL_PADS),
    Entry("attention", FLOATS, f"{FUNCTIONAL}.scaled_dot_product_attention", attention, COMPOSITE),
    Entry(
        "rope",
        FLOATS,
        "torch.onnx.ops.rotary_embedding",
        rope,
        COMPOSITE,
        backward=False,
        requires="rows > 0 && seq > 0 && d > 0",
        any_rank=False,
    ),
    Entry("embedding_bag", FLOATS, f"{FUNCTIONAL}.embedding_bag", embedding_bag),
]
