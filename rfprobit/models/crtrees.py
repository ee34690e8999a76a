"""Classification and regression trees and forests, as in Stata's crtrees and randomforest."""

from concurrent.futures import Executor
from functools import partial
from math import isqrt
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import arguments
from ..arguments import names_its_arguments
from ..design import Sample, sample_from_arrays
from ..docstrings import with_shared_text
from ..errors import InputError
from ..families import Multiclass
from ..fits.forest import ForestFit
from ..fits.tree import TreeFit
from ..learners.cart import selection
from ..learners.cart.cart import grow_tree
from ..learners.forest.classification import Classification
from ..learners.forest.forest import code_data
from ..learners.forest.regression import Regression
from ..learners.forest.target import Target
from ..learners.forest.tuning import tune_and_grow
from ..progress import long_call
from ..results.base import Exog, WithOutcome
from ..results.classification_tree import ClassificationTreeResults
from ..results.estimators import ClassificationForestResults, RegressionForestResults
from ..results.regression_tree import RegressionTreeResults
from .base import Column, Columns, Missing, Model, formula_sample
from .class_options import Costs, Impurity, Priors, checked_costs, checked_priors
from .forest_arguments import (
    OptionalTunable,
    Tunable,
    checked_executor,
    forest_search,
    thread_count,
)


@with_shared_text
class CRTrees(Model):
    """Trees and forests for a numeric outcome, or for any number of classes.

    Make one from arrays, or with `from_formula`. `fit` grows one honest tree, as Stata's crtrees
    does, and `fit_forest` a random forest.

    Parameters
    ----------
    endog : array_like
        The outcome.
    {covariates}
    {tree_kind}
    {sampling}

    References
    ----------
    {breiman_1984}

    {breiman_2001}

    Examples
    --------
    {votes}
    >>> model = rfprobit.CRTrees(data.PID, data[["selfLR", "age"]], classification=True)
    >>> tree, forest = model.fit(seed=1), model.fit_forest(n_trees=100, seed=1)
    """

    @names_its_arguments
    def __init__(
        self,
        endog: ArrayLike,
        exog: Exog,
        *,
        classification: bool | None = None,
        regressors: str | Exog | None = None,
        impurity: Impurity = "gini",
        priors: Priors = None,
        costs: Costs = None,
        missing: Missing = "drop",
        weights: Column = None,
        groups: Column = None,
    ) -> None:
        sample = sample_from_arrays(
            endog,
            exog,
            kind=_kind(classification),
            missing=missing,
            weights=weights,
            groups=groups,
            regressors=regressors,
        )
        self._set_up(sample, weights, impurity, priors, costs)

    @classmethod
    @names_its_arguments
    def from_formula(
        cls,
        formula: str,
        data: Columns,
        subset: ArrayLike | None = None,
        *,
        classification: bool | None = None,
        regressors: str | None = None,
        impurity: Impurity = "gini",
        priors: Priors = None,
        costs: Costs = None,
        missing: Missing = "drop",
        weights: Column = None,
        groups: Column = None,
    ) -> Self:
        """The model of a patsy formula, whose right side lists the splitting variables.

        Parameters
        ----------
        {formula}
        {tree_kind}
        {sampling}

        {model}

        Examples
        --------
        {votes}
        >>> rfprobit.CRTrees.from_formula("income ~ age", data, regressors="educ").regressor_names
        ['educ']
        """
        kind = _kind(classification)
        sample = formula_sample(formula, data, kind, subset, missing, weights, groups, regressors)
        model = cls.__new__(cls)
        model._set_up(sample, weights, impurity, priors, costs)
        return model

    def _set_up(self, sample: Sample, weights: Any, impurity: str, priors: Any, costs: Any) -> None:
        self._hold(sample, weights)
        data, classes = self.frame.data, sample.outcome.classes
        arguments.one_of("impurity", impurity, ("gini", "entropy"))
        if not len(data.x):
            raise InputError("The model has no splitting variable and no regressor.")
        if classes is None:
            given = {
                "impurity": impurity != "gini",
                "priors": priors is not None,
                "costs": costs is not None,
            }
            for name in filter(given.get, given):
                raise InputError(
                    f"{name} applies to classification, but {sample.outcome.name!r} is taken as a "
                    "number. Leave it out, or pass classification=True."
                )
            self._take_options(
                Regression(data.n_splitting, len(self.frame.regressor_names), sample.constant)
            )
        elif sample.regressors is not None:
            raise InputError(
                f"regressors applies to regression, but {sample.outcome.name!r} holds classes."
            )
        else:
            options = checked_costs(costs, classes), checked_priors(priors, classes)
            self._take_options(
                Classification(impurity, Multiclass(*options, np.ones(len(classes))))
            )

    @names_its_arguments
    @long_call
    def fit(
        self,
        lssize: float | None = None,
        vcv: int | None = None,
        bootstraps: int | None = None,
        rule: float | None = None,
        minsize: int | None = None,
        seed: int | None = None,
        *,
        minleaf: int = 1,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> RegressionTreeResults | ClassificationTreeResults:
        """Grow one tree, prune it by weakest link, and choose the honest subtree.

        Give at most one of `lssize`, `vcv` and `bootstraps`.

        Parameters
        ----------
        lssize : float
            The share of the rows that grows the tree; the rest choose the subtree. By default 0.5.
        vcv : int
            Grow on all rows, and choose by cross-validation with this many folds.
        bootstraps : int
            Grow on all rows, and prune to within `rule` bootstrap standard errors of the largest
            tree's risk, from this many resamples.
        rule : float
            Choose the smallest subtree within this many standard errors of the best. The default
            is 0, or 1 with `bootstraps`.
        minsize : int
            A node with fewer rows is not split. By default the tree is grown out.
        minleaf : int
            The fewest rows in a leaf; never fewer than one more than the leaf's coefficients.
        {running}

        Returns
        -------
        RegressionTreeResults or ClassificationTreeResults

        Examples
        --------
        {votes}
        >>> tree = rfprobit.CRTrees.from_formula("vote ~ selfLR", data).fit(vcv=10, rule=1, seed=1)
        >>> tree.n_leaves
        2
        """
        data, n_jobs = self.frame.data, thread_count(n_jobs)
        methods = {"lssize": lssize, "vcv": vcv, "bootstraps": bootstraps}
        if len(given := [name for name, value in methods.items() if value is not None]) > 1:
            raise InputError(
                f"{' and '.join(given)} are different ways to choose the tree. Give one."
            )
        rule = float(bootstraps is not None) if rule is None else rule
        rule = arguments.real("rule", rule, lambda v: v >= 0, "a number of at least 0")
        minsize = 2 if minsize is None else arguments.whole("minsize", minsize, 1)
        minleaf, seed = self._minleaf(minleaf), arguments.seed_or_fresh(seed)
        coded = code_data(data, None, n_jobs)
        grow = partial(grow_tree, data, coded, self._target, minsize, minleaf)
        if bootstraps is not None:
            bootstraps = arguments.whole("bootstraps", bootstraps, 2, 1_000_000)
            assessment = selection.by_bootstrap(data, grow, bootstraps, seed, n_jobs)
        elif vcv is not None:
            vcv = arguments.whole("vcv", vcv, 2, data.n_units)
            assessment = selection.by_cross_validation(data, grow, vcv, seed, n_jobs)
        else:
            lssize = 0.5 if lssize is None else arguments.proper_share("lssize", lssize)
            assessment = selection.by_test_sample(data, grow, self._n_learning(lssize), seed)
        settings = {"lssize": lssize, "vcv": vcv, "bootstraps": bootstraps, "rule": rule}
        settings |= {"minsize": minsize, "minleaf": minleaf, "seed": seed}
        results = ClassificationTreeResults if self.classification else RegressionTreeResults
        return results(
            self, TreeFit(self.frame, assessment, assessment.choose(rule), settings, n_jobs)
        )

    @names_its_arguments
    @long_call
    def fit_forest(
        self,
        *,
        n_trees: int = 500,
        mtry: Tunable = "auto",
        minsize: Tunable = "auto",
        minleaf: int = 1,
        maxdepth: OptionalTunable = None,
        maxnode: OptionalTunable = None,
        rsampling: float = 1.0,
        rsplitting: float | None = None,
        max_bins: int | None = None,
        validation: WithOutcome | None = None,
        seed: int | None = None,
        n_jobs: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
    ) -> RegressionForestResults | ClassificationForestResults:
        """Tune and grow a random forest.

        A number fixes a setting, and a list or "auto" is searched by the out-of-bag squared error
        or Brier score.

        Parameters
        ----------
        {forest}
        {rsplitting}
        {growing}

        Returns
        -------
        RegressionForestResults or ClassificationForestResults

        Examples
        --------
        {votes}
        >>> model = rfprobit.CRTrees.from_formula("income ~ age + educ", data)
        >>> len(model.fit_forest(n_trees=100, mtry=1, minsize=[20, 80], seed=1).tuning)
        2
        """
        data, n_jobs = self.frame.data, thread_count(n_jobs)
        if not data.n_splitting:
            raise InputError("A forest needs at least one splitting variable.")
        search = forest_search(
            [self._target],
            isqrt(data.n_splitting) if self.classification else max(1, data.n_splitting // 3),
            data.n_splitting,
            n_trees=n_trees,
            mtry=mtry,
            minsize=minsize,
            minleaf=self._minleaf(minleaf),
            maxdepth=maxdepth,
            maxnode=maxnode,
            rsampling=rsampling,
            rsplitting=rsplitting,
            max_bins=max_bins,
            seed=seed,
        )
        held_out = None if validation is None else self.frame.held_out(validation)
        forest, trials = tune_and_grow(data, search, held_out, n_jobs, checked_executor(executor))
        results = ClassificationForestResults if self.classification else RegressionForestResults
        return results(self, ForestFit(self.frame, forest, trials, held_out))

    def _summary_rows(self) -> dict[str, str]:
        """The model's options, for a summary."""
        target = self._target
        if not isinstance(target, Classification):
            terms = ["0"] * (not self.constant) + self.regressor_names
            return {"Regressors": " + ".join(terms)} if terms else {}
        facts = {"Classes": str(target.family.n_classes), "Impurity": target.impurity}
        if target.family.priors is not None:
            facts["Priors"] = ", ".join(f"{prior:.3g}" for prior in target.family.priors)
        if not np.array_equal(target.family.costs, 1 - np.eye(target.family.n_classes)):
            facts["Costs"] = "given"
        return facts

    def _take_options(self, target: Target) -> None:
        frame = self.frame
        self.classification, self.constant = bool(frame.classes), frame.source.constant
        self.regressor_names = frame.regressor_names
        # An honest tree's own target is for its learning sample.
        self._target = (
            target.on_rows(frame.data, np.arange(self.nobs)) if frame.has_rows else target
        )

    def _minleaf(self, minleaf: int) -> int:
        return max(arguments.whole("minleaf", minleaf, 1), self._target.least_leaf)

    def _n_learning(self, lssize: float) -> int:
        data = self.frame.data
        n_learning = int(lssize * data.n_units + 0.5)
        least = max(2, self._target.least_leaf) if data.sampling.clusters is None else 1
        if not least <= n_learning <= data.n_units - 2:
            raise InputError(
                f"lssize={lssize:g} gives the learning sample {n_learning} of {data.n_units} "
                f"{data.sampling.units_name}. It needs at least {least}, and the test sample at "
                "least 2."
            )
        return n_learning


def _kind(classification: bool | None) -> str:
    if classification is None:
        return "auto"
    return "classes" if arguments.flag("classification", classification) else "numeric"
