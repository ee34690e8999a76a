"""The random forest probit of Zhang (2024)."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from math import isqrt
from typing import Any

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.criteria.likelihood import MIN_PENALTY
from ..fits.forest import ForestFit
from ..learners.data import Data
from ..learners.forest.binary_choice import BinaryChoice, auto_target, given_target
from ..learners.forest.tuning import tune_and_grow
from ..progress import long_call
from ..results.estimators import RFProbitResults
from .binary import BinaryChoiceModel, checked_index
from .forest_arguments import (
    OptionalTunable,
    Tunable,
    checked_executor,
    forest_search,
    thread_count,
)


class RFProbit(BinaryChoiceModel):
    """A binary choice model whose index is a forest of trees grown by penalised likelihood.

    Make one with `RFProbit.from_formula(formula, data)` or `RFProbit(endog, exog)`.
    """

    @names_its_arguments
    @long_call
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
        shift: float | str = "auto",
        min_gain: float | str | None = "auto",
        rsampling: float = 1.0,
        max_bins: int | None = None,
        validation: Any = None,
        seed: int | None = None,
        n_jobs: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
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
            The index towards which the penalty pulls. "auto" is 0, as in the paper, unless an
            outcome has under a third of the rows: it is then the sample's overall index.
        shift : float or "auto"
            A constant added to the index. "auto" is 0, except in that same case: it then makes
            the mean out-of-bag probability equal the events' share.
        min_gain : float, None or "auto"
            A node is split only if that raises the penalised log-likelihood by more. None always
            splits, as in the paper. "auto" is None with a given penalty and a balanced outcome,
            and otherwise 0.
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
        executor : Executor, optional
            Grows the trees, each worker on one thread, with the same result. Tuning's small pilot
            forests stay on this process's threads.
        progress : bool or None
            None shows a bar on work longer than 2 s, on a terminal or in a notebook. The results
            remember it.
        """
        data, n_jobs = self.frame.data, thread_count(n_jobs)
        n_columns = len(data.x)
        search = forest_search(
            self._targets(data, penalty, penalty_type, penalty_center, shift, min_gain),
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
        held_out = None if validation is None else self.frame.held_out(validation)
        forest, trials = tune_and_grow(data, search, held_out, n_jobs, checked_executor(executor))
        return RFProbitResults(self, ForestFit(self.frame, forest, trials, held_out))

    def _targets(
        self, data: Data, penalty: Any, kind: str, center: Any, shift: Any, min_gain: Any
    ) -> list[BinaryChoice]:
        arguments.one_of("penalty_type", kind, ("l2", "l1"))
        if arguments.is_auto(penalty):
            targets = [auto_target(data, self.link)]
        else:
            penalties = arguments.candidates("penalty", penalty, _penalty)
            targets = [given_target(data, self.link, value) for value in penalties]
        given: dict[str, Any] = {"penalty_type": kind}
        if not arguments.is_auto(center):
            given["penalty_center"] = checked_index("penalty_center", center)
        if not arguments.is_auto(shift):
            given |= {"shift": checked_index("shift", shift), "tune_shift": False}
        if not arguments.is_auto(min_gain):
            given["min_gain"] = None if min_gain is None else _min_gain(min_gain)
        return [replace(target, **given) for target in targets]


def _penalty(value: Any) -> float:
    allowed = f'a number from {MIN_PENALTY:g} to 1e12, a list of them or "auto"'
    return arguments.real("penalty", value, lambda v: MIN_PENALTY <= v <= 1e12, allowed)


def _min_gain(value: Any) -> float:
    return arguments.real("min_gain", value, lambda v: v >= 0, 'at least 0, None or "auto"')
