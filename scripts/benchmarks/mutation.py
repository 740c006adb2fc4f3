"""Rewrites a kernel's unoptimised LLVM code so that one build holds all of its mutants.

Each changed instruction computes both results, and a byte of `mutants_on` picks one. It also sets
its byte of `mutants_reached`. The instances of a template share the mutants of their source.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

REAL = "float|double|x86_fp80"
LITERAL = r"-?\d[\dA-Fa-fxK.+-]*"
COMPARISON = re.compile(r"\s+(%\S+) = ([if]cmp) (\w+) (\w+ \S+, [^,]+),")
ARITHMETIC = re.compile(
    rf"\s+(%\S+) = (fadd|fsub|fmul|fdiv|add|sub|mul)(?: nuw)?(?: nsw)? "
    rf"({REAL}|i32|i64) (\S+), ([^,]+),"
)
STORE = re.compile(rf"\s+store ({REAL}|i32|i64) ({LITERAL})(, ptr .*)")
MOVED_BOUND = {"lt": "le", "le": "lt", "gt": "ge", "ge": "gt"}
TURNED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "ne", "ne": "eq"}
# 1 + 2^-10: wrong in the fourth digit, which 16-bit results do not show.
NUDGE = "0x3FF0040000000000"
HEADER = """
@mutants_on = external global [0 x i8]
@mutants_reached = external global [0 x i8]
"""


class Mutant(NamedTuple):
    file: str
    line: int
    column: int
    kind: str


class Change(NamedTuple):
    kind: str
    type: str
    instruction: str  # that gives the other value


def other_constant(kind: str, of_type: str, literal: str) -> Change:
    if of_type.startswith("i"):
        return Change(kind, of_type, f"add {of_type} {literal}, 1")
    widen = "bitcast" if of_type == "float" else "fpext"
    if re.fullmatch(r"-?0\.0+e\+00|0xK[08]0+", literal):
        return Change(kind, of_type, f"{widen} float 1.0 to {of_type}")
    if re.match(r"0x(K[7F]FFF|[7F]FF)", literal):
        return Change(kind, of_type, f"{widen} float 0.0 to {of_type}")
    nudge = "0xK3FFF8020000000000000" if of_type == "x86_fp80" else NUDGE
    return Change(kind, of_type, f"fmul {of_type} {literal}, {nudge}")


def comparison_changes(family: str, predicate: str, operands: str) -> Iterator[Change]:
    prefix, relation = predicate[:-2], predicate[-2:]
    for kind, table in (("bound", MOVED_BOUND), ("comparison", TURNED)):
        if relation in table:
            yield Change(kind, "i1", f"{family} {prefix}{table[relation]} {operands}")


class Mutator:
    def __init__(self) -> None:
        self.mutants: dict[Mutant, int] = {}
        self._lines: list[str] = []
        self._place = ("", 0, 0)

    def _fresh(self, instruction: str) -> str:
        name = f"%mutation.{len(self._lines)}"
        self._lines.append(f"  {name} = {instruction}")
        return name

    def _either(self, original: str, change: Change) -> str:
        number = self.mutants.setdefault(Mutant(*self._place, change.kind), len(self.mutants))
        self._lines.append(
            f"  store i8 1, ptr getelementptr (i8, ptr @mutants_reached, i64 {number})"
        )
        byte = self._fresh(f"load i8, ptr getelementptr (i8, ptr @mutants_on, i64 {number})")
        on = self._fresh(f"trunc i8 {byte} to i1")
        other = self._fresh(change.instruction)
        return self._fresh(f"select i1 {on}, {change.type} {other}, {change.type} {original}")

    def _define(self, name: str, of_type: str, instruction: str, changes: list[Change]) -> None:
        value = self._fresh(instruction)
        for change in changes:
            value = self._either(value, change)
        self._lines.append(f"  {name} = bitcast {of_type} {value} to {of_type}")

    def _arithmetic(self, name: str, operator: str, of_type: str, *operands: str) -> None:
        left, right = (
            self._either(x, other_constant("constant", of_type, x))
            if re.fullmatch(LITERAL, x)
            else x
            for x in operands
        )
        other = {"fadd": "fsub", "fsub": "fadd"}.get(operator)
        changes = [Change("sign", of_type, f"{other} {of_type} {left}, {right}")] if other else []
        self._define(name, of_type, f"{operator} {of_type} {left}, {right}", changes)

    def _mutate(self, line: str) -> None:
        if match := COMPARISON.match(line):
            name, *parts = match.groups()
            self._define(name, "i1", " ".join(parts), list(comparison_changes(*parts)))
        elif match := ARITHMETIC.match(line):
            self._arithmetic(*match.groups())
        elif match := STORE.match(line):
            of_type, literal, rest = match.groups()
            value = self._either(literal, other_constant("start value", of_type, literal))
            self._lines.append(f"  store {of_type} {value}{rest}")
        else:
            self._lines.append(line)

    def rewrite(self, code: str, file: str) -> str:
        """Changes only what was written in `file`, and not in the headers that it includes."""
        nodes = dict(re.findall(r"^(!\d+) = (.*)$", code, re.MULTILINE))
        self._lines = []
        for line in code.splitlines():
            place = source_place(line, nodes, file)
            if place:
                self._place = (file, *place)
                self._mutate(line)
            else:
                self._lines.append(line)
        return "\n".join(self._lines) + HEADER


def source_place(line: str, nodes: dict[str, str], file: str) -> tuple[int, int] | None:
    location = re.search(r"!dbg (!\d+)", line)
    if not location or not line.startswith("  "):
        return None
    place = re.search(r"line: (\d+), column: (\d+), scope: (!\d+)", nodes[location[1]])
    scope = re.search(r"file: (!\d+)", nodes[place[3]]) if place else None
    if not place or not scope or f'kernels/{file}"' not in nodes[scope[1]]:
        return None
    return int(place[1]), int(place[2])
