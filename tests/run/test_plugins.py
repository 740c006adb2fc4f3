"""A user's plugin, however it was compiled and however it behaves."""

import re

import pytest

from support.running import read_until

INSTRUMENTED = [
    ("gcc", "-fsanitize-coverage=trace-pc"),
    ("clang", "-fsanitize-coverage=trace-pc-guard"),
    ("clang", "-fsanitize=fuzzer-no-link"),
]
BUILDS = [
    ("gcc", "-O2"),
    ("clang", "-O2"),
    ("gcc", "-fsanitize-coverage=trace-pc,trace-cmp"),
    *INSTRUMENTED,
]
TYPED_CASE = {"op": "sum", "inputs": {"x": [[1, 2]]}}


def failures(run):
    return [(error["check"], error["input_elements"]) for error in run.errors]


@pytest.mark.parametrize(("compiler", "flag"), BUILDS)
def test_correct_plugin_passes_and_faulty_one_fails(kerf, library, compiler, flag):
    right = kerf("fuzz", library("plugin.c", flag, compiler=compiler), "--runs", 1500)
    assert right.status == 0, right.output
    assert right.report["target"]["version"] == "2.5"
    assert right.report["summary"]["engines"]["libfuzzer"] > 0
    faulty = library("plugin.c", flag, "-DDROPS_TAIL", compiler=compiler)
    assert failures(kerf("fuzz", faulty, "--runs", 1500)) == [("value", 9)]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_flush_to_zero_from_fast_math_stays_with_the_kernel(kerf, library, compiler):
    # Newer compilers no longer link this start-up code into a library by themselves.
    start_up = ["-ffast-math", "-l:crtfastmath.o"]
    run = kerf("fuzz", library("plugin.c", *start_up, compiler=compiler), "--runs", 3000)
    assert run.status == 0, run.output
    # Were the oracle to flush too, it would agree with the kernel.
    assert "flush" in [finding["check"] for finding in run.findings]


LIBFUZZER_ALONE = ["--engine", "libfuzzer", "--max-elements", 32]


@pytest.mark.parametrize(("compiler", "flag"), INSTRUMENTED)
def test_libfuzzer_follows_coverage_through_eight_gates(kerf, library, compiler, flag):
    plugin = library("plugin.c", flag, "-DLOCKED", compiler=compiler)
    # This usually takes about a tenth of the budget.
    with kerf.start("fuzz", plugin, *LIBFUZZER_ALONE, "--runs", 2_000_000) as process:
        read_until(process, "found a fault")
        process.terminate()
        assert "error[rejected]" in process.stdout.read()


def test_gates_hold_without_coverage(kerf, library):
    plugin = library("plugin.c", "-DLOCKED")
    assert kerf("fuzz", plugin, *LIBFUZZER_ALONE, "--runs", 400_000).status == 0


def test_overread_of_one_element_is_a_memory_error(kerf, library):
    run = kerf("fuzz", library("plugin.c", "-DOVERREADS"), "--runs", 500)
    assert failures(run) == [("memory", 1)]


def test_exit_with_status_0_is_a_crash(kerf, library):
    run = kerf("fuzz", library("plugin.c", "-DEXITS"), "--runs", 500)
    assert [error["check"] for error in run.errors] == ["crash"]


def test_slow_first_call_is_no_hang(kerf, library):
    run = kerf("fuzz", library("plugin.c", "-DWARMS_UP"), "--runs", 30, "--engine", "edges")
    assert run.status == 0, run.output
    assert (run.report["summary"]["failed"], run.report["summary"]["skipped"]) == (0, 0)


@pytest.mark.parametrize(("fault", "words"), [("FAILS_LATE", "SIGABRT"), ("HANGS_LATE", "return")])
def test_failure_that_does_not_replay_is_neither_a_finding_nor_green(kerf, library, fault, words):
    plugin = library("plugin.c", f"-D{fault}")
    run = kerf("fuzz", plugin, "--runs", 3100, "--engine", "random", "--timeout", "1s")
    assert (run.status, run.errors) == (2, [])
    assert words in run.report["problems"][0]


def test_what_a_kernel_prints_stays_out_of_the_output(kerf, library):
    run = kerf("fuzz", library("plugin.c", "-DCHATTY"), "--runs", 2000)
    assert run.status == 0
    assert "chatter" not in run.output


def test_plugin_that_supports_nothing_cannot_pass(kerf, library):
    plugin = library("plugin.c", "-DUNSUPPORTED")
    assert "no result was judged" in kerf("fuzz", plugin, "--runs", 200).complaint()
    assert kerf("repro", kerf.write("case.json", TYPED_CASE), "--target", plugin).status == 2


def test_plugin_named_in_a_case_is_loaded_only_with_target(kerf, library):
    plugin = library("plugin.c", "-DMARKS_LOADING")
    case = kerf.write("corpus/case.json", TYPED_CASE | {"target": plugin})
    assert "--target" in kerf("repro", case).complaint()
    assert kerf("corpus", "run", "reference", "--corpus", "corpus").status == 0
    assert not (kerf.folder / "loaded").exists()
    assert kerf("repro", case, "--target", plugin).status == 0
    assert (kerf.folder / "loaded").exists()


def test_replay_line_survives_awkward_paths(kerf, library):
    plugin = library("plugin.c", "-DDROPS_TAIL", name="it's my $lib.so")
    run = kerf("fuzz", plugin, "--runs", 500, "--out", "out (é)")
    (line,) = re.findall(r"replay: (.*)", run.stdout)
    assert kerf.shell(line).status == 1
    assert kerf.shell(f"{line} --target reference").status == 0
