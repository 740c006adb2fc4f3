"""Linear algebra, and the layers."""

from typing import Any, Callable

import jax
import jax.numpy as jnp
import numpy as np

from kerf.frameworks.table import FLOATS, NUMBERS, STEPWISE, Entry

Function = Callable[..., Any]

# On a GPU the default precision is TF32's.
PRECISION = "highest"
PRODUCTS = f"{FLOATS} i32 i64"
CONVOLUTION = "jax.lax.conv_general_dilated"
# The bias is added to a stored result.
COMPOSITE = "rounding=op"


def product(function: Function, a: Any, b: Any) -> Any:
    return function(a, b, precision=PRECISION)


def widening_product(function: Function, a: Any, b: Any) -> Any:
    wide = "int32" if a.dtype == "int8" else "float32"
    return function(a, b, precision=PRECISION, preferred_element_type=wide)


def gemv(matmul: Function, a: Any, x: Any, _y: Any, trans: int) -> Any:
    return matmul(a.T if trans else a, x, precision=PRECISION)


def triangular_solve(
    solve: Function, a: Any, b: Any, upper: int, trans: int, unit_diagonal: int
) -> Any:
    return solve(a, b, trans, not upper, bool(unit_diagonal))


def cholesky(function: Function, a: Any, upper: int) -> Any:
    return function(a, upper=bool(upper))


def conv1d(function: Function, x: Any, w: Any, bias: Any, **attrs: int) -> Any:
    y = function(
        x,
        w,
        [attrs["stride"]],
        [(attrs["pad_left"], attrs["pad_right"])],
        rhs_dilation=[attrs["dilation"]],
        feature_group_count=attrs["groups"],
        precision=PRECISION,
    )
    return y + bias[:, None]


def conv2d(function: Function, x: Any, w: Any, bias: Any, **attrs: int) -> Any:
    y = function(
        x,
        w,
        [attrs["stride_h"], attrs["stride_w"]],
        [(attrs["pad_top"], attrs["pad_bottom"]), (attrs["pad_left"], attrs["pad_right"])],
        rhs_dilation=[attrs["dilation_h"], attrs["dilation_w"]],
        feature_group_count=attrs["groups"],
        precision=PRECISION,
    )
    return y + bias[:, None, None]


def max_pool2d(reduce_window: Function, x: Any, **attrs: int) -> Any:
    lowest = -np.inf if jnp.issubdtype(x.dtype, jnp.floating) else jnp.iinfo(x.dtype).min
    pads = [(attrs["pad_top"], attrs["pad_bottom"]), (attrs["pad_left"], attrs["pad_right"])]
    return reduce_window(
        x,
        np.array(lowest, x.dtype),
        jax.lax.max,
        (1, 1, attrs["kernel_h"], attrs["kernel_w"]),
        (1, 1, attrs["stride_h"], attrs["stride_w"]),
        [(0, 0), (0, 0), *pads],
        window_dilation=(1, 1, attrs["dilation_h"], attrs["dilation_w"]),
    )


def attention(
    function: Function, q: Any, k: Any, v: Any, mask: Any, causal: str, scale: Any
) -> Any:
    """JAX puts the positions before the heads."""
    if causal == "bottom_right":
        mask = jnp.tril(mask, k.shape[2] - q.shape[2])
    factor = jnp.where(scale == 0, max(q.shape[3], 1) ** -0.5, scale)
    q, k, v = (x.swapaxes(1, 2) for x in (q, k, v))
    with jax.default_matmul_precision(PRECISION):
        y = function(q, k, v, mask=mask, scale=factor, is_causal=causal == "top_left")
    return y.swapaxes(1, 2)


TABLE = [
    Entry("dot", PRODUCTS, "jax.numpy.dot", product),
    Entry("gemv", FLOATS, "jax.numpy.matmul", gemv, fixed="beta=0"),
    Entry("matmul", PRODUCTS, "jax.numpy.matmul", product),
    Entry("matmul", "i8 f8e4m3 f8e5m2", "jax.numpy.matmul", widening_product, backward=False),
    Entry("batch_matmul", PRODUCTS, "jax.numpy.matmul", product),
    Entry("triangular_solve", "f32 f64", "jax.scipy.linalg.solve_triangular", triangular_solve),
    Entry(
        "cholesky", "f32 f64", "jax.numpy.linalg.cholesky", cholesky, "cholesky.other_triangle=zero"
    ),
    Entry("conv1d", FLOATS, CONVOLUTION, conv1d, COMPOSITE),
    Entry("conv2d", FLOATS, CONVOLUTION, conv2d, COMPOSITE),
    Entry(
        "max_pool2d",
        NUMBERS,
        "jax.lax.reduce_window",
        max_pool2d,
        "max.nan=propagate",
        fixed="ceil_mode=0",
    ),
    # Its softmax is in f32 whatever the dtype, so f64 is left out.
    Entry("attention", "f16 bf16 f32", "jax.nn.dot_product_attention", attention, STEPWISE),
]
