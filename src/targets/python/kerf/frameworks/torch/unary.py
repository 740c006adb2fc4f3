"""Functions of one element."""

from kerf.frameworks.table import FLOATS, Entry

TABLE = [
    Entry("exp", FLOATS, "torch.exp"),
    Entry("log", FLOATS, "torch.log"),
    Entry("sqrt", FLOATS, "torch.sqrt"),
    Entry("tanh", FLOATS, "torch.tanh"),
]
