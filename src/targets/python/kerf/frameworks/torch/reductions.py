"""Reductions."""

from kerf.frameworks.table import FLOATS, NUMBERS, STEPWISE, Entry, along_rows

TABLE = [
    Entry("sum", NUMBERS, "torch.sum", along_rows, "sum.integers=widen"),
    Entry("max", NUMBERS, "torch.amax", along_rows, "max.nan=propagate"),
    # Documented: of several maximal values, the index of the first is returned.
    Entry("argmax", NUMBERS, "torch.argmax", along_rows, "argmax.ties=first", backward=False),
    Entry("logsumexp", FLOATS, "torch.logsumexp", along_rows, STEPWISE),
]
