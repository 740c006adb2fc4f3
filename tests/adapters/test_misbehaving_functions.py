"""Whatever a Python function does, kerf gives the verdict that it deserves."""

import sys
from pathlib import Path

import pytest

FUNCTIONS = Path(__file__).with_name("misbehaving.py")


@pytest.fixture
def fuzz(kerf):
    def run(function, *options, runs=60):
        target = f"py:{FUNCTIONS}:{function}"
        return kerf(
            "fuzz", target, "--op", "exp", "--python", sys.executable, "--runs", runs, *options
        )

    return run


@pytest.mark.parametrize(
    "function",
    [
        "prints",
        "closes_stdout",
        "replaces_stdout",
        "reads_stdin",
        "forks",
        "returns_a_strided_big_endian_view",
    ],
)
def test_harmless_mischief_passes(fuzz, function):
    run = fuzz(function)
    assert (run.status, run.findings) == (0, []), run.output
    assert run.report["summary"]["compared"] > 50


@pytest.mark.parametrize(
    ("function", "check", "words"),
    [
        ("exits", "rejected", "SystemExit: no thanks"),
        ("returns_nothing", "rejected", "returned None"),
        ("returns_text", "rejected", "returned a value of type str"),
        ("widens", "dtype", "f64"),
        ("returns_complex", "dtype", "y has"),
        ("adds_an_axis", "shape", "shape"),
        ("works_in_place", "memory", "x"),
        ("quits", "crash", "status 3"),
        ("closes_every_descriptor", "crash", "descriptor"),
    ],
)
def test_fault_is_named(fuzz, function, check, words):
    run = fuzz(function)
    assert run.status == 1, run.output
    assert {finding["check"] for finding in run.errors} == {check}
    assert words in run.errors[0]["message"]


def test_exception_shrinks_and_shows_only_the_users_frames(fuzz):
    run = fuzz("raises")
    (finding,) = run.errors
    assert finding["input_elements"] == 3
    assert "ValueError: three is a crowd" in finding["message"]
    assert "misbehaving.py" in run.stdout.partition("Traceback")[2].splitlines()[1]
    assert "calls.py" not in run.stdout


def test_crash_shrinks_replays_and_has_the_last_words_and_the_users_frames(kerf, fuzz):
    run = fuzz("crashes")
    (finding,) = run.errors
    assert (finding["check"], finding["input_elements"]) == ("crash", 3)
    assert "SIGSEGV" in finding["message"]
    assert finding["message"].endswith('after printing "bad tile size"')
    frames = [line for line in run.stdout.splitlines() if 'File "' in line]
    assert [frame.split()[-1] for frame in frames] == ["string_at", "crashes"]
    replay = kerf.shell(run.stdout.partition("replay: ")[2].splitlines()[0])
    assert replay.status == 1, replay.output
    assert "SIGSEGV" in replay.stdout


def test_deep_crash_keeps_the_kernels_frame_and_pythons_complaint(kerf):
    case = kerf.write("case.json", {"op": "exp", "inputs": {"x": [1]}})
    target = f"py:{FUNCTIONS}:crashes_far_down"
    run = kerf("repro", case, "--target", target, "--python", sys.executable)
    assert 'tile: too wide"' in run.stdout
    frames = [line.split()[-1] for line in run.stdout.splitlines() if 'File "' in line]
    assert frames == ["descend"] * 9 + ["crashes_far_down"]


def test_hang_is_reported(fuzz):
    run = fuzz("hangs", "--timeout", "1s", "--startup-timeout", "1s", runs=20)
    assert {finding["check"] for finding in run.errors} == {"hang"}, run.output


def test_endless_allocation_is_stopped_at_the_limit(fuzz):
    run = fuzz("allocates_without_end", "--max-memory", "200M", "--timeout", "1h", "--fail-fast")
    (error,) = run.errors
    assert "200 MiB" in error["message"]


def test_leak_is_bounded_and_noted(fuzz):
    run = fuzz("leaks", "--max-memory", "200M", "--engine", "random", runs=2100)
    assert (run.status, run.errors) == (0, []), run.output
    assert "may leak" in run.stdout


def test_flaky_function_has_its_rate_and_replays(kerf, fuzz):
    run = fuzz("is_sometimes_wrong", "--fail-fast", runs=200)
    (error,) = run.errors
    assert error["flaky"]["failed"] < error["flaky"]["of"]
    assert kerf.shell(run.stdout.partition("replay: ")[2].splitlines()[0]).status == 1
