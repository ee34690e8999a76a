"""The stacked probit."""

import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..fits.stacked import StackedFit
from ..learners.stack.stacking import LEARNERS, fit_stack
from ..progress import long_call
from ..results.estimators import StackedProbitResults
from .binary import BinaryChoiceModel
from .forest_arguments import thread_count


class StackedProbit(BinaryChoiceModel):
    """A binary choice model whose index is a weighted sum of those of seven learners.

    They are a linear index, splines in single variables and in pairs, a Gaussian kernel, the
    random forest probit, backfitted trees, a deep booster, and one that starts from the splines.
    Make one with `StackedProbit.from_formula(formula, data)` or `StackedProbit(endog, exog)`.
    """

    @names_its_arguments
    @long_call
    def fit(
        self,
        *,
        seed: int | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> StackedProbitResults:
        """Fit each learner, and weigh them by their indices on five folds. Nothing needs tuning.

        Parameters
        ----------
        seed : int or None
            The same seed gives the same result on any number of threads. None draws one.
        n_jobs : int or None
            The number of threads. None uses every core.
        progress : bool or None
            None shows a bar on work longer than 2 s, on a terminal or in a notebook. The results
            remember it.
        """
        seed, n_jobs = arguments.seed_or_fresh(seed), thread_count(n_jobs)
        stack = fit_stack(self.frame.data, self.family, seed, n_jobs)
        columns = {"weight": stack.weights, "oob_loss": stack.losses}
        learners = pd.DataFrame(columns, pd.Index(LEARNERS, name="learner"))
        fit = StackedFit(self.frame, self.family, stack.fit, learners, seed, n_jobs, stack.folds)
        return StackedProbitResults(self, fit)
