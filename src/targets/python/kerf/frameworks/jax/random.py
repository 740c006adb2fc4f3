"""Samplers."""

from typing import Any, Callable

from jax.random import PRNGKey

from kerf.frameworks.table import FLOATS, INTEGERS, Entry

Function = Callable[..., Any]


def uniform(function: Function, n: int, low: Any, high: Any, seed: Any, dtype: Any) -> Any:
    return function(PRNGKey(seed), (n,), dtype, low, high)


def random_int(function: Function, n: int, low: Any, high: Any, seed: Any, dtype: Any) -> Any:
    return function(PRNGKey(seed), (n,), low, high, dtype)


def normal(function: Function, n: int, seed: Any, dtype: Any) -> Any:
    return function(PRNGKey(seed), (n,), dtype)


def truncated_normal(function: Function, n: int, low: Any, high: Any, seed: Any, dtype: Any) -> Any:
    return function(PRNGKey(seed), low, high, (n,), dtype)


def categorical(function: Function, logits: Any, n: int, seed: Any) -> Any:
    return function(PRNGKey(seed), logits[..., None, :], shape=(*logits.shape[:-1], n))


TABLE = [
    Entry("random_uniform", FLOATS, "jax.random.uniform", uniform, backward=False),
    Entry("random_int", INTEGERS, "jax.random.randint", random_int, backward=False),
    Entry("random_normal", FLOATS, "jax.random.normal", normal, backward=False),
    Entry(
        "random_truncated_normal",
        FLOATS,
        "jax.random.truncated_normal",
        truncated_normal,
        backward=False,
    ),
    Entry("categorical", FLOATS, "jax.random.categorical", categorical, backward=False),
]
