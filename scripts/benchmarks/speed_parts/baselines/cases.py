"""Draws valid cases of any op, from its entry in `kerf ops --json`."""

import math
import re
from collections.abc import Sequence
from typing import Any

import torch

from speed_parts.baselines.methods import Source
from speed_parts.baselines.plugin import DTYPES

Values = dict[str, Any]

# The longest axis, by the number of free sizes.
LONGEST = {1: 256, 2: 64, 3: 32, 4: 12}
LONGEST_OF_MANY = 8
# In ten cases, about one has an empty axis, and two have one of up to this many times the length.
STRETCH = 16
REALS = (0.0, 0.1, 0.5, 1.0, 1.7)
# The catalogue lists no ranges. A whole number that is no size and is not here is 0 or 1.
RANGES = {"stride": (1, 3), "dilation": (1, 2), "kernel": (1, 3), "pad": (0, 2), "groups": (1, 3)}
RANGES |= {"p": (1, 2), "axis": (-1, -1)}
# For an input of positions, the sizes that may be what it points into.
POINTS_INTO = {
    "indices": ("rows", "depth"),
    "segment_ids": ("num_segments", "segments"),
    "offsets": ("n",),
    "row_indices": ("m", "rows"),
    "col_indices": ("k", "cols"),
}


class InvalidCaseError(Exception):
    pass


def in_python(expression: str) -> str:
    return expression.replace("&&", "and").replace("||", "or").replace("/", "//")


def positive_definite(a: Any) -> Any:
    return a @ a.T + torch.eye(len(a), dtype=a.dtype)


def into_domain(op: str, inputs: Values, attrs: Values) -> None:
    """What the catalogue says only in words."""
    if op == "cholesky":
        inputs["a"] = positive_definite(inputs["a"])
    if op == "triangular_solve":
        inputs["a"] = inputs["a"] + len(inputs["a"]) * torch.eye(len(inputs["a"]))
    if op == "bce_with_logits" or (op == "kl_div" and not attrs["log_target"]):
        inputs["target"] = inputs["target"].abs().clamp(max=1)
    if "labels" in inputs:
        inputs["labels"] = torch.softmax(inputs["labels"], -1)
    if "var" in inputs:
        inputs["var"] = inputs["var"].abs()
    if "segment_ids" in inputs and attrs.get("sorted", True):
        inputs["segment_ids"] = inputs["segment_ids"].sort().values
    if "offsets" in inputs:
        inputs["offsets"] = inputs["offsets"].sort().values
        inputs["offsets"][:1] = 0
    if "row_indices" in inputs and len(inputs["values"]):
        places = torch.stack([inputs["row_indices"], inputs["col_indices"]]).unique(dim=1)
        inputs["row_indices"], inputs["col_indices"] = places.contiguous()
        inputs["values"] = inputs["values"][: places.shape[1]]


class Cases:
    def __init__(self, op: Values, dtype: str, fixed: Values, requirements: Sequence[str]) -> None:
        """`fixed` has the attributes that must not vary."""
        self._op, self._dtype, self._fixed = op, dtype, fixed
        rules = [rule for rule in op["shapes"] if not rule.startswith(("for ", "with "))]
        derived = dict(rule.split(" = ") for rule in rules if " = " in rule)
        self._derived = {name: compile(in_python(f), name, "eval") for name, f in derived.items()}
        conditions = [rule for rule in [*rules, *requirements] if " = " not in rule]
        self._terms = [term for condition in conditions for term in condition.split(" && ")]
        self._valid = compile(
            in_python(" && ".join(f"({t})" for t in ["1", *self._terms])), "", "eval"
        )
        tensors = op["inputs"] + op["outputs"]
        self._sizes = [*dict.fromkeys(n for t in tensors for n in t["shape"] if n not in derived)]
        self._transposers = {
            tensor: switch
            for rule in op["shapes"]
            for switch, tensor in re.findall(r"with (\w+) = 1, the last two axes of (\w+) ", rule)
        }

    def _attribute(self, source: Source, attribute: Values) -> Any:
        name = attribute["name"]
        if name in self._fixed:
            return self._fixed[name]
        if attribute["dtype"] == "i64" and "names" not in attribute:
            return source.integer(*RANGES.get(name.split("_")[0], (0, 1)))
        choices = attribute.get("names") or [attribute["default"], *REALS]
        return choices[source.integer(0, len(choices) - 1)]

    def _mend(self, values: Values) -> None:
        """Meets the simple conditions by construction, since rejection would waste most draws."""
        # Twice, since meeting one may undo another.
        for term in self._terms * 2:
            if found := re.fullmatch(r"(\w+) % (\w+) == 0", term):
                values[found[1]] += -values[found[1]] % (values.get(found[2]) or int(found[2]))
            elif found := re.fullmatch(r"([a-z]\w*) == ([a-z]\w*)", term):
                values[found[2]] = values[found[1]]
            elif found := re.fullmatch(r"(?:(\d+) \* )?([a-z]\w*) <(=?) ([a-z_ *]+)", term):
                product = math.prod(values[name] for name in found[4].split(" * "))
                most = (product - (not found[3])) // int(found[1] or 1)
                values[found[2]] = min(values[found[2]], most)

    def _values(self, source: Source) -> Values:
        """The sizes and attributes."""
        longest = LONGEST.get(len(self._sizes), LONGEST_OF_MANY)
        values = {
            name: source.integer(*RANGES.get(name.split("_")[0], (1, longest)))
            for name in self._sizes
        }
        if (tenth := source.integer(1, 10)) > 7:
            name = self._sizes[source.integer(0, len(self._sizes) - 1)]
            values[name] = 0 if tenth == 10 else source.integer(longest, STRETCH * longest)
        for attribute in self._op["attributes"]:
            if attribute["name"] not in values:
                values[attribute["name"]] = self._attribute(source, attribute)
        try:
            self._mend(values)
            if eval(self._valid, {}, values):
                return values | {name: eval(f, {}, values) for name, f in self._derived.items()}
        except (ZeroDivisionError, ValueError):
            pass
        raise InvalidCaseError

    def _input(self, source: Source, declared: Values, values: Values) -> Any:
        name = declared["name"]
        shape = [values[size] for size in declared["shape"]]
        if name in self._transposers and values[self._transposers[name]]:
            shape.reverse()
        if name not in POINTS_INTO:
            return source.tensor(DTYPES[declared["dtype"].replace("T", self._dtype)][0], shape)
        bound = next(values[size] for size in POINTS_INTO[name] if size in values)
        if bound == 0:
            raise InvalidCaseError
        return source.integers(0, bound - 1, shape[0])

    def draw(self, source: Source) -> tuple[list[Any], Values]:
        """The inputs and attributes. Raises InvalidCaseError."""
        values = self._values(source)
        attrs = {each["name"]: values[each["name"]] for each in self._op["attributes"]}
        inputs = {each["name"]: self._input(source, each, values) for each in self._op["inputs"]}
        into_domain(self._op["name"], inputs, attrs)
        return list(inputs.values()), attrs
