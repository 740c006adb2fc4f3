"""A function under torch.compile runs compiled, whatever shapes it has had."""

import json
import subprocess

from frameworks.releases import python_of, release
from support.paths import KERF

KERNELS = """
import functools, kerf, torch

compiled = torch.compile(torch.neg, backend="eager")
excluded = torch.compiler.disable(torch.neg)

class Layer(torch.nn.Module):
    def forward(self, x):
        return -x

whole, in_place, plain = torch.compile(Layer(), backend="eager"), Layer(), Layer()
in_place.compile(backend="eager")
holder = torch.nn.Sequential(whole)

def helper(x):
    return compiled(x)

for name, function in {
    "itself": compiled,
    "through_a_helper": lambda x: helper(x),
    "partial": functools.partial(helper),
    "on_first_call": lambda x: torch.compile(torch.neg)(x),
    "module": lambda x: whole(x),
    "module_in_place": lambda x: in_place(x),
    "submodule": lambda x: holder(x),
    "not_function": lambda x: torch.neg(x),
    "not_module": lambda x: plain(x),
    "not_excluded": lambda x: excluded(x),
}.items():
    kerf.kernel(op="neg", tensors="torch", name=name)(function)
kerf.kernel(op="neg", tensors="torch", name="not_by_word", compiles_per_shape=False)(helper)
"""

MISCOMPILED = """
import torch

graphs = []

def miscompile(graph, inputs):
    graphs.append(graph)
    return (lambda x: [2 * y for y in graph(x)]) if len(graphs) > 10 else graph

def neg(x):
    return torch.compile(lambda x: -x, backend=miscompile, dynamic=False)(x)
"""


def test_kernel_that_reaches_a_compiled_function_keeps_to_a_pool_of_shapes(kerf):
    serve = KERF.parent / "adapters/python/serve.py"
    command = [python_of("stack-2026"), serve, f"py:{kerf.write('kernels.py', KERNELS)}"]
    done = subprocess.run(command, cwd=kerf.folder, input=b"", stdout=subprocess.PIPE)
    kernels = json.loads(done.stdout.splitlines()[0])["kernels"]
    assert len(kernels) == 11
    for kernel in kernels:
        assert kernel["compiles_per_shape"] != kernel["name"].startswith("not_"), kernel["name"]


def test_eleventh_shape_is_compiled_too(kerf):
    calls = [{"inputs": {"x": [1] * length}} for length in range(1, 12)]
    case = kerf.write("case.json", calls[-1] | {"op": "neg", "earlier_calls": calls[:-1]})
    target = f"py:{kerf.write('kernel.py', MISCOMPILED)}:neg"
    run = kerf("repro", case, "--target", target, "--tensors", "torch", *release("stack-2026"))
    assert run.status == 1, run.output
    assert "y[0] = -2, expected -1" in run.stdout
