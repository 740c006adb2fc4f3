"""--range and --finite hold for every call, and hide nothing within them."""

import pytest


@pytest.fixture
def fuzz_limited(kerf, library):
    path = library("limited.c", "-lm")
    return lambda name, op, *options: kerf(
        "fuzz", f"{path}:{name}", "--op", op, "--runs", 1500, *options
    )


@pytest.mark.parametrize("option", [("--range", "-10..10"), ("--range=x=-10..10",)])
def test_a_kernel_passes_within_its_range(fuzz_limited, option):
    run = fuzz_limited("exp_up_to_ten", "exp", *option)
    assert run.status == 0, run.output
    assert "-10..10" in run.stdout


def test_the_end_of_a_range_is_tried_and_the_case_stays_within_it(kerf, fuzz_limited):
    run = fuzz_limited("exp_up_to_ten", "exp", "--range", "x=-10..10.001")
    (finding,) = run.errors
    assert 10 < float(run.case(finding)["inputs"]["x"]["data"][0]) <= 10.001
    case = run.out / finding["case"]
    assert kerf("repro", case, *finding["replay_options"]).status == 1
    outside = kerf("repro", case, *finding["replay_options"], "--range", "x=..10")
    assert outside.status == 2
    assert "is outside --range" in outside.stdout


def test_finite_keeps_nan_and_inf_away(fuzz_limited):
    assert fuzz_limited("abs_of_finite", "abs").status == 1
    assert fuzz_limited("abs_of_finite", "abs", "--finite").status == 0


def test_a_project_file_takes_both(kerf, library):
    path = library("limited.c", "-lm")
    kerf.write(
        "kerf.toml",
        f"""runs = 3000
        [[target]]
        target = "{path}:exp_up_to_ten"
        op = "exp"
        range = "x=-10..10"
        [[target]]
        target = "{path}:abs_of_finite"
        op = "abs"
        finite = true""",
    )
    run = kerf("fuzz")
    assert run.status == 0, run.output


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x=1", "write it like"),
        ("x=0...1", "write it like"),
        ("2..1", "the lower first"),
        ("n=1..2", "--require"),
        ("z=0..", "z"),
    ],
)
def test_a_bad_range_is_turned_down(fuzz_limited, text, words):
    assert words in fuzz_limited("exp_up_to_ten", "exp", "--range", text).complaint()
