"""A case can be special in two ways, of which only one makes it fail."""

import sys

import pytest


def test_a_stray_index_beside_a_zero_divisor_is_no_further_finding(kerf, library):
    both = {"x": [[6]], "indices": [0, 5], "updates": [[0], [2]]}
    kerf.write("corpus/both.json", {"op": "scatter_div", "dtype": "i32", "inputs": both})
    run = kerf("fuzz", library("unchecked_scatter.c"), "--corpus", "corpus", "--runs", 5000)
    assert sorted((error["check"], error["input_class"]) for error in run.errors) == [
        ("crash", "huge,quotient-overflow"),
        ("crash", "zero-divisor"),
    ]


HALF_MEAN = """
import numpy
def mean(x):
    total = numpy.zeros(len(x), x.dtype)
    for column in x.T:
        total += column
    return total / x.dtype.type(x.shape[1])
"""


@pytest.mark.parametrize("seed", [1, 2])
def test_a_lost_digit_does_not_hide_that_16_bits_overflow(kerf, seed):
    target = [f"py:{kerf.write('half.py', HALF_MEAN)}:mean", "--python", sys.executable]
    budget = ["--runs", 2000, "--max-elements", 64, "--seed", seed]
    run = kerf("fuzz", *target, "--op", "mean", "--dtype", "f16", *budget)
    (error,) = run.errors
    assert "inf, expected" in error["message"]
    assert "would make it an overflow warning" in error["why"]
