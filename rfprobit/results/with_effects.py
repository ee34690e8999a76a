"""Average effects and partial dependence, for any results that predict out of sample."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..design import subgroup_labels
from ..effects.debias import Debiaser, summing_to
from ..engine.threads import serial_blas
from ..errors import InputError
from ..inference.estimands import Cause, Comparison, Estimates, Population, Predictions
from ..io.estimates import EffectRows
from ..learners.data import Data
from ..progress import long_call
from ..report.numbers import show
from .base import Results
from .causes import Comparisons, as_typed
from .effects import METHODS, Effects

_GRID_POINTS = 20
_LISTED_LEVELS = 30


class ResultsWithEffects(Results):
    _plug_in_errors: Mapping[str, str]  # the ways to get them, the default first, with their names

    @names_its_arguments
    @long_call
    def get_margeff(
        self,
        at: str = "overall",
        method: str = "dydx",
        atexog: Mapping[str, Any] | None = None,
        variables: str | Sequence[str] | None = None,
        contrasts: Mapping[str, tuple[Any, Any]] | None = None,
        step: float | Mapping[str, float] | None = None,
        by: Any = None,
        trim: float | None = None,
        debias: bool | str = "auto",
        se: str | None = None,
    ) -> Effects:
        """Average partial effects on the mean outcome, by the user's variables.

        A variable with two values gets the change from the lower to the higher, a categorical a
        row for each level against the first, and any other its average slope.

        Parameters
        ----------
        at : {"overall", "mean", "median", "zero"}
            The average over the sample, or the effect at one point.
        method : {"dydx", "eyex", "dyex", "eydx"}
            Slopes, or the elasticities of those names in statsmodels.
        atexog : dict, optional
            Values at which to hold variables, by name.
        variables : str or list, optional
            The variables to report. By default, all.
        contrasts : dict, optional
            For a variable, the values (x0, x1) whose difference replaces its usual effect.
        step : float or dict, optional
            How far a slope looks either way. By default an eighth of the variable's spread.
        by : str or array_like, optional
            Subgroups to average within: a variable of the model, or a label for each row.
        trim : float, optional
            For discrete variables, drop rows whose propensity is below `trim` or above 1 - `trim`.
        debias : "auto" or bool
            "auto" corrects every effect that averages over the sample. False is the plug-in.
        se : {"jab", "ij"}, optional
            A forest's jackknife for a plug-in.
        """
        arguments.one_of("at", at, ("overall", "mean", "median", "zero"))
        arguments.one_of("method", method, METHODS)
        errors = self._errors(at, debias, se, by, trim)
        names = (
            list(self._arrays.readers)
            if variables is None
            else arguments.candidates("variables", variables, str)
        )
        options = errors, atexog, contrasts, step
        is_usual = method == "dydx" and by is trim is None and all(map(_is_unset, options))
        if is_usual and names == self._listed_variables and (usual := self._usual_effects):
            return usual
        maker = Comparisons(self._arrays, self._population, at, atexog)
        causes, rows = _causes(maker, names, contrasts, step, method)
        groups = {None: np.ones(len(maker.frame), bool)} if by is None else self._subgroups(by)
        trim = (
            None
            if trim is None
            else arguments.real("trim", trim, lambda v: 0 <= v < 0.5, "from 0 to below 0.5")
        )
        population = Population(list(groups.values()), method.startswith("ey"), trim)
        estimates = self._estimate(maker, causes, population, errors, total=0.0)
        facts = {f"At {name}": str(value) for name, value in (atexog or {}).items()}
        facts |= {"Trim": f"{trim:g}"} if trim else {}
        by_name = by if isinstance(by, str) else getattr(by, "name", None) or "group"
        return self._effects(estimates, rows, {by_name: list(groups)}, method, at, errors, facts)

    @names_its_arguments
    @long_call
    def partial_dependence(
        self,
        variable: str,
        grid: Any = None,
        alpha: float = 0.05,
        debias: bool | str = "auto",
        se: str | None = None,
    ) -> pd.DataFrame:
        """The mean outcome if every row had each value of `variable`, with a pointwise band.

        `grid` holds the values, or is their number; by default the levels, or 20 quantiles.
        `debias` and `se` are as in `get_margeff`. The columns are `predicted`, `se`, `ci_lower`
        and `ci_upper`; with more than two classes there is a row for each value and class.
        """
        errors, maker = (
            self._errors("overall", debias, se),
            Comparisons(self._arrays, self._population, "overall", None),
        )
        if grid is None or np.ndim(grid) == 0:
            size = _GRID_POINTS if grid is None else arguments.whole("grid", grid, 2)
            grid = maker.variable(variable).grid(size, self._population.weights)
        grid = arguments.candidates(
            "grid", grid, lambda value: maker.variable(variable).place(value)[0]
        )
        comparisons: list[Comparison] = [[maker.at(variable, value)] for value in grid]
        population = Population([np.ones(self.nobs, bool)])
        estimates = self._estimate(
            maker, [maker.cause(variable, comparisons)], population, errors, total=1.0
        )
        rows = self._spread(pd.DataFrame(index=as_typed(pd.Index(grid, name=variable))), {})
        effects = Effects(
            estimates,
            rows,
            self._df,
            "dydx",
            {},
            [_describe(self._plug_in_errors.get(errors or ""))],
        )
        frame = (
            effects.summary_frame(alpha)
            .iloc[:, [0, 1, 4, 5]]
            .set_axis(["predicted", "se", "ci_lower", "ci_upper"], axis=1)
        )
        notes = effects.notes
        if self._sample.outcome.classes is not None:
            # An interval wholly outside [0, 1] shows an extrapolation that has run away.
            astray = (frame.ci_upper < 0) | (frame.ci_lower > 1)
            frame = frame.mask(astray).clip(0, 1)
            notes += ["NaN: the estimate extrapolates to outside [0, 1]."] * bool(astray.any())
        frame.attrs["note"] = " ".join(notes)
        return frame

    @property
    def _df(self) -> float:
        return (self._sample.counts.clusters or np.inf) - 1

    @property
    def _listed_variables(self) -> list[str]:
        """Those with few enough levels for a summary to list."""
        columns = self._arrays.columns
        return [
            name
            for name, readers in self._arrays.readers.items()
            if all(len(columns[j].levels or ()) <= _LISTED_LEVELS for j in readers)
        ]

    @cached_property
    def _usual_estimates(self) -> tuple[Estimates, EffectRows] | None:
        """The summary's effects, which outlast the sample."""
        if not (names := self._listed_variables):
            return None
        maker = Comparisons(self._arrays, self._population, "overall", None)
        causes, rows = _causes(maker, names, None, None, "dydx")
        everyone = Population([np.ones(self.nobs, bool)])
        return self._estimate(maker, causes, everyone, None, total=0.0), rows

    @property
    def _usual_effects(self) -> Effects | None:
        usual = self._usual_estimates
        return usual and self._effects(*usual, {}, "dydx", "overall", None, {})

    def _effects(
        self,
        estimates: Estimates,
        rows: EffectRows,
        groups: Mapping[Any, list[Any]],
        method: str,
        at: str,
        errors: str | None,
        more_facts: dict[str, str],
    ) -> Effects:
        facts = {"Dep. Variable": self._sample.outcome.name, "Method": method, "At": at}
        facts |= {"Estimator": "plug-in" if errors else "debiased", **self._sample_facts()}
        if len(classes := list(self._sample.outcome.classes or ())) == 2:
            facts["Event"] = show(classes[1])
        table = self._spread(pd.DataFrame(rows).set_index("label").rename_axis(None), groups)
        note = _describe(self._plug_in_errors.get(errors or ""))
        return Effects(estimates, table, self._df, method, facts | more_facts, [note])

    def _errors(
        self, at: str, debias: Any, se: str | None, by: Any = None, trim: Any = None
    ) -> str | None:
        """The kind of standard error for a plug-in; None for debiased effects."""
        arguments.one_of("se", se, (None, *self._plug_in_errors))
        debias = at == "overall" if arguments.is_auto(debias) else arguments.flag("debias", debias)
        if at != "overall" and (debias or by is not None):
            raise InputError(
                f"Effects at one point, as with at={at!r}, have no debiasing and no subgroups."
            )
        if debias and se is not None:
            raise InputError("se applies to the plug-in: pass debias=False with it.")
        if not debias and trim is not None:
            raise InputError("trim applies to debiased effects over the whole sample.")
        return None if debias else se or next(iter(self._plug_in_errors))

    def _subgroups(self, by: Any) -> dict[Any, np.ndarray]:
        if isinstance(by, str) and by not in self._arrays.readers:
            raise arguments.refuse(
                "by", by, "a variable of the model, or a label for each row such as data['name']"
            )
        labels = (
            self._sample.frame[by] if isinstance(by, str) else subgroup_labels(by, self._sample)
        )
        codes, groups = pd.factorize(labels, sort=True)
        if not 0 < len(groups) <= 100:
            raise InputError(
                f"by gives {len(groups):,} subgroups, and may give 100. Try pd.cut on it."
            )
        return {group: codes == k for k, group in enumerate(as_typed(pd.Index(groups)))}

    def _spread(self, rows: pd.DataFrame, groups: Mapping[Any, list[Any]]) -> pd.DataFrame:
        """Repeat each row for the subgroups and the classes, if there are several."""
        classes = self._sample.outcome.classes or ()
        levels = {name: labels for name, labels in groups.items() if labels != [None]}
        levels |= {self._sample.outcome.name: list(classes)} if len(classes) > 2 else {}
        if not levels:
            return rows
        index = pd.MultiIndex.from_product(
            [rows.index, *levels.values()], names=[rows.index.name, *levels]
        )
        return rows.iloc[np.arange(len(rows)).repeat(len(index) // len(rows))].set_axis(index)

    def _estimate(
        self,
        maker: Comparisons,
        causes: list[Cause],
        population: Population,
        errors: str | None,
        total: float,
    ) -> Estimates:
        if errors:
            return self._plug_in(maker.rows(), causes, population, errors)
        with serial_blas():
            debiaser = self._debiaser(population.log)
            estimates = debiaser.estimate(causes, population)
        if len(debiaser.responses) == 1 or population.log:
            return estimates
        return summing_to(estimates, len(debiaser.responses), total)

    @cached_property
    def _population(self) -> Data:
        return self._reading.population(self._data)

    @cached_property
    def _debiaser(self) -> Callable[[bool], Debiaser]:
        @cache
        def debiaser(log: bool) -> Debiaser:
            responses = (reading.log_responses if log else reading.responses)(data.y)
            return Debiaser(data, predictions, responses, *rest)

        # Nothing here refers to the results, so they are freed as soon as they are dropped.
        reading, data, predictions = self._reading, self._population, self._out_of_sample()
        rest = (
            self._column_importance,
            list(self._arrays.readers.values()),
            self.seed,
            self._learner.n_jobs,
        )
        return debiaser

    def __getstate__(self) -> dict[str, Any]:
        """The debiaser is large, and is made again when it is needed."""
        return {name: value for name, value in vars(self).items() if name != "_debiaser"}

    @abstractmethod
    def _out_of_sample(self) -> Predictions: ...

    @property
    @abstractmethod
    def _column_importance(self) -> np.ndarray: ...

    @abstractmethod
    def _plug_in(
        self, rows: Data, causes: list[Cause], population: Population, errors: str
    ) -> Estimates: ...


def _is_unset(option: Any) -> bool:
    return option is None or (isinstance(option, Mapping) and not option)


def _causes(
    maker: Comparisons, names: list[str], contrasts: Any, step: Any, method: str
) -> tuple[list[Cause], EffectRows]:
    """What to compare for each variable, and the rows of the table of effects."""
    contrasts = _by_variable("contrasts", contrasts, maker)
    steps = _by_variable(
        "step", step if isinstance(step, Mapping | None) else dict.fromkeys(names, step), maker
    )
    for name in steps if isinstance(step, Mapping) else ():
        if maker.variable(name).discrete or name in contrasts:
            raise InputError(f"step does not apply to {name!r}, whose effect is a discrete change.")
    causes, rows = [], []
    for name in dict.fromkeys([*names, *contrasts]):
        described = maker.describe(
            name, contrasts.get(name), steps.get(name), method.endswith("ex")
        )
        causes.append(maker.cause(name, [comparison for _, comparison in described]))
        rows += [row for row, _ in described]
    return causes, rows


def _by_variable(name: str, values: Any, maker: Comparisons) -> Mapping[str, Any]:
    if not isinstance(values or {}, Mapping):
        raise arguments.refuse(name, values, "a dict by variable")
    for variable in values or {}:
        maker.variable(variable)
    return values or {}


def _describe(plug_in_errors: str | None) -> str:
    if plug_in_errors:
        return (
            f"Plug-in estimates, with standard errors by the {plug_in_errors}. Intervals are "
            "for the estimator's expected value, whose effects are shrunk towards zero."
        )
    return (
        "Effects are debiased from out-of-sample predictions, with standard errors from the "
        "influence function. Intervals are for the population's average effect."
    )
