"""Tiny slices of the speed benchmark: its harnesses work, and its baselines can fail a kernel."""

import argparse
import json
import re
import subprocess
import sys

import pytest

from frameworks.releases import python_of
from support.compiling import compiler_path
from support.paths import KERF, ROOT

sys.path.insert(0, str(ROOT / "scripts/benchmarks"))
from speed_parts import faults, native, processes, sweep  # noqa: E402
from speed_parts.bench import PROGRAMS, Bench  # noqa: E402

VERDICT = re.compile(r"(.*?) +(?:>= )?[\d,.]+(?:x| s| MB)? +goal .* (met|MISSED)")


def speed(*arguments):
    """The output, and the names of the rows. The exit status must agree with their verdicts."""
    compiler_path("clang")
    command = [sys.executable, ROOT / "scripts/benchmarks/speed.py", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    verdicts = dict(VERDICT.findall(done.stdout))
    assert verdicts, done.stdout + done.stderr
    assert done.returncode == ("MISSED" in verdicts.values()), done.stdout + done.stderr
    return done.stdout, list(verdicts)


@pytest.fixture
def bench(tmp_path):
    compiler_path("clang")
    return Bench(argparse.Namespace(seconds=0.1, cap=2, seed=1, op=[], fault=[]), tmp_path)


@pytest.fixture
def gross_kernels(bench):
    """Each of them leaves out the first element, or the first of every row."""
    text = (PROGRAMS / "plain_ops.h").read_text()
    (bench.folder / "plain_ops.h").write_text(re.sub(r"\b([ij]) = 0", r"\1 = 1", text))
    source = bench.folder / "gross.cpp"
    source.write_text((PROGRAMS / "plain_plugin.cpp").read_text())
    return native.build_kernels(bench, source)


def test_time_of_orphans_is_counted(tmp_path):
    spin = "import time\nwhile time.process_time() < 0.2: pass"
    command = ["sh", "-c", '"$0" -c "$1" &', sys.executable, spin]
    assert processes.run(command, tmp_path).cpu >= 0.2


def test_harness_and_kerf_both_tell_gross_faults_from_correct_kernels(bench, gross_kernels):
    correct = native.build_kernels(bench)
    for op in native.OPS:
        problem = native.Problem(op, 2, 16, backward=True)
        passed, failed = (native.run_harness(bench, k, problem) for k in (correct, gross_kernels))
        assert passed.mismatches < passed.cases / 2, op
        assert failed.mismatches > failed.cases / 2, op
        for library, errors in ((correct, False), (gross_kernels, True)):
            options = ["--require", problem.requirement(), "--runs", 100, "--range", "-10..10"]
            search = bench.kerf("fuzz", f"{library}:{op}_backward", *options)
            assert (search.report["summary"]["errors"] > 0) == errors, op


@pytest.mark.parametrize("method", ["random", "hypothesis"])
def test_python_baselines_find_gross_planted_faults_and_no_subtle_one(bench, method):
    bench.options.python = python_of("stack-2026")
    gross = ["sum_dropped_tail", "atan_gradient_wrong_sign", "layer_norm_divides_by_width"]
    gross += ["conv2d_first_groups_bias", "scatter_update_averages"]
    # No tolerance of 1e-5 sees a subnormal.
    subtle, sampler = "exp_flushes_subnormals", "random_int_rounds"
    bench.options.fault = [*gross, subtle, sampler]
    planted = bench.chosen_faults(list((ROOT / "reference/faulty").glob("*.json")))
    results = {result["kernel"]: result for result in faults.run_baseline(bench, method, planted)}
    assert {name for name in results if results[name].get("found")} == set(gross), results
    assert [name for name in results if results[name].get("died")] == [gross[2]]
    assert results[subtle]["cases"] > 0
    assert "left_out" in results[sampler]


def test_input_that_ends_the_correct_kernel_too_is_no_finding(bench):
    """The baselines draw d = 0, on which both attention kernels divide by zero."""
    bench.options.python, bench.options.cap = python_of("stack-2026"), 0.5
    fault = {"kernel": "attention_masked_first_block", "checks": ["nonfinite"]}
    (result,) = faults.run_baseline(bench, "random", [fault])
    assert not result["died"]


def test_scalar_sweep_measures_errors_in_ulps(bench):
    def worst(*flags):
        program = bench.build(f"sweep{len(flags)}", PROGRAMS / "scalar_sweep.c", *flags)
        printed = bench.succeed(program, sweep.bits_of(1), sweep.bits_of(1.5)).stdout
        return json.loads(printed)["worst_ulps"]

    assert 0.4 < worst() < 1
    assert worst("-DFUNCTION=exp2f") > 1e6


def test_native_part_compares_each_shape_with_and_without_gradients():
    _, rows = speed("native", "--op", "softmax", "--seconds", 0.1)
    assert len(rows) == 10


def test_release_part_compares_two_builds():
    output, rows = speed("release", "--op", "relu", "--seconds", 0.5, "--earlier", KERF)
    assert len(rows) == 2
    assert "relu: " in output


def test_torch_part_compares_with_and_without_gradients():
    _, rows = speed("torch", "--seconds", 0.2, "--python", python_of("stack-2026"))
    assert len(rows) == 2


def test_first_findings_and_their_shrinking_are_measured():
    options = ["--fault", "sum_dropped_tail", "--python", python_of("stack-2026")]
    output, rows = speed("first", "shrink", *options)
    assert len(rows) == 5
    assert "kerf finds 1 of 1" in output
    assert "hypothesis covers 1 of 1" in output


def test_sweep_part_covers_the_same_inputs_on_both_sides():
    assert f"{2**23 + 1:,} inputs" in speed("sweep", "--sweep-range", 1, 2)[0]


def test_parts_that_compare_kerf_with_itself():
    _, rows = speed("jobs", "crashes", "scaling", "--op", "sum", "--seconds", 0.4)
    assert len(rows) == 6


def test_deep_part_runs_each_engine_on_both_builds():
    output, _ = speed("deep", "--fault", "tanh_gap", "--seeds", 2, "--cap", 0.05)
    assert len(re.findall(r"tanh_gap +[01]/1 .*[012]/2 .*[012]/2", output)) == 2
