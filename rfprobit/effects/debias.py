"""Debiased average effects (Chernozhukov, Newey and Singh 2022).

The estimate is mean(m(g)) + mean(a (y - g)), where g is the regression of the outcome, m the
effect in one row, and a the effect's Riesz representer. docs/inference.md has the method.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..engine.threads import in_order, serial_blas, threads_worth
from ..frame import Columns
from ..inference.crossfit import CrossFit
from ..limits import require_memory
from .basis import Basis
from .candidates import Screen
from .constants import DETERMINED
from .estimand import Counterfactual, Estimand, Population, Treatment
from .estimate import Estimate
from .extra_terms import ExtraTerms
from .first_stage import FirstStage, for_levels, for_number
from .identification import Dependence, Support, level_support, number_support
from .outcome import Outcome, Shifted
from .riesz import Riesz
from .search import Covariates
from .variance import Errors

_BYTES_A_LEVEL = 320  # in each row: six extra terms, in several copies, and the first stage


class _Effect(NamedTuple):
    support: Support
    value: float
    df: float
    influence: np.ndarray
    representer: np.ndarray
    residuals: np.ndarray


class _Evaluated(NamedTuple):
    """A counterfactual, as the regressions read it."""

    factor: np.ndarray | float
    columns: Columns
    dose: np.ndarray | float
    outputs: Callable[[], np.ndarray]  # the learner's


class Debiaser:
    """It keeps the regressions that it has fitted, for later effects."""

    def __init__(self, fit: CrossFit) -> None:
        self._fit, self._data = fit, fit.population
        self._predictions = fit.held_out_predictions()
        with serial_blas():
            basis = Basis(self._data)
            self._covariates = Covariates(basis, Screen(basis), self._data.sampling)
            self._dependence = Dependence(basis)
        self._outcomes: dict[bool, list[Outcome]] = {}
        self._stages: dict[Hashable, FirstStage] = {}

    @serial_blas()
    def propensity(self, treatment: Treatment) -> np.ndarray:
        """Each level's out-of-sample probability, as [row, level]."""
        chances = self._first_stage(treatment).held_out
        return np.where(np.isnan(treatment.values), np.nan, chances).T

    @serial_blas()
    def estimate(self, estimands: Sequence[Estimand], population: Population) -> Estimate:
        data, outcomes = self._data, self._fitted_outcomes(population.log)
        groups = [list(own) for _, own in groupby(estimands, lambda e: e.treatment)]
        n_jobs = threads_worth(self._fit.n_jobs, 200 * data.n_rows * len(groups))

        def of(group: Sequence[Estimand]) -> list[_Effect]:
            return list(self._effects(group, population, outcomes))

        effects = [effect for own in in_order(of, groups, n_jobs, "Effects") for effect in own]
        supports, *columns = zip(*effects, strict=True)
        values, df, influence, representers, residuals = map(np.array, columns)
        estimate = Estimate.from_influence(
            values,
            influence,
            np.array([support.rows for support in supports]),
            data.sampling,
            df=df,
            overlap=np.array([support.overlap for support in supports]),
            problems=[support.problem for support in supports],
        )
        representers *= data.weights.sum() / data.weights
        return replace(estimate, representers=representers, residuals=residuals)

    def _fitted_outcomes(self, log: bool) -> list[Outcome]:
        if log not in self._outcomes:
            family, outputs = self._fit.family, self._predictions.outputs
            responses = (family.log_responses if log else family.responses)(self._data.y)
            self._outcomes[log] = [Outcome(self._covariates, r, outputs) for r in responses]
        return self._outcomes[log]

    def _alone(self, treatment: Treatment) -> list[int]:
        """The columns that read the treatment and no other variable."""
        return [j for j in treatment.columns if len(self._fit.frame.columns[j].variables) == 1]

    def _dose_column(self, treatment: Treatment) -> int | None:
        """The column on whose scale the formula has a number, such as its logarithm."""
        alone = self._alone(treatment)
        single = len(alone) == 1 and not self._covariates.basis.n_levels[alone[0]]
        return alone[0] if single and not treatment.discrete else None

    def _doses(self, treatment: Treatment) -> np.ndarray:
        column = self._dose_column(treatment)
        return treatment.values if column is None else self._data.x[column]

    def _first_stage(self, treatment: Treatment, held: Sequence[int] = ()) -> FirstStage:
        """On the columns that neither read the treatment nor are held."""
        columns = [*treatment.columns, *held]
        if (key := (treatment.name, len(held), *columns)) not in self._stages:
            uneven = {j for outcome in self._fitted_outcomes(False) for j in outcome.uneven}
            self._stages[key] = (for_levels if treatment.discrete else for_number)(
                self._covariates, self._doses(treatment), columns, uneven
            )
        return self._stages[key]

    def _evaluate(self, treatment: Treatment, counterfactual: Counterfactual) -> _Evaluated:
        columns, own = counterfactual.columns(), self._dose_column(treatment)
        dose = counterfactual.value if own is None else columns[own]
        outputs = cache(partial(self._predictions.under, columns))
        return _Evaluated(counterfactual.factor, columns, dose, outputs)

    def _effects(
        self, estimands: Sequence[Estimand], population: Population, outcomes: Sequence[Outcome]
    ) -> Iterator[_Effect]:
        """Those of one treatment: by estimand, then by subgroup, and then by response."""
        data, treatment = self._data, estimands[0].treatment
        observed, nothing = ~np.isnan(treatment.values), np.full(data.n_rows, np.nan)
        if (n_values := len(np.unique(treatment.values[observed]))) < 2:
            problem = "constant" if observed.any() else "never observed"
            for subgroup in list(population.subgroups) * len(estimands):
                support = Support(subgroup & observed, subgroup, 0.0, problem)
                yield from [_Effect(support, np.nan, np.inf, *3 * [nothing])] * len(outcomes)
            return
        n_bytes = _BYTES_A_LEVEL * n_values * data.n_rows * treatment.discrete
        advice = "Name the other variables in variables=; it is still controlled for."
        require_memory(n_bytes, f"The effects of {treatment.name}'s {n_values:,} levels", advice)
        stage, doses = self._first_stage(treatment), self._doses(treatment)
        suspect = stage.free_shares.min() < np.sqrt(DETERMINED)
        tied = self._dependence.relation(treatment.columns, self._alone(treatment), suspect)
        held = sorted(estimands[0].counterfactuals[0].columns().keys() - set(treatment.columns))

        @cache
        def terms_of(outcome: Outcome) -> ExtraTerms:
            unheld = self._first_stage(treatment, held)
            return ExtraTerms(outcome, unheld, doses, treatment.columns, held)

        @cache
        def regressions(outcome: Outcome, donors: bytes) -> tuple[Riesz, Errors]:
            riesz = Riesz(outcome, terms_of(outcome), np.frombuffer(donors, bool))
            return riesz, Errors(outcome, riesz, stage, treatment)

        for _, _, counterfactuals in estimands:
            evaluated = [self._evaluate(treatment, one) for one in counterfactuals]
            problem = self._dependence.problem([(e.factor, e.columns) for e in evaluated], observed)
            problem = problem or tied
            shifted = cache(
                lambda outcome, at=evaluated: [outcome.under(e.columns, e.outputs) for e in at]
            )
            for subgroup in population.subgroups:
                given = data, stage, treatment, counterfactuals, subgroup & observed
                if treatment.discrete:
                    support = level_support(*given, population.trim)
                else:
                    support = number_support(*given, [e.dose for e in evaluated])
                support = support._replace(problem=support.problem or problem)
                for outcome in outcomes:
                    if not (support.problem or (outcome.converged and stage.converged)):
                        support = support._replace(problem="a regression did not converge")
                    if support.problem:
                        yield _Effect(support, np.nan, np.inf, *3 * [nothing])
                        continue
                    found = regressions(outcome, support.donors.tobytes())
                    at = list(zip(evaluated, shifted(outcome), strict=True))
                    yield self._effect(outcome, *found, at, support, population.log)

    @np.errstate(invalid="ignore", divide="ignore")  # the logarithm of zero is reported later
    def _effect(
        self,
        outcome: Outcome,
        riesz: Riesz,
        errors: Errors,
        counterfactuals: Sequence[tuple[_Evaluated, Shifted]],
        support: Support,
        log: bool,
    ) -> _Effect:
        weights, features = self._data.weights, outcome.features
        shares = weights * support.rows / (weights @ support.rows)
        by_row, gradient = np.zeros(len(shares)), np.zeros(len(features))
        extra_gradient, own_moves = np.zeros(len(riesz.params)), riesz.moves @ features
        for (factor, columns, dose, _), (terms, differences, at) in counterfactuals:
            mean = at.mean + outcome.origin / outcome.scale
            factor, extra = np.where(support.rows, factor, 0.0), riesz.extra.at(dose, columns)
            slopes = factor * at.slope / (mean if log else 1)
            moves = riesz.params @ extra + own_moves + riesz.moves[terms] @ differences
            by_row += factor * (np.log(mean) if log else mean) + slopes * moves
            gradient += features @ (slopes := shares * slopes)
            gradient[terms] += differences @ slopes
            extra_gradient += extra @ slopes
        representer, value = riesz.representer(gradient, extra_gradient), shares @ by_row
        noise, df = errors.of(representer)
        influence, unit = noise - noise.mean() + shares * (by_row - value), outcome.scale
        scale = 1.0 if log else unit
        residuals, values = unit * riesz.residuals, representer.values * (scale / unit)
        return _Effect(support, scale * value, df, scale * influence, values, residuals)
