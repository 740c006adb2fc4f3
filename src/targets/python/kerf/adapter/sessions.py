"""Forks a fresh process for each session that kerf asks for, so that imports happen only once."""

import array
import contextlib
import ctypes
import gc
import json
import os
import select
import signal
import socket
import stat
import time
import traceback
from typing import Dict, List

from kerf.adapter.calls import serve_calls
from kerf.adapter.target import Target
from kerf.adapter.wire import Connection

PR_SET_PDEATHSIG = 1
LONGEST_DEATH = 5  # seconds


def can_fork(connection: Connection) -> bool:
    """CUDA, OpenMP, and the runtimes of JAX and TensorFlow each start threads when first used."""
    is_socket = stat.S_ISSOCK(os.fstat(connection.read_fd).st_mode)
    try:
        return is_socket and len(os.listdir("/proc/self/task")) == 1
    except OSError:
        return False


def fork_bound_child() -> int:
    """Like os.fork, but the child dies with this process."""
    parent = os.getpid()
    child = os.fork()
    if child == 0:
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent:
            os._exit(0)
    return child


def wait_for_end(child: int) -> None:
    """The next session may need its device. One that a debugger holds may never end."""
    deadline = time.monotonic() + LONGEST_DEATH
    while time.monotonic() < deadline and not os.waitid(
        os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT
    ):
        time.sleep(0.0005)


def receive_descriptors(control: socket.socket) -> List[int]:
    """Empty once kerf has closed its end."""
    fds = array.array("i")
    with contextlib.suppress(ConnectionError):
        room = socket.CMSG_SPACE(2 * fds.itemsize)
        for _, _, data in control.recvmsg(1, room, socket.MSG_CMSG_CLOEXEC)[1]:
            fds.frombytes(data)
    return list(fds)


class SessionServer:
    def __init__(self, connection: Connection, target: Target) -> None:
        self._target = target
        self._control = socket.socket(fileno=os.dup(connection.read_fd))
        connection.close()
        self._sessions: Dict[int, socket.socket] = {}  # by process id
        self._child_ended, self._wakeup = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._poll = select.poll()
        self._poll.register(self._control, select.POLLIN)
        self._poll.register(self._child_ended, select.POLLIN)

    def run(self) -> None:
        # A full collection in a session would copy every page that the imports filled.
        if hasattr(gc, "freeze"):
            gc.freeze()
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._wakeup)
        while self._handle_events():
            pass
        for child in self._sessions:
            os.kill(child, signal.SIGKILL)
        for child in self._sessions:
            os.waitpid(child, 0)

    def _handle_events(self) -> bool:
        ready = {fd for fd, _ in self._poll.poll()}
        for child, session in self._sessions.items():
            if session.fileno() in ready:
                self._poll.unregister(session)
                os.kill(child, signal.SIGKILL)
                wait_for_end(child)
        if self._child_ended in ready:
            os.read(self._child_ended, 4096)
            self._report_deaths()
        if self._control.fileno() in ready:
            descriptors = receive_descriptors(self._control)
            if not descriptors:
                return False
            self._open_session(*descriptors)
        return True

    def _report_deaths(self) -> None:
        for child in list(self._sessions):
            ended, status = os.waitpid(child, os.WNOHANG)
            if not ended:
                continue
            if os.WIFSIGNALED(status):
                notice = {"status": "died", "signal": os.WTERMSIG(status)}
            else:
                notice = {"status": "died", "exit": os.WEXITSTATUS(status)}
            with self._sessions.pop(child) as session:
                with contextlib.suppress(KeyError):  # kerf has hung up
                    self._poll.unregister(session)
                with contextlib.suppress(OSError):
                    session.send(f"\n{json.dumps(notice)}\n".encode(), socket.MSG_DONTWAIT)

    def _open_session(self, session_fd: int, log_fd: int) -> None:
        child = fork_bound_child()
        if child == 0:
            try:
                self._serve_session(session_fd, log_fd)
                os._exit(0)
            except BaseException:
                os.write(2, traceback.format_exc().encode(errors="replace"))
            finally:
                os._exit(1)
        os.close(log_fd)
        self._sessions[child] = socket.socket(fileno=session_fd)
        self._poll.register(session_fd, select.POLLRDHUP)

    def _serve_session(self, session_fd: int, log_fd: int) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for inherited in [self._control, *self._sessions.values()]:
            inherited.close()
        os.dup2(log_fd, 1)
        os.dup2(log_fd, 2)
        for fd in (log_fd, self._child_ended, self._wakeup):
            os.close(fd)
        self._target.start()
        connection = Connection(session_fd, session_fd)
        connection.send({"status": "ready"})
        serve_calls(connection, self._target.kernels)
