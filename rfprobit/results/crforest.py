"""The results of regression and classification forests."""

from functools import cached_property
from typing import Any

from ..report.numbers import number
from .discrete import DiscreteResults
from .forest import ForestResults
from .readings import Classes


class RegressionForestResults(ForestResults):
    """A fitted regression forest. Whatever describes the estimation sample is out of bag."""

    _title = "Regression Forest Results"
    algorithm = "Random Forest: Regression"
    _saved_as = "regression forest"
    _saved_statistics = (*ForestResults._saved_statistics, "rsquared")

    @cached_property
    def rsquared(self) -> float:
        """The out-of-bag R-squared."""
        return self._reading.evaluate(self._fitted, self._data)["r2"]

    def _facts(self) -> tuple[dict[str, str], dict[str, str]]:
        fit = {"R-squared (OOB)": f"{self.rsquared:.4f}", "RMSE (OOB)": number(self.oob_error)}
        return self._with_forest_facts(self.model.facts(), fit)


class ClassificationForestResults(DiscreteResults, ForestResults):
    """A fitted classification forest. Whatever describes the estimation sample is out of bag."""

    _title = "Classification Forest Results"
    _reading: Classes
    algorithm = "Random Forest: Classification"
    _saved_as = "classification forest"
    _saved_statistics = (*DiscreteResults._saved_statistics, "oob_cost")

    @property
    def classes(self) -> list[Any]:
        """The outcome's values, in order."""
        return list(self._sample.outcome.classes or ())

    @cached_property
    def oob_cost(self) -> float:
        """The mean misclassification cost of the out-of-bag vote, under the priors."""
        return self._reading.cost(self._fitted, self._data)

    def _facts(self) -> tuple[dict[str, str], dict[str, str]]:
        fit = {
            "Error rate (OOB)": f"{self.oob_error:.4f}",
            "Mean cost (OOB)": number(self.oob_cost),
            "Brier score (OOB)": f"{self.oob_loss:.4f}",
        }
        return self._with_forest_facts(self.model.facts(), fit)
