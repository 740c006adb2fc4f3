"""Every input of expf, beside a scalar loop that compares with double."""

import json
import struct

from speed_parts.bench import PROGRAMS, Bench
from speed_parts.goals import Row, note

GOAL = 2


def bits_of(number: float) -> int:
    return int.from_bytes(struct.pack("<f", number), "little")


def measure(bench: Bench) -> list[Row]:
    limits: list[object] = []
    patterns = [0, 2**32 - 1]
    if ends := bench.options.sweep_range:
        limits, patterns = ["--from", ends[0], "--to", ends[1]], [bits_of(end) for end in ends]
    ours = bench.kerf("sweep", "libm", "--op", "exp", "--dtype", "f32", "--jobs", 1, *limits)
    loop = bench.succeed(bench.build("scalar_sweep", PROGRAMS / "scalar_sweep.c"), *patterns)
    theirs = json.loads(loop.stdout)
    inputs = ours.report["summary"]["elements"]
    if inputs != theirs["inputs"]:
        raise SystemExit(f"kerf swept {inputs:,} inputs, and the loop {theirs['inputs']:,}")
    note(f"{inputs:,} inputs: kerf {ours.cpu:.2f} s, the scalar loop {loop.cpu:.2f} s")
    note(f"the loop's worst error is {theirs['worst_ulps']:.3f} ULP, at {theirs['worst_input']}")
    return [Row("sweep of expf, per core: against a scalar loop", loop.cpu / ours.cpu, GOAL)]
