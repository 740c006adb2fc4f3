"""Whether guided search finds deep faults that the other engines miss."""

from statistics import median
from typing import NamedTuple

from running import BUILD, ROOT, Json, errors
from speed_parts.bench import Bench
from speed_parts.goals import Row, note

PLUGINS = {"instrumented": "deep", "uninstrumented": "deep_uninstrumented"}
ENGINES = ("edges", "random", "libfuzzer")


class Score(NamedTuple):
    seeds: int
    times: list[float]  # of those that found the fault

    def finds(self) -> bool:
        return 2 * len(self.times) >= self.seeds

    def text(self) -> str:
        time = f" in {1000 * median(self.times):,.1f} ms" if self.times else ""
        return f"{len(self.times)}/{self.seeds}{time}"


def score(bench: Bench, plugin: str, fault: Json, engine: str) -> Score:
    # The edge walk has no seed.
    seeds = 1 if engine == "edges" else bench.options.seeds
    command = ["fuzz", BUILD / f"plugins/{plugin}.so", "--op", fault["op"], "--engine", engine]
    command += ["--fail-fast", "--time", f"{bench.options.cap}s"]
    times = []
    for seed in range(bench.options.seed, bench.options.seed + seeds):
        report = bench.kerf(*command, "--seed", seed).report
        if errors(report):
            times.append(report["ops"][0]["first_failure"]["cpu_seconds"])
    return Score(seeds, times)


def compare_engines(bench: Bench, build: str, faults: list[Json]) -> Row:
    note(f"{build:30}" + "".join(f"{engine:22}" for engine in ENGINES))
    gains: list[str] = []
    losses: list[str] = []
    for fault in faults:
        *blind, guided = scores = [score(bench, PLUGINS[build], fault, e) for e in ENGINES]
        note(f"{fault['kernel']:30}" + "".join(f"{each.text():22}" for each in scores))
        if guided.finds() != any(each.finds() for each in blind):
            (gains if guided.finds() else losses).append(fault["kernel"])
    note(f"on at least half the seeds, only libfuzzer finds {gains}, and only the others {losses}")
    return Row(f"deep faults, {build}: found by guided search alone", len(gains), 1, "")


def measure(bench: Bench) -> list[Row]:
    faults = bench.chosen_faults([ROOT / "reference/deep/faults.json"])
    return [compare_engines(bench, build, faults) for build in PLUGINS]
