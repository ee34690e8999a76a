"""Tables of a fit that are mostly wanted as figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from .calibration import calibration_table
from .causes import Comparisons, UserVariable
from .refusals import does_not_apply
from .surface import grid_of, mean_surface


class FitTables:
    """For results that predict their own sample out of sample."""

    @names_its_arguments
    def joint_dependence(
        self: Any, variables: Sequence[str], grid: Any = None, max_rows: int | None = 2000
    ) -> pd.DataFrame:
        """The mean prediction if every row had each pair of values of two variables.

        This is the plug-in, as with `partial_dependence(debias=False)`: smoothing flattens it,
        and it extrapolates at pairs of values that the data lack.

        Parameters
        ----------
        variables : pair of str
        grid : int or dict, optional
            The number of quantiles, by default 15; or for either variable that, or its values.
            A categorical has all its levels.
        max_rows : int or None
            Average over at most this many rows, drawn by the fit's seed. None takes all.

        Returns
        -------
        DataFrame
            `predicted`, indexed by both variables, and by class if there are more than two.
        """
        if not isinstance(variables, tuple | list) or not len(variables) == len({*variables}) == 2:
            raise arguments.refuse("variables", variables, "the names of two different variables")
        for name in grid if isinstance(grid, Mapping) else ():
            arguments.one_of("A key of grid", name, variables)
        population, classes = self._population, self._shown_classes
        grids = [grid_of(self._user_variable(name), grid, population.weights) for name in variables]
        rows = np.arange(self.nobs)
        if max_rows is not None and arguments.whole("max_rows", max_rows, 1) < self.nobs:
            rows = np.sort(np.random.default_rng(self.seed).choice(rows, max_rows, replace=False))
        index, which = pd.Index(rows), "prob" if len(classes) > 1 else "mean"

        def means(x: np.ndarray) -> np.ndarray:
            return self._reading.predict(self._learner.predict(x), index, which).to_numpy()

        values = mean_surface(self._arrays, population, rows, grids, means)
        grids += [pd.Index(classes, name=self._sample.outcome.name)] if len(classes) > 1 else []
        frame = pd.DataFrame({"predicted": values.ravel()}, pd.MultiIndex.from_product(grids))
        frame.attrs["note"] = f"Plug-in predictions, averaged over {len(rows):,} rows."
        return frame

    @names_its_arguments
    def calibration(
        self: Any, data: Any = None, bins: int = 10, alpha: float = 0.05
    ) -> pd.DataFrame:
        """The observed share of the event, in bins of its predicted probability.

        Parameters
        ----------
        data : DataFrame or (endog, exog), optional
            New rows. By default the estimation sample, predicted out of sample.
        bins : int
            The number of bins, of about equally many rows.
        alpha : float
            One less the level of the Wilson intervals, which allow for weights and clusters.

        Returns
        -------
        DataFrame
            `predicted`, `observed`, `ci_lower`, `ci_upper` and `nobs`, by bin, and by class if
            there are more than two.
        """
        outcome = self._sample.outcome
        if outcome.classes is None:
            does_not_apply("Calibration", "it predicts a number, not a probability")(self)
        options = arguments.whole("bins", bins, 1, 10**6), arguments.proper_share("alpha", alpha)
        rows = self._data if data is None else self._arrays.held_out(data)
        outputs = self._fitted if data is None else self._learner.predict(rows.x)
        shares = self._reading.family.probabilities(outputs)
        if len(outcome.classes) == 2:
            return calibration_table(shares[:, 1], rows.y == 1, rows, *options)
        tables = [calibration_table(p, rows.y == k, rows, *options) for k, p in enumerate(shares.T)]
        return pd.concat(tables, keys=outcome.classes, names=[outcome.name]).swaplevel()

    def _user_variable(self: Any, name: str) -> UserVariable:
        return Comparisons(self._arrays, self._population, "overall", None).variable(name)

    @property
    def _shown_classes(self: Any) -> tuple[Any, ...]:
        """Of two classes, the event says all."""
        classes = self._sample.outcome.classes or ()
        return classes[1:] if len(classes) == 2 else classes
