"""An exported pytest file fails on a faulty Python function, and passes once that is fixed."""

import ast
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from support.exporting import execute, export, replay_words, run_script

PYTHON = ["--python", sys.executable]


@pytest.fixture(autouse=True)
def module(kerf):
    return shutil.copy(Path(__file__).parent / "exported.py", kerf.folder)


@pytest.mark.parametrize(
    ("function", "op", "check"),
    [
        ("loses_nan", "relu --set max.nan=propagate", "nonfinite"),
        ("widens", "neg", "dtype"),
        ("flattens", "neg", "shape"),
        ("works_in_place", "neg", "memory"),
        ("refuses_three", "neg", "rejected"),
        ("aborts", "neg", "crash"),
        ("remembers", "neg", "state"),
        ("accepts_empty_rows", "argmax", "accepted"),
        ("switches_on_nan", "maximum", "consistency"),
    ],
)
def test_program_fails_until_the_function_is_fixed(kerf, function, op, check):
    run = kerf("fuzz", f"py:exported:{function}", *PYTHON, "--runs", 150, "--op", *op.split())
    program = export(kerf, replay_words(run, check), "test_repro.py")
    assert "kerf" not in program.read_text()
    assert ast.Assert not in map(type, ast.walk(ast.parse(program.read_text())))
    done = run_script(program, PYTHONOPTIMIZE="1")
    assert done.returncode != 0
    assert not any(f"{kind}Error" in done.stdout for kind in ("Name", "Syntax", "Import", "Type"))
    assert run_script(program, FIXED="1").returncode == 0


def test_program_ends_a_call_that_hangs(kerf):
    case = kerf.write("case.json", {"op": "neg", "inputs": {"x": [1, 2]}})
    words = ["repro", case, "--target", "py:exported:sleeps", *PYTHON, "--timeout", "1s"]
    program = export(kerf, words, "test_repro.py")
    assert run_script(program).returncode == -signal.SIGALRM
    assert run_script(program, FIXED="1").returncode == 0


@pytest.mark.parametrize(
    ("function", "flaky"),
    [
        ("fails_on_every_tenth_call", {"failed": 1, "of": 10, "per": "call"}),
        ("fails_in_most_processes", {"failed": 8, "of": 10, "per": "process"}),
    ],
)
def test_program_repeats_a_flaky_case(kerf, function, flaky):
    case = kerf.write("case.json", {"op": "neg", "inputs": {"x": [1]}, "flaky": flaky})
    words = ["repro", case, "--target", f"py:exported:{function}", *PYTHON]
    program = export(kerf, words, "test_repro.py")
    (kerf.folder / "processes").unlink(missing_ok=True)
    done = run_script(program)
    assert done.returncode == 1
    assert "y[0] = 1.0, expected -1.0" in done.stdout
    # Two tries are enough here, and a process is slow to import NumPy.
    program.write_text(re.sub(r"range\(\d+\)", "range(2)", program.read_text()))
    assert run_script(program, FIXED="1").returncode == 0


def test_warning_about_an_open_answer_is_refused_with_the_reason(kerf):
    case = kerf.write("case.json", {"op": "cast", "inputs": {"x": ["nan"]}, "attrs": {"to": "i32"}})
    words = ["repro", case, "--target", "py:exported:casts_nan_by_position", "--attr", "to=i32"]
    run = kerf(*words, *PYTHON, "--export", "test_repro.py")
    assert "warning[consistency]" in run.stdout
    assert (run.status, "any answer passes" in run.stderr) == (2, True)
    assert not (kerf.folder / "test_repro.py").exists()


def test_only_an_exported_program_is_replaced(kerf):
    case = kerf.write("case.json", {"op": "neg", "inputs": {"x": [1]}})
    words = ["repro", case, "--target", "py:exported:widens", *PYTHON]
    program = export(kerf, words, "test_repro.py")
    export(kerf, words, "test_repro.py")
    mine = "# Mine now.\n" + program.read_text()
    program.write_text(mine)
    assert kerf(*words, "--export", program.name).status == 2
    assert program.read_text() == mine


def test_declared_kernel_runs_under_pytest_without_kerf(kerf):
    source = """import os, kerf
@kerf.kernel(op="neg", strided=True, dtypes="f16", name="odd \\"name\\"")
def by_memory(x):
    return -x[:: x.strides[0] // 2] if "FIXED" not in os.environ else -x
"""
    path = kerf.write("my folder/my-kernels.py", source)
    case = {"op": "neg", "dtype": "f16", "inputs": {"x": [1, 2]}, "layouts": {"x": "reversed"}}
    words = ["repro", kerf.write("case.json", case), "--target", f"py:{path}", *PYTHON]
    assert "error[layout]" in kerf(*words).stdout
    export(kerf, words, "test_repro.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_repro.py"]
    assert "y[0] = -2.0, expected -1.0" in execute(command, kerf.folder).stdout
    assert "1 passed" in execute(command, kerf.folder, FIXED="1").stdout


@pytest.mark.parametrize(
    ("dtype", "x", "data"),
    [
        ("f32", [-0.0, 1e-45, 0.1], "0000008001000000cdcccc3d"),
        ("f32", ["nan:0xffa00001"], "0100a0ff"),
        ("f64", [0.1], "9a9999999999b93f"),
        ("f16", [6e-8] * 9, "0100" * 9),
        ("i64", [2**63 - 1], "ffffffffffffff7f"),
    ],
)
def test_inputs_keep_every_bit(kerf, dtype, x, data):
    kerf.write("shows.py", "def neg(x):\n    print(x.tobytes().hex())\n    return -x\n")
    case = kerf.write("case.json", {"op": "neg", "dtype": dtype, "inputs": {"x": x}})
    done = run_script(export(kerf, ["repro", case, "--target", "py:shows.py:neg", *PYTHON], "t.py"))
    assert (done.returncode, done.stdout) == (0, f"{data}\n")
