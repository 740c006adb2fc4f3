"""Whatever the formula and dtype, no wrong kernel is green and no honest one has an error.

KERF_TEST_FORMULAS=2000 tries more formulas, and KERF_TEST_FORMULAS=100:200 those with these seeds.
"""

import os
from pathlib import Path

import pytest

from fused.random_formulas import Formula
from support.compiling import compile_library

DTYPES = ["f16", "bf16", "f32", "f64"]
SEEDS = range(*map(int, os.environ.get("KERF_TEST_FORMULAS", "16").split(":")))


@pytest.fixture(scope="module")
def interpreter(tmp_path_factory):
    library = tmp_path_factory.mktemp("interpreter") / "libinterpreter.so"
    source = Path(__file__).with_name("interpreter.cpp")
    return compile_library(source, library, "-std=c++20", "-O1", "-lstdc++")


def fuzz(kerf, target, seed, kernels, *options):
    formula, dtype = Formula(seed), DTYPES[seed % len(DTYPES)]
    env = {"FORMULA_STEPS": formula.steps, "FORMULA_DTYPE": dtype, "FORMULA_KERNELS": kernels}
    env["MALLOC_CHECK_"] = "0"  # for speed
    options = ["--define", formula.text, "--max-elements", 64, "--seed", seed, *options]
    return kerf("fuzz", target, *options, env=env)


@pytest.mark.parametrize("seed", SEEDS)
def test_honest_kernels_have_no_error(kerf, interpreter, seed):
    engine = ["edges", "random"][seed // len(DTYPES) % 2]
    run = fuzz(kerf, interpreter, seed, "honest", "--engine", engine, "--runs", 400)
    assert not run.errors, run.output
    assert {op["standing"] for op in run.report["ops"]} <= {"checked", "blind"}, run.output


@pytest.mark.parametrize("seed", SEEDS)
def test_wrong_kernels_are_not_green(kerf, interpreter, seed, record_property):
    # A few cases convict most of them, in one run.
    together = fuzz(kerf, interpreter, seed, "wrong", "--engine", "random", "--runs", 12)
    for op in together.report["ops"]:
        run = together
        if all(error["kernel"] != op["kernel"] for error in together.errors):
            alone = f"{interpreter}:{op['kernel']}"
            run = fuzz(kerf, alone, seed, "wrong", "--fail-fast", "--runs", 1000)
        record_property(op["kernel"], run.status)
        assert run.status == 1 or run.report["ops"][0]["standing"] == "blind", run.output
        assert run.status != 0, run.output
        assert all(error["check"] != "crash" for error in run.errors), run.output
