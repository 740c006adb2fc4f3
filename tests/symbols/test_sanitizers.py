"""Libraries built with sanitizers or fast maths need nothing more from the user."""

import os
import re
from pathlib import Path

import pytest

from support.running import without_own_sanitizers

# gcc's ASan cannot share a process with clang's.
COMPILERS = [pytest.param("gcc", marks=without_own_sanitizers), "clang"]
pytestmark = pytest.mark.parametrize("compiler", COMPILERS)
BOTH = ("-g", "-fsanitize=address,undefined")


def sole_error(run):
    assert run.status == 1, run.output
    (error,) = run.errors
    return error


def test_correct_kernel_passes_under_both_sanitizers(fuzz, built, compiler):
    run = fuzz(built("sanitized", *BOTH, compiler=compiler), "exp_correct exp", runs=1000)
    assert (run.status, run.errors) == (0, []), run.output


def test_address_report_is_a_memory_finding_that_replays(fuzz, built, replay, compiler):
    library = built("sanitized", "-g", "-fsanitize=address", compiler=compiler)
    run = fuzz(library, "exp_overruns_scratch exp", runs=100)
    error = sole_error(run)
    assert (error["check"], error["input_elements"]) == ("memory", 7)
    assert "heap-buffer-overflow" in error["message"]
    assert "exp_overruns_scratch" in error["message"]
    assert "heap-buffer-overflow" in replay(run).stdout


def test_source_line_is_named_without_llvms_symbolizer(kerf, built, compiler, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    places = [Path(place) for place in reversed(os.get_exec_path())]
    for name, program in {one.name: one for place in places for one in place.glob("*")}.items():
        if not name.startswith("llvm-symbolizer"):
            (folder / name).symlink_to(program)
    library = built("sanitized", "-g", "-fsanitize=address", compiler=compiler)
    search = [f"{library}:exp_overruns_scratch", "--op", "exp", "--runs", 100, "--fail-fast"]
    run = kerf("fuzz", *search, env={"PATH": str(folder)})
    assert re.search(r"sanitized.c:\d+ in exp_overruns_scratch", sole_error(run)["message"])
    assert "ffi_" not in run.stdout


def test_read_within_the_alignments_slack_is_seen(fuzz, built, compiler):
    library = built("sanitized", "-g", "-fsanitize=address", compiler=compiler)
    error = sole_error(fuzz(library, "exp_reads_whole_eights exp --align 32", runs=30))
    assert "beside a tensor" in error["message"]


def test_undefined_behaviour_is_a_crash_finding(fuzz, built, compiler):
    library = built("sanitized", "-fsanitize=undefined", compiler=compiler)
    run = fuzz(library, "exp_overflows_int exp", runs=100)
    error = sole_error(run)
    assert "5 * 500000000 cannot be represented" in run.stdout
    assert (error["check"], error["input_elements"]) == ("crash", 5)
    assert "signed-integer-overflow" in error["message"]


@without_own_sanitizers
@pytest.mark.parametrize("symbol", ["exp_frees_twice", "exp_overruns_scratch"])
def test_heap_damage_is_a_finding_without_a_sanitizer(fuzz, built, replay, compiler, symbol):
    run = fuzz(built("sanitized", compiler=compiler), f"{symbol} exp", runs=100)
    assert sole_error(run)["check"] == "crash"
    assert "SIGABRT" in replay(run).stdout


def test_fast_maths_flushes_the_kernels_subnormals_and_not_the_oracles(fuzz, built, compiler):
    # Newer compilers leave the code that sets the mode out of a shared library unless asked.
    flags = ["-ffast-math", "-fno-finite-math-only", "-l:crtfastmath.o"]
    run = fuzz(built("correct", *flags, compiler=compiler), "sum_returned sum --returns y")
    assert (run.status, run.errors) == (0, []), run.output
    assert "flush" in {finding["check"] for finding in run.findings}
