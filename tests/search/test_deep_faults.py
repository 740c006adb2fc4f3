"""The faults that the engines are compared on are real, and their mended twins are clean."""

import json

import pytest

from support.paths import BUILD, ROOT

FAULTS = json.loads((ROOT / "reference/deep/faults.json").read_text())
PLUGINS = BUILD / "plugins"

WITNESSES = {
    "tanh": {"x": [2.71829]},
    "sin": {"x": [3005.2476]},
    "log": {"x": [1.6693]},
    "cbrt": {"x": [8.43e-13]},
    "atan": {"x": [41.152263]},
    "hypot": {"a": [1], "b": [7.300005]},
    "sum": {"x": [[2000, -1] + [0] * 25]},
    "max": {"x": [["-inf", 1e-40, 1e25]]},
    "mean": {"x": [[0] * 1599 + [1]]},
    "softmax": {"x": [[0] * 512 + ["-inf"] * 512 + [0]]},
    "attention": {
        "q": [[[[0]]]],
        "k": [[[[0]] * 513]],
        "v": [[[[1]] * 513]],
        "mask": [[0] * 512 + [1]],
    },
    "matmul": {"a": [[1] * 14] * 11, "b": [[1] * 29] * 14},
}


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault["kernel"])
def test_fault_shows_on_its_witness_and_not_when_mended(kerf, fault):
    op = fault["op"]
    case = kerf.write("witness.json", {"op": op, "dtype": "f32", "inputs": WITNESSES[op]})
    for plugin, status in (("deep", 1), ("deep_uninstrumented", 1), ("deep_mended", 0)):
        run = kerf("repro", case, "--target", PLUGINS / f"{plugin}.so")
        assert run.status == status, run.output


def test_mended_kernels_are_clean(kerf):
    run = kerf("fuzz", PLUGINS / "deep_mended.so", "--runs", 5000 * len(FAULTS))
    assert (run.status, run.findings) == (0, []), run.output


@pytest.mark.parametrize(
    ("op", "plugin"),
    [
        ("tanh", "deep_uninstrumented"),  # a constant of the code
        ("mean", "deep_uninstrumented"),  # a length that it compares with
        ("atan", "deep_uninstrumented"),  # the ratio of error to bound
        ("sum", "deep"),  # coverage
    ],
)
def test_guidance_finds_what_the_edge_walk_misses(kerf, op, plugin):
    command = ["fuzz", PLUGINS / f"{plugin}.so", "--op", op, "--fail-fast", "--engine"]
    runs = 30_000 if plugin == "deep" else 10_000
    assert kerf(*command, "edges", "--runs", 150_000).status == 0
    # The time to a deep fault has a long tail, so most seeds must find it, and not each.
    statuses = [kerf(*command, "libfuzzer", "--runs", runs, "--seed", s).status for s in range(9)]
    assert set(statuses) <= {0, 1}
    assert sum(statuses) >= 5
