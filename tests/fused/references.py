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
