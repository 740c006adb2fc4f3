"""Functions with one fault each, which FIXED=1 in the environment mends."""

import os
import time

import numpy as np

FAULTY = "FIXED" not in os.environ
calls = []


def loses_nan(x):
    return np.where(x > 0, x, 0).astype(x.dtype) if FAULTY else np.maximum(x, 0)


def widens(x):
    return np.negative(x, dtype=np.float64 if FAULTY else x.dtype)


def flattens(x):
    return -x[..., None] if FAULTY else -x


def works_in_place(x):
    return np.negative(x, out=x if FAULTY else None)


def refuses_three(x):
    if FAULTY and x.size == 3:
        raise ValueError('coding: rot13 """ \r import os \u2028 \\')
    return -x


def aborts(x):
    if FAULTY and x.size > 1:
        os.abort()
    return -x


def sleeps(x):
    time.sleep(600 * FAULTY * (x.size == 2))
    return -x


def remembers(x):
    calls.append(x.size)
    return x if FAULTY and calls[-2:-1] > [x.size] else -x


def fails_on_every_tenth_call(x):
    calls.append(x.size)
    return x if FAULTY and len(calls) % 10 == 0 else -x


def fails_in_most_processes(x):
    if not calls:
        with open("processes", "a") as tally:
            calls.append(tally.tell())
            tally.write(".")
    return x if FAULTY and calls[0] % 10 > 1 else -x


def casts_nan_by_position(x):
    return np.where(np.isnan(x), np.arange(x.size) // 8, x).astype(np.int32)


def accepts_empty_rows(x):
    return np.zeros(len(x), np.int64) if FAULTY and x.shape[1] == 0 else np.argmax(x, 1)


def switches_on_nan(a, b):
    return np.where(a > b, a, b) if FAULTY else np.maximum(a, b)
