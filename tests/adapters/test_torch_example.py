"""docs/examples/torch_softmax.py does what its docstring says."""

import os
import subprocess

from frameworks.releases import python_of, release
from support.paths import BUILD, ROOT

EXAMPLE = ROOT / "docs/examples/torch_softmax.py"


def test_example_passes_as_a_pytest_file(tmp_path):
    result = subprocess.run(
        [python_of("stack-2026"), "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", EXAMPLE],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(BUILD / "adapters/python")},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout
    assert "1 passed" in result.stdout


def test_fault_in_its_backward_pass_is_found(kerf):
    faulty = EXAMPLE.read_text().replace("(dy * y).sum", "dy.mean")
    target = f"py:{kerf.write('faulty.py', faulty)}"
    run = kerf("fuzz", target, *release("stack-2026"), "--dtype", "f32", "--runs", 100)
    assert {finding["check"] for finding in run.errors} == {"gradient"}, run.output


def test_absent_gpu_is_no_finding(kerf):
    run = kerf("fuzz", f"py:{EXAMPLE}", *release("stack-2026"), "--device", "cuda")
    assert "finds no CUDA device" in run.complaint()
