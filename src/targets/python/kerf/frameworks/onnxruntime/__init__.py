"""ONNX Runtime's CPU provider, with each op as a model of one node."""

import onnxruntime

from kerf.adapter.target import Target
from kerf.frameworks.onnxruntime import elementwise, layers, rows, tensors
from kerf.frameworks.onnxruntime.nodes import OnnxBackend, node_runner
from kerf.frameworks.table import target_from_table

TABLE = elementwise.TABLE + rows.TABLE + layers.TABLE + tensors.TABLE


def load(device: str) -> Target:
    return target_from_table(TABLE, onnxruntime.__version__, OnnxBackend(), find=node_runner)
