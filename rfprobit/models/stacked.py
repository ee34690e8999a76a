"""The stacked probit and the stacked regression."""

import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..docstrings import with_shared_text
from ..fits.stacked import StackedFit
from ..learners.stack.stacking import LEARNERS, fit_stack
from ..progress import long_call
from ..results.estimators import StackedProbitResults, StackedRegressionResults
from .base import IndexModel, SomeResults
from .binary import BinaryChoiceModel
from .forest_arguments import thread_count
from .regression import RegressionModel


@with_shared_text
class Stacked(IndexModel[SomeResults]):
    @names_its_arguments
    @long_call
    def fit(
        self,
        *,
        seed: int | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> SomeResults:
        """Fit each learner, and weigh them by their indices on five folds. Nothing needs tuning.

        Parameters
        ----------
        {running}

        Returns
        -------
        StackedProbitResults or StackedRegressionResults

        Examples
        --------
        {votes}
        >>> res = rfprobit.StackedProbit.from_formula("vote ~ selfLR + age", data).fit(seed=1)
        >>> len(res.weights)
        7
        """
        seed, n_jobs = arguments.seed_or_fresh(seed), thread_count(n_jobs)
        stack = fit_stack(self.frame.data, self.family, seed, n_jobs)
        columns = {"weight": stack.weights, "oob_loss": stack.losses}
        learners = pd.DataFrame(columns, pd.Index(LEARNERS, name="learner"))
        fit = StackedFit(self.frame, self.family, stack.fit, learners, seed, n_jobs, stack.folds)
        return self._results(self, fit)


@with_shared_text
class StackedProbit(BinaryChoiceModel, Stacked[StackedProbitResults]):
    """A binary choice model whose index is a weighted sum of those of seven learners.

    {stacking}

    {binary_model}

    References
    ----------
    {breiman_1996}

    Examples
    --------
    {votes}
    >>> model = rfprobit.StackedProbit.from_formula("vote ~ selfLR + age", data, link="logit")
    >>> effects = model.fit(seed=1).get_margeff()
    """

    _results = StackedProbitResults


@with_shared_text
class StackedRegression(RegressionModel, Stacked[StackedRegressionResults]):
    """A regression whose mean is a weighted sum of those of seven learners.

    {stacking}

    {regression_model}

    References
    ----------
    {breiman_1996}

    Examples
    --------
    {votes}
    >>> res = rfprobit.StackedRegression.from_formula("income ~ age + educ", data).fit(seed=1)
    >>> res.importance().relative.idxmax()
    'educ'
    """

    _results = StackedRegressionResults
