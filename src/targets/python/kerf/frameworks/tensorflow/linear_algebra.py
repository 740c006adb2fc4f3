"""Linear algebra."""

from typing import Any

import tensorflow as tf

from kerf.backends.tensorflow import VERSION
from kerf.frameworks.table import FLOATS, Entry
from kerf.frameworks.tensorflow.common import in_tf


def scale(scalar_mul: Any, x: Any, alpha: float) -> Any:
    return scalar_mul(tf.cast(tf.constant(alpha, tf.float64), x.dtype), x)


def gemv(matvec: Any, a: Any, x: Any, y: Any, trans: int) -> Any:
    return matvec(a, x, transpose_a=bool(trans))


def gemm(matmul: Any, a: Any, b: Any, c: Any, trans_a: int, trans_b: int) -> Any:
    return matmul(a, b, transpose_a=bool(trans_a), transpose_b=bool(trans_b))


def triangular_solve(solve: Any, a: Any, b: Any, upper: int, trans: int) -> Any:
    return solve(a, b, lower=not upper, adjoint=bool(trans))


def dot(function: Any, x: Any, y: Any) -> Any:
    return function(x, y, 1)


PRODUCTS = f"{FLOATS} i32 i64"
# TensorFlow's products can transpose, but neither scale nor add.
ONLY_PRODUCT = "alpha=1 beta=0"
# Documented: "only the lower-triangular part of the input will be used".
LOWER = "cholesky.reads=one cholesky.other_triangle=zero"

TABLE = [
    Entry("dot", PRODUCTS, in_tf("tensordot"), dot),
    Entry("scale", FLOATS, in_tf("scalar_mul"), scale),
    Entry("gemv", FLOATS, in_tf("linalg.matvec"), gemv, "gemv.empty=scale", fixed=ONLY_PRODUCT),
    Entry("matmul", PRODUCTS, in_tf("matmul")),
    Entry("gemm", FLOATS, in_tf("matmul"), gemm, fixed=ONLY_PRODUCT),
    # Batches broadcast from 2.0 on.
    Entry("batch_matmul", PRODUCTS, in_tf("matmul"), any_rank=VERSION >= (2, 0)),
    Entry("triangular_solve", "f32 f64", in_tf("linalg.triangular_solve"), triangular_solve),
    Entry("cholesky", "f32 f64", in_tf("linalg.cholesky"), settings=LOWER),
]
