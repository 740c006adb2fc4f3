"""How a module declares an op's independent source."""

from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath
import numpy as np

Function = Callable[..., Any]


class NoAnswerError(Exception):
    """The source has nothing to say about this case."""


class Source(NamedTuple):
    function: Function
    dtypes: list[str]


SOURCES: dict[str, Source] = {}


def source(op: str, dtypes: str = "f32") -> Callable[[Function], Function]:
    """The function gets the inputs as f64, i64 or bool arrays in any form that the op allows, and
    by keyword the attributes that it names, and `dtype` if it names that. It returns an array for
    each output, and may mask elements. Only one that works in more than 53 bits can take f64.
    """

    def declare(function: Function) -> Function:
        SOURCES[op] = Source(function, dtypes.split())
        return function

    return declare


def precisely(function: Function, *arrays: Any) -> Any:
    """Maps a function of mpmath's numbers over arrays. A complex result is NaN; None is masked."""

    def one(*values: Any) -> Any:
        with mpmath.workprec(300):
            result = function(*(mpmath.mpf(value) for value in values))
            if result is None:
                return None
            return float("nan") if mpmath.im(result) != 0 else float(mpmath.re(result))

    results = np.array(np.frompyfunc(one, len(arrays), 1)(*arrays), dtype=object)
    unknown = np.equal(results, np.array(None))
    return np.ma.array(np.where(unknown, 0, results).astype(float), mask=unknown)
