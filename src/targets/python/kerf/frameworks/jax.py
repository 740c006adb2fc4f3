"""JAX, with each op under jax.jit."""

from typing import Any

import jax

from kerf.adapter.target import Target
from kerf.backends.jax import JitBackend
from kerf.frameworks.table import FLOATS, NUMBERS, STEPWISE, Entry, along_rows, target_from_table


def uniform(function: Any, n: int, low: Any, high: Any, seed: Any, dtype: Any) -> Any:
    return function(jax.random.PRNGKey(seed), (n,), dtype, low, high)


def scatter_div(asarray: Any, x: Any, indices: Any, updates: Any) -> Any:
    return asarray(x).at[indices].divide(updates)


# Documented for `.at`: negative indices count from the end, and updates out of bounds are dropped.
INDEXING = "indices.negative=wrap indices.out_of_range=skip"

TABLE = [
    Entry("exp", FLOATS, "jax.numpy.exp"),
    Entry("log", FLOATS, "jax.numpy.log"),
    Entry("sqrt", FLOATS, "jax.numpy.sqrt"),
    Entry("tanh", FLOATS, "jax.numpy.tanh"),
    Entry("gelu", FLOATS, "jax.nn.gelu", lambda f, x: f(x, approximate=False), STEPWISE),
    Entry("sum", f"{FLOATS} i8 i32 i64", "jax.numpy.sum", along_rows, "sum.integers=widen"),
    # Left alone, u8 widens to u64, which kerf does not have.
    Entry("sum", "u8", "jax.numpy.sum", lambda f, x: f(x, 1, "int64"), "sum.integers=widen"),
    Entry("max", NUMBERS, "jax.numpy.max", along_rows, "max.nan=propagate"),
    # Documented: of several maximal values, the smallest index is returned.
    Entry("argmax", NUMBERS, "jax.numpy.argmax", along_rows, "argmax.ties=first", backward=False),
    Entry("logsumexp", FLOATS, "jax.nn.logsumexp", along_rows, STEPWISE),
    Entry("softmax", FLOATS, "jax.nn.softmax", along_rows, STEPWISE),
    # On a GPU the default precision is TF32's.
    Entry(
        "matmul",
        f"{FLOATS} i32 i64",
        "jax.numpy.matmul",
        lambda f, a, b: f(a, b, precision="highest"),
    ),
    # Integers would give floats, and the gradient is defined for unique indices only.
    Entry("scatter_div", FLOATS, "jax.numpy.asarray", scatter_div, INDEXING, backward=False),
    Entry("random_uniform", FLOATS, "jax.random.uniform", uniform, backward=False),
]


def load(device: str) -> Target:
    # XLA flushes subnormals to zero.
    return target_from_table(TABLE, jax.__version__, JitBackend(device), "subnormals=flush")
