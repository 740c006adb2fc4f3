#!/usr/bin/python3
"""Measures kerf beside the tests that an engineer would write today, and holds it to its goals."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from speed_parts import deep, faults, load, native, pipe, release, sweep
from speed_parts.bench import Bench

PARTS = {
    "native": native.measure,
    "release": release.measure,
    "torch": pipe.measure,
    "first": faults.measure_first_findings,
    "shrink": faults.measure_shrinking,
    "sweep": sweep.measure,
    "jobs": load.measure_jobs,
    "crashes": load.measure_crashes,
    "scaling": load.measure_scaling,
    "deep": deep.measure,
}


def parse_arguments() -> argparse.Namespace:
    releases = Path(os.environ.get("KERF_RELEASES") or Path.home() / ".cache/kerf/releases")
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    add("--seconds", type=float, default=3, help="for each run that measures a rate")
    add("--cap", type=float, default=1, help="CPU seconds for a baseline's or deep search")
    add("--op", action="append", default=[], help="only this op, where a part has several")
    add("--fault", action="append", default=[], help="only this planted or deep fault")
    add("--seed", type=int, default=1)
    add("--seeds", type=int, default=20, help="how many, for the deep faults")
    add("--sweep-range", type=float, nargs=2, metavar="X", help="only between these two inputs")
    add("--python", type=Path, default=releases / "stack-2026/bin/python", help="with Hypothesis")
    add("--earlier", type=Path, metavar="KERF", help="a build to compare with, for `release`")
    add("--verbose", action="store_true", help="a line for each planted fault")
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part not in PARTS:
            parser.error(f"unknown part '{part}'; choose from {', '.join(PARTS)}")
    if min(arguments.seconds, arguments.cap, arguments.seeds) <= 0:
        parser.error("--seconds, --cap and --seeds must be positive")
    if arguments.sweep_range and not 0 < arguments.sweep_range[0] < arguments.sweep_range[1] < 1e38:
        parser.error("--sweep-range takes two positive floats, the smaller first")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments, Path(folder))
        for part in arguments.parts or PARTS:
            print(f"{part}:", flush=True)
            rows += PARTS[part](bench)
    width = max((len(row.name) for row in rows), default=0)
    print("", *(row.text(width) for row in rows), sep="\n")
    print(f"{sum(row.is_met() for row in rows)} of {len(rows)} goals are met")
    return 0 if rows and all(row.is_met() for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
