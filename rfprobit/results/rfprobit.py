"""The results of a random forest probit."""

from typing import Any

from .binary_choice import BinaryChoiceResults
from .forest import ForestResults


class RFProbitResults(BinaryChoiceResults, ForestResults):
    """A fitted random forest probit.

    A forest's fit to its own sample is overfitted, so every figure on the estimation sample is
    out of bag: it uses only the trees that did not draw the row, and skips a row that has none.
    """

    _title = "Random Forest Probit Results"
    _saved_as = "random forest probit"

    @property
    def settings(self) -> dict[str, Any]:
        names = ("penalty_type", "penalty_center", "shift", "min_gain")
        own = {name: getattr(self._reading.target, name) for name in names}
        return {k: v for k, v in super().settings.items() if k != "rsplitting"} | own

    def _facts(self) -> tuple[dict[str, str], dict[str, str]]:
        (facts, fit), target = self._with_forest_facts(*self._choice_facts()), self._reading.target
        facts["penalty"] = f"{target.penalty_type.upper()}, {target.penalty:g}"
        facts["penalty"] += " (tuned)" * bool(target.penalty_range or self._varies("penalty"))
        extras = {"penalty_center": target.penalty_center, "shift": target.shift}
        extras["min_gain"] = target.min_gain
        return facts | {name: f"{value:g}" for name, value in extras.items() if value}, fit
