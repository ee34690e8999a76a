"""The binary choice model, whichever way it is estimated."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Self

import patsy

from .. import arguments
from ..arguments import names_its_arguments
from ..design import Sample, sample_from_arrays, sample_from_formula
from ..engine.links import LINKS
from ..families import Binary
from ..report.numbers import show
from .base import Model


class BinaryChoiceModel(Model):
    """P(y = event | x) = F(G(x)), for a known error law F and an unknown index G.

    Parameters
    ----------
    endog : array_like
        The outcome, with two values of any type.
    exog : array_like
        The covariates, with no constant. A DataFrame keeps its names and categoricals.
    link : {"probit", "logit", "cloglog"}
        The error law F.
    event : optional
        The outcome value that counts as 1. By default it is the later of the two.
    missing : {"drop", "raise", "keep"}
        What to do with incomplete rows. With "keep", splits learn where missing covariates go.
    weights, groups : str or array_like, optional
        Sampling weights, and clusters that are resampled and held out whole.
    """

    @names_its_arguments
    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        link: str = "probit",
        event: Any = None,
        missing: str = "drop",
        weights: Any = None,
        groups: Any = None,
    ) -> None:
        sample = sample_from_arrays(
            endog, exog, kind="binary", missing=missing, weights=weights, groups=groups
        )
        self._set_up(sample, weights, link, event)

    @classmethod
    @names_its_arguments
    def from_formula(
        cls,
        formula: str,
        data: Any,
        subset: Any = None,
        *,
        link: str = "probit",
        event: Any = None,
        missing: str = "drop",
        weights: Any = None,
        groups: Any = None,
    ) -> Self:
        """The model of a patsy formula, on the rows of `data` that `subset` selects.

        `subset` is a mask or a list of index labels. The options are those of the class.
        """
        env = patsy.EvalEnvironment.capture(2)
        sample = sample_from_formula(
            formula,
            data,
            kind="binary",
            env=env,
            subset=subset,
            missing=missing,
            weights=weights,
            groups=groups,
        )
        model = cls.__new__(cls)
        model._set_up(sample, weights, link, event)
        return model

    @property
    def family(self) -> Binary:
        """The likelihood of the outcome, given the index."""
        return Binary(self.link)

    @property
    def event(self) -> Hashable:
        """The outcome value that counts as 1."""
        return self.frame.classes[1]

    def facts(self) -> dict[str, str]:
        return {"Event": show(self.event), **super().facts(), "Link": self.link}

    def _set_up(self, sample: Sample, weights: Any, link: str, event: Any) -> None:
        self.link = arguments.one_of("link", link, LINKS)
        other, later = sample.outcome.classes or ()
        if event is not None and not _is(event, later):
            if not _is(event, other):
                raise arguments.refuse("event", event, f"{other!r} or {later!r}")
            outcome = replace(sample.outcome, classes=(later, other))
            sample = replace(sample, outcome=outcome, y=1 - sample.y)
        self._hold(sample, weights)

    def _take_options(self, target: Any) -> None:
        self.link = getattr(target, "family", target).link


def _is(value: Any, label: Any) -> bool:
    return isinstance(value, Hashable) and value in {label}


def checked_index(name: str, value: Any) -> float:
    return arguments.real(name, value, lambda v: abs(v) <= 30, 'from -30 to 30, or "auto"')
