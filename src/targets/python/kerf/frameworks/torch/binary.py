"""Ops of two or three inputs that broadcast."""

from typing import Any, Callable

from kerf.frameworks.table import FLOATS, NUMBERS, Entry

Function = Callable[..., Any]

PROPAGATES = "max.nan=propagate"
# Each term of a broadcast input's gradient is stored before the terms are added up.
STORES_TERMS = "rounding=op"


def floor_divide(div: Function, a: Any, b: Any) -> Any:
    return div(a, b, rounding_mode="floor")


def trunc_divide(div: Function, a: Any, b: Any) -> Any:
    return div(a, b, rounding_mode="trunc")


def fma(addcmul: Function, a: Any, b: Any, c: Any) -> Any:
    return addcmul(c, a, b)


TABLE = [
    Entry("add", NUMBERS, "torch.add"),
    Entry("sub", NUMBERS, "torch.sub"),
    Entry("mul", NUMBERS, "torch.mul", settings=STORES_TERMS),
    Entry("div", FLOATS, "torch.div", settings=STORES_TERMS),
    Entry("floor_divide", NUMBERS, "torch.div", floor_divide),
    Entry("trunc_divide", NUMBERS, "torch.div", trunc_divide),
    Entry("fmod", NUMBERS, "torch.fmod", settings=STORES_TERMS),
    Entry("remainder", NUMBERS, "torch.remainder", settings=STORES_TERMS),
    Entry("pow", NUMBERS, "torch.pow", settings=STORES_TERMS),
    Entry("atan2", FLOATS, "torch.atan2", settings=STORES_TERMS),
    Entry("hypot", FLOATS, "torch.hypot", settings=STORES_TERMS),
    Entry("maximum", NUMBERS, "torch.maximum", settings=PROPAGATES),
    Entry("minimum", NUMBERS, "torch.minimum", settings=PROPAGATES),
    Entry("logaddexp", FLOATS, "torch.logaddexp", settings=STORES_TERMS),
    Entry("xlogy", FLOATS, "torch.xlogy", settings=STORES_TERMS),
    Entry("copysign", FLOATS, "torch.copysign"),
    # Documented: if min is greater than max, every element becomes max.
    Entry("clamp", NUMBERS, "torch.clamp", settings=f"{PROPAGATES} clamp.order=max_first"),
    Entry("lerp", FLOATS, "torch.lerp", settings=STORES_TERMS),
    # addcmul does not promise to fuse.
    Entry("fma", NUMBERS, "torch.addcmul", fma, f"fma.product=rounded {STORES_TERMS}"),
    Entry("where", NUMBERS, "torch.where"),
]
