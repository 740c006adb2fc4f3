"""Functions of one element."""

from kerf.frameworks.table import FLOATS, NUMBERS, Entry

SAME_NAME = """
    floor ceil round trunc reciprocal sqrt rsqrt exp exp2 expm1 log log2 log10 log1p logit sin cos
    tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc erfinv lgamma digamma
"""

TABLE = [
    Entry("abs", f"{FLOATS} i8 i32 i64", "torch.abs"),
    Entry("neg", NUMBERS, "torch.neg"),
    Entry("sign", NUMBERS, "torch.sign"),
    Entry("square", NUMBERS, "torch.square"),
    *(Entry(op, FLOATS, f"torch.{op}") for op in SAME_NAME.split()),
]
