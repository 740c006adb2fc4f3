"""TensorFlow: graphs in 1.x, eager execution in 2.x."""

import tensorflow as tf

from kerf.adapter.target import Target
from kerf.backends.tensorflow import VERSION, EagerBackend, GraphBackend
from kerf.frameworks.table import target_from_table
from kerf.frameworks.tensorflow import (
    conversion,
    elementwise,
    indexing,
    keras,
    layers,
    linear_algebra,
    random,
    rows,
    sparse,
)

# The kernels run with flush-to-zero set.
SETTINGS = "subnormals=flush"

COMPILABLE = [
    *elementwise.TABLE,
    *rows.TABLE,
    *linear_algebra.TABLE,
    *layers.TABLE,
    *keras.TABLE,
    *random.TABLE,
    *indexing.TABLE,
    *conversion.CASTS,
]
TABLE = [
    *COMPILABLE,
    *indexing.ON_VARIABLES,
    *indexing.SORTED_SEGMENTS,
    *sparse.TABLE,
    *conversion.QUANTISERS,
]


def load(device: str) -> Target:
    backend = EagerBackend() if VERSION >= (2, 0) else GraphBackend()
    return target_from_table(TABLE, tf.__version__, backend, SETTINGS)
