from functools import cache
from pathlib import Path

import pytest

from support.compiling import compile_library


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    """kernels("bf16", faulty=True) gives the path of kernels.c, built so."""
    folder = tmp_path_factory.mktemp("kernels")

    @cache
    def build(dtype="f32", faulty=False):
        flags = ["-DBF16"] * (dtype == "bf16") + ["-DFAULTY"] * faulty
        library = folder / f"lib{dtype}{'-faulty' * faulty}.so"
        return compile_library(Path(__file__).parent / "kernels.c", library, *flags)

    return build
