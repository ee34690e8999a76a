"""The regression model, whichever way it is estimated."""

from typing import Self

from numpy.typing import ArrayLike

from ..arguments import names_its_arguments
from ..design import sample_from_arrays
from ..docstrings import with_shared_text
from ..families import Gaussian
from ..results.base import Exog
from .base import Column, Columns, Missing, Model, formula_sample


@with_shared_text
class RegressionModel(Model):
    """E(y | x) = G(x), for a numeric outcome and an unknown function G."""

    @names_its_arguments
    def __init__(
        self,
        endog: ArrayLike,
        exog: Exog,
        *,
        missing: Missing = "drop",
        weights: Column = None,
        groups: Column = None,
    ) -> None:
        sample = sample_from_arrays(
            endog, exog, kind="numeric", missing=missing, weights=weights, groups=groups
        )
        self._hold(sample, weights)

    @classmethod
    @names_its_arguments
    def from_formula(
        cls,
        formula: str,
        data: Columns,
        subset: ArrayLike | None = None,
        *,
        missing: Missing = "drop",
        weights: Column = None,
        groups: Column = None,
    ) -> Self:
        """The model of a patsy formula.

        Parameters
        ----------
        {formula}
        {sampling}

        {model}

        Examples
        --------
        {votes}
        >>> rfprobit.BoostedRegression.from_formula("income ~ age + educ", data, data.age > 30).nobs
        798
        """
        model = cls.__new__(cls)
        sample = formula_sample(formula, data, "numeric", subset, missing, weights, groups)
        model._hold(sample, weights)
        return model

    @property
    def family(self) -> Gaussian:
        """The likelihood of the outcome, given its mean."""
        return Gaussian()
