"""Builds a fixture into a shared library, as a user would."""

import os
import shutil
import subprocess

import pytest

from support.paths import ROOT


def compiler_path(compiler):
    if compiler == "clang":
        compiler = os.environ.get("KERF_TEST_CLANG") or shutil.which("clang-19") or "clang"
    return shutil.which(compiler) or pytest.skip(f"{compiler} is not installed")


def compile_library(source, library, *flags, compiler="gcc"):
    command = [compiler_path(compiler), "-O2", "-shared", "-fPIC", f"-I{ROOT}/src/include"]
    command += [source, "-o", library, *flags, "-lm"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return library
