"""Convolution, pooling and batch_norm. The CPU kernels take channels last."""

from typing import Any, List, Tuple

import tensorflow as tf

from kerf.backends.tensorflow import VERSION
from kerf.frameworks.table import FLOATS, NUMBERS, STEPWISE, Entry
from kerf.frameworks.tensorflow.common import COMPOSITE, in_tf


def channels_last(x: Any) -> Any:
    return tf.transpose(x, [0, *range(2, len(x.shape)), 1])


def channels_first(x: Any) -> Any:
    last = len(x.shape) - 1
    return tf.transpose(x, [0, last, *range(1, last)])


def per_axis(attrs: Any, name: str) -> List[int]:
    return [1, attrs[f"{name}_h"], attrs[f"{name}_w"], 1]


def pads(attrs: Any) -> List[List[int]]:
    rows, cols = [attrs["pad_top"], attrs["pad_bottom"]], [attrs["pad_left"], attrs["pad_right"]]
    return [[0, 0], rows, cols, [0, 0]]


def padding(attrs: Any) -> Any:
    """Explicit padding takes other paths, even if it is all zeros."""
    return pads(attrs) if any(map(any, pads(attrs))) else "VALID"


def conv1d(function: Any, x: Any, w: Any, bias: Any, **attrs: Any) -> Any:
    padded = tf.pad(channels_last(x), [[0, 0], [attrs["pad_left"], attrs["pad_right"]], [0, 0]])
    options = {"dilations": attrs["dilation"]} if attrs["dilation"] > 1 else {}
    y = function(padded, tf.transpose(w), attrs["stride"], "VALID", **options)
    return channels_first(tf.nn.bias_add(y, bias))


def conv2d(function: Any, x: Any, w: Any, bias: Any, **attrs: Any) -> Any:
    filters = tf.transpose(w, [2, 3, 1, 0])
    strides, dilations = per_axis(attrs, "stride"), per_axis(attrs, "dilation")
    y = function(channels_last(x), filters, strides, padding(attrs), dilations=dilations)
    return channels_first(tf.nn.bias_add(y, bias))


def window(attrs: Any) -> Tuple[List[int], List[int]]:
    return per_axis(attrs, "kernel"), per_axis(attrs, "stride")


def max_pool2d(function: Any, x: Any, **attrs: Any) -> Any:
    return channels_first(function(channels_last(x), *window(attrs), padding(attrs)))


def avg_pool2d(function: Any, x: Any, **attrs: Any) -> Any:
    """It has no explicit padding, so the zeros are added first, and count."""
    return channels_first(function(tf.pad(channels_last(x), pads(attrs)), *window(attrs), "VALID"))


def batch_norm(function: Any, *inputs: Any, eps: float) -> Any:
    x, gamma, beta, mean, var = inputs
    return channels_first(function(channels_last(x), mean, var, beta, gamma, eps))


def fused_batch_norm(function: Any, *inputs: Any, eps: float, training: int) -> Any:
    x, gamma, beta, mean, var = inputs
    results = function(
        x=channels_last(x)[:, None],
        scale=gamma,
        offset=beta,
        mean=mean,
        variance=var,
        epsilon=eps,
        is_training=bool(training),
    )
    return channels_first(results[0][:, 0])


def before(release: Tuple[int, int], attributes: str) -> str:
    """Those that came with the release."""
    return attributes if release > VERSION else ""


PADS = "pad_top pad_left pad_bottom pad_right"
CONV1D_LACKS = f"{before((2, 0), 'dilation')} {before((2, 5), 'groups')}"
CONV2D_LACKS = " ".join(
    [before((1, 14), PADS), before((2, 0), "dilation_h dilation_w"), before((2, 5), "groups")]
)
MAX_POOL_LACKS = f"dilation_h dilation_w ceil_mode {before((2, 4), PADS)}"

TABLE = [
    Entry("conv1d", FLOATS, in_tf("nn.conv1d"), conv1d, COMPOSITE, fixed=CONV1D_LACKS),
    Entry("conv2d", FLOATS, in_tf("nn.conv2d"), conv2d, COMPOSITE, fixed=CONV2D_LACKS),
    Entry("max_pool2d", NUMBERS, in_tf("nn.max_pool"), max_pool2d, fixed=MAX_POOL_LACKS),
    Entry(
        "avg_pool2d",
        FLOATS,
        in_tf("nn.avg_pool"),
        avg_pool2d,
        COMPOSITE,
        fixed="ceil_mode count_include_pad",
    ),
    Entry("batch_norm", FLOATS, in_tf("nn.batch_normalization"), batch_norm, STEPWISE),
    # With a 16-bit x, it wants the other inputs in f32.
    Entry(
        "batch_norm",
        "f32",
        in_tf("raw_ops.FusedBatchNormV3"),
        fused_batch_norm,
        "batch_norm.statistics_gradient=zero",
        name="fused_batch_norm",
    ),
]
