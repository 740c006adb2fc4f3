"""An accepted fault that needs particular inputs excuses no fault on other ones."""

import pytest

from support.schemas import read_valid

KNOWN = ["--known", "known.json"]


def accept(kerf, library, function, op):
    search = ["fuzz", f"{library('second_faults.c', '-lm')}:{function}", "--op", op, "--runs", 2000]
    assert kerf(*search).status == 1
    assert kerf("report", "accept", "kerf-out", *KNOWN).status == 0
    return search + KNOWN


@pytest.mark.parametrize(
    ("function", "op", "when", "words"),
    [
        ("aborts_when_empty", "abs", "n == 0", "error[crash]"),
        ("overflowing_softplus", "softplus", "any(x > 88.7)", "error[nonfinite]"),
        ("rounds_ties_up", "round", "", "positive numbers with n = 1031"),
        ("max_from_zero", "max", "", "positive numbers with rows = 1031"),
    ],
)
def test_second_fault_is_new(kerf, library, function, op, when, words):
    search = accept(kerf, library, function, op)
    entries = read_valid("known", kerf.folder / "known.json")["known"]
    assert not when or when in [entry.get("when") for entry in entries]
    for seed in (1, 2, 3):
        run = kerf(*search, "--seed", seed)
        assert run.status == 0, run.output
    library("second_faults.c", "-lm", "-DSECOND=1")
    run = kerf(*search)
    assert (run.status, words in run.output) == (1, True), run.output


def test_worst_of_a_narrow_fault_is_found_with_its_mildest(kerf, library):
    search = accept(kerf, library, "softmax_from_zero", "softmax")
    for seed in range(1, 5):
        run = kerf(*search, "--seed", seed)
        assert run.status == 0, run.output


@pytest.mark.parametrize(
    "fault",
    [
        "silu_gradient_constant_gate",
        "atan_gradient_wrong_sign",
        "random_normal_log_of_zero",
        "conv1d_drops_channel_tail",
    ],
)
def test_edge_that_other_inputs_move_is_not_part_of_the_entry(kerf, fault):
    search = ["fuzz", f"faulty:{fault}", "--runs", 4000]
    assert kerf(*search).status == 1
    assert kerf("report", "accept", "kerf-out", *KNOWN).status == 0
    for seed in (2, 3):
        run = kerf(*search, *KNOWN, "--seed", seed)
        assert run.errors == [], run.output


@pytest.mark.parametrize(
    ("outline", "words"),
    [
        ({"values": "mixd", "sizes": {}}, "did you mean 'mixed'?"),
        ({"values": "mixed", "sizes": {"n": -1}}, "not a whole number"),
        ({"values": "mixed"}, "a plain pass is written"),
    ],
)
def test_bad_plain_pass_is_refused(kerf, outline, words):
    example = {"op": "exp", "dtype": "f32", "inputs": {"x": [1]}}
    entry = {"op": "exp", "check": "value", "example": example, "plain_passes": [outline]}
    kerf.write("known.json", {"known": [entry]})
    assert words in kerf("fuzz", "libm", *KNOWN).complaint()
