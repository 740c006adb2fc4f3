"""Ops of two or three inputs that broadcast."""

from typing import Any, Callable

from kerf.frameworks.table import FLOATS, NUMBERS, STEPWISE, Entry

Function = Callable[..., Any]

PROPAGATES = "max.nan=propagate"
# Backward passes are chains of ops, and store the terms that a broadcast input adds up.
COMPOSITE = "rounding=op"


def floor_divide(div: Function, a: Any, b: Any) -> Any:
    return div(a, b, rounding_mode="floor")


def trunc_divide(div: Function, a: Any, b: Any) -> Any:
    return div(a, b, rounding_mode="trunc")


def fma(addcmul: Function, a: Any, b: Any, c: Any) -> Any:
    return addcmul(c, a, b)


TABLE = [
    Entry("add", NUMBERS, "torch.add"),
    Entry("sub", NUMBERS, "torch.sub"),
    Entry("mul", NUMBERS, "torch.mul", settings=COMPOSITE),
    Entry("div", FLOATS, "torch.div", settings=COMPOSITE),
    Entry("floor_divide", NUMBERS, "torch.div", floor_divide, STEPWISE),
    Entry("trunc_divide", NUMBERS, "torch.div", trunc_divide, STEPWISE),
    Entry("fmod", NUMBERS, "torch.fmod", settings=COMPOSITE),
    Entry("remainder", NUMBERS, "torch.remainder", settings=COMPOSITE),
    Entry("pow", NUMBERS, "torch.pow", settings=COMPOSITE),
    Entry("atan2", FLOATS, "torch.atan2", settings=COMPOSITE),
    Entry("hypot", FLOATS, "torch.hypot", settings=COMPOSITE),
    Entry("maximum", NUMBERS, "torch.maximum", settings=PROPAGATES),
    Entry("minimum", NUMBERS, "torch.minimum", settings=PROPAGATES),
    Entry("logaddexp", FLOATS, "torch.logaddexp", settings=COMPOSITE),
    Entry("xlogy", FLOATS, "torch.xlogy", settings=COMPOSITE),
    Entry("copysign", FLOATS, "torch.copysign"),
    # Documented: if min is greater than max, every element becomes max.
    Entry("clamp", NUMBERS, "torch.clamp", settings=f"{PROPAGATES} clamp.order=max_first"),
    Entry("lerp", FLOATS, "torch.lerp", settings=COMPOSITE),
    # addcmul does not promise to fuse.
    Entry("fma", NUMBERS, "torch.addcmul", fma, f"fma.product=rounded {COMPOSITE}"),
    Entry("where", NUMBERS, "torch.where"),
]
