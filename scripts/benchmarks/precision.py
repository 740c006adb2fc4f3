#!/usr/bin/python3
"""Searches real libraries with their known findings, and rewrites the pages of reports/."""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from installed import CouldNotRun, release_options
from precision_parts.causes import read_causes
from precision_parts.libraries import LIBRARIES, Library
from precision_parts.pages import index_page, library_page
from precision_parts.records import (
    Record,
    Search,
    read_records,
    records_text,
    summarise,
    untriaged_in,
)
from precision_parts.reports import Report, Runner
from running import BUILD, KERF, ROOT


def write(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text)
    draft.replace(path)


def recorded_search(record: Record | None, release: str, version: str | None) -> Search:
    for search in record.searches if record else []:
        if search.release == release and version in (None, search.version):
            return search
    raise CouldNotRun(f"no search of {version or release} is on record; leave out --no-search")


def saved_search(runner: Runner, release: str, saved: list[Report]) -> Search:
    """The list may have grown since, so its errors are replayed."""
    try:
        cases = [report.case(error) for report in saved for error in report.errors]
    except (OSError, ValueError) as error:
        raise CouldNotRun(f"a saved report lacks a case ({error})") from error
    return summarise(release, saved, untriaged_in(runner.replay("saved-errors", cases)))


def publish(
    library: Library, before: Record | None, saved: list[Report], arguments: argparse.Namespace
) -> Record:
    known = arguments.reports / f"{library.target}.known.json"
    causes = read_causes(known)
    examples = [cause.entry["example"] for cause in causes if "example" in cause.entry]
    searches, cpu = [], ""
    for release in library.releases:
        options = [*release_options(library.target, release), "--known", known]
        runner = Runner(library.target, options, arguments.out / library.target / release)
        replay = runner.replay("examples", examples)
        version = replay.version if replay else None
        if replay:
            cpu = replay.instruction_set
            for cause in causes:
                cause.look_in(replay)
        if matching := [
            report for report in saved if report.version == (version or saved[0].version)
        ]:
            saved = [report for report in saved if report not in matching]
            search = saved_search(runner, release, matching)
        elif arguments.no_search or arguments.saved:
            search = recorded_search(before, release, version)
        else:
            report = runner.search(arguments.runs or library.runs, arguments.jobs)
            search = summarise(release, [report], untriaged_in(report))
        # An entry that does not cover its own example.
        uncovered = [error for error in untriaged_in(replay) if error not in search.untriaged]
        searches.append(replace(search, untriaged=search.untriaged + uncovered))
    if saved:
        raise CouldNotRun(f"{saved[0].folder} is about {saved[0].version}, which is not installed")

    by_family = Counter(family for cause in causes for family in cause.families)
    unshown = [cause for cause in causes if not cause.finding]
    record = Record(
        searches, len(causes), dict(sorted(by_family.items())), len(causes) - len(unshown)
    )
    write(arguments.reports / f"{library.target}.md", library_page(library, record, causes, cpu))
    for cause in unshown:
        print(f"not shown: {library.target} entry {cause.number} ({' '.join(cause.ops)})")
    return record


def point_out(target: str, record: Record, out: Path) -> None:
    for search in record.searches:
        for problem in search.problems:
            print(f"problem: {target} {search.version}: {problem}")
        for error in search.untriaged:
            print(f"not triaged, see {out / target / search.release}: {error['text']}")
        print(
            f"{target} {search.version}: {len(search.untriaged)} not triaged "
            f"in {search.cases:,} cases on {search.kernels} kernels",
            flush=True,
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", metavar="LIBRARY", help="by default, all")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--runs", type=int, help="cases for each release, in place of its own budget"
    )
    source.add_argument("--no-search", action="store_true", help="keep the figures on record")
    source.add_argument(
        "--saved",
        type=Path,
        nargs="+",
        default=[],
        metavar="DIR",
        help="take the figures from these runs of kerf fuzz, which are added up",
    )
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--reports", type=Path, default=ROOT / "reports", help="lists and pages")
    parser.add_argument("--out", type=Path, default=BUILD / "precision", help="kerf's own reports")
    arguments = parser.parse_args()
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if arguments.saved and arguments.libraries:
        parser.error("a saved report names its library; leave out LIBRARY")
    return arguments


def publish_all(arguments: argparse.Namespace) -> int:
    if not KERF.exists():
        raise CouldNotRun(f"there is no {KERF}; scripts/kerf builds it")
    saved = [Report.read(folder) for folder in sorted({path.resolve() for path in arguments.saved})]
    targets = arguments.libraries or [report.target for report in saved] or list(LIBRARIES)
    if unknown := [target for target in targets if target not in LIBRARIES]:
        raise CouldNotRun(f"unknown library '{unknown[0]}'; there are {', '.join(LIBRARIES)}")
    records = read_records(arguments.reports / "searches.json")
    status = 0
    for target in dict.fromkeys(targets):
        own = [report for report in saved if report.target == target]
        try:
            records[target] = publish(LIBRARIES[target], records.get(target), own, arguments)
        except CouldNotRun as error:
            print(f"{target} was not run: {error}", file=sys.stderr)
            status = 2
            continue
        write(arguments.reports / "searches.json", records_text(records))
        write(arguments.reports / "README.md", index_page(records))
        point_out(target, records[target], arguments.out)
        status = max(status, any(search.untriaged for search in records[target].searches))
    return int(status)


def main() -> int:
    try:
        return publish_all(parse_arguments())
    except (CouldNotRun, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
