"""From an empty corpus, kerf finds the bugs that it exists for in the releases that have them."""

import math

import pytest

from frameworks.releases import release


@pytest.fixture
def search(kerf):
    def run(target, name, op, dtype, runs, *options):
        options = ["--op", op, "--dtype", dtype, "--runs", runs, *options]
        result = kerf("fuzz", target, *release(name), *options)
        assert result.status == 1, result.output
        return result

    return run


@pytest.fixture
def replay(kerf):
    def run(found, finding, target, name):
        case = found.out / finding["case"]
        return kerf("repro", case, "--target", target, *release(name), "--out", "replay")

    return run


def numbers(tensor):
    """The entries of a tensor in a case file."""
    if isinstance(tensor, dict):
        return numbers(tensor["data"])
    if isinstance(tensor, list):
        return [number for item in tensor for number in numbers(item)]
    return [float(tensor)]


def with_check(run, check):
    return [finding for finding in run.errors if finding["check"] == check]


def test_sparsemax_of_tensorflow_1_5_throws_on_infinities_and_1_14_does_not(search, replay):
    run = search("tensorflow", "tf-1.5", "sparsemax", "f32", 300)
    thrown = [
        finding
        for finding in with_check(run, "rejected")
        if any(map(math.isinf, numbers(run.case(finding)["inputs"]["x"])))
    ]
    assert thrown, run.output
    assert all(finding["input_elements"] <= 2 for finding in thrown)
    assert 0 in [replay(run, finding, "tensorflow", "tf-1.14").status for finding in thrown]


def test_tfjs_3_6_declares_a_short_shape_and_3_7_does_not(search, replay):
    run = search("tfjs", "tfjs-3.6.0", "sparse_fill_empty_rows", "f32", 200)
    (finding,) = with_check(run, "shape")
    assert "output_indices" in finding["message"]
    assert replay(run, finding, "tfjs", "tfjs-3.7.0").status == 0


def test_diff_of_tfjs_3_6_and_3_7_blames_3_6(kerf):
    releases = [*release("tfjs-3.6.0"), *release("tfjs-3.7.0")]
    run = kerf("diff", "tfjs", "tfjs", *releases, "--op", "sparse_fill_empty_rows", "--runs", 200)
    assert run.status == 1, run.output
    assert {finding["blames"] for finding in with_check(run, "shape")} == {"first"}


def test_scatter_div_of_tensorflow_1_14_dies_on_zero_and_2_4_does_not(search, replay):
    run = search("tensorflow", "tf-1.14", "scatter_div", "i32", 200)
    (finding,) = [
        finding
        for finding in with_check(run, "crash")
        if numbers(run.case(finding)["inputs"]["updates"]) == [0]
    ]
    assert "SIGFPE" in finding["message"]
    assert replay(run, finding, "tensorflow", "tf-2.4").status == 0


def test_scatter_div_of_tensorflow_2_19_dies_on_the_lowest_integer_over_minus_one(search):
    run = search("tensorflow", "tf-2.19", "scatter_div", "i32", 500)
    (finding,) = run.errors
    inputs = run.case(finding)["inputs"]
    assert "SIGFPE" in finding["message"]
    assert (numbers(inputs["x"]), numbers(inputs["updates"])) == ([-(2**31)], [-1])


def test_uniform_of_jax_leaves_its_range_at_infinite_and_at_wide_bounds(search):
    run = search("jax", "stack-2026", "random_uniform", "f32", 1000)
    attributes = [run.case(finding)["attrs"] for finding in with_check(run, "range")]
    widths = [numbers(attrs["high"])[0] - numbers(attrs["low"])[0] for attrs in attributes]
    assert math.inf in widths, run.output
    assert any(3.4e38 < width < math.inf for width in widths), run.output
