"""The standalone binaries take libFuzzer's flags, and kerf replays their crash files."""

import json
import shlex

import pytest

from support.paths import BUILD


def fuzz(kerf, op, flags, target="reference"):
    program = shlex.quote(str(BUILD / "fuzzers" / f"fuzz_{op}"))
    return kerf.shell(f"KERF_TARGET={target} {program} -seed=1 {flags}")


def test_every_op_has_a_fuzzer(kerf):
    ops = {f"fuzz_{op['name']}" for op in json.loads(kerf("ops", "--json").stdout)}
    assert ops <= {path.name for path in (BUILD / "fuzzers").glob("fuzz_*")}


def test_clean_run_obeys_libfuzzers_flags_and_fills_a_corpus(kerf):
    (kerf.folder / "units").mkdir()
    run = fuzz(kerf, "softmax", "-runs=2000 -max_len=512 units")
    assert run.status == 0, run.output
    assert "Done 2000 runs" in run.stderr
    units = sorted((kerf.folder / "units").iterdir())
    assert len(units) > 10
    assert max(unit.stat().st_size for unit in units) <= 512
    assert kerf("repro", units[0]).status == 0


@pytest.mark.parametrize(
    ("op", "kernel", "checks"),
    [
        # What is dropped may be an infinity.
        ("sum", "sum_dropped_tail", "value nonfinite"),
        ("scatter_div", "scatter_div_zero_update", "crash"),
        ("max", "max_tail_overread", "memory"),
    ],
)
def test_crash_file_replays(kerf, op, kernel, checks):
    assert fuzz(kerf, op, "-runs=100000", f"faulty:{kernel}").status != 0
    (crash,) = kerf.folder.glob("crash-*")
    again = kerf("repro", crash.name)
    assert again.status == 1
    assert again.stdout.split()[0] in [f"error[{check}]" for check in checks.split()]
    assert kerf("repro", crash.name, "--target", "reference").status == 0
    assert fuzz(kerf, op, crash.name, f"faulty:{kernel}").status != 0
    assert fuzz(kerf, op, crash.name).status == 0


def test_target_without_the_op_is_turned_down(kerf):
    assert "KERF_TARGET" in fuzz(kerf, "softmax", "-runs=1", "libm").complaint()
