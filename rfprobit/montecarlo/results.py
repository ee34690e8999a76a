"""The results of a Monte Carlo study."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .designs import SPECS
from .fingerprints import design_digest
from .journal import Journal
from .replication import Record

if TYPE_CHECKING:
    from ..report.tables import Summary

_CELL = ["spec", "n", "method"]
_TITLES = {
    "index_mae": "mean absolute error of the index",
    "prob_mae": "mean absolute error of the probability",
    "error_rate": "error rate",
}


class Run:
    """The replications of a study, from `run` or `load`.

    Examples
    --------
    >>> from rfprobit import montecarlo
    >>> study = montecarlo.run("2a", 200, "probit", reps=2, seed=1, test_size=500)
    >>> study.table.method.unique().tolist()
    ['probit', 'bayes']
    """

    def __init__(self, records: Sequence[Record], settings: Mapping[str, Any]) -> None:
        self._records, self._settings = records, dict(settings)

    @property
    def seed(self) -> int:
        """The seed that gives this study again."""
        return self._settings["seed"]

    @property
    def replications(self) -> pd.DataFrame:
        """A row for each fit: its seed, its seconds, any error that it raised, and its metrics."""
        fits = pd.DataFrame(self._records, columns=Record._fields)
        return fits.drop(columns="metrics").join(pd.DataFrame(fits.metrics.tolist()))

    @property
    def failures(self) -> pd.DataFrame:
        """A row for each fit that raised, with its seed and its error."""
        fits = self.replications
        return fits.loc[fits.error != "", [*_CELL, "rep", "seed", "error"]]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each spec, n, method and metric.

        `value` is the mean over the `reps` that succeeded and `se` its Monte Carlo standard error;
        `failed` counts the others. `published` is the paper's figure, where it has one.
        """
        rows = []
        for cell, fits in self.replications.groupby(_CELL, sort=False):
            good = fits[fits.error == ""].sort_values("rep").iloc[:, len(Record._fields) - 1 :]
            counts = len(good), len(fits) - len(good)
            metrics = (
                good.dropna(axis=1, how="all")
                if len(good)
                else good.reindex(columns=["error_rate"])
            )
            for name, values in metrics.items():
                rows.append((*cell, name, *_mean(values.to_numpy(float)), *counts))
                if name.startswith("bias["):
                    mse, se = _mean(values.to_numpy() ** 2)
                    rows.append(
                        (*cell, f"rmse{name[4:]}", mse**0.5, se / (2 * mse**0.5 or 1), *counts)
                    )
        table = pd.DataFrame(rows, columns=[*_CELL, "metric", "value", "se", "reps", "failed"])
        return table.merge(self._published(), how="left", on=[*_CELL, "metric"])

    def summary(self) -> "Summary":
        """A table for each design and metric, with standard errors and the paper's figures.

        Returns
        -------
        Summary
            It prints as text, and has `as_latex`, `as_html` and `as_csv`.

        Examples
        --------
        >>> from rfprobit import montecarlo
        >>> study = montecarlo.run("2a", 200, "probit", reps=2, seed=1, test_size=500)
        >>> latex = study.summary().as_latex()
        """
        from ..report import tables  # statsmodels is slow to import, and only this needs it

        table, parts = self.table, []
        for spec, of_spec in table.groupby("spec", sort=False):
            for metric, cells in of_spec.groupby("metric", sort=False):
                methods, rows = list(cells.method.unique()), []
                for n, at_size in cells.groupby("n"):
                    found = at_size.set_index("method").reindex(methods)
                    lines = [
                        (str(n), "{:.4f}", found.value),
                        ("  s.e.", "({:.4f})", found.se),
                        ("  paper", "{:.4f}", found.published),
                        ("  failed", "{:.0f}", found.failed.replace(0, np.nan)),
                    ]
                    rows += [
                        [label, *(form.format(v) if pd.notna(v) else "" for v in values)]
                        for label, form, values in lines
                        if values.notna().any() or label == str(n)
                    ]
                parts.append(
                    tables.Table(
                        rows,
                        ["n", *methods],
                        f"Specification {spec}: {_TITLES.get(metric, metric)}",
                    )
                )
        notes = [f"Means over replications, with Monte Carlo standard errors. Seed {self.seed}."]
        notes += ["paper: Zhang (2024), Tables 1 to 4."] * bool(table.published.notna().any())
        notes += [
            f"Failed: {fit.method} on {fit.spec}, n = {fit.n}, replication {fit.rep}, "
            f"seed {fit.seed}: {fit.error}"
            for fit in self.failures.itertuples()
        ]
        return tables.Summary(parts, notes)

    def __repr__(self) -> str:
        return (
            f"<Run: {len(self._records):,} fits, {len(self.failures):,} failed, seed {self.seed}>"
        )

    def _published(self) -> pd.DataFrame:
        """Only for the paper's own designs and methods, not for others of the same names."""
        with (files(__package__) / "published.csv").open(encoding="utf-8") as file:
            published = pd.read_csv(file, comment="#", dtype={"spec": str})
        specs = [
            name
            for name, design in SPECS.items()
            if self._settings.get(f"design {name}")
            == design_digest(design, self._settings["test_size"])
        ]
        own = published.method.map(
            lambda name: self._settings.get(f"method {name}", "built in") == "built in"
        )
        return published[published.spec.isin(specs) & own]


def _mean(values: np.ndarray) -> tuple[float, float]:
    """The mean and its standard error. An index can be infinite, where a probability is 0 or 1."""
    if len(values) < 2 or not np.isfinite(values).all():
        return values.sum() / (len(values) or np.nan), np.nan
    return values.mean(), values.std(ddof=1) / np.sqrt(len(values))


def load(*paths: str | PathLike[str]) -> Run:
    """The replications in one file, or in several that share out the same study.

    Parameters
    ----------
    *paths : str or path
        Files that `run` wrote.

    Returns
    -------
    Run

    Examples
    --------
    >>> from rfprobit import montecarlo
    >>> study = montecarlo.run("2a", 200, "probit", reps=2, seed=1, path="study.jsonl")
    >>> len(montecarlo.load("study.jsonl").replications)
    4
    """
    settings: dict[str, Any] = {}
    records: dict[Any, Record] = {}
    for path in paths:
        if not (isinstance(path, str | PathLike) and Path(path).is_file()):
            raise InputError(f"There is no file {path}. Give each path as an argument of its own.")
        journal = Journal(path)
        journal.check(settings)
        settings |= journal.settings
        records |= journal.records
    if not records:
        raise InputError("There is no finished replication to load.")
    return Run(sorted(records.values(), key=lambda record: record[:3]), settings)
