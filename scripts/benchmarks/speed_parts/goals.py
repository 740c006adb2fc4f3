"""A measured figure beside its goal."""

from typing import NamedTuple


class Row(NamedTuple):
    name: str
    value: float
    goal: float
    unit: str = "x"
    at_most: bool = False
    is_lower_bound: bool = False

    def is_met(self) -> bool:
        return self.value <= self.goal if self.at_most else self.value >= self.goal

    def text(self, width: int) -> str:
        value = f"{'>= ' if self.is_lower_bound else ''}{self.value:,.2f}{self.unit}"
        goal = f"goal {'at most' if self.at_most else 'at least'} {self.goal:g}{self.unit}"
        return f"{self.name:{width}}  {value:>12}  {goal:22}{'met' if self.is_met() else 'MISSED'}"


def note(text: str) -> None:
    print(f"  {text}", flush=True)
