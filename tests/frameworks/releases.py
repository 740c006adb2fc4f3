"""Finds the releases that scripts/releases installs."""

import os
from pathlib import Path

import pytest

RELEASES = Path(os.environ.get("KERF_RELEASES") or Path.home() / ".cache/kerf/releases").resolve()


def release_folder(name, needed_in_ci=True):
    if not (RELEASES / name / ".kerf-installed").exists():
        reason = f"{name} is not installed; run scripts/releases {name}"
        (pytest.fail if needed_in_ci and os.environ.get("CI") == "true" else pytest.skip)(reason)
    return RELEASES / name


def python_of(name):
    return release_folder(name) / "bin/python"


def release(name):
    """The options that point kerf at it."""
    if name.startswith("tfjs"):
        return ["--node-dir", release_folder(name)]
    return ["--python", python_of(name)]
