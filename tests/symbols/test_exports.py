"""An exported C program calls a bare function as kerf did, and fails until that is fixed."""

import shlex

import pytest

from support.exporting import execute, export, replay_words, run_c
from support.running import without_own_sanitizers
from symbols.test_signatures import CORRECT


@pytest.mark.parametrize("line", CORRECT)
def test_program_passes_for_a_correct_function_of_any_signature(kerf, built, line):
    symbol, op, *options = shlex.split(line)
    target = f"{built('correct')}:{symbol}"
    selection = ["--op", op, "--runs", 1, "--max-elements", 200, "--corpus", "cases", *options]
    assert kerf("corpus", "generate", target, *selection).status in (0, 2)
    if "--dtype" in options:
        del options[options.index("--dtype") : options.index("--dtype") + 2]
    cases = sorted((kerf.folder / "cases").rglob("*.json"), key=lambda case: case.stat().st_size)
    program = export(kerf, ["repro", cases[-1], "--target", target, *options], "repro.c")
    assert "wrong += check(" in program.read_text()
    done = run_c(program)
    assert (done.returncode, done.stdout) == (0, "passed\n")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    ("line", "fix", "words"),
    [
        ("exp_always_off exp", "exp_array", "y[0] = 1.5, expected 1\n"),
        ("exp_one_too_many exp", "exp_array", "Segmentation fault"),
        (
            "exp_forward exp --backward exp_gradient_ignores_dy --backward-args y,dx,dy,n",
            "void exp_forward(float* x, float* y, long n) { while (n--) y[n] = expf(x[n]); }"
            "void exp_gradient_ignores_dy(float* y, float* dx, float* dy, long n) {"
            "  while (n--) dx[n] = y[n] * dy[n]; }",
            "dx[0] = ",
        ),
        (
            "exp_refuses_five exp --returns status",
            "int exp_refuses_five(float* x, float* y, long n) {"
            "  while (n--) y[n] = expf(x[n]); return 0; }",
            "refused a valid input",
        ),
        (
            "sum_clears_padding sum --args x,y,rows,cols,incy",
            "void sum_clears_padding(float* x, float* y, long rows, long cols, long incy) {"
            "  for (long i = 0; i < rows; ++i) {"
            "    y[i * incy] = 0; for (long j = 0; j < cols; ++j) y[i * incy] += *x++; } }",
            "a write outside y",
        ),
    ],
)
def test_program_fails_until_the_function_is_fixed(
    kerf, fuzz, built, library, line, fix, words, compiler
):
    program = export(kerf, replay_words(fuzz(built("faulty"), line, runs=100)), "repro.c")
    assert "kerf" not in program.read_text().split("*/", 1)[1]
    done = run_c(program, compiler=compiler)
    assert done.returncode not in (0, 2)
    assert words in done.stdout
    if fix.isidentifier():
        fixed = built("correct", f"-D{fix}={line.split()[0]}")
    else:
        fixed = library(kerf.folder / kerf.write("fixed.c", f"#include <math.h>\n{fix}"))
    assert run_c(program, fixed, compiler=compiler).returncode == 0


@without_own_sanitizers
@pytest.mark.parametrize(
    ("line", "flags", "compiler"),
    [
        ("exp_overruns_scratch exp", [], "gcc"),
        ("exp_overruns_scratch exp", ["-fsanitize=address"], "gcc"),
        ("exp_reads_whole_eights exp --align 32", ["-fsanitize=address"], "clang"),
        ("exp_overflows_int exp", ["-fsanitize=undefined"], "gcc"),
        ("exp_overflows_int exp", ["-fsanitize=undefined"], "clang"),
    ],
)
def test_heading_asks_for_the_checks_that_saw_the_fault(kerf, fuzz, built, line, flags, compiler):
    run = fuzz(built("sanitized", *flags, compiler=compiler), line, runs=40)
    program = export(kerf, replay_words(run), "repro.c")
    assert run_c(program).returncode not in (0, 2)
    fixed = built("correct", f"-Dexp_array={line.split()[0]}", *flags, compiler=compiler)
    assert run_c(program, fixed).returncode == 0


@without_own_sanitizers
def test_heap_overrun_shows_wherever_the_heap_lies(kerf, fuzz, built):
    run = fuzz(built("sanitized", compiler="gcc"), "exp_overruns_scratch exp", runs=40)
    program = export(kerf, replay_words(run), "repro.c")
    assert run_c(program).returncode == 1
    checked = "MALLOC_CHECK_=3 LD_PRELOAD=libc_malloc_debug.so.0 ./repro"
    runs = execute(["sh", "-c", f"for i in $(seq 1000); do {checked}; done"], program.parent)
    assert runs.stdout.count("Aborted") == 1000


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_narrow_floats_are_converted_as_kerf_does(kerf, library, dtype):
    """The bound of neg is exact, so each bit of the conversions counts."""
    source = "float neg(float x) { return -x * 1.0001F; } _Float16 half(_Float16 x) { return -x; }"
    target = library(kerf.folder / kerf.write("neg.c", source))
    x = [0, 6e-8, -3e-5, 1e-39, 0.333, -65504, 3e38 if dtype == "bf16" else 2, "inf", "nan"]
    case = kerf.write("case.json", {"op": "neg", "dtype": dtype, "inputs": {"x": x}})
    ways = [["neg", "--args", "x:f32", "--returns", "y:f32"], ["half", "--returns", "y"]]
    for symbol, *options in ways[: 2 if dtype == "f16" else 1]:
        program = export(kerf, ["repro", case, "--target", f"{target}:{symbol}", *options], "r.c")
        assert run_c(program).stdout == "passed\n"


def test_inputs_keep_every_bit(kerf, library):
    source = """#include <stdio.h>
    void neg(unsigned* x, unsigned* y, long n) {
      for (long i = 0; i < n; ++i) printf("%x ", x[i]), y[i] = x[i] ^ 1U << 31;
    }"""
    target = library(kerf.folder / kerf.write("neg.c", source)) + ":neg"
    for x, bits in [
        ([-0.0, 1e-45, 0.1, "nan"], "80000000 1 3dcccccd 7fc00000"),
        (["nan:0xffa00001", 0.1], "ffa00001 3dcccccd"),
    ]:
        case = kerf.write("case.json", {"op": "neg", "dtype": "f32", "inputs": {"x": x}})
        program = export(kerf, ["repro", case, "--target", target], "repro.c")
        assert run_c(program).stdout == f"{bits} passed\n"


def test_kernel_that_exits_with_zero_fails(kerf, fuzz, library):
    source = kerf.write("quits.c", "#include <stdlib.h>\nvoid quits(float* x) { exit(0); }")
    run = fuzz(library(kerf.folder / source), "quits exp", runs=5)
    assert run_c(export(kerf, replay_words(run), "repro.c")).returncode == 1


def test_tensors_of_a_formula_may_have_any_name(kerf, library):
    source = "void f(float* a, float* b, float* y, long n) { while (n--) y[n] = a[n] - b[n]; }"
    target = library(kerf.folder / kerf.write("f.c", source)) + ":f"
    run = kerf("fuzz", target, "--define", "at[n] = int[n] + check[n]", "--runs", 20)
    assert "at_[0] = " in run_c(export(kerf, replay_words(run), "repro.c")).stdout


SOMETIMES = """#include <stdio.h>
#include <stdlib.h>
static long calls, process = -1;
void softmax(float* x, float* y, long rows, long cols) {
  if (process < 0) {
    FILE* tally = fopen("processes", "a");
    process = ftell(tally), fputc('.', tally), fclose(tally);
  }
  for (long i = 0; i < rows * cols; ++i) y[i] = 1.0F / cols;
  if (++calls, WHEN) FAULT;
}"""


@pytest.mark.parametrize(
    ("when", "fault", "flaky", "words"),
    [
        ("calls % 50 == 0", "y[0] = 2", {"failed": 1, "of": 50, "per": "call"}, "y[0] = 2"),
        ("process % 3 == 2", "y[0] = 2", {"failed": 1, "of": 3, "per": "process"}, "y[0] = 2"),
        ("process % 3 == 2", "abort()", {"failed": 1, "of": 3, "per": "process"}, "Aborted"),
        # The case does not say that it is flaky, and the fault is gone when the program is planned.
        ("process < 2", "abort()", None, "Aborted"),
    ],
)
def test_program_repeats_a_flaky_case(kerf, library, when, fault, flaky, words):
    def build(condition, name):
        source = f"#define WHEN {condition}\n#define FAULT {fault}\n{SOMETIMES}"
        return library(kerf.folder / kerf.write(f"{name}.c", source), name=f"lib{name}.so")

    case = {"op": "softmax", "inputs": {"x": [[0, 0]]}} | ({"flaky": flaky} if flaky else {})
    target = f"{build(when, 'flaky')}:softmax"
    program = export(kerf, ["repro", kerf.write("c.json", case), "--target", target], "repro.c")
    assert "only sometimes" in program.read_text()
    (kerf.folder / "processes").unlink()
    done = run_c(program)
    assert done.returncode == 1
    assert words in done.stdout
    assert run_c(program, build("0", "fixed")).stdout == "passed\n"


IN_HALF = """#include <math.h>
void softmax(_Float16* x, _Float16* y, long rows, long cols) {
  volatile WORK sum = 0;
  for (long j = 0; j < cols; ++j) sum = sum + (WORK)expf(x[j]);
  for (long j = 0; j < cols; ++j) y[j] = expf(x[j]) / (float)sum;
}
void rms_norm(_Float16* x, _Float16* gamma, _Float16* y, long rows, long cols, float eps) {
  volatile WORK square, sum = 0;
  for (long j = 0; j < cols; ++j) square = (WORK)x[j] * (WORK)x[j], sum = sum + square;
  for (long j = 0; j < cols; ++j) y[j] = (float)x[j] / sqrtf((float)sum / cols + eps) * gamma[j];
}"""


@pytest.mark.parametrize(
    ("op", "inputs"),
    [("softmax", {"x": [[0] * 8192]}), ("rms_norm", {"x": [[300, 1, 2]], "gamma": [1, 1, 1]})],
)
def test_bound_grants_no_gross_error_to_a_kernel_that_works_in_f16(kerf, library, op, inputs):
    source = kerf.folder / kerf.write("half.c", IN_HALF)
    case = kerf.write("c.json", {"op": op, "dtype": "f16", "inputs": inputs})
    target = f"{library(source, '-DWORK=_Float16', name='libhalf.so')}:{op}"
    program = export(kerf, ["repro", case, "--target", target], "repro.c")
    assert "y[0] = " in run_c(program).stdout
    assert run_c(program, library(source, "-DWORK=float", name="libfixed.so")).stdout == "passed\n"


def test_only_an_exported_program_is_replaced(kerf):
    case = kerf.write("c.json", {"op": "exp", "inputs": {"x": [1]}})
    words = ["repro", case, "--target", "libm"]
    program = export(kerf, words, "repro.c")
    export(kerf, words, "repro.c")
    mine = "/* Mine now. */\n" + program.read_text()
    program.write_text(mine)
    assert kerf(*words, "--export", program.name).status == 2
    assert program.read_text() == mine


def test_loss_of_every_digit_fails_though_the_default_bound_admits_it(kerf, library):
    source = kerf.folder / kerf.write("f.c", "#include <math.h>\nfloat f(float x) { return Y; }")
    target = library(source, "-DY=expf(x) - 1", name="libcancels.so") + ":f"
    case = {"op": "fused", "define": "y[n] = exp(x[n]) - 1", "inputs": {"x": [1, 1e-10]}}
    words = ["repro", kerf.write("c.json", case), "--target", target]
    program = export(kerf, [*words, "--args", "x", "--returns", "y"], "repro.c")
    assert "lost every digit" in program.read_text()
    assert run_c(program).stdout.startswith("y[1] = 0, expected 1.0")
    assert run_c(program, library(source, "-DY=expm1f(x)", name="libfixed.so")).stdout == "passed\n"
