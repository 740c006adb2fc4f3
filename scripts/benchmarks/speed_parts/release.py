"""Elements judged per CPU second on each reference op, beside an earlier build of kerf."""

import json
import statistics

from running import KERF
from speed_parts.bench import Bench
from speed_parts.goals import Row, note

MEDIAN_GOAL, LEAST_GOAL = 10, 3
# The most elements that most cases of the first release have.
SAME_SIZES = ["--max-elements", 16384]


def measure(bench: Bench) -> list[Row]:
    earlier = bench.options.earlier
    if earlier is None:
        note("left out, since there is no --earlier")
        return []
    listing = bench.succeed(earlier.absolute(), "ops", "--json").stdout
    ops = [op["name"] for op in json.loads(listing)]
    ratios = {}
    for op in bench.chosen_ops(ops):
        words = ["fuzz", "reference", "--op", op, "--time", f"{bench.options.seconds}s"]
        ours, theirs = (
            bench.kerf(*words, *SAME_SIZES, program=program)
            for program in (KERF, earlier.absolute())
        )
        ratios[op] = (ours.judged_elements() / ours.cpu) / (theirs.judged_elements() / theirs.cpu)
        note(f"{op}: {ratios[op]:.2f}x")
    name = "elements/s against the earlier build"
    return [
        Row(f"{name}, median", statistics.median(ratios.values()), MEDIAN_GOAL),
        Row(f"{name}, least", min(ratios.values()), LEAST_GOAL),
    ]
