"""References in NumPy. One that is run as its own kernel in f64 tests its trace."""

import pytest

from frameworks.releases import release
from references.referenced import HERE, assert_clean, checks_failed, reference_options

FILE = HERE / "numpy_references.py"
NEW, OLD = "stack-2026", "stack-2024"


def fuzz(kerf, name, *options, runs=40, kernel=None, file=FILE, stack=NEW):
    target = f"py:{file}:{kernel or name}"
    options = [*options, "--engine", "random", "--runs", runs]
    return kerf("fuzz", target, *reference_options(file, name), *release(stack), *options)


@pytest.mark.parametrize(
    ("name", "stack"),
    [
        *((name, NEW) for name in ("functions", "reductions", "products", "moves", "indexing")),
        *((name, NEW) for name in ("ragged_mean", "dequantise", "momentum_step")),
        ("functions", OLD),
    ],
)
def test_reference_lies_within_its_own_bound(kerf, name, stack):
    assert_clean(fuzz(kerf, name, "--dtype", "f64", "--range", "-9..9", stack=stack), 0.85)


def test_scipy_special_lies_within_its_own_bound(kerf):
    assert_clean(fuzz(kerf, "special", "--dtype", "f64", file=HERE / "scipy_references.py"), 0.85)


def test_kernel_may_compute_a_table_in_f32(kerf):
    """As constants, the angles of late positions would be far sharper than f32 can make them."""
    late = ["--require", "x.shape[0] >= 300 && x.shape[1] >= 6", "--range", "-9..9"]
    assert_clean(fuzz(kerf, "rope", *late, runs=30, kernel="rope_in_f32"), 0.85)


def test_fault_in_an_update_in_place_is_found(kerf):
    run = fuzz(kerf, "momentum_step", "--range", "-9..9", kernel="momentum_step_too_early")
    assert checks_failed(run) == {"value"}, run.output


def test_c_function_is_judged(kerf, library):
    path = library("rms_norm.c")
    options = [*reference_options(FILE, "rms_norm"), *release(NEW), "--runs", 100]
    options += ["--args", "x,w,y,x.shape[0],x.shape[1]", "--range", "-9..9"]
    run = kerf("fuzz", f"{path}:rms_norm", *options)
    assert_clean(run, 0.9)
    assert "float* y, int64_t /* x.shape[0] */, int64_t /* x.shape[1] */)" in run.output
    assert checks_failed(kerf("fuzz", f"{path}:rms_norm_without_tail", *options)) == {"value"}


SOURCE = """import numpy as np
PLAIN = np.zeros(3, np.float32)
def f(x):
    {}
    return x
def f_example():
    return (np.ones(3, np.float32),)
"""


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("x = np.sinc(x)", "sinc at f.py:4: kerf cannot trace this operation"),
        ("x = x * np.hanning(3)", "hanning at f.py:4: kerf cannot trace this operation"),
        ("np.nan_to_num(x, copy=False)", "nan_to_num at f.py:4: kerf cannot trace this form"),
        ("x = x.view(np.int32)", "view at f.py:4: it reads the bits of float32 as int32"),
        ("PLAIN[:] = x", "at f.py:4: the values leave NumPy here"),
        ("np.exp(x, out=PLAIN)", "exp at f.py:4: it writes to an array that it has not made"),
        ("x = x + np.random.rand(3)", "rand at f.py:4: its results are random"),
    ],
)
def test_what_cannot_be_followed_is_named_with_its_line(kerf, line, complaint):
    assert complaint in fuzz(kerf, "f", file=kerf.write("f.py", SOURCE.format(line))).complaint()
