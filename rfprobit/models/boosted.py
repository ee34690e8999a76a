"""The boosted probit."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

from .. import arguments
from ..arguments import names_its_arguments
from ..fits.boosted import BoostedFit
from ..learners.boosting.boosting import BinnedData, BoostingParams, boost
from ..learners.boosting.stopping import BoostingSearch, validate
from ..learners.forest.binary_choice import overall_index
from ..limits import MAX_BOOSTED_LEAVES, MAX_TREES
from ..progress import long_call
from ..results.estimators import BoostedProbitResults
from .binary import BinaryChoiceModel, checked_index
from .forest_arguments import OptionalTunable, optional_whole, thread_count
from .monotone import checked_monotone, column_signs


class BoostedProbit(BinaryChoiceModel):
    """A binary choice model whose index is a sum of trees, each a Newton step on the likelihood.

    Make one with `BoostedProbit.from_formula(formula, data)` or `BoostedProbit(endog, exog)`.
    """

    @names_its_arguments
    @long_call
    def fit(
        self,
        *,
        n_trees: int | str = "auto",
        learning_rate: float | Sequence[float] = BoostingParams.learning_rate,
        maxdepth: OptionalTunable = "auto",
        maxnode: int | Sequence[int | None] | None = None,
        minsize: int = 2,
        penalty: float | Sequence[float] | str = "auto",
        noise: float = BoostingParams.noise,
        rsampling: float = 1.0,
        rsplitting: float | None = None,
        max_bins: int | None = 256,
        monotone: Mapping[str, int] | None = None,
        shift: float | str = "auto",
        seed: int | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> BoostedProbitResults:
        """Boost, choosing whatever is "auto" or a list by five-fold log loss.

        Parameters
        ----------
        n_trees : int or "auto"
            The number of rounds. "auto" stops early, after at most 5,000.
        learning_rate : float or list
            The share of each Newton step that is taken.
        maxdepth : int, list, "auto" or None
            The most splits on a path. "auto" searches from 1 to 8, unless `maxnode` is given.
        maxnode : int, list or None
            The most leaves in a tree, grown breadth first.
        minsize : int
            A node with fewer rows is not split.
        penalty : float, list or "auto"
            Added to each leaf's curvature, on the probit's scale, which shrinks its step. "auto"
            is 10, or 0.5 if `n_trees` is "auto" too and the outcomes are nearly separated.
        noise : float
            The scale of a random term in each cut's gain, which smooths the index. 0 takes the
            best cut.
        rsampling, rsplitting : float
            The shares of the rows, without replacement, and of the variables that a tree uses.
        max_bins : int or None
            Cut each variable only at about this many quantiles. None tries every cut.
        monotone : dict, optional
            For a variable, 1 if the index may only rise with it, and -1 if it may only fall.
        shift : float or "auto"
            A constant added to the index. "auto" is 0, unless `n_trees` is "auto" too and an
            outcome has under a third of the rows: it then makes the mean out-of-fold probability
            equal the events' share.
        seed : int or None
            The same seed gives the same result on any number of threads. None draws one.
        n_jobs : int or None
            The number of threads, which the folds share. None uses every core.
        progress : bool or None
            None shows a bar on work longer than 2 s, on a terminal or in a notebook. The results
            remember it.
        """
        seed, n_jobs = arguments.seed_or_fresh(seed), thread_count(n_jobs)
        monotone, auto_depth = checked_monotone(monotone), arguments.is_auto(maxdepth)
        if auto_depth:
            maxdepth, auto_depth = (
                (BoostingParams.maxdepth, True) if maxnode is None else (None, False)
            )
        if auto_penalty := arguments.is_auto(penalty):
            penalty, auto_penalty = BoostingParams.penalty, arguments.is_auto(n_trees)
        recipe = partial(
            BoostingParams,
            minsize=arguments.whole("minsize", minsize, 1),
            noise=arguments.real("noise", noise, lambda v: 0 <= v <= 100, "from 0 to 100"),
            rsampling=arguments.share("rsampling", rsampling),
            rsplitting=None if rsplitting is None else arguments.share("rsplitting", rsplitting),
            signs=column_signs(monotone, self.frame),
        )
        listed = product(
            arguments.candidates(
                "learning_rate", learning_rate, partial(arguments.share, "learning_rate")
            ),
            arguments.candidates(
                "maxdepth", maxdepth, optional_whole("maxdepth", 1, ', "auto" or None')
            ),
            arguments.candidates("maxnode", maxnode, _maxnode),
            arguments.candidates("penalty", penalty, _penalty),
        )
        search = BoostingSearch(
            [recipe(rate, depth, leaves, penalty=size) for rate, depth, leaves, size in listed],
            auto_depth,
            auto_penalty,
            None
            if arguments.is_auto(n_trees)
            else arguments.whole("n_trees", n_trees, 1, MAX_TREES, ' or "auto"'),
            optional_whole("max_bins", 2, " or None")(max_bins),
            self._shift(shift, n_trees),
        )
        problem = BinnedData(self.frame.data, self.family, search.max_bins, seed, n_jobs)
        validation, chosen, rounds, added = None, search.recipes[0], search.n_trees, search.shift
        if not search.is_fixed:  # otherwise the folds wait until something needs them
            validation = validate(problem, search)
            (chosen, rounds, _), added = validation.candidates[validation.chosen], validation.shift
        assert rounds is not None and added is not None
        booster = boost(problem, chosen, rounds).shifted(added)
        given = chosen, search._replace(shift=added), monotone, seed, n_jobs, validation
        return BoostedProbitResults(self, BoostedFit(self.frame, self.family, booster, *given))

    def _shift(self, shift: Any, n_trees: Any) -> float | None:
        if not arguments.is_auto(shift):
            return checked_index("shift", shift)
        is_scarce = overall_index(self.frame.data, self.link) != 0
        return None if is_scarce and arguments.is_auto(n_trees) else 0.0


def _maxnode(value: Any) -> int | None:
    return (
        None
        if value is None
        else arguments.whole("maxnode", value, 2, MAX_BOOSTED_LEAVES, " or None")
    )


def _penalty(value: Any) -> float:
    return arguments.real("penalty", value, lambda v: 0 <= v <= 1e12, "a number from 0 to 1e12")
