#!/usr/bin/python3
"""Searches correct kernels for a false alarm, and says how much of each op is judged."""

import argparse
import statistics
import sys
from collections import Counter, defaultdict

from running import BUILD, Json, errors, fuzz

LEAST_SHARE = 0.75
GOOD_SHARE = 0.9


def describe_run(name: str, report: Json) -> None:
    entries = report["ops"]
    warnings = Counter(f["check"] for f in report["findings"] if f["severity"] == "warning")
    print(
        f"{name}: {len({entry['kernel'] for entry in entries})} kernels of "
        f"{len({entry['op'] for entry in entries})} ops, {len(entries)} with their dtypes; "
        f"{report['summary']['cases']:,} cases, {len(errors(report))} errors; "
        f"warnings: {dict(warnings) or 'none'}"
    )
    for finding in errors(report):
        print(f"  {finding['kernel']} {finding['dtype']} {finding['check']}: {finding['message']}")
    for problem in report["problems"]:
        print(f"  problem: {problem}")


def describe_shares(report: Json, least_share: float) -> bool:
    """Whether the shares meet their goals."""
    by_op, by_class = defaultdict(list), defaultdict(list)
    for entry in report["ops"]:
        by_op[entry["op"]].append(entry["judged_share"])
        for name, share in entry["judged_share_by_class"].items():
            by_class[name].append(share)
    good = sum(min(shares) >= GOOD_SHARE for shares in by_op.values())
    print(f"judged_share is at least {GOOD_SHARE} in every dtype for {good} of {len(by_op)} ops")
    lowest = sorted(report["ops"], key=lambda entry: entry["judged_share"])
    blind = [entry for entry in lowest if entry["judged_share"] < least_share]
    for entry in blind or lowest[:5]:
        classes = ", ".join(f"{k} {v:.2f}" for k, v in entry["judged_share_by_class"].items())
        print(f"  {entry['op']} {entry['dtype']}: {entry['judged_share']:.2f} ({classes})")
    print("by class of input, over ops and dtypes:")
    for name, shares in by_class.items():
        below = sum(share < LEAST_SHARE for share in shares)
        print(
            f"  {name:10} mean {statistics.mean(shares):.2f}, lowest {min(shares):.2f}, "
            f"{below} of {len(shares)} below {LEAST_SHARE}"
        )
    return not blind and 2 * good > len(by_op)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000_000, help="for the honest kernels")
    parser.add_argument("--reference-cases", type=int, default=2_000_000)
    parser.add_argument("--least-share", type=float, default=LEAST_SHARE, help="judged, of each op")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=0)
    arguments = parser.parse_args()
    options = ["--seed", arguments.seed, "--jobs", arguments.jobs]
    honest = fuzz(BUILD / "plugins/honest.so", "--runs", arguments.cases, *options)
    describe_run("honest", honest)
    reference = fuzz("reference", "--runs", arguments.reference_cases, *options)
    describe_run("reference", reference)
    sharp_enough = describe_shares(reference, arguments.least_share)
    clean = not any(errors(report) or report["problems"] for report in (honest, reference))
    return 0 if clean and sharp_enough else 1


if __name__ == "__main__":
    sys.exit(main())
