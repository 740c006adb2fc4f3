"""Ops of two or three inputs: rationals and mpmath for ordinary numbers, NumPy for the rest."""

import math
from fractions import Fraction
from typing import Any

import mpmath as mp
import numpy as np
import scipy.special

from independent.sources import Function, source

FLOATS = "f32 f64"
NUMBERS = "f32 f64 i8 u8 i32 i64"
INTEGERS = {
    "i8": (-(2**7), 2**8),
    "u8": (0, 2**8),
    "i32": (-(2**31), 2**32),
    "i64": (-(2**63), 2**64),
}


def nearest_float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def on_floats(exact: Function, ieee: Function, *arrays: Any) -> Any:
    """mpmath and rationals have no signed zeros, so zeros and infinities go to `ieee`."""

    def one(*values: float) -> float:
        if all(math.isfinite(value) and value != 0 for value in values):
            return nearest_float(exact(*values))
        return float(ieee(*map(np.longdouble, values)))

    return np.vectorize(one, otypes=[float])(*arrays)


def on_integers(function: Function, dtype: str, *arrays: Any) -> Any:
    """Wraps the result. Where it is undefined, the oracle must admit the 0 that stands for it."""
    lowest, count = INTEGERS[dtype]

    def one(*values: int) -> int:
        try:
            return int((function(*map(int, values)) - lowest) % count + lowest)
        except ZeroDivisionError:
            return 0

    return np.vectorize(one, otypes=[np.int64])(*arrays)


def rational(
    op: str, function: Function, ieee: Function | None = None, dtypes: str = NUMBERS
) -> None:
    def exact(*values: float) -> Any:
        return function(*map(Fraction, values))

    @source(op, dtypes)
    def answer(*arrays: Any, dtype: str) -> Any:
        if dtype in INTEGERS:
            return on_integers(exact, dtype, *arrays)
        return on_floats(exact, ieee or function, *arrays)


def in_mpmath(function: Function) -> Function:
    def exact(*values: float) -> Any:
        with mp.workprec(300):
            result = function(*map(mp.mpf, values))
            return math.nan if mp.im(result) != 0 else mp.re(result)

    return exact


def transcendental(op: str, function: Function, ieee: Function) -> None:
    source(op, FLOATS)(lambda a, b: on_floats(in_mpmath(function), ieee, a, b))


def logaddexp(a: Any, b: Any) -> Any:
    return max(a, b) + mp.log1p(mp.exp(max(-abs(a - b), -5000)))


def real_power(a: Any, b: Any) -> Any:
    if a < 0 and not mp.isint(b):
        return mp.nan
    sign = -1 if a < 0 and not mp.isint(b / 2) else 1
    return sign * mp.exp(min(max(b * mp.log(abs(a)), -5000), 5000))


rational("add", lambda a, b: a + b)
rational("sub", lambda a, b: a - b)
rational("mul", lambda a, b: a * b)
rational("div", lambda a, b: a / b, dtypes=FLOATS)
rational("fma", lambda a, b, c: a * b + c)
rational("lerp", lambda a, b, weight: (1 - weight) * a + weight * b, dtypes=FLOATS)
rational("floor_divide", lambda a, b: a // b, lambda a, b: a // b if np.isfinite(a) else a / b)
rational("trunc_divide", lambda a, b: math.trunc(a / b), lambda a, b: np.trunc(a / b))
rational("fmod", lambda a, b: a - math.trunc(a / b) * b, np.fmod)
rational("remainder", lambda a, b: a % b)
transcendental("atan2", mp.atan2, np.arctan2)
transcendental("hypot", mp.hypot, np.hypot)
transcendental("logaddexp", logaddexp, np.logaddexp)
transcendental(
    "xlogy", lambda a, b: a * mp.log(b), lambda a, b: scipy.special.xlogy(float(a), float(b))
)


@source("pow", NUMBERS)
def power(a: Any, b: Any, dtype: str) -> Any:
    if dtype in INTEGERS:
        return on_integers(lambda p, q: pow(p, max(q, 0), 2**64), dtype, a, b)
    return on_floats(in_mpmath(real_power), np.power, a, b)


@source("copysign", FLOATS)
def copysign(a: Any, b: Any) -> Any:
    y = np.copysign(a, b)
    return np.ma.array(y, mask=np.broadcast_to(np.isnan(b), np.shape(y)))


@source("clamp", NUMBERS)
def clamp(x: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(x, low), high)


@source("where", NUMBERS)
def where(condition: Any, a: Any, b: Any) -> Any:
    return np.where(condition, a, b)


@source("maximum", NUMBERS)
def maximum(a: Any, b: Any) -> Any:
    return np.maximum(a, b)


@source("minimum", NUMBERS)
def minimum(a: Any, b: Any) -> Any:
    return np.minimum(a, b)
