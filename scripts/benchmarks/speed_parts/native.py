"""Elements judged per CPU second on plain C kernels, beside a plain libFuzzer harness."""

import json
import math
import random
from pathlib import Path
from typing import NamedTuple

from speed_parts.bench import PROGRAMS, Bench, fixed_shape
from speed_parts.goals import Row, note

GOAL = 2
OPS = ("softmax", "sum", "layer_norm")
SHAPES = ((4, 16), (16, 256))
BUILDS = {"no ASan": [], "ASan": ["address"]}


class Harness(NamedTuple):
    cases: int
    elements: int
    mismatches: int
    bytes: int
    cpu: float


def run_harness(
    bench: Bench, library: Path, sanitizers: list[str], op: str, rows: int, cols: int
) -> Harness:
    # Only the kernel is instrumented, as under kerf, so the flags are for the linker alone.
    compiled = bench.build("plain_fuzzer.o", PROGRAMS / "plain_fuzzer.cpp", "-c", "-std=c++20")
    linking = f"-fsanitize={','.join(['fuzzer', *sanitizers])}"
    program = bench.build(f"fuzz-{library.stem}", compiled, library, linking)
    # Elements beyond the input's bytes are all the same number. So the seed has bytes for all, and
    # libFuzzer is not to replace it with a shorter one.
    length = 4 * cols * (rows + 2 * (op == "layer_norm"))
    seed = bench.folder / "seed"
    seed.write_bytes(random.Random(bench.options.seed).randbytes(length))
    flags = [f"-seed_inputs={seed}", f"-max_len={length}", "-len_control=0", "-reduce_inputs=0"]
    flags += ["-detect_leaks=0"]
    flags += [f"-seed={bench.options.seed}", f"-max_total_time={math.ceil(bench.options.seconds)}"]
    usage = bench.succeed(program, *flags, env={"OP": op, "ROWS": str(rows), "COLS": str(cols)})
    return Harness(**json.loads(usage.stdout), cpu=usage.cpu)


def compare(bench: Bench, build: str, op: str, rows: int, cols: int) -> Row:
    library = bench.kernels("fuzzer-no-link", *BUILDS[build])
    search = bench.steady_search(f"{library}:plain_{op}", "--op", op, *fixed_shape(rows, cols))
    harness = run_harness(bench, library, BUILDS[build], op, rows, cols)
    ours, theirs = search.judged_elements() / search.cpu, harness.elements / harness.cpu
    name = f"{op} {rows}x{cols}, {build}"
    note(
        f"{name}: kerf {ours:,.0f} elements/s in {search.total('cases') / search.cpu:,.0f} cases; "
        f"libFuzzer {theirs:,.0f} in {harness.cases / harness.cpu:,.0f}, "
        f"of {harness.bytes / harness.cases:,.0f} bytes, with {harness.mismatches:,} false alarms"
    )
    return Row(f"{name}: elements/s against libFuzzer", ours / theirs, GOAL)


def give_context(bench: Bench, op: str) -> None:
    library = bench.kernels("fuzzer-no-link")
    search = bench.steady_search(f"{library}:plain_{op}", "--op", op)
    note(
        f"{op}, kerf's own sizes, no ASan: {search.judged_elements() / search.cpu:,.0f} elements/s "
        f"in {search.total('cases') / search.cpu:,.0f} cases"
    )
    task = {"op": op, "library": str(bench.kernels()), "seed": bench.options.seed}
    task |= {"seconds": bench.options.seconds / 3, "methods": ["random", "hypothesis"]}
    task |= {"shapes": [[[rows, rows], [cols, cols]] for rows, cols in SHAPES]}
    for rate in bench.baseline("rates", task):
        (rows, _), (cols, _) = rate["shape"]
        note(
            f"{op} {rows}x{cols}, uninstrumented: {rate['method']} "
            f"{rate['elements'] / rate['cpu']:,.0f} elements/s in "
            f"{rate['cases'] / rate['cpu']:,.0f} cases, with {rate['mismatches']:,} false alarms"
        )


def measure(bench: Bench) -> list[Row]:
    rows = []
    for op in bench.chosen_ops(OPS):
        rows += [compare(bench, build, op, *shape) for build in BUILDS for shape in SHAPES]
        give_context(bench, op)
    return rows
