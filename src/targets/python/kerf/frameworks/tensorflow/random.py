"""Samplers. The stateless ones give the same samples when a case is replayed."""

from typing import Any

from kerf.frameworks.table import FLOATS, Entry
from kerf.frameworks.tensorflow.common import in_tf


def uniform(function: Any, n: Any, low: Any, high: Any, seed: Any) -> Any:
    stateless = "stateless" in function.__name__
    return function(
        [n], minval=low, maxval=high, dtype=low.dtype, seed=[seed, seed] if stateless else 1
    )


def normal(function: Any, n: Any, mean: Any, std: Any, seed: Any) -> Any:
    return function([n], [seed, seed], mean, std, mean.dtype)


def truncated_normal(function: Any, n: Any, seed: Any, **attrs: Any) -> Any:
    return function([n], [seed, seed], attrs["mean"], attrs["std"], attrs["low"], attrs["high"])


def categorical(function: Any, logits: Any, n: Any, seed: Any) -> Any:
    return function(logits, n, [seed, seed])


UNIFORM = in_tf("random.stateless_uniform random_uniform")
TRUNCATED_NORMAL = in_tf("random.stateless_parameterized_truncated_normal")
CATEGORICAL = in_tf("random.stateless_categorical")
# Documented: https://www.tensorflow.org/api_docs/python/tf/random/stateless_uniform
BIASED = "random_int.bias=modulo"

TABLE = [
    Entry("random_uniform", FLOATS, UNIFORM, uniform, backward=False),
    Entry("random_int", "i32 i64", UNIFORM, uniform, BIASED, backward=False),
    Entry("random_normal", FLOATS, in_tf("random.stateless_normal"), normal, backward=False),
    Entry(
        "random_truncated_normal", "f16 f32 f64", TRUNCATED_NORMAL, truncated_normal, backward=False
    ),
    Entry("categorical", FLOATS, CATEGORICAL, categorical, backward=False, any_rank=False),
]
