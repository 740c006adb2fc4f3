"""TensorFlow: graphs in 1.x, eager execution in 2.x."""

from typing import Any

import tensorflow as tf

from kerf.adapter.target import Target
from kerf.backends.tensorflow import VERSION, EagerBackend, GraphBackend
from kerf.frameworks.table import FLOATS, NUMBERS, STEPWISE, Entry, along_rows, target_from_table


def scatter_div(divide: Any, x: Any, indices: Any, updates: Any) -> Any:
    # A tf.Variable would fix the shape.
    variable = tf.raw_ops.VarHandleOp(dtype=x.dtype, shape=None, shared_name=x.dtype.name)
    with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=variable, value=x)]):
        divided = divide(resource=variable, indices=indices, updates=updates)
    with tf.control_dependencies([divided]):
        return tf.raw_ops.ReadVariableOp(resource=variable, dtype=x.dtype)


def fill_empty_rows(fill: Any, indices: Any, values: Any, dense_shape: Any, default: Any) -> Any:
    return list(
        fill(indices=indices, values=values, dense_shape=dense_shape, default_value=default)
    )


def uniform(function: Any, n: Any, low: Any, high: Any, seed: Any) -> Any:
    # The stateless form, where there is one, gives the same samples when a case is replayed.
    stateless = "stateless" in function.__name__
    return function(
        [n], minval=low, maxval=high, dtype=low.dtype, seed=[seed, seed] if stateless else 1
    )


# The kernels run with flush-to-zero set.
SETTINGS = "subnormals=flush"
# 1.x promises nothing about either.
MAX = "max.nan=propagate" if VERSION >= (2, 0) else ""
ARGMAX = "argmax.ties=first" if VERSION >= (2, 3) else ""

UNIFORM = "tensorflow.random.stateless_uniform tensorflow.random_uniform"
FILL_EMPTY_ROWS = (
    "tensorflow.raw_ops.SparseFillEmptyRows "
    "tensorflow.python.ops.gen_sparse_ops._sparse_fill_empty_rows"
)

COMPILABLE = [
    Entry("exp", FLOATS, "tensorflow.exp"),
    Entry("log", FLOATS, "tensorflow.math.log tensorflow.log"),
    Entry("sqrt", FLOATS, "tensorflow.sqrt"),
    Entry("tanh", FLOATS, "tensorflow.tanh"),
    Entry("gelu", FLOATS, "tensorflow.nn.gelu", settings=STEPWISE),
    Entry("sum", NUMBERS, "tensorflow.reduce_sum", along_rows, "sum.integers=wrap"),
    Entry("max", NUMBERS, "tensorflow.reduce_max", along_rows, MAX),
    Entry("argmax", NUMBERS, "tensorflow.argmax", along_rows, ARGMAX, backward=False),
    Entry("logsumexp", FLOATS, "tensorflow.reduce_logsumexp", along_rows, STEPWISE),
    Entry("softmax", FLOATS, "tensorflow.nn.softmax", settings=STEPWISE),
    Entry("matmul", f"{FLOATS} i32 i64", "tensorflow.matmul"),
    Entry("random_uniform", FLOATS, UNIFORM, uniform, backward=False),
]
TABLE = [
    *COMPILABLE,
    Entry("sparsemax", "f16 f32 f64", "tensorflow.contrib.sparsemax.sparsemax", settings=STEPWISE),
    Entry(
        "scatter_div", NUMBERS, "tensorflow.raw_ops.ResourceScatterDiv", scatter_div, backward=False
    ),
    Entry("sparse_fill_empty_rows", NUMBERS, FILL_EMPTY_ROWS, fill_empty_rows, backward=False),
]


def load(device: str) -> Target:
    backend = EagerBackend() if VERSION >= (2, 0) else GraphBackend()
    return target_from_table(TABLE, tf.__version__, backend, SETTINGS)
