"""Linear algebra: products in exact rationals, and substitutions in mpmath."""

import math
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np

from independent.sources import NoAnswerError, source

FLOATS = "f16 bf16 f32 f64"


def sum_of_products(terms: Any) -> float:
    """Each term is a tuple of factors."""
    exact, special = Fraction(0), 0.0
    for factors in terms:
        if all(map(math.isfinite, factors)):
            exact += math.prod(map(Fraction, factors))
        else:
            special += math.prod(np.sign(f) if math.isfinite(f) else f for f in factors)
    try:
        return special or float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


@source("gemm", FLOATS)
def gemm(a: Any, b: Any, c: Any, alpha: float, beta: float, trans_a: int, trans_b: int) -> Any:
    rows, columns = a.T if trans_a else a, b if trans_b else b.T
    y = np.zeros(c.shape)
    for i, j in np.ndindex(c.shape):
        terms = [(alpha, p, q) for p, q in zip(rows[i], columns[j], strict=True) if alpha != 0]
        y[i, j] = sum_of_products([*terms, (beta, c[i, j])] if beta != 0 else terms)
    return y


@source("gemv", FLOATS)
def gemv(a: Any, x: Any, y: Any, alpha: float, beta: float, trans: int) -> Any:
    return gemm(a, x[:, None], y[:, None], alpha, beta, trans, 0)[:, 0]


@source("matmul", f"{FLOATS} i8 i32 i64 f8e4m3 f8e5m2")
def matmul(a: Any, b: Any, dtype: str) -> Any:
    if dtype.startswith("i"):
        return (a @ b).astype(np.int64 if dtype == "i64" else np.int32)
    return gemm(a, b, np.zeros((a.shape[0], b.shape[1])), 1, 0, 0, 0)


@source("dot", f"{FLOATS} i32 i64")
def dot(x: Any, y: Any, dtype: str) -> Any:
    return matmul(x[None, :], y[:, None], dtype).reshape(())


@source("batch_matmul", "f32 f64 i32")
def batch_matmul(a: Any, b: Any, dtype: str) -> Any:
    y = a @ b
    a, b = (np.broadcast_to(x, y.shape[:-2] + x.shape[-2:]) for x in (a, b))
    for position in np.ndindex(y.shape[:-2]):
        y[position] = matmul(a[position], b[position], dtype)
    return y


@source("axpy", FLOATS)
def axpy(x: Any, y: Any, alpha: float) -> Any:
    sums = [sum_of_products([(alpha, p), (q,)]) for p, q in zip(x.flat, y.flat, strict=True)]
    return np.reshape(sums, x.shape)


@source("scale", FLOATS)
def scale(x: Any, alpha: float) -> Any:
    return axpy(x, np.zeros(x.shape), alpha)


@source("argmax_abs", FLOATS)
def argmax_abs(x: Any) -> Any:
    return np.argmax(np.abs(x))


@source("triangular_solve", FLOATS)
def triangular_solve(a: Any, b: Any, upper: int, trans: int, unit_diagonal: int) -> Any:
    t = np.triu(a) if upper else np.tril(a)
    if unit_diagonal:
        np.fill_diagonal(t, 1)
    if not (np.isfinite(t).all() and np.isfinite(b).all() and np.diag(t).all()):
        raise NoAnswerError
    if b.size == 0:
        return b
    # Enough that no matrix of doubles of these sizes looks singular.
    with mpmath.workprec(20000):
        inverse = mpmath.matrix((t.T if trans else t).tolist()) ** -1
        return np.array((inverse * mpmath.matrix(b.tolist())).tolist(), float)


@source("cholesky", FLOATS)
def cholesky(a: Any, upper: int) -> Any:
    if a.size == 0:
        return a
    with mpmath.workprec(4000):
        factor = np.array(mpmath.cholesky(mpmath.matrix(a.tolist())).tolist(), float)
    return factor.T if upper else factor
