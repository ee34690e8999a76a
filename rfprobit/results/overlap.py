"""A discrete variable's propensities, and the balance that they give, under the user's labels."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ..effects.balance import covariates, inverse_propensities, standardised_differences
from ..effects.contrasts import FrameContrasts
from ..effects.estimand import Treatment
from ..effects.variables import as_typed
from ..engine.threads import serial_blas
from ..errors import InputError
from ..fits.base import OutOfSampleFit
from ..frame import ModelFrame
from .frames import ResultsFrame


class Overlap(NamedTuple):
    frame: ModelFrame
    treatment: Treatment
    levels: pd.Index  # without the group of any rival dummies
    chances: np.ndarray  # [row, level]
    weights: np.ndarray

    @classmethod
    def of(cls, fit: OutOfSampleFit, name: str) -> Self:
        population = fit.cross_fit.population
        maker = FrameContrasts(fit.frame, population)
        variable = maker.variable(name)
        if not variable.discrete or len(variable.distinct) < 2:
            raise InputError(
                f"{name!r} has no propensity, which is for a dummy or a categorical that varies. "
                "For a number, see the overlap in get_margeff().details."
            )
        if problem := maker.problem(name):
            raise InputError(f"{name!r} has no propensity against a base group: {problem}.")
        treatment, levels = maker.treatment(name), as_typed(variable.distinct).rename(name)
        with serial_blas():
            chances = fit.margins.debiaser.propensity(treatment)
        return cls(fit.frame, treatment, levels, chances, population.weights)

    def propensity(self) -> pd.Series | pd.DataFrame:
        index = self.frame.sample.index
        if len(self.levels) == 2:
            return pd.Series(self.chances[:, 1], index, name=self.treatment.name, copy=True)
        return pd.DataFrame(self.chances, index, self.levels, copy=True)

    def balance(self, on_treated: bool) -> ResultsFrame:
        own, found = self.treatment.values, dict[Any, list[float]]()
        factors = {
            k: inverse_propensities(own, self.chances, k if on_treated else None)
            for k in range(1, len(self.levels))
        }
        for name, values in covariates(self.frame, self.treatment.columns):
            for k, factor in factors.items():
                key = name if len(factors) == 1 else (name, self.levels[k])
                found[key] = standardised_differences(
                    values, [own == 0, own == k], self.weights, factor
                )
        if not found:
            raise InputError(
                f"The model has no covariate to balance, besides {self.treatment.name}."
            )
        table = pd.DataFrame(list(found.values()), pd.Index(list(found)), ["before", "after"])
        table.index.names = [None, self.treatment.name][: table.index.nlevels]
        note = (
            f"Each level's mean less that where {self.treatment.name} is {self.levels[0]}, in "
            "pooled standard deviations: before and after weighting by out-of-sample propensities, "
            f"to resemble {'that level' if on_treated else 'all rows'}."
        )
        return ResultsFrame._of(table, f"Balance by {self.treatment.name}", [note])

    def histograms(self, bins: int) -> dict[Any, tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each level: the bins' edges, and the shares in them of its rows and of the others."""
        own, found, binary = self.treatment.values, {}, len(self.levels) == 2
        for k in range(binary, len(self.levels)):
            groups = own == k, own == 0 if binary else (own != k) & ~np.isnan(own)
            edges = np.linspace(0, min(1, 1.05 * np.nanmax(self.chances[:, k])) or 1, bins + 1)
            sums = [
                np.histogram(self.chances[g, k], edges, weights=self.weights[g])[0] for g in groups
            ]
            found[self.levels[k]] = edges, sums[0] / sums[0].sum(), sums[1] / sums[1].sum()
        return found
