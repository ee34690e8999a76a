"""The results of a random forest probit."""

from typing import Any

import pandas as pd

from .discrete import DiscreteForestResults
from .readings import Choices


class RFProbitResults(DiscreteForestResults):
    """A fitted random forest probit.

    A forest's fit to its own sample is overfitted, so every figure on the estimation sample is
    out of bag: it uses only the trees that did not draw the row, and skips a row that has none.
    """

    _title = "Random Forest Probit Results"
    _reading: Choices

    @property
    def settings(self) -> dict[str, Any]:
        names = ("penalty_type", "penalty_center", "shift")
        own = {name: getattr(self._reading.target, name) for name in names}
        return {k: v for k, v in super().settings.items() if k != "rsplitting"} | own

    @property
    def fittedvalues(self) -> pd.Series:
        """The out-of-bag index, as statsmodels' Probit gives the linear predictor."""
        return self.predict(which="linear")

    def _setting_facts(self) -> dict[str, str]:
        facts, target = super()._setting_facts(), self._reading.target
        facts["penalty"] = f"{target.penalty_type.upper()}, {target.penalty:g}"
        facts["penalty"] += " (tuned)" * bool(target.penalty_range or self._varies("penalty"))
        extras = {"penalty_center": target.penalty_center, "shift": target.shift}
        return facts | {name: f"{value:g}" for name, value in extras.items() if value}

    def _facts(self) -> tuple[dict[str, str], dict[str, str]]:
        link = self._reading.target.link
        return {"Event": str(self.model.event), "Model": "RFProbit", "Link": link}, {
            "Pseudo R-squ. (OOB)": f"{self.prsquared:.4f}",
            "Log-Likelihood (OOB)": f"{self.llf:.2f}",
            "LL-Null": f"{self.llnull:.2f}",
            "Error rate (OOB)": f"{self.oob_error:.4f}",
        }
