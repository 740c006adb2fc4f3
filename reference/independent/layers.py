"""Convolution, pooling, attention, rope and embedding_bag, from NumPy's and SciPy's parts."""

from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from independent.sources import NoAnswerError, source


def exact_sum(products: list[tuple[float, float]], divisor: int = 1) -> float:
    """IEEE's NaN or infinity, or else the nearest double to the exact result."""
    special = [a * b for a, b in products if not (np.isfinite(a) and np.isfinite(b))]
    if special:
        return float(sum(special))
    total = sum((Fraction(a) * Fraction(b) for a, b in products), Fraction()) / divisor
    try:
        return float(total)
    except OverflowError:
        return float("inf" if total > 0 else "-inf")


def window_positions(size: int, geometry: tuple[int, ...], ceil_mode: int = 0) -> Any:
    """One row for each window, with positions that run on into the padding and beyond it."""
    kernel, stride, before, after, dilation = geometry
    line = np.arange(-before, size + after + (stride - 1 if ceil_mode else 0))
    windows = sliding_window_view(line, dilation * (kernel - 1) + 1)[::stride, ::dilation]
    return windows[windows[:, 0] < size] if ceil_mode else windows


def convolve(x: Any, w: Any, bias: Any, rows: Any, cols: Any) -> Any:
    y = np.zeros((len(x), len(w), len(rows), len(cols)))
    group_channels = w.shape[1]
    group_filters = len(w) * group_channels // x.shape[1]
    for n, f, i, j in np.ndindex(y.shape):
        group = x[n, f // group_filters * group_channels :]
        products = [
            (group[c, rows[i, p], cols[j, q]], w[f, c, p, q])
            for c, p, q in np.ndindex(w.shape[1:])
            if 0 <= rows[i, p] < x.shape[2] and 0 <= cols[j, q] < x.shape[3]
        ]
        y[n, f, i, j] = exact_sum([*products, (bias[f], 1.0)])
    return y


def rows_and_cols(x: Any, attrs: dict[str, Any]) -> tuple[Any, Any]:
    def along(size: int, side: str, before: str, after: str) -> Any:
        geometry = (attrs[f"kernel_{side}"], attrs[f"stride_{side}"], attrs[before], attrs[after])
        dilation = attrs.get(f"dilation_{side}", 1)
        return window_positions(size, (*geometry, dilation), attrs.get("ceil_mode", 0))

    return (
        along(x.shape[2], "h", "pad_top", "pad_bottom"),
        along(x.shape[3], "w", "pad_left", "pad_right"),
    )


@source("conv1d", "f32 f64")
def conv1d(x: Any, w: Any, bias: Any, **attrs: Any) -> Any:
    geometry = [attrs[name] for name in ("stride", "pad_left", "pad_right", "dilation")]
    cols = window_positions(x.shape[2], (w.shape[2], *geometry))
    return convolve(x[:, :, None], w[:, :, None], bias, np.zeros((1, 1), int), cols)[:, :, 0]


@source("conv2d", "f32 f64")
def conv2d(x: Any, w: Any, bias: Any, **attrs: Any) -> Any:
    kernel = {"kernel_h": w.shape[2], "kernel_w": w.shape[3]}
    return convolve(x, w, bias, *rows_and_cols(x, attrs | kernel))


def within(positions: Any, size: int) -> Any:
    return positions[(positions >= 0) & (positions < size)]


@source("max_pool2d", "f32 f64 i8 i64")
def max_pool2d(x: Any, **attrs: Any) -> Any:
    rows, cols = rows_and_cols(x, attrs)
    y = np.ma.array(np.zeros((*x.shape[:2], len(rows), len(cols)), x.dtype), mask=True)
    for i, j in np.ndindex(len(rows), len(cols)):
        window = x[:, :, within(rows[i], x.shape[2])][..., within(cols[j], x.shape[3])]
        if window.size:
            y[:, :, i, j] = window.max(axis=(2, 3))
    return y


@source("avg_pool2d", "f32 f64")
def avg_pool2d(x: Any, **attrs: Any) -> Any:
    rows, cols = rows_and_cols(x, attrs)
    height, width = x.shape[2:]
    bottom, right = height + attrs["pad_bottom"], width + attrs["pad_right"]
    y = np.zeros((*x.shape[:2], len(rows), len(cols)))
    for n, c, i, j in np.ndindex(y.shape):
        window = x[n, c][np.ix_(within(rows[i], height), within(cols[j], width))]
        padded = sum(rows[i] < bottom) * sum(cols[j] < right)
        count = int(padded) if attrs["count_include_pad"] else window.size
        y[n, c, i, j] = exact_sum([(value, 1.0) for value in window.flat], count)
    return y


def attend(query: Any, keys: Any, values: Any, scale: float) -> Any:
    # Enough bits for exact scores, whatever the exponents of f64 factors.
    with mpmath.workprec(4400):
        products = [mpmath.fdot(query.tolist(), key.tolist()) for key in keys]
        largest = max(products)
        gaps = [product - largest for product in products]
    with mpmath.workprec(300):
        factor = mpmath.mpf(scale) if scale else 1 / mpmath.sqrt(len(query))
        weights = [mpmath.exp(max(factor * gap, -10_000)) for gap in gaps]
        return [float(mpmath.fdot(weights, c.tolist()) / mpmath.fsum(weights)) for c in values.T]


@source("attention", "f32 f64")
def attention(q: Any, k: Any, v: Any, mask: Any, **attrs: Any) -> Any:
    nq, nk = mask.shape
    diagonal = {"none": nk, "top_left": 0, "bottom_right": nk - nq}[attrs["causal"]]
    visible = mask & np.tri(nq, nk, diagonal, dtype=bool)
    k, v = (np.repeat(x, q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    y = np.ma.zeros(q.shape)
    for n, head, i in np.ndindex(q.shape[:3]):
        operands = (q[n, head, i], k[n, head, visible[i]], v[n, head, visible[i]])
        if not all(np.isfinite(x).all() for x in operands):
            y[n, head, i] = np.ma.masked
        elif visible[i].any():
            y[n, head, i] = attend(*operands, attrs["scale"])
    return y


@source("rope", "f32 f64")
def rope(x: Any, cos: Any, sin: Any, interleaved: int) -> Any:
    if interleaved:
        turned = np.stack([-x[..., 1::2], x[..., ::2]], axis=-1).reshape(x.shape)
        cos, sin = np.repeat(cos, 2, axis=1), np.repeat(sin, 2, axis=1)
    else:
        first, second = np.split(x, 2, axis=-1)
        turned = np.concatenate([-second, first], axis=-1)
        cos, sin = np.tile(cos, 2), np.tile(sin, 2)
    combine = np.vectorize(lambda a, c, b, s: exact_sum([(a, c), (b, s)]), otypes=[float])
    return combine(x, cos, turned, sin)


@source("embedding_bag", "f32 f64")
def embedding_bag(table: Any, indices: Any, offsets: Any, weights: Any, **attrs: Any) -> Any:
    if ((indices < 0) | (indices >= len(table))).any():
        raise NoAnswerError
    mode = attrs["mode"]
    factors = weights if mode == "sum" and attrs["weighted"] else np.ones(len(weights))
    bags = np.split(np.arange(len(indices)), offsets)[1:]
    y = np.zeros((len(bags), table.shape[1]))
    for b, col in np.ndindex(y.shape):
        values = table[indices[bags[b]], col]
        if values.size:
            products = list(zip(values, factors[bags[b]], strict=True))
            count = values.size if mode == "mean" else 1
            y[b, col] = values.max() if mode == "max" else exact_sum(products, count)
    return y
