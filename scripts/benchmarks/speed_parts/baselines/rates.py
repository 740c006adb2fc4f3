"""Prints how many f32 cases each method tests in some CPU time, after warming up.

The task names an op, and the library with its plain C kernel. Without one, torch is tested.
"""

import contextlib
import ctypes
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

from speed_parts.baselines.methods import Source, assert_close, search_by

EPS = 1e-5
WARM_UP = 20
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "softmax": lambda x: torch.softmax(x, -1),
    "sum": lambda x: x.sum(-1),
    "layer_norm": lambda x, gamma, beta: torch.layer_norm(x, x.shape[1:], gamma, beta, EPS),
}


class TimeIsUp(BaseException):
    """Not an Exception, which Hypothesis would shrink."""


def c_kernel(library: str, op: str) -> Callable[..., Any]:
    function = getattr(ctypes.CDLL(library), f"plain_{op}")
    normalises = op == "layer_norm"
    pointers = [ctypes.c_void_p] * (4 if normalises else 2)
    function.argtypes = [*pointers, ctypes.c_int64, ctypes.c_int64] + [ctypes.c_float] * normalises

    def call(x: Any, *others: Any) -> Any:
        y = torch.empty(x.shape[:1] if op == "sum" else x.shape)
        function(*(t.data_ptr() for t in (x, *others, y)), *x.shape, *[EPS] * normalises)
        return y

    return call


def measure(task: dict[str, Any], method: str, shape: list[list[int]]) -> dict[str, Any]:
    """`shape` has the least and the greatest size of each axis."""
    op = task["op"]
    kernel = c_kernel(task["library"], op) if "library" in task else FUNCTIONS[op]
    counts = dict.fromkeys(["cases", "elements", "mismatches"], 0)
    end = float("inf")

    def test(source: Source) -> None:
        rows, cols = (source.integer(low, high) for low, high in shape)
        shapes = [(rows, cols), (cols,), (cols,)][: 3 if op == "layer_norm" else 1]
        inputs = [source.tensor(torch.float32, each) for each in shapes]
        y = kernel(*inputs)
        try:
            assert_close(y, FUNCTIONS[op](*(x.double() for x in inputs)))
        except AssertionError:
            counts["mismatches"] += 1
        counts["cases"] += 1
        counts["elements"] += y.numel()
        if time.process_time() > end:
            raise TimeIsUp

    search = search_by(method)
    search(test, task["seed"], WARM_UP)
    counts = dict.fromkeys(counts, 0)
    start = time.process_time()
    end = start + task["seconds"]
    with contextlib.suppress(TimeIsUp):
        search(test, task["seed"], sys.maxsize)
    return {"method": method, "shape": shape, **counts, "cpu": time.process_time() - start}


if __name__ == "__main__":
    TASK = json.loads(sys.argv[1])
    for each_shape in TASK["shapes"]:
        for each_method in TASK["methods"]:
            print(json.dumps(measure(TASK, each_method, each_shape)))
