"""The random forest probit of Zhang (2024)."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from math import isqrt
from typing import Any, Literal

from .. import arguments
from ..arguments import names_its_arguments
from ..docstrings import with_shared_text
from ..engine.criteria.likelihood import MIN_PENALTY
from ..fits.forest import ForestFit
from ..learners.data import Data
from ..learners.forest.binary_choice import BinaryChoice, auto_target, given_target
from ..learners.forest.tuning import tune_and_grow
from ..progress import long_call
from ..results.base import WithOutcome
from ..results.estimators import RFProbitResults
from .binary import BinaryChoiceModel, checked_index
from .forest_arguments import (
    Auto,
    OptionalTunable,
    Tunable,
    checked_executor,
    forest_search,
    thread_count,
)

PenaltyType = Literal["l2", "l1"]


@with_shared_text
class RFProbit(BinaryChoiceModel):
    """A binary choice model whose index is a forest of trees grown by penalised likelihood.

    {binary_model}

    References
    ----------
    {zhang_2024}

    Examples
    --------
    {votes}
    >>> res = rfprobit.RFProbit.from_formula("vote ~ selfLR + age + educ", data).fit(seed=1)
    >>> res.get_margeff().params.idxmax()
    'selfLR'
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
        penalty: float | Sequence[float] | Auto = "auto",
        penalty_type: PenaltyType = "l2",
        penalty_center: float | Auto = "auto",
        shift: float | Auto = "auto",
        min_gain: float | Auto | None = "auto",
        rsampling: float = 1.0,
        max_bins: int | None = None,
        validation: WithOutcome | None = None,
        seed: int | None = None,
        n_jobs: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
    ) -> RFProbitResults:
        """Tune and grow the forest.

        A number fixes a setting, and a list or "auto" is searched by out-of-bag log loss.

        Parameters
        ----------
        {forest}
        {leaf_penalty}
        {growing}

        Returns
        -------
        RFProbitResults

        Examples
        --------
        {votes}
        >>> model = rfprobit.RFProbit.from_formula("vote ~ selfLR + age", data)
        >>> res = model.fit(n_trees=100, mtry=1, minsize=40, penalty=[0.5, 2], seed=1)
        >>> res.tuning.penalty.tolist()
        [0.5, 2.0]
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
