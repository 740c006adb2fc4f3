"""kerf diff on native targets. tests/frameworks has it on real releases."""

import re

import pytest

TAIL = "faulty:sum_dropped_tail"


def blame(run):
    return sorted((error["check"], error["blames"]) for error in run.errors)


def replay_lines(run):
    return re.findall(r"replay: (.*)", run.stdout)


def test_a_target_does_not_differ_from_itself_even_where_it_is_wrong(kerf):
    run = kerf("diff", TAIL, TAIL, "--runs", 2000, "--fail-on", "warning")
    assert (run.status, run.findings) == (0, [])
    assert run.report["summary"]["elements"] > 0


@pytest.mark.parametrize(
    ("first", "second", "culprit"), [(TAIL, "reference", "first"), ("reference", TAIL, "second")]
)
def test_the_wrong_side_is_blamed_and_its_case_replays(kerf, first, second, culprit):
    run = kerf("diff", first, second, "--runs", 2000)
    assert (run.status, blame(run)) == (1, [("value", culprit)])
    assert run.errors[0]["input_elements"] == 9
    assert "the oracle supports reference" in run.stdout
    assert kerf.shell(replay_lines(run)[0]).status == 1


def test_a_shared_fault_does_not_hide_the_one_that_differs(kerf):
    run = kerf("diff", TAIL, "faulty:sum_two_faults", "--runs", 4000)
    assert ("nonfinite", "second") in blame(run)
    assert ("value", "first") not in blame(run)


def test_a_crash_on_one_side_is_that_sides_finding(kerf):
    run = kerf("diff", "reference", "faulty:scatter_div_zero_update", "--runs", 1000)
    assert blame(run) == [("crash", "second")]


def test_rounding_differences_are_not_reported(kerf):
    run = kerf("diff", "reference", "libm", "--runs", 8000)
    assert run.status == 0, run.output
    # C's fmax and fmin ignore a NaN, which the reference propagates.
    found = {(finding["op"], finding["check"]) for finding in run.findings}
    assert found == {("maximum", "convention"), ("minimum", "convention")}


def test_different_conventions_are_a_warning_that_replays(kerf):
    # Eigen has no max of nothing, and the reference gives -inf.
    selection = ["--op", "max", "--dtype", "f32"]
    run = kerf("diff", "reference", "eigen", *selection, "--runs", 1000, "--verbose")
    assert run.status == 0
    assert [(f["check"], f["blames"]) for f in run.findings] == [("convention", "neither")]
    assert kerf.shell(replay_lines(run)[0]).status == 1


def test_targets_with_nothing_in_common_cannot_be_compared(kerf):
    assert "in common" in kerf("diff", "libm", TAIL).complaint()


def test_an_option_that_neither_side_takes_is_refused(kerf):
    assert "--python" in kerf("diff", "libm", "reference", "--python", "python3").complaint()
