"""Runs kerf as a user would, in a folder of its own."""

import contextlib
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.paths import KERF, SANITIZED
from support.schemas import read_valid

# Only there so that a stuck run ends; no test measures time.
PATIENCE = 3000 if SANITIZED else 600

without_own_sanitizers = pytest.mark.skipif(
    SANITIZED, reason="it needs a kerf with glibc's heap and no sanitizer runtime of its own"
)


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    out: Path
    report: dict | None  # None unless this run wrote one

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def errors(self):
        return [finding for finding in self.findings if finding["severity"] == "error"]

    def case(self, finding):
        return read_valid("case", self.out / finding["case"])

    def complaint(self):
        """The one line with which kerf turned down bad input."""
        assert self.status == 2, self.output
        assert len(self.stderr.splitlines()) == 1, self.output
        return self.stderr.strip()


class Kerf:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, env=None):
        """kerf("fuzz", "faulty", "--runs", 100); `env` adds to the environment."""
        words = [str(argument) for argument in arguments]
        out = words[words.index("--out") + 1] if "--out" in words[:-1] else "kerf-out"
        return self._run([KERF, *words], self.folder / out, env or {})

    def shell(self, line):
        """Runs a command line that kerf printed, with kerf on PATH."""
        path = f"{KERF.parent}{os.pathsep}{os.environ['PATH']}"
        return self._run(["sh", "-c", line], self.folder / "kerf-out", {"PATH": path})

    def within_memory(self, megabytes, arguments):
        """Runs `kerf ARGUMENTS`, and makes it fail if it asks for more."""
        limit = f"ulimit -v {megabytes * 1000};"
        if SANITIZED:
            # ASan reserves terabytes, so only single allocations can be limited.
            limit = f"ASAN_OPTIONS=max_allocation_size_mb={megabytes}:allocator_may_return_null=0"
        return self.shell(f"{limit} kerf {arguments}")

    @contextlib.contextmanager
    def start(self, *arguments, env=None):
        """Gives the running process, in a group of its own and with all its output on stdout."""
        with subprocess.Popen(
            [KERF, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def write(self, name, content):
        """Writes text as it is and anything else as JSON, and returns the name."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return name

    def _run(self, command, out, env):
        report = out / "report.json"
        before = _identity(report)
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        written = _identity(report) not in (None, before)
        parsed = read_valid("report", report) if written else None
        return Run(done.returncode, done.stdout, done.stderr, out, parsed)


def read_until(process, words):
    assert any(words in line for line in process.stdout), f"kerf ended without saying '{words}'"


def _identity(path):
    return (path.stat().st_ino, path.stat().st_mtime_ns) if os.path.isfile(path) else None
