"""CPU time to the first finding on each planted fault, and how far and fast it is shrunk."""

import functools
from collections import Counter
from statistics import median
from typing import NamedTuple

from running import BUILD, ROOT, Json
from speed_parts.bench import PROGRAMS, Bench
from speed_parts.goals import Row, note

GOAL = 100
SLOWEST_SECONDS = 1
LARGEST_OVER_SMALLEST = 2
# Well past the goal, so that a miss has a size.
KERF_CAP_SECONDS = 10
LISTED = 5


class Hunt(NamedTuple):
    """If the fault was not found, the times are lower bounds."""

    fault: Json
    findings: list[Json]
    search: float
    shrinking: float
    whole: float

    def hangs(self) -> bool:
        return "hang" in self.fault["checks"]

    def excess(self) -> float:
        elements = max(finding["input_elements"] for finding in self.findings)
        return float(max(elements, 1) / max(self.fault["smallest"], 1))


def hunt(bench: Bench, fault: Json) -> Hunt:
    options = ["--fail-fast", "--fail-on", fault["severity"], "--time", f"{KERF_CAP_SECONDS}s"]
    options += ["--timeout", "1s", "--seed", bench.options.seed]
    search = bench.kerf("fuzz", f"faulty:{fault['kernel']}", *options)
    findings = [f for f in search.report["findings"] if f["severity"] == fault["severity"]]
    dtypes = {finding["dtype"] for finding in findings}
    times = [op["first_failure"] for op in search.report["ops"] if op["dtype"] in dtypes]
    first = min((time["cpu_seconds"] for time in times), default=search.cpu)
    return Hunt(fault, findings, first, search.total("shrink_seconds"), search.cpu)


@functools.cache
def hunts(bench: Bench) -> dict[str, Hunt]:
    faults = bench.chosen_faults(list((ROOT / "reference/faulty").glob("*.json")))
    return {fault["kernel"]: hunt(bench, fault) for fault in faults}


def worst(figures: dict[str, float], unit: str) -> str:
    names = sorted(figures, key=figures.__getitem__, reverse=True)[:LISTED]
    return ", ".join(f"{name} {figures[name]:.3g}{unit}" for name in names)


def run_baseline(bench: Bench, method: str, faults: list[Json]) -> list[Json]:
    hooks = bench.build("hooks.so", PROGRAMS / "coverage_hooks.c", "-shared", "-fPIC")
    task = {
        "method": method,
        "faults": [{key: fault[key] for key in ("kernel", "checks")} for fault in faults],
        "hooks": str(hooks),
        "faulty": str(BUILD / "plugins/faulty.so"),
        "correct": str(BUILD / "plugins/reference.so"),
        "cap": bench.options.cap,
        "seed": bench.options.seed,
    }
    return bench.baseline("hunting", task)


def compare(bench: Bench, method: str, ours: dict[str, Hunt]) -> list[Row]:
    results = run_baseline(bench, method, [hunt.fault for hunt in ours.values()])
    covered = [result for result in results if "left_out" not in result]
    reasons = Counter(result["left_out"] for result in results if "left_out" in result)
    note(f"{method} covers {len(covered)} of {len(results)} faults; left out: {dict(reasons)}")
    if not covered:
        return []
    if bench.options.verbose:
        for result in covered:
            note(f"  {result}; kerf {ours[result['kernel']].search:.2g} s")
    alarms = [result["false_alarms"] for result in covered]
    note(
        f"{method} finds {sum(result['found'] for result in covered)} within "
        f"{bench.options.cap:g} s; {sum(alarms):,} of {sum(r['cases'] for r in covered):,} inputs, "
        f"in {sum(map(bool, alarms))} searches, fail the correct kernel too and do not count"
    )
    rows = []
    for measure, name in (("search", "search alone"), ("whole", "whole command")):
        theirs = median(result[measure] for result in covered)
        kerfs = median(getattr(ours[result["kernel"]], measure) for result in covered)
        capped = any(not result["found"] and result[measure] <= theirs for result in covered)
        note(
            f"median, {name}: kerf {1000 * kerfs:,.2f} ms, "
            f"{method} {'over ' if capped else ''}{1000 * theirs:,.2f} ms ({theirs / kerfs:,.1f}x)"
        )
        title = f"median time to first finding, {name}: against Hypothesis"
        rows.append(Row(title, theirs / kerfs, GOAL, is_lower_bound=capped))
    return rows


def measure_first_findings(bench: Bench) -> list[Row]:
    ours = hunts(bench)
    missed = [name for name, hunt in ours.items() if not hunt.findings]
    note(f"kerf finds {len(ours) - len(missed)} of {len(ours)} faults; missed: {missed}")
    times = {name: hunt.search for name, hunt in ours.items() if not hunt.hangs()}
    note(f"its slowest searches, hangs aside: {worst(times, ' s')}")
    compare(bench, "random", ours)
    slowest = max(times.values(), default=0)
    return [
        *compare(bench, "hypothesis", ours),
        Row("slowest search, hangs aside", slowest, SLOWEST_SECONDS, " s", True, bool(missed)),
    ]


def measure_shrinking(bench: Bench) -> list[Row]:
    found = {name: hunt for name, hunt in hunts(bench).items() if hunt.findings}
    if not found:
        raise SystemExit("kerf found none of the faults, so it shrank nothing")
    excess = {name: hunt.excess() for name, hunt in found.items()}
    times = {name: hunt.shrinking for name, hunt in found.items() if not hunt.hangs()}
    close = sum(ratio <= LARGEST_OVER_SMALLEST for ratio in excess.values())
    note(f"of {len(found)} findings, {sum(ratio <= 1 for ratio in excess.values())} are minimal")
    note(f"{close} are within {LARGEST_OVER_SMALLEST}x; the largest: {worst(excess, 'x')}")
    note(f"the median shrink takes {1000 * median(times.values() or [0]):.1f} ms")
    note(f"the slowest, hangs aside: {worst(times, ' s')}")
    largest, slowest = max(excess.values()), max(times.values(), default=0)
    return [
        Row("largest shrunk case against its minimum", largest, LARGEST_OVER_SMALLEST, "x", True),
        Row("slowest shrink, hangs aside", slowest, SLOWEST_SECONDS, " s", at_most=True),
    ]
