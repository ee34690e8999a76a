"""What the results of every estimator of the binary choice model share."""

import pandas as pd

from ..report.numbers import show
from .discrete import DiscreteResults
from .readings import Choices


class BinaryChoiceResults(DiscreteResults):
    _reading: Choices

    @property
    def fittedvalues(self) -> pd.Series:
        """The out-of-sample index, as statsmodels' Probit gives the linear predictor."""
        return self.predict(which="linear")

    def _choice_facts(self) -> tuple[dict[str, str], dict[str, str]]:
        name, short = type(self.model).__name__, self._held_out[0]
        return {"Event": show(self.model.event), "Model": name, "Link": self.model.link}, {
            f"Pseudo R-squ. ({short})": f"{self.prsquared:.4f}",
            f"Log-Likelihood ({short})": f"{self.llf:.2f}",
            "LL-Null": f"{self.llnull:.2f}",
            f"Error rate ({short})": f"{self.oob_error:.4f}",
        }
