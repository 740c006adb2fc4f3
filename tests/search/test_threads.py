"""A kernel that can be told how many threads to use gets several in some large cases."""

from frameworks.releases import python_of, release
from support.exporting import export, replay_words, run_c, run_script

LARGE = ["--engine", "large", "--runs", 8]

TORCH_KERNEL = """
import torch

def neg(x):
    return x if torch.get_num_threads() > 1 else -x
"""


def test_fault_among_threads_is_found_shrunk_and_exported(kerf, library):
    run = kerf("fuzz", library("threaded.c", "-fopenmp"), *LARGE)
    (error,) = run.errors
    assert error["kernel"] == "lossy", run.output
    assert run.case(error)["threads"] == 2
    assert run.case(error)["inputs"]["x"]["shape"] == [1]
    assert error["boundary"][0] == "fails with 2 threads; passes with one"
    assert kerf(*replay_words(run)).status == 1
    assert run_c(export(kerf, replay_words(run), "r.c")).returncode == 1


def test_torch_is_told_its_threads_also_in_a_reproducer(kerf):
    target = f"py:{kerf.write('mine.py', TORCH_KERNEL)}:neg"
    options = ["--op", "neg", "--dtype", "f32", "--tensors", "torch", *release("stack-2026")]
    run = kerf("fuzz", target, *options, *LARGE)
    assert [run.case(error)["threads"] for error in run.errors] == [2], run.output
    program = export(kerf, replay_words(run), "test_r.py")
    done = run_script(program, python_of("stack-2026"))
    assert "expected" in done.stdout, done.stdout
