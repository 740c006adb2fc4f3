"""A random op's oracle gives a range, and a typical sample in it.

Integer samples come from NumPy's generators and must lie in the range. Floats are held against the
typical sample. The distributions are held against the C++ library's in tests/judge.
"""

from typing import Any

import numpy as np
from scipy.special import softmax

from independent.sources import NoAnswerError, source


@source("random_uniform")
def random_uniform(n: int, low: float, high: float) -> Any:
    middle = low / 2 + high / 2
    # Between neighbouring numbers, the middle may round to the one that is left out.
    if not np.isfinite(middle) or np.float32(middle) >= np.float32(high):
        raise NoAnswerError
    return np.full(n, middle)


@source("random_int", "i8 u8 i32 i64")
def random_int(n: int, low: int, high: int, seed: int) -> Any:
    return np.random.default_rng(seed).integers(low, high, n)


@source("random_normal", "f32 f64")
def random_normal(n: int, mean: float) -> Any:
    return np.full(n, float(mean))


@source("random_truncated_normal", "f32 f64")
def random_truncated_normal(n: int, mean: float, low: float, high: float) -> Any:
    return np.full(n, float(np.clip(mean, low, high)))


@source("categorical", "f32 f64")
def categorical(logits: Any, n: int, seed: int) -> Any:
    generator = np.random.default_rng(seed)
    y = np.zeros((*logits.shape[:-1], n), np.int64)
    for row in np.ndindex(logits.shape[:-1] if n > 0 else (0,)):
        y[row] = generator.choice(logits.shape[-1], n, p=softmax(logits[row]))
    return y
