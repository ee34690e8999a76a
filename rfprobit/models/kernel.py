"""The kernel probit of Yan (2023)."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import arguments
from ..arguments import names_its_arguments
from ..docstrings import with_shared_text
from ..engine.threads import serial_blas
from ..errors import InputError
from ..fits.kernel import TunedKernel
from ..learners.kernel.kernel import KernelProblem
from ..learners.kernel.tuning import learn_relevance, tune_kernel
from ..progress import long_call
from ..results.estimators import KernelProbitResults
from .binary import BinaryChoiceModel
from .forest_arguments import Auto, thread_count


@with_shared_text
class KernelProbit(BinaryChoiceModel):
    """A binary choice model whose index is a smooth function, expanded on a Gaussian kernel.

    It takes no missing covariates.

    {binary_model}

    References
    ----------
    Yan, G. (2023). Three Essays on the Econometrics of Machine Learning. Indiana University.

    {zhang_2024}

    Examples
    --------
    {votes}
    >>> res = rfprobit.KernelProbit.from_formula("vote ~ selfLR + age", data).fit(rank=50, seed=1)
    >>> curve = res.partial_dependence("age")
    """

    @names_its_arguments
    @long_call
    def fit(
        self,
        *,
        bandwidth: float | Sequence[float] | Auto = "auto",
        penalty: float | Sequence[float] | Auto = "auto",
        relevance: Sequence[float] | Mapping[str, float] | Auto = "auto",
        rank: int = 500,
        seed: int | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> KernelProbitResults:
        """Maximise the log-likelihood less `penalty` times the squared norm of the index.

        Parameters
        ----------
        bandwidth, penalty : float, list or "auto"
            A number fixes the value, and a list or "auto" is searched by ten-fold log loss. The
            bandwidth is in standard deviations of the covariates.
        relevance : list, dict or "auto"
            For each splitting variable, what its bandwidth is divided by. "auto" learns these from
            a first fit if `bandwidth` is "auto" too, and otherwise takes them as 1.
        rank : int
            The number of landmark points on which the index is expanded.
        {running}

        Returns
        -------
        KernelProbitResults

        Examples
        --------
        {votes}
        >>> model = rfprobit.KernelProbit.from_formula("vote ~ selfLR + age", data)
        >>> len(model.fit(bandwidth=[1, 2], penalty=0.3, rank=50, seed=1).tuning)
        2
        """
        if self.frame.design.keeps_missing:
            raise InputError(
                'A kernel has no place for missing values: use missing="drop", or StackedProbit.'
            )
        for name, size in zip(self.exog_names, abs(self.frame.data.x).max(axis=1), strict=True):
            if size and not 1e-150 < size < 1e150:
                raise InputError(
                    f"{name!r} reaches {size:.3g}, beyond a kernel's sums. Rescale it."
                )
        data, rank = self.frame.data, arguments.whole("rank", rank, 1, 10_000)
        choices = _choices("bandwidth", bandwidth), _choices("penalty", penalty)
        seed, n_jobs = arguments.seed_or_fresh(seed), thread_count(n_jobs)
        with serial_blas():
            problem = partial(KernelProblem, data, self.family, seed=seed, n_jobs=n_jobs)
            if not arguments.is_auto(relevance):
                factors = _relevance(relevance, self.exog_names)
            elif arguments.is_auto(bandwidth):
                factors = learn_relevance(data, problem(min(rank, 200)), seed)
            else:
                factors = np.ones(len(data.x))
            fit, trials = tune_kernel(problem(rank), factors, *choices)
        return KernelProbitResults(self, TunedKernel(self.frame, self.family, fit, trials))


def _choices(name: str, value: Any) -> list[float] | None:
    def check(one: Any) -> float:
        allowed = 'a number from 1e-8 to 1e8, a list of them or "auto"'
        return arguments.real(name, one, lambda v: 1e-8 <= v <= 1e8, allowed)

    return None if arguments.is_auto(value) else arguments.candidates(name, value, check)


def _relevance(values: Any, names: list[str]) -> np.ndarray:
    allowed, n_columns = f'a positive number for each of {names}, or "auto"', len(names)
    if hasattr(values, "keys"):
        values = [values.get(name) for name in names]
    if (
        isinstance(values, str)
        or not np.iterable(values)
        or len(values := list(values)) != n_columns
    ):
        raise arguments.refuse("relevance", values, allowed)
    return np.array([arguments.real("relevance", v, lambda v: v > 0, allowed) for v in values])
