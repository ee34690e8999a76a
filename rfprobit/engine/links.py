"""The error laws F of a binary choice model."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

Function = Callable[[np.ndarray], np.ndarray]


class Link(NamedTuple):
    cdf: Function
    log_cdf: Function
    log_sf: Function
    log_pdf: Function
    quantile: Function


def _exp(index: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.exp(index)


def _cloglog_log_cdf(index: np.ndarray) -> np.ndarray:
    hazard = _exp(index)
    with np.errstate(divide="ignore"):  # each form is exact in one tail and fails in the other
        lower, upper = index + np.log(special.exprel(-hazard)), np.log1p(-np.exp(-hazard))
    return np.where(index < 0, lower, upper)


LINKS = {
    "probit": Link(
        cdf=special.ndtr,
        log_cdf=special.log_ndtr,
        log_sf=lambda index: special.log_ndtr(-index),
        log_pdf=lambda index: -(index**2 + np.log(2 * np.pi)) / 2,
        quantile=special.ndtri,
    ),
    "logit": Link(
        cdf=special.expit,
        log_cdf=special.log_expit,
        log_sf=lambda index: special.log_expit(-index),
        log_pdf=lambda index: special.log_expit(index) + special.log_expit(-index),
        quantile=special.logit,
    ),
    "cloglog": Link(
        cdf=lambda index: -np.expm1(-_exp(index)),
        log_cdf=_cloglog_log_cdf,
        log_sf=lambda index: -_exp(index),
        log_pdf=lambda index: index - _exp(index),
        quantile=lambda share: np.log(-np.log1p(-share)),
    ),
}


class Curve(NamedTuple):
    """A generalised linear model's quantities at an index."""

    mean: np.ndarray
    slope: np.ndarray  # of the mean in the index
    gain: np.ndarray  # the slope over the variance, which turns a residual into a score


# How a mean follows from the index: by an error law's cdf, as the index itself, or as its exp.
MeanLink = Link | Literal["linear", "log"]


def curve(link: MeanLink, index: np.ndarray) -> Curve:
    if not isinstance(link, Link):
        mean, ones = index if link == "linear" else np.exp(index.clip(-30, 30)), np.ones(len(index))
        return Curve(mean, ones if link == "linear" else mean, ones)
    low, high = link.quantile(np.array([1e-9, 1 - 1e-9]))
    index = index.clip(low, high)
    mean, slope = link.cdf(index), np.exp(link.log_pdf(index))
    return Curve(mean, slope, slope / (mean * (1 - mean)))
