"""Judges an answer by a corpus case's "expected", as a project without kerf would."""

import math


def numbers(data):
    return [float(item.split(":")[0]) if isinstance(item, str) else item for item in data]


def within(bounds, values):
    if len(values) != len(bounds["value"]):
        return False
    if "low" not in bounds:
        allowed = bounds.get("one_of") or [[value] for value in bounds["value"]]
        return all(value in choices for value, choices in zip(values, allowed, strict=True))
    nans = bounds.get("nan_ok") or [False] * len(values)
    limits = zip(numbers(bounds["low"]), numbers(bounds["high"]), nans, strict=True)
    return all(
        nan_ok if math.isnan(value) else low <= value <= high
        for value, (low, high, nan_ok) in zip(values, limits, strict=True)
    )


def accepts(expected, y):
    """`y` is the flat output, or None for a refusal."""
    if expected["call"] == "returns":
        return True
    if y is None:
        return expected["call"] != "computes"
    return any(within(answer["outputs"]["y"], y) for answer in expected.get("answers", []))
