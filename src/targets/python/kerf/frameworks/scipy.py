"""SciPy."""

import scipy

from kerf.adapter.target import Target
from kerf.backends.numpy import NumpyBackend
from kerf.frameworks.table import STEPWISE, Entry, along_rows, target_from_table

TABLE = [
    Entry("logsumexp", "f16 f32 f64", "scipy.special.logsumexp", along_rows, STEPWISE),
    Entry("softmax", "f16 f32 f64", "scipy.special.softmax", along_rows, STEPWISE),
]


def load(device: str) -> Target:
    return target_from_table(TABLE, scipy.__version__, NumpyBackend())
