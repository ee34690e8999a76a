"""The kernel probit of Yan (2023)."""

from collections.abc import Sequence
from typing import Any

from .. import arguments
from ..arguments import names_its_arguments
from ..engine.links import LINKS
from ..engine.threads import serial_blas
from ..learners.binary_choice import Index
from ..learners.kernel import KernelProblem
from ..learners.kernel_tuning import tune_kernel
from ..results.kernel import KernelProbitResults
from ..results.readings import Choices
from .binary import BinaryChoiceModel
from .forest_arguments import thread_count


class KernelProbit(BinaryChoiceModel):
    """A binary choice model whose index is a smooth function, expanded on a Gaussian kernel.

    Make one with `KernelProbit.from_formula(formula, data)` or `KernelProbit(endog, exog)`.
    """

    @names_its_arguments
    def fit(
        self,
        *,
        bandwidth: float | Sequence[float] | str = "auto",
        penalty: float | Sequence[float] | str = "auto",
        rank: int = 500,
        seed: int | None = None,
        n_jobs: int | None = None,
    ) -> KernelProbitResults:
        """Maximise the log-likelihood less `penalty` times the squared norm of the index.

        Parameters
        ----------
        bandwidth, penalty : float, list or "auto"
            A number fixes the value, and a list or "auto" is searched by ten-fold log loss. The
            bandwidth is in standard deviations of the covariates.
        rank : int
            The number of landmark rows on which the index is expanded.
        seed : int or None
            For the landmarks and the folds. None draws one.
        n_jobs : int or None
            The number of threads. None uses every core.
        """
        data, rank = self.arrays.data, arguments.whole("rank", rank, 1, 10_000)
        choices = _choices("bandwidth", bandwidth), _choices("penalty", penalty)
        seed, n_jobs = arguments.seed_or_fresh(seed), thread_count(n_jobs)
        with serial_blas():
            problem = KernelProblem(data, LINKS[self.link], rank, seed, n_jobs)
            fit, trials = tune_kernel(problem, len(data.x), *choices)
        return KernelProbitResults(
            self, Choices(Index(self.link), self.arrays.sample.outcome), fit, trials
        )


def _choices(name: str, value: Any) -> list[float] | None:
    def check(one: Any) -> float:
        allowed = 'a number from 1e-8 to 1e8, a list of them or "auto"'
        return arguments.real(name, one, lambda v: 1e-8 <= v <= 1e8, allowed)

    return None if arguments.is_auto(value) else arguments.candidates(name, value, check)
