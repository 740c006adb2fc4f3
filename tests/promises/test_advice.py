"""The options that a finding names make it go, and cut off no more than that takes."""

import re
import shlex

import pytest


def options_in(run):
    """From the summary, or from the only finding that names any."""
    return shlex.split([line for line in run.stdout.splitlines() if ", add: " in line][-1])


def advised(run):
    words = options_in(run)
    return words[words.index("add:") + 1 :]


def ends_of(options, name):
    (text,) = [word for word in options if word.startswith(f"{name}=")]
    return text.split("=")[1].split("..")


def follow(fuzz, *command):
    """Gives the advised options, once they have made other seeds green."""
    options = advised(fuzz(*command))
    for seed in (2, 3):
        again = fuzz(*command, *options, seed=seed)
        assert again.status == 0, again.output
    return options


def test_approximate_exp_is_told_its_promise_and_its_range(fuzz):
    options = follow(fuzz, "quick_exp", "--op", "exp")
    assert 8e-5 < float(options[options.index("--rtol") + 1]) <= 4e-4
    assert "--atol" not in options
    low, high = map(float, ends_of(options, "x"))
    assert -89 < low < -87
    assert 88 < high < 90


def test_approximate_log_is_one_finding_with_an_absolute_promise(fuzz):
    run = fuzz("quick_log", "--op", "log", "--range", "x=1e-30..1e30")
    assert run.stdout.count("error[") == 1
    finding = run.errors[0]
    assert finding["advice"]["options"] == ["--atol", "0.00016"]
    assert "0.0001 absolute" in finding["advice"]["text"]


def test_promise_of_both_kinds_covers_the_errors_that_it_quotes(fuzz):
    advice = fuzz("skewed_square", "--op", "square", "--range", "x=-50..50").errors[0]["advice"]
    options = advice["options"]
    for option, kind in (("--rtol", "relative"), ("--atol", "absolute")):
        quoted = re.search(rf"(\S+) {kind}", advice["text"])[1]
        assert float(quoted) <= float(options[options.index(option) + 1])


def test_domain_of_log_starts_by_the_smallest_normal(fuzz):
    options = follow(fuzz, "quick_log", "--op", "log", "--atol", "2e-4")
    assert 0 < float(ends_of(options, "x")[0]) < 1.2e-38


def test_range_keeps_the_end_that_was_given(fuzz):
    options = follow(fuzz, "quick_exp", "--op", "exp", "--rtol", "2e-4", "--range=-5..1000")
    low, high = ends_of(options, "x")
    assert low == "-5"
    assert 88 < float(high) < 90


def test_range_leaves_room_for_long_rows(fuzz):
    options = follow(fuzz, "softmax_without_shift", "--op", "softmax", "--finite")
    assert 60 < float(ends_of(options, "x")[1]) < 88.73 - 16.6  # ln 2^24


def test_narrow_band_is_cut_at_both_signs(fuzz):
    assert follow(fuzz, "cosh_that_overflows_early", "--op", "cosh") == ["--range", "x=-88.7..88.7"]


def test_integers_get_a_range_that_a_float_holds(fuzz):
    options = follow(fuzz, "abs_through_float", "--op", "abs", "--dtype", "i32")
    assert options == ["--range", "x=-1.67e7..1.67e7"]


def test_nan_and_inf_get_finite(fuzz):
    assert follow(fuzz, "abs_of_finite", "--op", "abs") == ["--finite"]


def test_formula_gets_a_range_for_each_input_and_scalar_that_needs_one(fuzz):
    formula = ["--define", "y[n] = (a[n] + b[n]) * gain", "--finite", "--range=gain=-5000..5000"]
    options = follow(fuzz, "scaled_sum", *formula)
    assert [word[0] for word in sorted(options) if "=" in word] == ["b", "g"]
    assert ends_of(options, "b")[0] == ""
    assert all(800 <= abs(float(end)) <= 1000 for end in ends_of(options, "gain"))


def test_gradient_gets_a_range(fuzz):
    backward = ["--backward", "tanh_slope_to_50", "--backward-args", "x,dy"]
    assert follow(fuzz, "exact_tanh", "--op", "tanh", *backward) == ["--range", "x=-50..50"]


def test_error_on_ordinary_input_gets_no_advice(fuzz):
    run = fuzz("abs_with_a_hole", "--op", "abs")
    assert run.errors
    assert ", add: " not in run.stdout


@pytest.mark.parametrize("form", ["markdown", "junit", "sarif", "html"])
def test_empty_row_gets_a_quoted_requirement_everywhere(kerf, fuzz, form):
    run = fuzz("sum_of_some", "--op", "sum")
    (finding,) = run.errors
    assert finding["advice"]["options"] == ["--require", "cols > 0"]
    line = "  to put such input out of scope, add: --require 'cols > 0'\n"
    assert line + "\n" in run.stdout
    assert kerf("repro", run.out / finding["case"], *finding["replay_options"]).stdout.endswith(
        line
    )
    assert (
        "out of scope, add: --require" in kerf("report", "render", run.out, "--format", form).stdout
    )
    assert fuzz("sum_of_some", "--op", "sum", *advised(run)).status == 0


@pytest.mark.parametrize(
    ("name", "a", "ending"),
    [
        ("matmul_in_tf32", [1.0003, 0], "would admit it"),
        ("matmul_without_last_term", [1, 1e-4], "that this kernel makes on ordinary input"),
        ("matmul_off_for_large_numbers", [1e7, 0], "so seek another cause"),
    ],
)
def test_declaration_is_doubted_unless_the_kernel_works_that_way(kerf, library, name, a, ending):
    inputs = {"a": [a], "b": [[1], [1]]}
    case = kerf.write("case.json", {"op": "matmul", "dtype": "f32", "inputs": inputs})
    run = kerf("repro", case, "--target", f"{library('approximate.c', '-lm')}:{name}")
    (why,) = [line for line in run.stdout.splitlines() if "declaring products=tf32" in line]
    assert why.endswith(ending)
