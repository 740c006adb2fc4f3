"""`kerf fuzz --define` passes honest fused kernels, and finds, shrinks and replays their faults."""

from pathlib import Path

import pytest

from frameworks.releases import release
from fused.formulas import FORMULAS
from support.paths import ROOT

# The most input elements that each fault needs.
SHRUNK = {
    "gated_norm": 4,
    "add_norm": 27,
    "linear_gelu": 5,
    "scaled_product": 10,
    "masked_softmax": 4,
    "centre": 3,
    "leaky_bias": 2,
    "squared_error": 10,
    "soft_plus": 1,
    "gate": 5,
}


def fuzz(kerf, library, name, dtype, *options):
    backward = ["--backward", "gate_backward"] if name == "gate" else []
    target = f"{library}:{name}"
    return kerf("fuzz", target, "--define", FORMULAS[name], "--dtype", dtype, *backward, *options)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("name", FORMULAS)
def test_honest_kernel_has_no_error(kerf, kernels, name, dtype):
    run = fuzz(kerf, kernels(dtype), name, dtype, "--runs", 1500)
    assert run.status == 0, run.output
    (op,) = run.report["ops"]
    assert op["bound"] == "derived"
    assert op["judged_share"] >= 0.75


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("name", FORMULAS)
def test_fault_is_found_shrunk_and_replayed(kerf, kernels, name, dtype):
    run = fuzz(kerf, kernels(dtype, faulty=True), name, dtype, "--runs", 1500)
    assert run.status == 1, run.output
    finding = min(run.errors, key=lambda error: error["input_elements"])
    assert finding["input_elements"] <= SHRUNK[name], run.output
    replay = ["repro", run.out / finding["case"], *finding["replay_options"]]
    assert kerf(*replay).status == 1
    assert kerf(*replay, "--target", f"{kernels(dtype)}:{name}").status == 0


def test_rounded_residual_is_a_warning_until_it_is_declared(kerf, kernels):
    # As an intermediate, h is not stored, and the kernel rounds it all the same.
    formula = "h = x[r,c] + res[r,c]; y[r,c] = rms_norm(h, 1 + g[c], eps=eps); out[r,c] = x + res"
    options = ["--define", formula, "--dtype", "bf16", "--runs", 600]
    options += ["--args", "x,res,g,out,y,r,c,eps"]
    target = f"{kernels('bf16')}:add_norm"
    run = kerf("fuzz", target, *options)
    assert run.status == 0, run.output
    assert "precision" in {finding["check"] for finding in run.findings}
    declared = kerf("fuzz", target, *options, "--set", "rounding=op")
    assert declared.status == 0, declared.output
    assert "precision" not in {finding["check"] for finding in declared.findings}


def test_blind_bound_is_not_green(kerf, kernels):
    formula = "y[n] = log(1 + exp(x[n])) + 1e30 - 1e30"
    run = kerf("fuzz", f"{kernels()}:soft_plus", "--define", formula, "--runs", 300)
    assert run.status == 2, run.output
    assert "blind" in run.stdout
    assert "proves nothing" in run.stderr


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_torch_and_its_autograd_have_no_error(kerf, dtype):
    module = Path(__file__).with_name("torch_formulas.py")
    run = kerf("fuzz", f"py:{module}", *release("stack-2026"), "--dtype", dtype, "--runs", 3000)
    assert run.status == 0, run.output
    assert all(op["compared"] > 100 for op in run.report["ops"])


def test_wrong_gradient_in_torch_is_found(kerf):
    source = "def f(x, s):\n    return (x - x.mean(-1, keepdim=True).detach()) * s[:, None]\n"
    options = [*release("stack-2026"), "--tensors", "torch", "--define", FORMULAS["centre"]]
    run = kerf("fuzz", f"py:{kerf.write('mine.py', source)}:f", *options, "--runs", 200)
    assert {finding["check"] for finding in run.errors} == {"gradient"}, run.output


def test_example_does_what_its_page_says(kerf, library):
    examples = ROOT / "docs/examples"
    mine = library(examples / "fused.c")
    define = ["--define", examples / "fused.kerf", "--runs", 1000]
    assert kerf("fuzz", f"{mine}:fused", *define).status == 0
    assert kerf("fuzz", f"{mine}:fused_unrolled", *define).status == 1
