"""The results of each estimator: its names, and how its fit and its family are saved."""

from collections.abc import Hashable

import pandas as pd

from ..fits.boosted import BoostedFit
from ..fits.forest import ForestFit
from ..fits.kernel import TunedKernel
from ..fits.stacked import StackedFit
from ..io import targets
from .out_of_sample import OutOfSampleResults

_START = property(lambda res: res._fit.booster.constant, doc="The index before the first tree.")
_WEIGHTS = property(
    lambda res: pd.Series(res._fit.learners.weight, copy=True),
    doc="Each learner's weight in the index. They are not negative, and need not sum to one.",
)


class RFProbitResults(OutOfSampleResults):
    """A fitted random forest probit. Its figures skip a row that every tree drew.

    Examples
    --------
    >>> fitted = rfprobit.RFProbit.from_formula("vote ~ age", data).fit(n_trees=50, seed=1)
    """

    _title, _saved_as = "Random Forest Probit Results", "random forest probit"
    _fit_type, _target_layout = ForestFit, targets.binary_choice


class RegressionForestResults(OutOfSampleResults):
    """A fitted regression forest.

    Examples
    --------
    >>> fitted = rfprobit.CRTrees.from_formula("income ~ age", data).fit_forest(seed=1)
    """

    _title, _saved_as = "Regression Forest Results", "regression forest"
    _fit_type, _target_layout = ForestFit, targets.regression
    algorithm = "Random Forest: Regression"


class ClassificationForestResults(OutOfSampleResults):
    """A fitted classification forest.

    Examples
    --------
    >>> fitted = rfprobit.CRTrees.from_formula("vote ~ age", data).fit_forest(seed=1)
    """

    _title, _saved_as = "Classification Forest Results", "classification forest"
    _fit_type, _target_layout = ForestFit, targets.classification
    algorithm = "Random Forest: Classification"

    @property
    def classes(self) -> list[Hashable]:
        """The outcome's values, in order."""
        return list(self._frame.classes)


class KernelProbitResults(OutOfSampleResults):
    """A fitted kernel probit.

    Examples
    --------
    >>> fitted = rfprobit.KernelProbit.from_formula("vote ~ age", data).fit(rank=20, seed=1)
    """

    _title, _saved_as = "Kernel Probit Results", "kernel probit"
    _fit_type, _target_layout = TunedKernel, targets.binary


class BoostedProbitResults(OutOfSampleResults):
    """A fitted boosted probit. A fold's booster has the settings that the other folds choose.

    Examples
    --------
    >>> fitted = rfprobit.BoostedProbit.from_formula("vote ~ age", data).fit(seed=1)
    """

    _title, _saved_as = "Boosted Probit Results", "boosted probit"
    _fit_type, _target_layout = BoostedFit, targets.binary
    start = _START


class BoostedRegressionResults(OutOfSampleResults):
    """A fitted boosted regression. A fold's booster has the settings that the others choose.

    Examples
    --------
    >>> fitted = rfprobit.BoostedRegression.from_formula("income ~ age", data).fit(seed=1)
    """

    _title, _saved_as = "Boosted Regression Results", "boosted regression"
    _fit_type, _target_layout = BoostedFit, targets.gaussian
    start = _START


class StackedProbitResults(OutOfSampleResults):
    """A fitted stacked probit. A fold's learners have the weights that the other folds choose.

    Examples
    --------
    >>> fitted = rfprobit.StackedProbit.from_formula("vote ~ age", data).fit(seed=1)
    """

    _title, _saved_as = "Stacked Probit Results", "stacked probit"
    _fit_type, _target_layout = StackedFit, targets.binary
    weights = _WEIGHTS


class StackedRegressionResults(OutOfSampleResults):
    """A fitted stacked regression. A fold's learners have the weights that the others choose.

    Examples
    --------
    >>> fitted = rfprobit.StackedRegression.from_formula("income ~ age", data).fit(seed=1)
    """

    _title, _saved_as = "Stacked Regression Results", "stacked regression"
    _fit_type, _target_layout = StackedFit, targets.gaussian
    weights = _WEIGHTS
