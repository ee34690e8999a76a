"""From fitted models to columns whose rows mean the same."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from .. import arguments
from ..arguments import names_its_arguments
from ..effects.request import At, Method, Request
from ..errors import InputError
from ..results.crtree import TreeResults
from ..results.effects import Effects
from ..results.out_of_sample import OutOfSampleResults
from .column import ModelColumn, Row, spelt
from .own import of_effects, of_results
from .parametric import Parametric
from .table import Comparison


@names_its_arguments
def compare(
    models: Mapping[str, object] | Sequence[object],
    *,
    at: At | None = None,
    method: Method | None = None,
    atexog: Mapping[str, Hashable | Sequence[Hashable]] | None = None,
    variables: str | Sequence[str] | None = None,
    contrasts: Mapping[str, tuple[Hashable, Hashable]] | None = None,
    by: str | None = None,
    stars: Sequence[float] = (0.1, 0.05, 0.01),
    digits: int | None = None,
) -> Comparison:
    """A table of several models' average partial effects, by the user's variables.

    A row means the same in every column. The effects of a statsmodels fit are made anew: `age`
    has one slope through all its terms, a dummy or a level has a discrete change, and base levels
    and the event are those of this package's models in the table. Their standard errors are by
    the delta method, from the fit's own covariance.

    Parameters
    ----------
    models : dict or list
        By column title: the results of a forest or a binary choice model, their `get_margeff()`,
        or the results of statsmodels' Probit, Logit, OLS, WLS or GLM.
    at, method : str, optional
        As in `get_margeff`. By default those of any effects in `models`, or "overall" and "dydx".
    atexog, variables, contrasts : optional
        As in `get_margeff`, for each model that has the variable.
    by : str, optional
        A variable within whose values effects are averaged.
    stars : sequence of float
        An effect gets a star for each of these that its p-value is below.
    digits : int, optional
        The decimals to show. By default four, or significant digits where those would mislead.

    Returns
    -------
    Comparison
        It prints as text, and has `as_latex`, `as_html`, `as_csv` and `as_frame`.

    Examples
    --------
    >>> from statsmodels.formula.api import probit
    >>> linear = probit("vote ~ selfLR + age + college", data).fit(disp=False)
    >>> rfprobit.compare({"Probit": linear, "Forest": res}).params.shape
    (3, 2)
    """
    if isinstance(models, list | tuple):
        models = {f"({k})": model for k, model in enumerate(models, 1)}
    if not isinstance(models, Mapping) or not models:
        raise InputError('models must be a dict such as {"Probit": probit, "Forest": forest}.')
    models = {str(title): model for title, model in models.items()}
    first = next((m._request for m in models.values() if isinstance(m, Effects)), Request())
    if not isinstance(by, str | None):
        raise InputError("by must be the name of a variable.")
    request = Request.checked(
        at or first.at, method or first.method, atexog, variables, contrasts, by=by
    )
    levels = arguments.candidates("stars", stars, _level) if stars else []
    digits = None if digits is None else arguments.whole("digits", digits, 0, 15)

    columns: dict[str, ModelColumn] = {}
    parametric: dict[str, Parametric] = {}
    known: set[str] = set()
    for title, model in models.items():
        with _blaming(title):
            if isinstance(model, Effects):
                _check_agrees(model, request)
                columns[title] = of_effects(model, request.variables)
                known.update(model.details.variable, request.atexog)
            elif isinstance(model, OutOfSampleResults):
                columns[title] = of_results(model, request)
                known.update(model.model.frame.readers)
            elif isinstance(model, TreeResults):
                raise InputError("one tree has no average effects. Use fit_forest.")
            else:
                parametric[title] = Parametric(model, request)
                known.update(parametric[title].variables)
    for name in {*(request.variables or ()), *request.contrasts, *request.atexog} - known:
        raise arguments.refuse(
            "A variable", name, f"one of the models': {', '.join(sorted(known))}"
        )

    _unify_labels(columns)
    wanted = _rows_by_variable(columns)
    for title, fit in parametric.items():
        with _blaming(title):
            rows: list[Row] = []
            for name in fit.variables:
                if request.variables is None or name in request.variables:
                    rows += wanted.setdefault(name, fit.own_rows(name))
            columns[title] = fit.column(rows)
    notes = _align_events(columns, request)
    order = request.variables or list(wanted)
    return Comparison(
        {title: columns[title] for title in models}, order, request, notes, levels, digits
    )


def _level(value: object) -> float:
    return arguments.proper_share("stars", value)


@contextmanager
def _blaming(title: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Column {title!r}: {error}") from None


def _check_agrees(effects: Effects, request: Request) -> None:
    """Effects that are already made must be those that the other columns will show."""
    own, wanted = (
        (one.at, one.method, {name: spelt(value) for name, value in one.atexog.items()})
        for one in (effects._request, request)
    )
    if own != wanted:
        raise InputError(
            f"its effects have at={own[0]!r}, method={own[1]!r} and atexog={own[2] or None}, but "
            f"the table's have at={request.at!r}, method={request.method!r} and "
            f"atexog={request.atexog or None}. Give compare and get_margeff the same."
        )


def _unify_labels(columns: dict[str, ModelColumn]) -> None:
    """`city` and `city[T.1]` may be one change, which goes by the first of its names."""
    labels: dict[tuple[str, str], str] = {}
    for title, column in columns.items():
        estimates = {
            replace(row, label=labels.setdefault((row.variable, row.change), row.label)): estimate
            for row, estimate in column.estimates.items()
        }
        columns[title] = replace(column, estimates=estimates)


def _rows_by_variable(columns: Mapping[str, ModelColumn]) -> dict[str, list[Row]]:
    """The changes that the columns measure, whatever the subgroup."""
    found: dict[str, list[Row]] = {}
    for row in dict.fromkeys(replace(r, within=()) for c in columns.values() for r in c.estimates):
        found.setdefault(row.variable, []).append(row)
    return found


def _align_events(columns: dict[str, ModelColumn], request: Request) -> list[str]:
    """Reverse the columns that model the other outcome than the first. Our models come first."""
    binary, outcome = [c for c in columns.values() if c.event], next(iter(columns.values())).outcome
    if not binary:
        return []
    lead = next((column for column in binary if column.outcome == outcome), binary[0])
    # Bare effects have no rows to go by, but another column of the same event may.
    same = [c for c in binary if (c.outcome, c.event) == (lead.outcome, lead.event)]
    lead = next((column for column in same if column.happened is not None), lead)
    opposed = [title for title, column in columns.items() if column.opposes(lead)]
    if opposed and (request.log or request.is_ratio):
        raise InputError(
            f"Column {opposed[0]!r} models the other outcome, so its elasticities or ratios are "
            "of another probability. Fit every model with the same event."
        )
    for title in opposed:
        columns[title] = columns[title].reversed_to(lead)
    return [f"{', '.join(opposed)}: fitted to the other outcome, so signs are reversed."] * bool(
        opposed
    )
