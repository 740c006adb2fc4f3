"""Declares Python functions as kernels, and runs kerf on them from a test. See docs/python.md."""

from kerf.checking import CouldNotRun, check
from kerf.declaration import Unsupported, kernel

__all__ = ["CouldNotRun", "Unsupported", "check", "kernel"]
