"""kerf against itself: with more jobs, crashes, larger tensors and longer runs."""

from speed_parts.bench import Bench, fixed_shape
from speed_parts.goals import Row, note
from speed_parts.processes import peak_megabytes_below

JOBS_GOAL = 1.8
CRASHES_GOAL = 0.5
# What "linear" and "flat" allow for noise and caches.
GROWTH_GOAL = 1.25
MEGABYTES_GOAL = 200
SMALL, LARGE = (4, 400), (4, 4000)
OPS = ("softmax", "sum", "layer_norm")
# One large case takes as long as thousands of others, so a count of cases would say nothing.
SHORT_CASES = ["--engine", "random"]
# The first seconds go to telling the crashes apart.
LONGER = 5


def target(bench: Bench, symbol: str, op: str = "softmax") -> list[object]:
    return [f"{bench.kernels()}:{symbol}", "--op", op]


def measure_jobs(bench: Bench) -> list[Row]:
    rates = []
    for jobs in (1, 2):
        search = bench.steady_search(*target(bench, "plain_softmax"), *SHORT_CASES, "--jobs", jobs)
        rates.append(search.total("cases") / search.wall)
        note(f"--jobs {jobs}: {rates[-1]:,.0f} cases a wall second")
    return [Row("--jobs 2 against --jobs 1", rates[1] / rates[0], JOBS_GOAL)]


def measure_crashes(bench: Bench) -> list[Row]:
    def rate(symbol: str) -> float:
        search = bench.steady_search(*target(bench, symbol), *SHORT_CASES, times=LONGER)
        finished = search.total("compared")
        crashes = any(finding["check"] == "crash" for finding in search.report["findings"])
        if crashes != ("crashing" in symbol):
            raise SystemExit(f"kerf is wrong about whether {symbol} crashes")
        note(
            f"{symbol}: {finished / search.cpu:,.0f} finished cases/s of "
            f"{search.total('elements') / finished:,.0f} elements; of {search.total('cases'):,.0f} "
            f"calls {search.total('failed') / search.total('cases'):.1%} failed; "
            f"{search.total('skipped'):,.0f} skipped"
        )
        return finished / search.cpu

    return [
        Row(
            f"one case in eight crashes, by its {cause}: against none",
            rate(f"crashing_by_{cause}") / rate(f"surviving_by_{cause}"),
            CRASHES_GOAL,
        )
        for cause in ("sizes", "values")
    ]


def time_growth(bench: Bench, op: str) -> Row:
    times = []
    for rows, cols in (SMALL, LARGE):
        options = [*fixed_shape(rows, cols), "--max-elements", (rows + 2) * cols]
        search = bench.steady_search(*target(bench, f"plain_{op}", op), *options)
        times.append(search.cpu / (search.total("cases") * rows * cols))
        note(f"{op} {rows}x{cols}: {1e9 * times[-1]:.1f} ns for each element of x")
    name = f"{op}: time per element at ten times the size"
    return Row(name, times[1] / times[0], GROWTH_GOAL, at_most=True)


def peak_megabytes(bench: Bench, seconds: float) -> float:
    readings = [0.0]
    arguments = [*target(bench, "plain_softmax"), "--time", f"{seconds}s"]
    bench.kerf("fuzz", *arguments, watch=lambda pid: readings.append(peak_megabytes_below(pid)))
    if max(readings) == 0:
        raise SystemExit("no worker was seen in /proc; give more --seconds")
    note(f"in {seconds:g} s, a worker and its forks peak at {max(readings):.1f} MB together")
    return max(readings)


def measure_scaling(bench: Bench) -> list[Row]:
    rows = [time_growth(bench, op) for op in bench.chosen_ops(OPS)]
    short, long = (peak_megabytes(bench, times * bench.options.seconds) for times in (1, 10))
    return [
        *rows,
        Row("peak memory over ten times the run", long / short, GROWTH_GOAL, at_most=True),
        Row("peak memory of a native worker", max(short, long), MEGABYTES_GOAL, " MB", True),
    ]
