"""Linear algebra."""

from kerf.frameworks.table import FLOATS, Entry

TABLE = [
    Entry("matmul", f"{FLOATS} i32 i64", "torch.matmul"),
]
