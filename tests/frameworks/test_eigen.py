"""The `eigen` target calls Eigen rightly."""

OPS = """
    add sub mul div pow maximum minimum where prod mean min argmin l1_norm l2_norm dot gemv gemm
    triangular_solve cholesky
"""


def test_eigen_is_wrong_only_where_stable_norm_loses_a_nan(kerf):
    ops = [word for op in OPS.split() for word in ("--op", op)]
    run = kerf("fuzz", "eigen", *ops, "--max-elements", 300, "--runs", 10_000)
    assert {entry["op"] for entry in run.report["ops"] if entry["compared"] > 0} == set(OPS.split())
    assert {finding["kernel"] for finding in run.errors} <= {"eigen:stableNorm"}, run.output
