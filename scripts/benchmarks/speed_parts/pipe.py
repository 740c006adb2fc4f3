"""Cases per CPU second on torch.softmax, beside Hypothesis."""

from speed_parts.bench import PROGRAMS, Bench
from speed_parts.goals import Row, note

GOAL = 50
ROWS, COLS = 4, 64
# Importing torch takes seconds, and the search has to outweigh the noise in that.
LONGER = 4
SAME_SIZES = ["--require", f"rows <= {ROWS} && cols <= {COLS}", "--max-elements", ROWS * COLS]
FORWARD = [f"py:{PROGRAMS / 'torch_softmax.py'}:softmax", "--tensors", "torch"]


def rate(bench: Bench, name: str, *arguments: object, one_core: bool = False) -> float:
    options = ["--op", "softmax", "--dtype", "f32", "--python", bench.options.python.absolute()]
    search = bench.steady_search(*arguments, *options, times=LONGER, one_core=one_core)
    cases = search.total("cases")
    note(
        f"kerf, {name}: {cases / search.cpu:,.0f} cases/s, {1e6 * search.cpu / cases:,.1f} us and "
        f"{search.total('elements') / cases:,.0f} elements each"
    )
    return cases / search.cpu


def measure(bench: Bench) -> list[Row]:
    task = {"op": "softmax", "shapes": [[[1, ROWS], [1, COLS]]], "seed": bench.options.seed}
    task |= {"seconds": bench.options.seconds, "methods": ["random", "hypothesis"]}
    baselines = {}
    for measured in bench.baseline("rates", task):
        cases = measured["cases"]
        baselines[measured["method"]] = cases / measured["cpu"]
        note(
            f"{measured['method']}: {cases / measured['cpu']:,.0f} cases/s, "
            f"{measured['elements'] / cases:,.0f} elements each"
        )
    searches = {
        "forward only, same sizes": [*FORWARD, *SAME_SIZES],
        "with backward passes, same sizes": ["torch", *SAME_SIZES],
    }
    rows = [
        Row(
            f"torch.softmax, {name}: cases/s against Hypothesis",
            rate(bench, name, *arguments) / baselines["hypothesis"],
            GOAL,
        )
        for name, arguments in searches.items()
    ]
    # The two ends take turns, and waking another core can cost more than the call.
    rate(bench, "forward only, same sizes, on one core", *FORWARD, *SAME_SIZES, one_core=True)
    rate(bench, "with backward passes, its own sizes", "torch")
    return rows
