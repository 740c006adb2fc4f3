"""Normalisers, from their definitions in 300-bit arithmetic or exact rationals."""

from fractions import Fraction
from typing import Any

import mpmath
import numpy as np

from independent.sources import Function, source

BOTH = "f32 f64"
# Enough for the difference of any two doubles.
EXACT_BITS = 2200


def big(values: Any) -> list[Any]:
    return [mpmath.mpf(float(value)) for value in np.ravel(values)]


def map_rows(function: Function, axis: int, *arrays: Any, reduces: bool = False) -> Any:
    """`function` takes a row of each array as mpmath's numbers. A result of None is masked."""
    moved = [np.moveaxis(array, axis, -1) for array in np.broadcast_arrays(*arrays)]
    frame = moved[0].shape[:-1]
    results = np.ma.masked_all(frame if reduces else moved[0].shape)
    with mpmath.workprec(300):
        for at in np.ndindex(frame):
            row = function(*(big(array[at]) for array in moved)) if moved[0].size else None
            if row is not None:
                results[at] = float(row) if reduces else [float(value) for value in row]
    return results if reduces else np.moveaxis(results, -1, axis)


def has_finite_max(row: list[Any]) -> bool:
    return not any(map(mpmath.isnan, row)) and bool(mpmath.isfinite(max(row)))


def shifted(row: list[Any]) -> list[Any]:
    largest = max(row)
    return [value - largest for value in row]


def log_probabilities(row: list[Any]) -> list[Any]:
    z = shifted(row)
    others = sorted(z)[:-1]
    log_total = mpmath.log1p(mpmath.fsum(mpmath.exp(value) for value in others if value > -1e4))
    return [value - log_total for value in z]


def projection(row: list[Any]) -> list[Any]:
    """Michelot's algorithm: drop what falls below the mean's threshold, until nothing does."""
    largest, dropped = Fraction(float(max(row))), Fraction(-2)
    z = [Fraction(float(value)) - largest if mpmath.isfinite(value) else dropped for value in row]
    support = [value for value in z if value > -1]
    while min(support) <= (tau := sum(support, Fraction(-1)) / len(support)):
        support = [value for value in support if value > tau]
    weights = [max(value - tau, Fraction(0)) for value in z]
    return [mpmath.mpf(weight.numerator) / weight.denominator for weight in weights]


def entmax_weights(row: list[Any]) -> list[Any]:
    """Newton's method, which rises to the root of a convex, falling function."""
    z = [value / 2 for value in shifted(row)]
    tau, step = mpmath.mpf(-1), 1
    while step > 2.0**-250:
        roots = [value - tau for value in z if value > tau]
        step = (mpmath.fdot(roots, roots) - 1) / (2 * mpmath.fsum(roots))
        tau += step
    return [max(value - tau, 0) ** 2 for value in z]


def declare_distribution(op: str, weights: Function) -> None:
    @source(op, BOTH)
    def distribute(x: Any, axis: int = -1) -> Any:
        return map_rows(lambda row: weights(row) if has_finite_max(row) else None, axis, x)


declare_distribution("softmax", lambda row: map(mpmath.exp, log_probabilities(row)))
declare_distribution("log_softmax", log_probabilities)
declare_distribution("sparsemax", projection)
declare_distribution("entmax15", entmax_weights)


def standardised(row: list[Any], eps: float) -> list[Any]:
    with mpmath.workprec(EXACT_BITS):
        total = mpmath.fsum(row)
        deviations = [(value * len(row) - total) / len(row) for value in row]
    spread = mpmath.sqrt(mpmath.fdot(deviations, deviations) / len(row) + eps)
    return [deviation / spread for deviation in deviations]


def standardise_rows(x: Any, gamma: Any, beta: Any, eps: float) -> Any:
    def one(row: list[Any], gains: list[Any], biases: list[Any]) -> list[Any]:
        return [z * g + b for z, g, b in zip(standardised(row, eps), gains, biases, strict=True)]

    return map_rows(one, -1, x, gamma, beta)


@source("layer_norm", BOTH)
def layer_norm(x: Any, gamma: Any, beta: Any, eps: float) -> Any:
    return standardise_rows(x, gamma, beta, eps)


def by_element(x: Any, *per_channel: Any) -> list[Any]:
    return list(np.broadcast_arrays(x, *(values[:, None] for values in per_channel)))


@source("group_norm", BOTH)
def group_norm(x: Any, gamma: Any, beta: Any, groups: int, eps: float) -> Any:
    batch, channels, length = x.shape
    shape = (batch * groups, channels // groups * length)
    rows, gains, biases = (array.reshape(shape) for array in by_element(x, gamma, beta))
    return standardise_rows(rows, gains, biases, eps).reshape(x.shape)


@source("batch_norm", BOTH)
def batch_norm(x: Any, *per_channel: Any, eps: float, training: int) -> Any:
    batch, channels, length = x.shape
    rows = [a.swapaxes(0, 1).reshape(channels, batch * length) for a in by_element(x, *per_channel)]

    def given(*operands: list[Any]) -> list[Any]:
        return [
            (value - mean) / mpmath.sqrt(var + eps) * gamma + beta
            for value, gamma, beta, mean, var in zip(*operands, strict=True)
        ]

    y = standardise_rows(rows[0], rows[1], rows[2], eps) if training else map_rows(given, -1, *rows)
    return y.reshape(channels, batch, length).swapaxes(0, 1)


def norm(row: list[Any]) -> Any:
    return mpmath.sqrt(mpmath.fsum(value * value for value in row))


@source("rms_norm", BOTH)
def rms_norm(x: Any, gamma: Any, eps: float) -> Any:
    def one(row: list[Any], gains: list[Any]) -> list[Any]:
        root = mpmath.sqrt(norm(row) ** 2 / len(row) + eps)
        return [value / root * gain for value, gain in zip(row, gains, strict=True)]

    return map_rows(one, -1, x, gamma)


def rescale_rows(x: Any, axis: int, factor_of: Function) -> Any:
    def one(row: list[Any]) -> list[Any]:
        length = norm(row)
        factor = length if mpmath.isnan(length) else factor_of(length)
        return [value * factor for value in row]

    return map_rows(one, axis, x)


@source("l2_normalize", BOTH)
def l2_normalize(x: Any, eps: float, axis: int = -1) -> Any:
    return rescale_rows(x, axis, lambda length: 1 / max(length, mpmath.mpf(eps)))


@source("clip_by_norm", BOTH)
def clip_by_norm(x: Any, max_norm: float, eps: float, axis: int = -1) -> Any:
    return rescale_rows(x, axis, lambda n: max_norm / (n + eps) if n + eps > max_norm else 1)
