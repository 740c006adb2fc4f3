"""Activations, from their definitions, in mpmath."""

from typing import Any

import mpmath as mp
import numpy as np

from independent.sources import Function, precisely, source

FLOATS = "f32 f64"
# Beyond this every gate is 0 or 1 to more digits than any dtype has, and mpmath gets slow.
FAR = 5000


def each(function: Function, x: Any) -> Any:
    return precisely(lambda v: v if mp.isnan(v) else function(v), x)


def gated(gate: Function) -> Function:
    return lambda x: max(x, 0) if abs(x) > FAR else x * gate(x)


def exp(x: Any) -> Any:
    return mp.exp(min(max(x, -FAR), FAR))


def logistic(x: Any) -> Any:
    return 1 / (1 + exp(-x))


def soft_plus(x: Any) -> Any:
    return x if x > FAR else mp.log1p(exp(x))


def tanh_gate(x: Any) -> Any:
    inner = mp.sqrt(2 / mp.pi) * (x + mp.mpf("0.044715") * x**3)
    # 1 + tanh(t) = e^t / cosh(t)
    return exp(inner) / (exp(inner) + exp(-inner))


def exponential(x: Any, alpha: Any, width: Any = 1) -> Any:
    return x if x > 0 else alpha * mp.expm1(max(x / width, -FAR))


def selu(x: Any) -> Any:
    """The constants that make mean 0 and variance 1 a fixed point."""
    tail, far_tail = mp.erfc(1 / mp.sqrt(2)), mp.erfc(mp.sqrt(2))
    root_e = mp.sqrt(mp.e)
    alpha = -mp.sqrt(2 / mp.pi) / (tail * root_e - 1)
    square_below = mp.e**2 * far_tail / 2 - root_e * tail + mp.mpf(1) / 2
    return exponential(x, alpha) / mp.sqrt(mp.mpf(1) / 2 + alpha**2 * square_below)


def declare(op: str, function: Function) -> None:
    source(op, FLOATS)(lambda x: each(function, x))


declare("relu6", lambda x: sorted([0, x, 6])[1])
declare("selu", selu)
declare("gelu", gated(mp.ncdf))
declare("gelu_tanh", gated(tanh_gate))
declare("silu", gated(logistic))
declare("mish", gated(lambda x: mp.tanh(soft_plus(x))))
declare("sigmoid", logistic)
declare("log_sigmoid", lambda x: -soft_plus(-x))
declare("softplus", soft_plus)
declare("softsign", lambda x: mp.sign(x) if mp.isinf(x) else x / (1 + abs(x)))
declare("hardswish", gated(lambda x: sorted([0, x + 3, 6])[1] / mp.mpf(6)))


@source("relu", "f32 f64 i8 i64")
def relu(x: Any) -> Any:
    return np.maximum(x, 0)


@source("leaky_relu", FLOATS)
def leaky_relu(x: Any, alpha: float) -> Any:
    return each(lambda v: v if v > 0 else alpha * v, x)


@source("prelu", FLOATS)
def prelu(x: Any, slope: Any) -> Any:
    return precisely(lambda v, s: v if v > 0 else s * v, x, slope)


@source("elu", FLOATS)
def elu(x: Any, alpha: float) -> Any:
    return each(lambda v: exponential(v, alpha), x)


@source("celu", FLOATS)
def celu(x: Any, alpha: float) -> Any:
    return each(lambda v: exponential(v, alpha, alpha), x)


@source("hardtanh", FLOATS)
def hardtanh(x: Any, min_val: float, max_val: float) -> Any:
    return np.clip(x, min_val, max_val)


@source("hardsigmoid", FLOATS)
def hardsigmoid(x: Any, alpha: float, beta: float) -> Any:
    return each(lambda v: sorted([0, alpha * v + beta, 1])[1], x)


@source("hardshrink", FLOATS)
def hardshrink(x: Any, lambd: float) -> Any:
    return np.where(abs(x) <= lambd, 0, x)


@source("softshrink", FLOATS)
def softshrink(x: Any, lambd: float) -> Any:
    return each(lambda v: mp.sign(v) * max(abs(v) - lambd, 0), x)


@source("swiglu", FLOATS)
def swiglu(gate: Any, up: Any) -> Any:
    def product(g: Any, u: Any) -> Any:
        return 0 * u if g == -mp.inf else g * logistic(g) * u

    return precisely(product, gate, up)
