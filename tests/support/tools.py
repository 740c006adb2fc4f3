"""Finds what scripts/test-tools installs, and runs programs other than kerf."""

import os
import shutil
import subprocess

import pytest

from support.paths import ROOT

# Only there so that a stuck build ends.
PATIENCE = 1800


def absent(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    return found or absent(f"{name} is not installed; run scripts/test-tools")


def tool_file(relative):
    path = ROOT / "build/tools" / relative
    return path if path.exists() else absent(f"{path.name} is missing; run scripts/test-tools")


def call(*command, cwd=None, env=None, status=0):
    """Gives all its output. `env` adds to the environment; `status=None` admits any but 0."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode != 0 if status is None else done.returncode == status, done.stdout
    return done.stdout
