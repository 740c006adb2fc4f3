"""The Python adapter's forked sessions, driven as kerf drives them."""

import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys

import pytest

from support.paths import BUILD

PATIENCE = 60

# The first input says what to do. Calls report the process and count themselves.
FUNCTION = """
import os, signal, time
import numpy as np
calls = 0
def act(x):
    global calls
    calls += 1
    print("call", calls)
    if x[0] == 1: os.kill(os.getpid(), signal.SIGFPE)
    if x[0] == 2: os._exit(3)
    if x[0] == 3: time.sleep(600)
    return np.array([os.getpid(), calls])
"""
REPORT, SIGNAL, EXIT, HANG = range(4)


class Session:
    def __init__(self, control, log):
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(PATIENCE)
        with theirs, open(log, "ab") as file:
            socket.send_fds(control, [b"s"], [theirs.fileno(), file.fileno()])
        self.reader = self.socket.makefile("rb")
        assert json.loads(self.reader.readline()) == {"status": "ready"}

    def send(self, action):
        x = {"name": "x", "dtype": "f32", "shape": [1], "bytes": 4}
        request = {"call": "forward", "kernel": 0, "op": "exp", "dtype": "f32", "inputs": [x]}
        self.socket.sendall(json.dumps(request).encode() + b"\n" + struct.pack("<f", action))

    def process_and_calls(self):
        self.send(REPORT)
        assert json.loads(self.reader.readline())["status"] == "ok"
        return struct.unpack("<2q", self.reader.read(16))

    def start_hanging(self):
        """Returns a descriptor that becomes readable when the process ends."""
        process = os.pidfd_open(self.process_and_calls()[0])
        self.send(HANG)
        return process

    def close(self):
        self.reader.close()
        self.socket.close()


class Adapter:
    def __init__(self, folder):
        self.folder = folder
        (folder / "acts.py").write_text(FUNCTION)
        self.control, theirs = socket.socketpair()
        serve = [sys.executable, BUILD / "adapters/python/serve.py", "py:acts:act", "--op", "exp"]
        with theirs:
            self.process = subprocess.Popen(serve, stdin=theirs, stdout=theirs, cwd=folder)
        with self.control.makefile() as reader:
            assert json.loads(reader.readline())["forks"]

    def session(self, log="log"):
        return Session(self.control, self.folder / log)


@pytest.fixture
def adapter(tmp_path):
    started = Adapter(tmp_path)
    yield started
    started.process.kill()
    started.process.wait()


def ends(process):
    return bool(select.select([process], [], [], PATIENCE)[0])


def test_each_session_has_its_own_state_and_log(adapter, tmp_path):
    first = adapter.session("first")
    assert [first.process_and_calls()[1] for _ in range(2)] == [1, 2]
    assert adapter.session("second").process_and_calls()[1] == 1
    assert (tmp_path / "first").read_text() == "call 1\ncall 2\n"
    assert (tmp_path / "second").read_text() == "call 1\n"


@pytest.mark.parametrize(
    ("action", "how"), [(SIGNAL, {"signal": signal.SIGFPE}), (EXIT, {"exit": 3})]
)
def test_death_is_announced_and_spares_the_other_sessions(adapter, action, how):
    doomed, other = adapter.session(), adapter.session()
    doomed.send(action)
    assert json.loads(doomed.reader.read()) == {"status": "died", **how}
    assert other.process_and_calls()[1] == 1


def test_closing_a_session_mid_call_kills_it(adapter):
    session, other = adapter.session(), adapter.session()
    process = session.start_hanging()
    session.close()
    assert ends(process)
    assert other.process_and_calls()[1] == 1


def test_closing_the_first_connection_ends_everything(adapter):
    session = adapter.session()
    process = session.start_hanging()
    adapter.control.close()
    assert ends(process)
    assert adapter.process.wait(PATIENCE) == 0


def test_no_session_outlives_a_killed_parent(adapter):
    session = adapter.session()
    process = session.start_hanging()
    adapter.process.kill()
    assert ends(process)
