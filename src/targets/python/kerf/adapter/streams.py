"""Keeps the standard streams, which anyone may use, apart from the connection to kerf."""

import os
import sys

from kerf.adapter.wire import Connection


def take_connection() -> Connection:
    """Afterwards stdin is empty and stdout goes to the log."""
    connection = Connection(os.dup(0), os.dup(1))
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    # Line by line, so that the log has what was printed before a crash.
    sys.stdout.close()
    reopen_closed_streams()
    return connection


def reopen_closed_streams() -> None:
    """Spares a call the consequences of an earlier one's `sys.stdout.close()`."""
    try:
        if not (sys.stdout.closed or sys.stderr.closed):
            return
    except AttributeError:  # the kernel has put something else in a stream's place
        pass
    for name, fd in (("stdout", 1), ("stderr", 2)):
        if getattr(getattr(sys, name, None), "closed", False):
            stream = os.fdopen(fd, "w", 1, "utf-8", "backslashreplace", closefd=False)
            setattr(sys, name, stream)
            setattr(sys, f"__{name}__", stream)
