"""`kerf diff` judges a kernel by a Python function, with a bound that it estimates."""

import sys
from pathlib import Path

import pytest

pytest.importorskip("numpy")

REFERENCES = Path(__file__).with_name("references.py")
SIGNATURES = {
    "gated_norm": "y[r,c] = f(x[r,c], res[r,c], g[c], gate[r,c])",
    "linear_gelu": "a[m,k], w[k,n], bias[n] -> y[m,n]",
    "scaled_product": "y[m,n] = scaled(a[m,k], b[k,n], alpha)",
    "centre": "y[r,c] = f(x[r,c], s[r])",
    "fake_quantise": "x[r,c] -> y[r,c]",
}
CASES = [(name, "f32") for name in SIGNATURES] + [("centre", "bf16"), ("fake_quantise", "bf16")]


def diff(kerf, first, second, name, *options):
    options = ["--define", SIGNATURES[name], "--python", sys.executable, *options]
    return kerf("diff", first, second, "--runs", 400, *options)


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_honest_kernel_has_no_error(kerf, kernels, name, dtype):
    run = diff(kerf, f"{kernels(dtype)}:{name}", f"py:{REFERENCES}:{name}", name, "--dtype", dtype)
    assert run.status == 0, run.output
    assert "the bound is estimated" in run.stdout
    assert [op["bound"] for op in run.report["ops"]] == ["estimated"]


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_fault_is_found_shrunk_and_replayed(kerf, kernels, name, dtype):
    # The reference may come first.
    faulty = f"{kernels(dtype, faulty=True)}:{name}"
    run = diff(kerf, f"py:{REFERENCES}:{name}", faulty, name, "--dtype", dtype)
    finding = min(run.errors, key=lambda error: error["input_elements"])
    assert finding["bound"] == "estimated"
    assert finding["input_elements"] <= 10, run.output
    replay = ["repro", run.out / finding["case"], *finding["replay_options"]]
    assert kerf(*replay).status == 1
    assert kerf(*replay, "--target", f"{kernels(dtype)}:{name}").status == 0


def test_cancellation_inside_the_function_is_allowed_for(kerf):
    source = (
        "import numpy as np\n"
        "def kernel(x):\n    return (1 - np.tanh(x)) * (1 + np.tanh(x)) * np.float32(1e4)\n"
        "def reference(x):\n    return (1 - np.tanh(x) ** 2) * x.dtype.type(1e4)\n"
    )
    kerf.write("mine.py", source)
    options = ["--define", "x[n] -> y[n]", "--python", sys.executable, "--runs", 400]
    run = kerf("diff", "py:mine.py:kernel", "py:mine.py:reference", *options)
    assert run.status == 0, run.output


@pytest.mark.parametrize(
    ("name", "x"), [("last_wins", [0, 0]), ("last_wins", [3, 3]), ("welford", [4194304.5, 4194304])]
)
def test_tie_or_noise_is_no_error(kerf, name, x):
    case = kerf.write("case.json", {"define": "x[n] -> y[n]", "inputs": {"x": x}})
    sides = ["--target", f"py:{REFERENCES}:{name}"]
    sides += ["--against", f"py:{REFERENCES}:{'two_passes' if name == 'welford' else 'first_wins'}"]
    run = kerf("repro", case, *sides, "--python", sys.executable)
    assert run.status == 0, run.output
    assert "judged 0 of 2" in run.stdout


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise ValueError('no luck')", "no luck"),
        ("return x.sum(-1)", "where f64[2, 3] belongs"),
        ("return x.astype('float32')", "is f32"),
    ],
)
def test_unusable_reference_ends_the_run(kerf, kernels, body, words):
    reference = kerf.write("mine.py", f"def f(x, s):\n    {body}\n")
    run = diff(kerf, f"{kernels()}:centre", f"py:{reference}:f", "centre")
    assert run.status == 2
    assert words in run.stderr


def test_signature_without_a_reference_is_refused(kerf, kernels):
    target, signature = f"{kernels()}:fake_quantise", SIGNATURES["fake_quantise"]
    assert "kerf diff" in kerf("fuzz", target, "--define", signature).complaint()
    assert "py:" in kerf("diff", target, target, "--define", signature).complaint()
    case = kerf.write("case.json", {"define": signature, "inputs": {"x": [[1]]}})
    assert "--against" in kerf("repro", case, "--target", target).complaint()
