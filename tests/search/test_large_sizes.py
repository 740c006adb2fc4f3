"""Faults that need a production size, or tensors in a certain place."""

import json

import pytest

from support.exporting import export, replay_words, run_c

# With --time in place of the default, a slow machine gets as far as a fast one.
SEARCH = ["--fail-fast", "--time", "2m"]


@pytest.fixture
def faulty(library):
    return library("large.c", "-fopenmp")


@pytest.fixture
def mended(library):
    return library("large.c", "-fopenmp", "-DMENDED", name="libmended.so")


@pytest.mark.parametrize(
    ("function", "op", "boundary"),
    [
        ("narrow_column", "argmax", "fails for cols >= 65537"),
        ("chunked", "neg", "fails for n >= 1048577"),
        ("partitioned", "abs", "fails for n >= 1048576"),
        ("tiled", "matmul", "fails for m >= 128 and k >= 128 and n >= 128"),
    ],
)
def test_fault_of_size_is_found_at_its_threshold(kerf, faulty, mended, function, op, boundary):
    run = kerf("fuzz", f"{faulty}:{function}", "--op", op, *SEARCH)
    (error,) = run.errors
    assert error["boundary"] == [boundary], run.output
    assert run.case(error)["op"] == op
    assert (run.out / error["case"]).stat().st_size < 2000
    assert kerf(*replay_words(run)).status == 1
    assert kerf(*replay_words(run), "--target", f"{mended}:{function}").status == 0


def test_default_run_gives_each_kernel_its_first_large_cases(kerf, faulty):
    run = kerf("fuzz", f"{faulty}:narrow_column", "--op", "argmax", "--fail-fast")
    assert run.status == 1, run.output


def test_max_elements_keeps_large_cases_away(kerf, faulty):
    options = ["--op", "argmax", "--engine", "large", "--runs", 60, "--max-elements", 65536]
    run = kerf("fuzz", f"{faulty}:narrow_column", *options)
    assert run.status == 0, run.output
    assert "65,536 input elements" in run.stdout


def test_max_elements_reaches_beyond_the_default_limit(kerf, faulty, mended):
    options = ["--op", "max", "--dtype", "i8", "--require", "cols > 0", "--engine", "large"]
    run = kerf("fuzz", f"{faulty}:far_rows", *options, "--max-elements", 70_000_000, *SEARCH)
    (error,) = run.errors
    assert (run.out / error["case"]).stat().st_size < 1_000_000
    assert kerf(*replay_words(run)).status == 1
    assert kerf(*replay_words(run), "--target", f"{mended}:far_rows").status == 0
    refused = kerf("repro", run.out / error["case"], "--target", f"{faulty}:far_rows")
    assert refused.status == 2
    assert "--max-elements" in refused.stderr


def test_square_inputs_get_large_cases(kerf):
    run = kerf(
        "fuzz", "reference", "--op", "cholesky", "--dtype", "f32", "--engine", "large", "--runs", 2
    )
    assert run.status == 0, run.output
    assert run.report["ops"][0]["elements"] > 2 * 128 * 127


def test_large_cases_keep_to_requirements_and_repeat_with_their_seed(kerf, faulty):
    options = ["--op", "argmax", "--engine", "large", "--runs", 12, "--require", "cols % 1000 == 0"]
    first, second = (kerf("fuzz", f"{faulty}:narrow_column", *options) for _ in range(2))
    assert first.case(first.errors[0])["inputs"]["x"]["shape"] == [1, 66000]
    assert first.findings == second.findings


def test_race_between_threads_is_found(kerf, faulty):
    run = kerf("fuzz", f"{faulty}:racing", "--op", "neg", *SEARCH)
    assert run.status == 1, run.output


def test_slow_growth_is_no_hang(kerf, faulty):
    options = ["--op", "neg", "--engine", "large", "--time", "2s", "--timeout", "3s"]
    run = kerf("fuzz", f"{faulty}:quadratic", *options)
    assert (run.status, run.findings) == (0, []), run.output


def test_large_call_gets_more_time_than_the_timeout(kerf, faulty):
    # The call sleeps for 1 s, and has four times the timeout.
    inputs = {"x": {"data": [{"repeat": 8_000_000, "value": 1}]}}
    case = kerf.write("large.json", json.dumps({"op": "neg", "inputs": inputs}))
    run = kerf("repro", case, "--target", f"{faulty}:steady", "--timeout", "0.9s")
    assert run.status == 0, run.output


@pytest.mark.parametrize(("function", "op"), [("peeled", "sum"), ("aligned_alike", "neg")])
def test_fault_of_placement_is_found_and_exported(kerf, faulty, mended, function, op):
    run = kerf("fuzz", f"{faulty}:{function}", "--op", op, "--runs", 500)
    assert any(run.case(run.errors[0])["offsets"].values()), run.output
    assert "--align" in run.errors[0]["boundary"][0]
    assert run_c(export(kerf, replay_words(run), "r.c")).returncode == 1
    assert kerf("fuzz", f"{mended}:{function}", "--op", op, "--runs", 500).status == 0
    aligned = kerf("fuzz", f"{faulty}:{function}", "--op", op, "--runs", 500, "--align", 64)
    assert aligned.status == 0, aligned.output
