"""TensorFlow 2, with each op in a function that XLA compiles."""

import tensorflow as tf

from kerf.adapter.target import SetupError, Target
from kerf.backends.tensorflow import VERSION, XlaBackend
from kerf.frameworks.table import target_from_table
from kerf.frameworks.tensorflow import COMPILABLE, SETTINGS


def load(device: str) -> Target:
    if VERSION < (2, 2) or not tf.test.is_built_with_xla():
        raise SetupError(
            f"TensorFlow {tf.__version__} cannot compile functions with XLA here; "
            "use the target tensorflow, or a build of 2.2 or later that has XLA"
        )
    return target_from_table(COMPILABLE, tf.__version__, XlaBackend(), SETTINGS)
