"""What some of kernels.c computes, for `kerf diff`."""

import math

import numpy as np


def gated_norm(x, res, g, gate):
    h = x + res
    return h / np.sqrt((h * h).mean(-1, keepdims=True) + 1e-6) * g * gate / (1 + np.exp(-gate))


def linear_gelu(a, w, bias):
    z = a @ w + bias
    return z * np.vectorize(math.erfc, otypes=[z.dtype])(-z / 2**0.5) / 2


def scaled_product(a, b, alpha):
    return (a @ b) * alpha


def centre(x, s):
    return (x - x.mean(-1, keepdims=True)) * s[:, None]


def fake_quantise(x):
    step = np.abs(x).max(-1, keepdims=True) / 7
    return np.round(x / step) * step


def first_wins(x):
    return (np.arange(x.size) == x.argmax()).astype(x.dtype)


def last_wins(x):
    return first_wins(x[::-1])[::-1]


def two_passes(x):
    return (x - x.mean()) / np.sqrt(x.var() + 1e-5)


def welford(x):
    mean = squares = x.dtype.type(0)
    for count, value in enumerate(x, 1):
        step = value - mean
        mean += step / x.dtype.type(count)
        squares += step * (value - mean)
    return (x - mean) / x.dtype.type(math.sqrt(squares / x.size + 1e-5))
