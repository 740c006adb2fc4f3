"""kerf ops and kerf targets."""

import json

from support.faults import FAULTS, kernel_name


def test_ops_lists_each_op_and_describes_it(kerf):
    listing = kerf("ops").stdout
    ops = json.loads(kerf("ops", "--json").stdout)
    assert {op["name"] for op in ops} >= {fault["op"] for fault in FAULTS}
    for op in ops:
        assert op["name"] in listing
        manual = kerf("ops", op["name"]).stdout
        assert op["formula"] in manual
        for named in op["inputs"] + op["outputs"] + op["conventions"]:
            assert named["name"] in manual


def test_ops_takes_a_frameworks_name_for_an_op(kerf):
    by_alias = kerf("ops", "LayerNormalization")
    assert (by_alias.status, by_alias.stdout) == (0, kerf("ops", "layer_norm").stdout)


def test_targets_lists_what_is_built_in(kerf):
    targets = {target["name"]: target for target in json.loads(kerf("targets", "--json").stdout)}
    listing = kerf("targets").stdout
    for name in ("reference", "faulty", "eigen", "libm"):
        assert targets[name]["available"]
        assert f"\n{name} " in f"\n{listing}"
    assert set(targets["faulty"]["kernels"]) == set(map(kernel_name, FAULTS))


def test_help_is_not_an_error(kerf):
    run = kerf("fuzz", "--help")
    assert (run.status, run.stderr) == (0, "")
    assert "--runs" in run.stdout


def test_page_of_an_op_shows_its_c_function(kerf):
    sizes = "int64_t nq, int64_t nk, int64_t d)"
    assert f"const uint8_t* mask, float* y, {sizes}" in kerf("ops", "attention").stdout
    assert "C function" not in kerf("ops", "sparse_fill_empty_rows").stdout
