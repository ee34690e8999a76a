"""The binary choice model, whichever way it is estimated."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Literal, Self

from numpy.typing import ArrayLike

from .. import arguments
from ..arguments import names_its_arguments
from ..design import Sample, sample_from_arrays
from ..docstrings import with_shared_text
from ..engine.links import LINKS
from ..families import Binary
from ..report.numbers import show
from ..results.base import Exog
from .base import Column, Columns, Missing, Model, formula_sample

LinkName = Literal["probit", "logit", "cloglog"]


@with_shared_text
class BinaryChoiceModel(Model):
    """P(y = event | x) = F(G(x)), for a known error law F and an unknown index G."""

    @names_its_arguments
    def __init__(
        self,
        endog: ArrayLike,
        exog: Exog,
        *,
        link: LinkName = "probit",
        event: Hashable = None,
        missing: Missing = "drop",
        weights: Column = None,
        groups: Column = None,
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
        data: Columns,
        subset: ArrayLike | None = None,
        *,
        link: LinkName = "probit",
        event: Hashable = None,
        missing: Missing = "drop",
        weights: Column = None,
        groups: Column = None,
    ) -> Self:
        """The model of a patsy formula.

        Parameters
        ----------
        {formula}
        {event}
        {sampling}

        {model}

        Examples
        --------
        {votes}
        >>> rfprobit.RFProbit.from_formula("vote ~ age + C(PID)", data, groups="popul").exog_names
        ['age', 'C(PID)']
        """
        sample = formula_sample(formula, data, "binary", subset, missing, weights, groups)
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

    def _summary_rows(self) -> dict[str, str]:
        return {"Event": show(self.event), **super()._summary_rows(), "Link": self.link}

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
