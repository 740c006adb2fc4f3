"""A result is read as its elements, however torch keeps them, and a changed input is seen."""

from frameworks.releases import release

KERNELS = """
import kerf, torch

def declared(op, **options):
    return kerf.kernel(op=op, tensors="torch", backward=False, **options)

@declared("neg")
def lazily_negated(x):
    return torch._neg_view(x)

@declared("neg")
def with_gaps(x):
    return torch.stack([-x, x], -1)[..., 0]

@declared("neg")
def at_an_offset(x):
    return torch.cat([x, -x])[len(x):]

@declared("neg")
def of_a_subclass(x):
    return torch.nn.Parameter(-x)

@declared("neg", strided=True, any_rank=True)
def from_any_layout(x):
    return -x

@declared("neg")
def in_place(x):
    return x.neg_()
"""


def test_only_the_kernel_that_changes_its_input_is_at_fault(kerf):
    target = f"py:{kerf.write('kernels.py', KERNELS)}"
    run = kerf("fuzz", target, *release("stack-2026"), "--dtype", "f32", "--runs", 6000)
    assert {(f["kernel"], f["check"]) for f in run.findings} == {("in_place", "memory")}, run.output
    assert all(op["compared"] for op in run.report["ops"] if op["kernel"] != "in_place")
