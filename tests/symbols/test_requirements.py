"""--require holds for every call: of the search, the shrinker and the judge."""

import pytest


def test_fault_shrinks_to_the_least_size_that_is_allowed(fuzz, built, replay):
    run = fuzz(built("faulty"), "exp_skips_third_eight exp --require 'n % 8 == 0'")
    assert {finding["check"] for finding in run.errors} == {"value"}, run.output
    assert run.errors[0]["input_elements"] == 24
    assert run.errors[0]["passes_with"] == "n = 16"
    assert "fails for n = 24, 32, 40, 48, 56, 64; passes for 16" in run.stdout
    assert replay(run).status == 1


def test_batch_check_does_not_call_one_row_alone(fuzz, built):
    run = fuzz(built("faulty"), "sum_of_row_pairs sum --require 'rows % 2 == 0'")
    assert {finding["check"] for finding in run.errors} == {"batch"}, run.output


def test_requirement_applies_to_the_ops_that_have_its_sizes(kerf):
    options = ["--require", "cols % 4 == 0", "--require", "n >= 3", "--dtype", "f32"]
    run = kerf("fuzz", "reference", "--op", "exp,softmax", "--runs", 300, *options)
    assert run.status == 0, run.output
    assert "unknown exp size" in kerf("fuzz", "reference", "--op", "exp", *options).complaint()


def test_a_large_requirement_raises_the_limit_unless_that_is_given(kerf):
    options = ["reference", "--op", "softmax", "--dtype", "f32", "--require", "cols == 50257"]
    assert "cols = 50,257" in kerf("fuzz", *options, "--runs", 10).stdout
    assert "raise --max-elements" in kerf("fuzz", *options, "--max-elements", 16384).complaint()


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("cols % 2 == 0 && cols % 4 == 1", "has no case"),
        ("cols > 100000000", "has no case"),
        ("cols % 8", "compare it"),
        ("cols % == 0", "column 8"),
        ("eps > 0", "--attr eps=VALUE"),
    ],
)
def test_bad_requirement_is_turned_down(kerf, condition, words):
    run = kerf("fuzz", "reference", "--op", "layer_norm", "--require", condition)
    assert words in run.complaint()


def test_replay_of_a_case_that_breaks_a_requirement_says_so(kerf, built):
    case = kerf.write("c.json", {"op": "softmax", "dtype": "f32", "inputs": {"x": [[1], [2]]}})
    run = kerf("repro", case, "--target", "reference", "--require", "cols % 8 == 0")
    assert "breaks 'cols % 8 == 0'" in run.complaint()
    run = kerf("repro", case, "--target", f"{built('correct')}:softmax_row", "--args", "x,y,cols")
    assert "breaks 'rows == 1'" in run.complaint()


def test_diff_keeps_to_what_either_side_can_take(kerf, built):
    row = f"{built('correct')}:softmax_row"
    options = ["--op", "softmax", "--dtype", "f32", "--args", "x,y,cols", "--runs", 400]
    run = kerf("diff", "faulty", row, *options)
    assert run.status == 1, run.output
    assert {run.case(error)["inputs"]["x"]["shape"][0] for error in run.errors} == {1}
