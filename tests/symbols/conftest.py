"""The fixtures' libraries, built once for each test file."""

import shlex
from pathlib import Path

import pytest

from support.compiling import compile_library


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """built("correct", FLAG..., compiler=...) gives the library's path."""
    folder = tmp_path_factory.mktemp("libraries")

    def build(name, *flags, compiler="gcc"):
        library = folder / f"lib{name}-{compiler}{''.join(flags).replace(':', '')}.so"
        if not library.exists():
            compile_library(Path(__file__).parent / f"{name}.c", library, *flags, compiler=compiler)
        return library

    return build


@pytest.fixture
def fuzz(kerf):
    """fuzz(LIBRARY, "SYMBOL OP OPTION...")"""

    def run(library, line, runs=400):
        symbol, op, *options = shlex.split(line)
        return kerf("fuzz", f"{library}:{symbol}", "--op", op, "--runs", runs, *options)

    return run


@pytest.fixture
def replay(kerf):
    """Runs the first replay line that a run printed."""
    return lambda run: kerf.shell(run.stdout.split("replay: ")[1].splitlines()[0])
