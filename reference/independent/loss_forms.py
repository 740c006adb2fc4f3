"""nll_loss, and losses with class indices, weights, smoothing or a reduction, in mpmath."""

from typing import Any

import mpmath
import numpy as np

from independent import losses
from independent.normalisers import BOTH, big, has_finite_max, log_probabilities
from independent.sources import NoAnswerError, precisely, source


def reduced(values: Any, reduction: str, count: Any = None) -> Any:
    values = np.ma.array(values)
    count = values.size if count is None else count
    if np.ma.is_masked(values) or (reduction == "mean" and count == 0):
        raise NoAnswerError
    with mpmath.workprec(2200):
        return np.array(float(mpmath.fsum(big(values)) / (count if reduction == "mean" else 1)))


def row_loss(logs: list[Any], labels: Any, weight: Any, smoothing: float) -> float:
    even = mpmath.mpf(smoothing) / len(logs)
    shares = [(1 - mpmath.mpf(smoothing)) * label + even for label in big(labels)]
    terms = zip(big(weight), shares, logs, strict=True)
    return float(-mpmath.fsum(w * share * log for w, share, log in terms if share != 0))


def class_loss(x: Any, labels: Any, weight: Any = None, logits: bool = True, **attrs: Any) -> Any:
    x = np.moveaxis(x, attrs.get("axis", -1), -1)
    kept, count = np.ones(x.shape[:-1], bool), None
    if "ignore_index" in attrs:
        kept = labels != attrs["ignore_index"]
        labels = np.expand_dims(labels, -1) == np.arange(x.shape[-1])
        count = int(kept.sum())
    else:
        labels = np.moveaxis(labels, attrs.get("axis", -1), -1)
    weight = np.ones(x.shape[-1]) if weight is None else weight
    y = np.ma.zeros(kept.shape)
    with mpmath.workprec(300):
        for at in filter(np.asarray(kept).__getitem__, np.ndindex(kept.shape)):
            row = big(x[at])
            if logits and not has_finite_max(row):
                y[at] = np.ma.masked
            else:
                logs = log_probabilities(row) if logits else row
                y[at] = row_loss(logs, labels[at], weight, attrs.get("smoothing", 0))
    return reduced(y, attrs["reduction"], count) if "reduction" in attrs else y


def nll_loss(x: Any, labels: Any, weight: Any = None, **attrs: Any) -> Any:
    return class_loss(x, labels, weight, logits=False, **attrs)


for form in ("", "+weight", "+reduction"):
    source(f"nll_loss{form}", BOTH)(nll_loss)
for form in ("+index", "+smoothing", "+weight", "+reduction"):
    source(f"cross_entropy{form}", BOTH)(class_loss)


@source("bce_with_logits+pos_weight", BOTH)
def bce_with_pos_weight(x: Any, target: Any, pos_weight: Any) -> Any:
    def one(z: Any, t: Any, w: Any) -> Any:
        return w * t * losses.softplus(-z) + (1 - t) * losses.softplus(z)

    return precisely(one, x, target, pos_weight)


@source("bce_with_logits+weight", BOTH)
def weighted_bce(x: Any, target: Any, weight: Any) -> Any:
    return losses.bce_with_logits(x, target).data * weight


@source("bce_with_logits+reduction", BOTH)
def reduced_bce(x: Any, target: Any, reduction: str) -> Any:
    return reduced(losses.bce_with_logits(x, target), reduction)


@source("kl_div+reduction", BOTH)
def reduced_kl_div(
    x: Any, target: Any, log_input: int, log_target: int, reduction: str, dtype: str
) -> Any:
    terms = losses.kl_div(x, target, log_input, log_target)
    # The terms are rounded to f64, which shows in an f64 result where they cancel.
    if dtype == "f64" and (terms < 0).any() and (terms > 0).any():
        raise NoAnswerError
    return reduced(terms, reduction)


@source("huber+reduction", BOTH)
def reduced_huber(x: Any, target: Any, delta: float, reduction: str) -> Any:
    terms = losses.huber(x, target, delta)
    # A term beyond f64 may still leave a mean that fits.
    if (np.isinf(terms) & np.isfinite(x) & np.isfinite(target)).any():
        raise NoAnswerError
    return reduced(terms, reduction)
