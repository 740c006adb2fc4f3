"""NumPy."""

from typing import Any

import numpy as np

from kerf.adapter.target import Target
from kerf.backends.numpy import NumpyBackend
from kerf.frameworks.table import INTEGERS, Entry, along_rows, target_from_table

FLOATS = "f16 f32 f64"
NUMBERS = f"{FLOATS} {INTEGERS}"


def scatter_div(divide_at: Any, x: Any, indices: Any, updates: Any) -> Any:
    y = x.copy()
    divide_at(y, indices, updates)
    return y


def uniform(generator: Any, n: int, low: float, high: float, seed: int) -> Any:
    return generator(seed % 2**32).uniform(low, high, n)


TABLE = [
    Entry("exp", FLOATS, "numpy.exp"),
    Entry("log", FLOATS, "numpy.log"),
    Entry("sqrt", FLOATS, "numpy.sqrt"),
    Entry("tanh", FLOATS, "numpy.tanh"),
    Entry("sum", f"{FLOATS} i8 i32 i64", "numpy.sum", along_rows, "sum.integers=widen"),
    # Left alone, u8 widens to u64, which kerf does not have.
    Entry("sum", "u8", "numpy.sum", lambda f, x: f(x, 1, "int64"), "sum.integers=widen"),
    # Documented: NaN values are propagated.
    Entry("max", NUMBERS, "numpy.amax", along_rows, "max.nan=propagate"),
    # Documented: of several maximal values, the first one's index is returned.
    Entry("argmax", NUMBERS, "numpy.argmax", along_rows, "argmax.ties=first"),
    Entry("matmul", f"{FLOATS} i32 i64", "numpy.matmul"),
    # No ufunc divides integers with truncation.
    Entry("scatter_div", FLOATS, "numpy.true_divide.at", scatter_div, "indices.negative=wrap"),
    Entry("random_uniform", "f64", "numpy.random.default_rng numpy.random.RandomState", uniform),
]


def load(device: str) -> Target:
    return target_from_table(TABLE, np.__version__, NumpyBackend())
