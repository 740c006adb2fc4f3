"""Lists of numbers, as a program spells them."""

import textwrap
from typing import Any, Dict, List, Sequence, Tuple

Json = Dict[str, Any]
Runs = Sequence[Tuple[str, int]]

MOST_NESTED = 64
WIDTH = 88


def flat_list(runs: Runs) -> str:
    return f"[{', '.join(text if count == 1 else f'*[{text}]*{count}' for text, count in runs)}]"


def nested_list(items: List[str], shape: Sequence[int]) -> str:
    if not shape:
        return items[0]
    step = len(items) // shape[0]
    rows = (nested_list(items[i : i + step], shape[1:]) for i in range(0, len(items), step))
    return f"[{', '.join(rows)}]"


def values_and_reshape(tensor: Json) -> Tuple[str, str]:
    """A list, and the call that gives an array of it the tensor's shape, if it needs one."""
    runs, shape = tensor["values"], tensor["shape"]
    if 0 < len(runs) <= MOST_NESTED and all(count == 1 for _, count in runs):
        return nested_list([text for text, _ in runs], shape), ""
    return flat_list(runs), "" if len(shape) == 1 else f".reshape({shape})"


def wrapped(statement: str) -> List[str]:
    """For one whose spaces, after the first few, are all within brackets."""
    return textwrap.wrap(
        statement, WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )


def bound_lines(runs: Runs) -> List[str]:
    return [f"    ({text})," if count == 1 else f"    *[({text})]*{count}," for text, count in runs]
