"""The random forest probit of Zhang (2024)."""

from collections.abc import Sequence
from math import isqrt
from typing import Any

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.likelihood import MIN_PENALTY
from ..learners.binary_choice import USUAL_PENALTY, BinaryChoice
from ..learners.tuning import tune_and_grow
from ..results.arrays import held_out_data, sample_data
from ..results.rfprobit import RFProbitResults
from .binary import BinaryChoiceModel
from .forest_arguments import OptionalTunable, Tunable, forest_search, thread_count


class RFProbit(BinaryChoiceModel):
    """A binary choice model whose index is a forest of trees grown by penalised likelihood.

    Make one with `RFProbit.from_formula(formula, data)` or `RFProbit(endog, exog)`.
    """

    @names_its_arguments
    def fit(
        self,
        *,
        n_trees: int = 500,
        mtry: Tunable = "auto",
        minsize: Tunable = "auto",
        minleaf: int = 1,
        maxdepth: OptionalTunable = None,
        maxnode: OptionalTunable = None,
        penalty: float | Sequence[float] | str = "auto",
        penalty_type: str = "l2",
        penalty_center: float | str = "auto",
        rsampling: float = 1.0,
        max_bins: int | None = None,
        validation: Any = None,
        seed: int | None = None,
        n_jobs: int | None = None,
    ) -> RFProbitResults:
        """Tune and grow the forest.

        For `mtry`, `minsize`, `maxdepth`, `maxnode` and `penalty`, a number fixes the value, and
        a list or "auto" is searched by out-of-bag log loss.

        Parameters
        ----------
        n_trees : int
            The number of trees.
        mtry : int, list or "auto"
            The variables drawn at each split.
        minsize : int, list or "auto"
            A node with fewer draws is not split.
        minleaf : int
            The fewest draws in a child.
        maxdepth, maxnode : int, list, "auto" or None
            The most splits on a path, and the most leaves in a tree, grown breadth first.
        penalty : float, list or "auto"
            The weight of the penalty on each leaf's index.
        penalty_type : {"l2", "l1"}
            The penalty is on the square, or on the absolute value.
        penalty_center : float or "auto"
            The index towards which the penalty pulls. "auto" is 0, as in the paper, unless
            `penalty` is "auto" too and an outcome has under 10% of the rows: it is then the
            sample's overall index.
        rsampling : float
            1 is the bootstrap; less is that share of the rows, without replacement.
        max_bins : int or None
            Cut each variable only at about this many quantiles. None tries every cut.
        validation : DataFrame, or (endog, exog), optional
            Data whose loss is shown in `tuning`. It chooses nothing.
        seed : int or None
            The same seed gives the same result on any number of threads. None draws one.
        n_jobs : int or None
            The number of threads. None uses every core.
        """
        n_columns, n_jobs = len(self.sample.x), thread_count(n_jobs)
        search = forest_search(
            self._targets(penalty, penalty_type, penalty_center),
            isqrt(n_columns),
            n_columns,
            n_trees=n_trees,
            mtry=mtry,
            minsize=minsize,
            minleaf=minleaf,
            maxdepth=maxdepth,
            maxnode=maxnode,
            rsampling=rsampling,
            max_bins=max_bins,
            seed=seed,
        )
        held_out = None if validation is None else held_out_data(self.sample, validation)
        forest, trials = tune_and_grow(sample_data(self.sample), search, held_out, n_jobs)
        return RFProbitResults(self, forest, trials, held_out)

    def _targets(self, penalty: Any, kind: str, center: Any) -> list[BinaryChoice]:
        arguments.one_of("penalty_type", kind, ("l2", "l1"))
        tune_center = arguments.is_auto(center)
        allowed = 'a number from -10 to 10, or "auto"'
        center = 0 if tune_center else center
        center = arguments.real("penalty_center", center, lambda v: abs(v) <= 10, allowed)
        if arguments.is_auto(penalty):
            usual = USUAL_PENALTY[self.link]
            return [BinaryChoice(self.link, usual, kind, center, True, tune_center)]

        def check(value: Any) -> float:
            allowed = f'a number from {MIN_PENALTY:g} to 1e12, a list of them or "auto"'
            return arguments.real("penalty", value, lambda v: MIN_PENALTY <= v <= 1e12, allowed)

        penalties = arguments.candidates("penalty", penalty, check)
        return [BinaryChoice(self.link, value, kind, center) for value in penalties]
