"""The C, C++ and CUDA examples do what the manual says."""

import re
import shutil
import subprocess

import pytest

from support.paths import ROOT

EXAMPLES = ROOT / "docs" / "examples"
COVERAGE = {"gcc": "-fsanitize-coverage=trace-pc", "clang": "-fsanitize=fuzzer-no-link"}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c_function_passes_and_its_faulty_sibling_does_not(kerf, library, compiler):
    lib = library(EXAMPLES / "softmax.c", compiler=compiler)
    good = kerf("fuzz", f"{lib}:my_softmax", "--op", "softmax", "--runs", 2000)
    assert (good.status, good.errors) == (0, []), good.output
    options = ["--op", "softmax", "--args", "x=y,cols:int", "--runs", 1000]
    bad = kerf("fuzz", f"{lib}:row_softmax", *options)
    assert bad.status == 1, bad.output
    assert "nonfinite" in {finding["check"] for finding in bad.errors}
    assert kerf.shell(re.search("replay: (.*)", bad.stdout)[1]).status == 1


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_instrumented_plugin_passes(kerf, library, compiler):
    lib = library(EXAMPLES / "plugin.cpp", "-std=c++20", COVERAGE[compiler], compiler=compiler)
    run = kerf("fuzz", lib, "--runs", 3000)
    assert (run.status, run.errors) == (0, []), run.output
    kernels = {(row["op"], row["dtype"]) for row in run.report["ops"]}
    assert kernels == {("exp", "f32"), ("exp", "f64"), ("max", "f32")}


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_cuda_plugin_compiles_and_passes_only_on_a_gpu(kerf, tmp_path):
    flags = ["-O2", "-shared", "-Xcompiler", "-fPIC", f"-I{ROOT}/src/include"]
    command = ["nvcc", *flags, EXAMPLES / "softmax.cu", "-o", tmp_path / "libcuda_softmax.so"]
    subprocess.run(command, check=True)
    run = kerf("fuzz", "./libcuda_softmax.so", "--runs", 300)
    gpus = subprocess.run("nvidia-smi -L", shell=True, capture_output=True, text=True).stdout
    if gpus.startswith("GPU"):
        assert (run.status, run.errors) == (0, []), run.output
    else:
        assert run.status == 2
        assert "no result was judged" in run.stderr
