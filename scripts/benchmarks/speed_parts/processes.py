"""Runs a command and measures it, with all its descendants."""

import contextlib
import ctypes
import os
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

PR_SET_CHILD_SUBREAPER = 36
WATCH_INTERVAL = 0.05


class Usage(NamedTuple):
    status: int
    stdout: str
    stderr: str
    cpu: float
    wall: float


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(
    command: Sequence[object],
    folder: Path,
    env: dict[str, str] | None = None,
    watch: Callable[[int], None] | None = None,
    one_core: bool = False,
) -> Usage:
    """One at a time. `watch` gets the command's process id again and again while it runs."""
    # A process counts only once it has been waited for, so orphans must come here.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    words = [str(word) for word in command]
    if one_core:
        words = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0))), *words]
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        cpu, wall = cpu_of_children(), time.monotonic()
        environment = os.environ | (env or {})
        process = subprocess.Popen(words, cwd=folder, env=environment, stdout=stdout, stderr=stderr)
        while watch and process.poll() is None:
            watch(process.pid)
            time.sleep(WATCH_INTERVAL)
        status = process.wait()
        wall = time.monotonic() - wall
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
        stdout.seek(0)
        stderr.seek(0)
        return Usage(status, stdout.read(), stderr.read(), cpu_of_children() - cpu, wall)


def peak_megabytes_below(pid: int) -> float:
    """The sum over the live descendants of each one's peak resident memory."""
    total = 0.0
    # Any of them may end at any moment.
    with contextlib.suppress(OSError):
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{child}/status").read_text())
            total += (int(peak[1]) / 1024 if peak else 0) + peak_megabytes_below(int(child))
    return total
