"""Functions of one element."""

from kerf.frameworks.table import FLOATS, NUMBERS, Entry

SAME_NAME = """
    floor ceil round trunc reciprocal sqrt rsqrt exp exp2 expm1 log log2 log10 log1p logit sin cos
    tan asin acos atan tanh asinh acosh atanh erf erfc erfinv lgamma digamma
"""

# Documented for both: the CPU kernel may be SLEEF's, which rounds very large results to infinity.
SLEEF_DOMAINS = {"f16": "", "bf16 f32": "domain=-88.5..88.5", "f64": "domain=-709..709"}

TABLE = [
    Entry("abs", f"{FLOATS} i8 i32 i64", "torch.abs"),
    Entry("neg", NUMBERS, "torch.neg"),
    Entry("sign", NUMBERS, "torch.sign"),
    Entry("square", NUMBERS, "torch.square"),
    *(Entry(op, FLOATS, f"torch.{op}") for op in SAME_NAME.split()),
    *(
        Entry(op, dtypes, f"torch.{op}", settings=domain)
        for op in ("sinh", "cosh")
        for dtypes, domain in SLEEF_DOMAINS.items()
    ),
]
