#!/usr/bin/python3
"""Counts how many planted faults, and mechanical mutants of the reference kernels, are caught."""

import argparse
import json
import os
import random
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mutants import KERNELS, Mutants, kernel_files
from running import ROOT, Json, catalogue, fuzz

GOAL = 0.98
# Of the ops that share a mutated function, this many are searched.
MOST_OPS = 3
# The search for a changed result gets this many times the budget of the search for an error.
EVIDENCE = 3
# A result that moves by no more steps of its dtype than this has been rounded differently.
ROUNDING_STEPS = 2
# Mutants whose different results are right too. The list is model-labelled, with reasons.
RIGHT_TOO = {
    (entry["file"], entry["text"], entry["column"], entry["kind"])
    for entry in json.loads(Path(__file__).with_name("right_mutants.json").read_text())
}


def planted(arguments: argparse.Namespace, pool: ThreadPoolExecutor) -> tuple[int, int]:
    listings = sorted((ROOT / "reference/faulty").glob("*.json"))
    faults = [fault for listing in listings for fault in json.loads(listing.read_text())]

    def is_caught(fault: Json) -> bool:
        options = ["--runs", arguments.runs, "--seed", arguments.seed, "--timeout", "1s"]
        findings = fuzz(f"faulty:{fault['kernel']}", *options)["findings"]
        return any(f["severity"] == fault["severity"] for f in findings)

    missed = [
        f for f, caught in zip(faults, pool.map(is_caught, faults), strict=True) if not caught
    ]
    for fault in missed:
        print(f"  missed {fault['kernel']}: {fault['fault']}")
    ops = len({fault["op"] for fault in faults})
    print(f"planted: {len(faults) - len(missed)} of {len(faults)} caught, in {ops} ops", flush=True)
    return len(faults) - len(missed), len(faults)


def fate(mutants: Mutants, number: int, ops: list[str], arguments: argparse.Namespace) -> str:
    if not ops:
        return "never reached"
    runs = arguments.runs * len(ops)
    if severity := mutants.worst_finding(number, ops, runs, arguments.seed):
        return "caught" if severity == "error" else "caught as a warning"
    forward, backward = mutants.furthest_change(number, ops, EVIDENCE * runs, arguments.seed + 1)
    if forward == backward == 0:
        return "no result changes"
    file, line, column, kind = mutants.all[number]
    text = (KERNELS / file).read_text().splitlines()[line - 1].strip()
    if (file, text, column, kind) in RIGHT_TOO:
        return "right too"
    print(
        f"  {file}:{line}:{column} {kind} moves results by {forward:.2g} steps and gradients by "
        f"{backward:.2g} in {', '.join(ops)}: {text}",
        flush=True,
    )
    return "only rounding changes" if max(forward, backward) <= ROUNDING_STEPS else "missed"


def mutated(arguments: argparse.Namespace, pool: ThreadPoolExecutor) -> tuple[int, int]:
    rng = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        mutants = Mutants(Path(folder), arguments.file or kernel_files(), pool)
        ops = arguments.op or [op["name"] for op in catalogue()]
        users = defaultdict(list)
        for op, reached in zip(
            ops, pool.map(lambda o: mutants.reached_by(o, 1500), ops), strict=True
        ):
            for number in reached:
                users[number].append(op)
        sample = rng.sample(range(len(mutants.all)), min(arguments.mutants, len(mutants.all)))
        chosen = [rng.sample(users[n], min(len(users[n]), MOST_OPS)) for n in sample]
        fates = Counter(pool.map(lambda n, o: fate(mutants, n, o, arguments), sample, chosen))
    print(f"mutants: {len(sample)} drawn from {len(mutants.all)}: {dict(fates.most_common())}")
    caught = fates["caught"] + fates["caught as a warning"]
    return caught, caught + fates["missed"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mutants", type=int, default=300, help="how many to draw")
    parser.add_argument("--file", action="append", help="mutate only this one of reference/kernels")
    parser.add_argument("--op", action="append", help="search mutants only through this op")
    parser.add_argument("--no-planted", action="store_true")
    parser.add_argument("--runs", type=int, default=5000, help="for each fault and op")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts = [] if arguments.no_planted else [planted(arguments, pool)]
        counts += [mutated(arguments, pool)] if arguments.mutants else []
    caught, total = (sum(column) for column in zip((0, 0), *counts, strict=True))
    print(f"{caught} of the {total} faults that change a result are caught")
    return 0 if total and caught >= GOAL * total else 1


if __name__ == "__main__":
    sys.exit(main())
