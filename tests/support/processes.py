"""Finds the processes of a run of kerf."""

import contextlib
import time
from pathlib import Path

from support.running import PATIENCE


def processes_in(folder):
    """Those that work in the folder, whichever group or parent they have by now."""
    found = []
    for cwd in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if cwd.readlink() == folder.resolve():
                found.append(int(cwd.parent.name))
    return found


def is_kerfs_own(pid):
    """False for a kernel's daemon, also for one that died before it could leave the session."""
    try:
        state, _, _, session = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:4]
    except OSError:
        return False
    return state != "Z" and int(session) != pid


def cpu_ticks_of(pid):
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])
    return 0


def lineage(pid):
    """The process, its first child that is no daemon, that one's, and so on."""
    try:
        listed = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        children = [child for child in map(int, listed) if is_kerfs_own(child)]
    except OSError:
        return [pid]
    return [pid, *(lineage(children[0]) if children else [])]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE / 10
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result
