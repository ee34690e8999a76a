"""The boosted probit and the boosted regression."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

from .. import arguments
from ..arguments import names_its_arguments
from ..docstrings import with_shared_text
from ..fits.boosted import BoostedFit
from ..learners.boosting.boosting import BinnedData, BoostingParams, boost
from ..learners.boosting.stopping import BoostingSearch, validate
from ..learners.forest.binary_choice import overall_index
from ..limits import MAX_BOOSTED_LEAVES, MAX_TREES
from ..progress import long_call
from ..results.estimators import BoostedProbitResults, BoostedRegressionResults
from .base import IndexModel, SomeResults
from .binary import BinaryChoiceModel, checked_index
from .forest_arguments import Auto, OptionalTunable, optional_whole, thread_count
from .monotone import checked_monotone, column_signs
from .regression import RegressionModel


@with_shared_text
class Boosted(IndexModel[SomeResults]):
    @names_its_arguments
    @long_call
    def fit(
        self,
        *,
        n_trees: int | Auto = "auto",
        learning_rate: float | Sequence[float] = BoostingParams.learning_rate,
        maxdepth: OptionalTunable = "auto",
        maxnode: int | Sequence[int | None] | None = None,
        minsize: int = 2,
        penalty: float | Sequence[float] | Auto = "auto",
        noise: float = BoostingParams.noise,
        rsampling: float = 1.0,
        rsplitting: float | None = None,
        max_bins: int | None = 256,
        monotone: Mapping[str, int] | None = None,
        shift: float | Auto = "auto",
        seed: int | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> SomeResults:
        """Boost, choosing whatever is "auto" or a list by five-fold log loss or squared error.

        Parameters
        ----------
        {boosting}
        {boosting_shift}
        {running}

        Returns
        -------
        BoostedProbitResults or BoostedRegressionResults

        Examples
        --------
        {votes}
        >>> model = rfprobit.BoostedProbit.from_formula("vote ~ selfLR + age", data)
        >>> model.fit(maxdepth=[1, 2], monotone={"selfLR": 1}, seed=1).tuning.maxdepth.tolist()
        [1, 2]
        """
        seed, n_jobs = arguments.seed_or_fresh(seed), thread_count(n_jobs)
        monotone, auto_depth = checked_monotone(monotone), arguments.is_auto(maxdepth)
        if auto_depth:  # a limit on the leaves replaces the search for a depth
            auto_depth = maxnode is None
            maxdepth = BoostingParams.maxdepth if auto_depth else None
        if auto_penalty := arguments.is_auto(penalty):
            penalty, auto_penalty = BoostingParams.penalty, arguments.is_auto(n_trees)
        params = partial(
            BoostingParams,
            minsize=arguments.whole("minsize", minsize, 1),
            noise=arguments.real("noise", noise, lambda v: 0 <= v <= 100, "from 0 to 100"),
            rsampling=arguments.share("rsampling", rsampling),
            rsplitting=None if rsplitting is None else arguments.share("rsplitting", rsplitting),
            signs=column_signs(monotone, self.frame),
        )
        rate = partial(arguments.share, "learning_rate")
        depth = optional_whole("maxdepth", 1, ', "auto" or None')
        listed = product(
            arguments.candidates("learning_rate", learning_rate, rate),
            arguments.candidates("maxdepth", maxdepth, depth),
            arguments.candidates("maxnode", maxnode, _maxnode),
            arguments.candidates("penalty", penalty, _penalty),
        )
        rounds = None
        if not arguments.is_auto(n_trees):
            rounds = arguments.whole("n_trees", n_trees, 1, MAX_TREES, ' or "auto"')
        search = BoostingSearch(
            [params(rate, depth, leaves, penalty=size) for rate, depth, leaves, size in listed],
            auto_depth,
            auto_penalty,
            rounds,
            optional_whole("max_bins", 2, " or None")(max_bins),
            self._shift(shift, n_trees),
        )
        binned = BinnedData(self.frame.data, self.family, search.max_bins, seed, n_jobs)
        validation, chosen, added = None, search.grid[0], search.shift
        if not search.is_fixed:  # otherwise the folds wait until something needs them
            validation = validate(binned, search)
            (chosen, rounds, _), added = validation.candidates[validation.chosen], validation.shift
        assert rounds is not None and added is not None
        booster = boost(binned, chosen, rounds).shifted(added)
        given = chosen, search._replace(shift=added), monotone, seed, n_jobs, validation
        return self._results(self, BoostedFit(self.frame, self.family, booster, *given))

    def _shift(self, shift: Any, n_trees: Any) -> float | None:
        if not arguments.is_auto(shift):
            arguments.real("shift", shift, lambda v: v == 0, '0 or "auto" in a regression')
        return 0.0


@with_shared_text
class BoostedProbit(BinaryChoiceModel, Boosted[BoostedProbitResults]):
    """A binary choice model whose index is a sum of trees, each a Newton step on the likelihood.

    {binary_model}

    References
    ----------
    {friedman_2001}

    Examples
    --------
    {votes}
    >>> res = rfprobit.BoostedProbit.from_formula("vote ~ selfLR + age", data).fit(seed=1)
    >>> res.importance().relative.idxmax()
    'selfLR'
    """

    _results = BoostedProbitResults

    def _shift(self, shift: Any, n_trees: Any) -> float | None:
        if not arguments.is_auto(shift):
            return checked_index("shift", shift)
        is_scarce = overall_index(self.frame.data, self.link) != 0
        return None if is_scarce and arguments.is_auto(n_trees) else 0.0


@with_shared_text
class BoostedRegression(RegressionModel, Boosted[BoostedRegressionResults]):
    """A regression whose mean is a sum of trees, each fitted to the residuals of those before.

    {regression_model}

    References
    ----------
    {friedman_2001}

    Examples
    --------
    {votes}
    >>> model = rfprobit.BoostedRegression.from_formula("income ~ age + educ", data)
    >>> res = model.fit(monotone={"educ": 1}, seed=1)
    >>> res.partial_dependence("educ", debias=False).predicted.is_monotonic_increasing
    True
    """

    _results = BoostedRegressionResults


def _maxnode(value: Any) -> int | None:
    if value is None:
        return None
    return arguments.whole("maxnode", value, 2, MAX_BOOSTED_LEAVES, " or None")


def _penalty(value: Any) -> float:
    return arguments.real("penalty", value, lambda v: 0 <= v <= 1e12, "a number from 0 to 1e12")
