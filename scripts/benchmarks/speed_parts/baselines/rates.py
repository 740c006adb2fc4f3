"""Prints how many f32 cases of torch.softmax each method tests in some CPU time, once warm."""

import contextlib
import json
import sys
import time
from typing import Any

import torch

from speed_parts.baselines.methods import Source, assert_close, search_by

WARM_UP = 20


class TimeIsUp(BaseException):
    """Not an Exception, which Hypothesis would shrink."""


def check(source: Source, x: Any, backward: bool) -> None:
    wide = x.double().requires_grad_(backward)
    y, expected = torch.softmax(x.requires_grad_(backward), -1), torch.softmax(wide, -1)
    assert_close(y, expected)
    if backward:
        dy = source.tensor(torch.float32, x.shape)
        (dx,) = torch.autograd.grad(y, x, dy)
        assert_close(dx, torch.autograd.grad(expected, wide, dy.double())[0])


def measure(task: dict[str, Any], method: str) -> dict[str, Any]:
    """The task's `shape` has the least and the greatest size of each axis."""
    counts = dict.fromkeys(["cases", "elements", "mismatches"], 0)
    end = float("inf")

    def test(source: Source) -> None:
        x = source.tensor(torch.float32, [source.integer(*limits) for limits in task["shape"]])
        try:
            # kerf too differentiates half of its cases.
            check(source, x, task["backward"] and source.integer(0, 1) == 0)
        except AssertionError:
            counts["mismatches"] += 1
        counts["cases"] += 1
        counts["elements"] += x.numel()
        if time.process_time() > end:
            raise TimeIsUp

    search = search_by(method)
    search(test, task["seed"], WARM_UP)
    counts = dict.fromkeys(counts, 0)
    start = time.process_time()
    end = start + task["seconds"]
    with contextlib.suppress(TimeIsUp):
        search(test, task["seed"], sys.maxsize)
    return {"method": method, **counts, "cpu": time.process_time() - start}


if __name__ == "__main__":
    TASK = json.loads(sys.argv[1])
    for each_method in TASK["methods"]:
        print(json.dumps(measure(TASK, each_method)))
