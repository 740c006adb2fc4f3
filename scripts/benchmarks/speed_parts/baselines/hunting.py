"""Prints, for each planted fault, the CPU time in which a method finds it.

An input on which the correct kernel fails too is a false alarm, and is passed over. The method is
not charged for asking that.
"""

import contextlib
import ctypes
import gc
import json
import mmap
import os
import signal
import subprocess
import sys
import time
import traceback
from typing import Any, NoReturn

from kerf.frameworks.torch import load as load_torch

from speed_parts.baselines.cases import InvalidCaseError
from speed_parts.baselines.methods import Source, search_by
from speed_parts.baselines.plugin import KerfKernel, kernels_of, words
from speed_parts.baselines.problems import LeftOutError, Problem, Trial

# Before the clock starts, so that the search does not pay for what libraries do on first use.
WARM_UP = 3
MOST_STARTS = 1000
NEEDS_MORE = {"hang": "hangs", "accepted": "needs invalid inputs"}


class Progress(ctypes.Structure):
    """In shared memory, so that it outlives a crash."""

    _fields_ = [
        *((name, ctypes.c_double) for name in ("warm_up", "search", "spent")),
        *(
            (name, ctypes.c_int64)
            for name in ("cases", "calls", "false_alarms", "invalid", "found")
        ),
        ("in_correct_kernel", ctypes.c_bool),
    ]


class Hunt:
    def __init__(self, problem: Problem, faulty: KerfKernel, correct: KerfKernel) -> None:
        self._problem, self._faulty, self._correct = problem, faulty, correct
        self._progress = Progress.from_buffer(mmap.mmap(-1, ctypes.sizeof(Progress)))
        self._start = self._cap = 0.0

    def _warm_up(self, source: Source) -> None:
        with contextlib.suppress(InvalidCaseError):
            self._is_fair(self._problem.draw(source))

    def _is_fair(self, trial: Trial) -> bool:
        asked = time.process_time()
        self._progress.in_correct_kernel = True
        try:
            trial.check(self._correct)
            return True
        except AssertionError:
            return False
        finally:
            self._progress.in_correct_kernel = False
            self._start += time.process_time() - asked

    def _note_time(self) -> None:
        self._progress.spent = time.process_time() - self._start
        if not self._progress.found:
            self._progress.search = self._progress.spent

    def _test(self, source: Source) -> None:
        progress = self._progress
        self._note_time()
        # Shrinking gets the cap once more.
        if progress.spent > self._cap + progress.found * progress.search:
            os._exit(0)
        try:
            trial = self._problem.draw(source)
        except InvalidCaseError:
            progress.invalid += not progress.found
            return
        progress.cases += not progress.found
        self._note_time()
        if not self._is_fair(trial):
            progress.false_alarms += not progress.found
            return
        progress.calls += 1
        try:
            trial.check(self._faulty)
        except AssertionError:
            self._note_time()
            progress.found = True
            raise

    def _search(self, task: dict[str, Any], seed: int) -> NoReturn:
        try:
            os.dup2(2, 1)  # BLAS prints its complaints among the results
            self._cap = task["cap"]
            # For a call that never returns. A timer of CPU time would make the clock coarse.
            signal.alarm(int(100 * self._cap) + 100)
            search = search_by(task["method"])
            search(self._warm_up, seed, WARM_UP)
            self._progress.warm_up = time.process_time()
            self._start = self._progress.warm_up - self._progress.spent
            search(self._test, seed, sys.maxsize)
        except Exception:
            # Hypothesis raises other errors too once it has a failure, if that depends on state.
            if not self._progress.found:
                traceback.print_exc()
                os._exit(1)
        self._note_time()
        os._exit(0)

    def run(self, task: dict[str, Any], start_up: float) -> dict[str, Any]:
        progress = self._progress
        # An input that ends the correct kernel is a false alarm too. The search goes on afresh.
        for seed in range(task["seed"], task["seed"] + MOST_STARTS):
            progress.in_correct_kernel = False
            child = os.fork()
            if child == 0:
                self._search(task, seed)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if progress.found or not progress.in_correct_kernel:
                break
            progress.false_alarms += 1
        else:
            status = 1
        # A stray write may end the process at any later time, but none comes before a call.
        if status > 0 or status == -signal.SIGALRM or (status < 0 and not progress.calls):
            raise SystemExit(f"the test of {self._faulty.name.decode()} ended with {status}")
        return {
            "found": bool(progress.found) or status < 0,
            "died": status < 0,
            "search": progress.search,
            "whole": start_up + progress.warm_up + progress.spent,
            **{name: getattr(progress, name) for name in ("cases", "false_alarms", "invalid")},
        }


def main(task: dict[str, Any]) -> None:
    ctypes.CDLL(task["hooks"], ctypes.RTLD_GLOBAL)
    faulty = {kernel.name.decode(): kernel for kernel in kernels_of(task["faulty"])}
    correct = {(k.op, dtype): k for k in kernels_of(task["correct"]) for dtype in words(k.dtypes)}
    search_by(task["method"])(lambda source: None, task["seed"], 1)
    # A test of one op would name its reference and its shapes, and not look them up.
    start_up = time.process_time()
    ops = {op["name"]: op for op in json.loads(subprocess.check_output(["kerf", "ops", "--json"]))}
    references = {kernel.op: kernel for kernel in reversed(load_torch("cpu").kernels)}
    gc.freeze()
    for fault in task["faults"]:
        kernel = faulty[fault["kernel"]]
        op = kernel.op.decode()
        try:
            if fault["checks"][0] in NEEDS_MORE:
                raise LeftOutError(NEEDS_MORE[fault["checks"][0]])
            if op not in ops:
                raise LeftOutError("an extension")
            problem = Problem(kernel, ops[op], references.get(op))
            result = Hunt(problem, kernel, correct[kernel.op, problem.dtype]).run(task, start_up)
        except LeftOutError as reason:
            result = {"left_out": str(reason)}
        print(json.dumps({"kernel": fault["kernel"], **result}), flush=True)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
