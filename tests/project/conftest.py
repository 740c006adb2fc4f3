import pytest


@pytest.fixture
def build(library):
    """build("DROPS_TAIL") compiles ./libkernels.so with those faults, and gives its sum."""

    def compile_with(*faults):
        return library("kernels.c", "-lm", *(f"-D{fault}" for fault in faults)) + ":row_sum"

    return compile_with
