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


def hypothesis_rate(bench: Bench, backward: bool) -> float:
    task = {"shape": [[1, ROWS], [1, COLS]], "backward": backward, "seed": bench.options.seed}
    task |= {"seconds": bench.options.seconds, "methods": ["random", "hypothesis"]}
    rates = {}
    for measured in bench.baseline("rates", task):
        cases = measured["cases"]
        rates[measured["method"]] = cases / measured["cpu"]
        note(
            f"{measured['method']}: {cases / measured['cpu']:,.0f} cases/s, "
            f"{measured['elements'] / cases:,.0f} inputs each"
        )
    return float(rates["hypothesis"])


def measure(bench: Bench) -> list[Row]:
    rows = []
    for backward, name in enumerate(["forward only", "with backward passes"]):
        ours = rate(
            bench, f"{name}, same sizes", *(["torch"] if backward else FORWARD), *SAME_SIZES
        )
        ratio = ours / hypothesis_rate(bench, bool(backward))
        rows.append(Row(f"torch.softmax, {name}: cases/s against Hypothesis", ratio, GOAL))
    # The two ends take turns, and waking another core can cost more than the call.
    rate(bench, "forward only, same sizes, on one core", *FORWARD, *SAME_SIZES, one_core=True)
    rate(bench, "with backward passes, its own sizes", "torch")
    return rows
