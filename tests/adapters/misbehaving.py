"""Functions for the op exp that do what they should not."""

import ctypes
import io
import os
import sys
import time

import numpy as np

print("noise while importing")


def prints(x):
    print('{"status": "died", "signal": 11}')
    os.write(1, b"\xff\n")
    ctypes.CDLL(None).puts(b"from C")
    return np.exp(x)


def closes_stdout(x):
    print("still open")
    sys.stdout.close()
    return np.exp(x)


def replaces_stdout(x):
    sys.stdout = io.StringIO()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    return np.exp(x)


def reads_stdin(x):
    sys.stdin.read()
    return np.exp(x)


def forks(x):
    if child := os.fork():
        os.waitpid(child, 0)
    return np.exp(x)


def returns_a_strided_big_endian_view(x):
    return np.exp(x[::-1]).astype(">f4")[::-1]


def raises(x):
    if x.size == 3:
        raise ValueError("three is a crowd \udcff")
    return np.exp(x)


def exits(x):
    sys.exit("no thanks")


def returns_nothing(x):
    np.exp(x)


def returns_text(x):
    return "e"


def widens(x):
    return np.exp(x.astype(np.float64))


def returns_complex(x):
    return np.exp(x).astype(np.complex64)


def adds_an_axis(x):
    return np.exp(x)[None]


def works_in_place(x):
    return np.exp(x, out=x)


def crashes(x):
    if x.size >= 3:
        print("bad tile size")
        ctypes.string_at(0)
    return np.exp(x)


def crashes_far_down(x):
    def descend(depth):
        return descend(depth - 1) if depth else ctypes.pythonapi.Py_FatalError(b"tile: too wide")

    return descend(30)


def quits(x):
    if x.size >= 3:
        os._exit(3)
    return np.exp(x)


def hangs(x):
    if x.size >= 3:
        time.sleep(600)
    return np.exp(x)


def closes_every_descriptor(x):
    if x.size >= 3:
        os.closerange(0, 256)
    return np.exp(x)


HOARD = []


def allocates_without_end(x):
    while x.size >= 3:
        HOARD.append(np.ones(1 << 17))
    return np.exp(x)


def leaks(x):
    HOARD.append(np.ones(1 << 15))
    # 500 MiB in one process: kerf has let it grow.
    assert len(HOARD) < 2000
    return np.exp(x)


def is_sometimes_wrong(x):
    return np.exp(x) + np.float32(os.urandom(1)[0] < 64)
