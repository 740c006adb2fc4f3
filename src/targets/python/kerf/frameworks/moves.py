"""The operands of pad, flip and concat, as libraries take them."""

from typing import Any, Dict, List, Tuple

PADS = ("pad", "pad+2d", "pad+3d")
CROPPING_PADS = tuple(f"{op}+crop" for op in PADS)

SIDES = (("left", "right"), ("top", "bottom"), ("front", "back"))
FLIPS = ("flip_blocks", "flip_planes", "flip_rows", "flip_cols")


def pads_of(rank: int, attrs: Dict[str, Any]) -> List[Tuple[int, int]]:
    """Before and after each axis."""
    pads = [(0, 0)] * rank
    for back, sides in enumerate(SIDES):
        if f"pad_{sides[0]}" in attrs:
            before, after = (attrs[f"pad_{side}"] - attrs.get(f"crop_{side}", 0) for side in sides)
            pads[attrs.get("axis", -1) - back] = (before, after)
    return pads


def flipped_axes(attrs: Dict[str, Any]) -> List[int]:
    if "axis" in attrs:
        return [attrs["axis"]]
    return [axis for axis, name in enumerate(FLIPS) if attrs[name]]


def without_unit_ends(*tensors: Any) -> Tuple[int, List[Any]]:
    """For +part: the axis and the tensors, as matrices if an end has the size 1 in all of them.
    Kernels have paths of their own for the first axis and the last."""
    if all(tensor.shape[2] == 1 for tensor in tensors):
        return 1, [tensor[:, :, 0] for tensor in tensors]
    if all(tensor.shape[0] == 1 for tensor in tensors):
        return 0, [tensor[0] for tensor in tensors]
    return 1, list(tensors)


def concat(function: Any, a: Any, b: Any, c: Any, axis: int) -> Any:
    return function([a, b, c], axis)
