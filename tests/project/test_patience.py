"""Right kernels are not accused for how they start, and kerf ends when it is meant to."""

import signal
import sys
import time

import pytest

from support.running import PATIENCE


@pytest.fixture
def fuzz(kerf, library):
    target = library("awkward.c")
    return lambda symbol, *options: kerf("fuzz", f"{target}:{symbol}", "--op", "sqrt", *options)


def test_first_call_may_take_longer_than_the_timeout(fuzz):
    run = fuzz("compiles_first", "--runs", 300, "--timeout", "200ms")
    assert (run.status, run.findings) == (0, []), run.output


def test_call_that_holds_a_lock_is_left_to_finish(fuzz):
    run = fuzz("compiles_for_a_shape", "--runs", 300, "--timeout", "3s")
    assert (run.status, run.findings) == (0, []), run.output


def test_one_job_needs_one_device(fuzz):
    assert [error["check"] for error in fuzz("exclusive", "--runs", 500).errors] == ["value"]


def test_call_that_warms_a_kernel_up_is_judged_too(kerf, fuzz):
    run = fuzz("wrong_at_first", "--runs", 100)
    (error,) = run.errors
    assert kerf("repro", run.out / error["case"], *error["replay_options"]).status == 1


STICKY = """
import numpy as np
np.seterr(all="ignore")
spoilt = False
def root(x):
    global spoilt
    spoilt |= x.size == 5
    if spoilt: raise RuntimeError("the device has failed")
    return np.sqrt(x) * np.float32(2 if x.size == 17 else 1)
"""


def test_search_goes_on_after_an_error_that_sticks(kerf):
    target = [f"py:{kerf.write('sticky.py', STICKY)}:root", "--python", sys.executable]
    run = kerf("fuzz", *target, "--op", "sqrt", "--runs", 400)
    sizes = {error["check"]: error["input_elements"] for error in run.errors}
    assert sizes == {"rejected": 5, "value": 17}


def test_time_covers_shrinking(fuzz):
    run = fuzz("slow_and_wrong", "--time", "1s")
    assert run.status == 1
    # Shrinking this case to its end takes thousands of calls, and so over a minute.
    assert run.report["summary"]["seconds"] < 20


def test_sigterm_ends_kerf_while_a_debugger_holds_the_kernel(kerf, library):
    with kerf.start("fuzz", library("awkward.c") + ":debugged", "--op", "sqrt") as process:
        while not (kerf.folder / "attached").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
        assert process.wait(PATIENCE) == 128 + signal.SIGTERM
