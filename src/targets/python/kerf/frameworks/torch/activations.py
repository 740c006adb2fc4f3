"""Activations."""

from kerf.frameworks.table import FLOATS, Entry

TABLE = [
    Entry("gelu", FLOATS, "torch.nn.functional.gelu"),
]
