"""Special functions, and elementwise ops with extensions."""

from typing import Any, Callable

from jax.lax import stop_gradient

from kerf.frameworks.operands import numpy_style_entries
from kerf.frameworks.table import FLOATS, STEPWISE, Entry

Function = Callable[..., Any]

SPECIAL = "jax.scipy.special"


def of_limit(function: Function, a: Any, x: Any) -> Any:
    """The derivative with respect to a is not judged."""
    return function(stop_gradient(a), x)


def with_weak_scalar(function: Function, a: Any, b: Any) -> Any:
    """b is traced as a weak float, which would promote an array of integers."""
    return function(a, b)


def to_decimals(function: Function, x: Any, decimals: int) -> Any:
    return function(x, decimals)


def with_long_series(function: Function, x: Any) -> Any:
    """Its page gives the remainder of the series, which with the default 3 terms shows in f64."""
    return function(x, series_order=8)


TABLE = [
    *(Entry(op, FLOATS, f"{SPECIAL}.{op}") for op in ["i0", "i1", "i0e", "i1e"]),
    *(Entry(op, "f32 f64", f"{SPECIAL}.{op}") for op in ["erfcx", "ndtri", "gamma"]),
    Entry("log_ndtr", "f32", f"{SPECIAL}.log_ndtr"),
    Entry("log_ndtr", "f64", f"{SPECIAL}.log_ndtr", with_long_series),
    *(Entry(op, "f32 f64", f"{SPECIAL}.{op}", of_limit) for op in ("gammainc", "gammaincc")),
    Entry("sinc", FLOATS, "jax.numpy.sinc"),
    Entry("round+decimals", FLOATS, "jax.numpy.round", to_decimals),
    # Documented in "Type promotion semantics": an integer array takes the float array's dtype.
    *numpy_style_entries("jax.numpy", FLOATS, with_weak_scalar, STEPWISE),
]
