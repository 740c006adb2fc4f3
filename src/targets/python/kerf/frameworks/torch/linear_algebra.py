"""Linear algebra."""

from typing import Any

from kerf.frameworks.table import FLOATS, Entry


def scale(mul: Any, x: Any, alpha: float) -> Any:
    return mul(x, alpha)


def axpy(add: Any, x: Any, y: Any, alpha: float) -> Any:
    return add(y, x, alpha=alpha)


def argmax_abs(argmax: Any, x: Any) -> Any:
    return argmax(x.abs())


def gemv(addmv: Any, a: Any, x: Any, y: Any, alpha: float, beta: float, trans: int) -> Any:
    return addmv(y, a.t() if trans else a, x, alpha=alpha, beta=beta)


def gemm(
    addmm: Any, a: Any, b: Any, c: Any, alpha: float, beta: float, trans_a: int, trans_b: int
) -> Any:
    return addmm(c, a.t() if trans_a else a, b.t() if trans_b else b, alpha=alpha, beta=beta)


def triangular_solve(solve: Any, a: Any, b: Any, upper: int, trans: int, unit_diagonal: int) -> Any:
    return solve(a.t() if trans else a, b, upper=upper != trans, unitriangular=bool(unit_diagonal))


def cholesky(factor: Any, a: Any, upper: int) -> Any:
    return factor(a, upper=bool(upper))


# The documented formula multiplies by alpha, and makes an exception only for beta = 0.
ZERO_ALPHA = "gemm.zero_alpha=may_multiply"

TABLE = [
    Entry("dot", f"{FLOATS} i32 i64", "torch.dot"),
    Entry("scale", FLOATS, "torch.mul", scale),
    Entry("axpy", FLOATS, "torch.add", axpy),
    Entry("argmax_abs", FLOATS, "torch.argmax", argmax_abs, "argmax.ties=first", backward=False),
    Entry("gemv", FLOATS, "torch.addmv", gemv, f"gemv.empty=scale {ZERO_ALPHA}"),
    Entry("matmul", f"{FLOATS} i32 i64", "torch.matmul"),
    Entry("matmul", "i8", "torch._int_mm"),
    Entry("gemm", FLOATS, "torch.addmm", gemm, ZERO_ALPHA),
    Entry("batch_matmul", f"{FLOATS} i32 i64", "torch.matmul"),
    Entry("triangular_solve", "f32 f64", "torch.linalg.solve_triangular", triangular_solve),
    Entry("cholesky", "f32 f64", "torch.linalg.cholesky", cholesky, "cholesky.other_triangle=zero"),
]
