"""Fixtures for the end-to-end tests."""

import os
from collections import Counter
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.compiling import compile_library  # noqa: E402
from support.running import Kerf  # noqa: E402

# oneDNN, which is also inside torch and TensorFlow, has further faults with AMX and AVX512-FP16.
os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX512_CORE_BF16"


@pytest.fixture
def kerf(tmp_path):
    """kerf(ARG...) runs in tmp_path, and gives a Run with a validated report."""
    return Kerf(tmp_path)


@pytest.fixture(scope="module")
def module_kerf(tmp_path_factory):
    """The same, for a run that several tests look at."""
    return Kerf(tmp_path_factory.mktemp("module"))


@pytest.fixture
def library(tmp_path, request):
    """library("fixture.c", FLAG..., compiler="gcc" or "clang") gives "./libfixture.so".

    The source is relative to the test's file, and the result to where `kerf` runs.
    """

    def build(source, *flags, compiler="gcc", name=None):
        name = name or f"lib{Path(source).stem}.so"
        source = Path(request.module.__file__).parent / source
        compile_library(source, tmp_path / name, *flags, compiler=compiler)
        return f"./{name}"

    return build


def pytest_terminal_summary(terminalreporter):
    """Notes the skips for ctest's summary."""
    skipped = terminalreporter.stats.get("skipped", [])
    if not skipped or "KERF_TEST_SKIPS" not in os.environ:
        return
    reasons = Counter((skip.nodeid.split("::")[0], skip.longrepr[2]) for skip in skipped)
    with open(os.environ["KERF_TEST_SKIPS"], "a") as skips:
        for (file, reason), count in reasons.items():
            skips.write(f"  {file} ({count}): {reason.removeprefix('Skipped: ')}\n")
