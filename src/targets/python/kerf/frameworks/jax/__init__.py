"""JAX, with each op under jax.jit. Each module has the table of a group of families."""

import jax

from kerf.adapter.target import Target
from kerf.backends.jax import JitBackend
from kerf.frameworks.jax import elementwise, indexing, linear_algebra, random, rows
from kerf.frameworks.table import target_from_table

TABLE = elementwise.TABLE + rows.TABLE + linear_algebra.TABLE + indexing.TABLE + random.TABLE


def load(device: str) -> Target:
    # XLA flushes subnormals to zero.
    return target_from_table(TABLE, jax.__version__, JitBackend(device), "subnormals=flush")
