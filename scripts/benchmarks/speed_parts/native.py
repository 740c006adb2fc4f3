"""Elements judged per CPU second on plain kernels, beside a plain libFuzzer harness."""

import json
import math
import random
import statistics
from pathlib import Path
from typing import NamedTuple

from running import ROOT
from speed_parts.bench import PROGRAMS, Bench
from speed_parts.goals import Row, note

DEPTH = 16
# For each op of plain_ops.h, how many of its inputs are as large as the whole.
OPS = {"tanh": 1, "gelu": 1, "mul": 2, "huber": 2, "sum": 1, "var": 1, "cumsum": 1, "softmax": 1}
OPS |= {"log_softmax": 1, "layer_norm": 1, "rms_norm": 1, "matmul": 0}
OPS |= {"biased_gelu": 1, "masked_softmax": 2, "residual_norm": 2}
ELEMENTWISE = ("tanh", "gelu", "mul", "huber")
# With the goals for the geometric mean and for the least ratio.
SHAPES = {(4, 16): (1, 0), (16, 256): (2, 1), (1024, 1024): (2, 1)}


class Harness(NamedTuple):
    cases: int
    elements: int
    mismatches: int
    cpu: float


class Problem(NamedTuple):
    op: str
    rows: int
    cols: int
    backward: bool

    def requirement(self) -> str:
        if self.op == "matmul":
            return f"m == {self.rows} && n == {self.cols} && k == {DEPTH}"
        if self.op in ELEMENTWISE:
            return f"n == {self.rows * self.cols}"
        return f"rows == {self.rows} && cols == {self.cols}"

    def floats(self) -> int:
        """How many the harness takes from its input, or a few more."""
        whole = self.rows * self.cols
        if self.op == "matmul":
            return DEPTH * (self.rows + self.cols) + whole * self.backward
        return whole * (OPS[self.op] + self.backward) + 2 * self.cols


def build_kernels(bench: Bench, source: Path = PROGRAMS / "plain_plugin.cpp") -> Path:
    flags = ["-std=c++20", "-shared", "-fPIC", "-fsanitize=fuzzer-no-link", "-lstdc++"]
    return bench.build(f"{source.stem}.so", source, f"-I{ROOT / 'src/include'}", *flags)


def run_harness(bench: Bench, library: Path, problem: Problem) -> Harness:
    # Only the kernel is instrumented, as under kerf, so the flag is for the linker alone.
    compiled = bench.build("plain_fuzzer.o", PROGRAMS / "plain_fuzzer.cpp", "-c", "-std=c++20")
    program = bench.build(f"fuzz-{library.stem}", compiled, library, "-fsanitize=fuzzer")
    # Elements beyond the input's bytes are all the same number. So the seed has bytes for all, and
    # libFuzzer is not to replace it with a shorter one.
    length = 4 * problem.floats()
    seed = bench.folder / "seed"
    seed.write_bytes(random.Random(bench.options.seed).randbytes(length))
    flags = [f"-seed_inputs={seed}", f"-max_len={length}", "-len_control=0", "-reduce_inputs=0"]
    flags += ["-detect_leaks=0"]
    flags += [f"-seed={bench.options.seed}", f"-max_total_time={math.ceil(bench.options.seconds)}"]
    env = {"OP": problem.op, "ROWS": str(problem.rows), "COLS": str(problem.cols)}
    usage = bench.succeed(program, *flags, env=env | {"BACKWARD": f"{problem.backward:d}"})
    return Harness(**json.loads(usage.stdout), cpu=usage.cpu)


def ratio_on(bench: Bench, problem: Problem) -> float:
    library = build_kernels(bench)
    kernel = problem.op + "_backward" * problem.backward
    # One large case may take a good part of a second.
    times = 2 if problem.rows * problem.cols >= 1 << 20 else 1
    options = ["--require", problem.requirement()]
    search = bench.steady_search(f"{library}:{kernel}", *options, times=times)
    harness = run_harness(bench, library, problem)
    ours, theirs = search.judged_elements() / search.cpu, harness.elements / harness.cpu
    note(
        f"{kernel} {problem.rows}x{problem.cols}: {ours / theirs:.2f}x; "
        f"kerf {ours:,.0f} elements/s, libFuzzer {theirs:,.0f} "
        f"with {harness.mismatches:,} false alarms"
    )
    return ours / theirs


def measure(bench: Bench) -> list[Row]:
    rows = []
    for shape, (mean_goal, least_goal) in SHAPES.items():
        for backward in (False, True):
            ratios = [
                ratio_on(bench, Problem(op, *shape, backward)) for op in bench.chosen_ops(OPS)
            ]
            name = f"{shape[0]}x{shape[1]}{', with backward' * backward}: against libFuzzer"
            rows.append(Row(f"{name}, mean", statistics.geometric_mean(ratios), mean_goal))
            rows += [Row(f"{name}, least", min(ratios), least_goal)] * (least_goal > 0)
    return rows
