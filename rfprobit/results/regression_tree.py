"""The results of a regression tree, with a regression table for each leaf."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..design.outline import needs_sample
from ..errors import InputError
from ..inference.intervals import infer
from ..inference.leaf_ols import LeafFit, fit_leaf
from ..io.estimates import NodeFits, read_node_fits, write_node_fits
from ..io.fields import Fields, Record
from ..report.numbers import fixed, number
from ..report.stata import Line
from .crtree import TreeResults
from .readings import Numbers

if TYPE_CHECKING:
    from ..report.tables import Table

_SAMPLES = (None, "test", "learning")


class RegressionTreeResults(TreeResults):
    """An honest regression tree. Its risk is the mean squared error."""

    _kind = "Regression"
    _saved_as = "regression tree"
    _shared = (*TreeResults._shared, "_variances", "_node_statistics", "_kept_fits")
    _reading: Numbers
    _kept_fits: NodeFits  # where the sample is gone

    @property
    def rsquared(self) -> float:
        """On the rows that grew the tree."""
        return 1 - self.risk / self._variances[0]

    @property
    def rsquared_test(self) -> float:
        """On the test sample, or by cross-validation."""
        return 1 - self.test_risk / self._variances[1]

    @names_its_arguments
    def leaf_table(
        self, node: int | None = None, sample: str | None = None, alpha: float = 0.05
    ) -> pd.DataFrame:
        """The regression of each leaf, a row for each node and term; or that of one `node`.

        Parameters
        ----------
        node : int, optional
            The number of any node of this tree.
        sample : {None, "test", "learning"}
            The rows to estimate on. The learning sample chose the leaves, so its intervals are
            too narrow, and the default is the test sample wherever that has enough rows. The
            learning sample's table adds `se_test`, `ci_lower_test` and `ci_upper_test`, which
            use the root mean squared error of its predictions on the test sample. Without a test
            sample there are estimates only.
        alpha : float
            One less the confidence level.
        """
        arguments.proper_share("alpha", alpha)
        tables = []
        for number_, used, fit in self._fits(node, sample):
            se = np.sqrt(np.diag(fit.cov))
            test = infer(fit.params, se, alpha, fit.df)
            columns = {"coef": fit.params, "se": se, "t": test.statistic, "p": test.pvalue}
            columns |= {"ci_lower": test.ci_lower, "ci_upper": test.ci_upper}
            if sample == "learning" and self.nobs_test:
                se = se * self._nodes.rmse_test[number_] / (np.sqrt(fit.scale) or np.nan)
                _, _, lower, upper = infer(fit.params, se, alpha, fit.df)
                columns |= {"se_test": se, "ci_lower_test": lower, "ci_upper_test": upper}
            index = pd.MultiIndex.from_product(
                [[number_], self._reading.terms], names=["node", "term"]
            )
            tables.append(pd.DataFrame(columns, index).assign(nobs=fit.nobs, sample=used))
        return pd.concat(tables) if node is None else tables[0].droplevel("node")

    @names_its_arguments
    def cov_params(self, node: int, sample: str | None = None) -> pd.DataFrame:
        """The covariance of a node's coefficients, on the sample that `leaf_table` uses."""
        terms = list(self._reading.terms)
        return pd.DataFrame(next(self._fits(node, sample))[2].cov, terms, terms)

    def _fits(self, node: int | None, sample: str | None) -> Iterator[tuple[int, str, LeafFit]]:
        arguments.one_of("sample", sample, _SAMPLES)
        if sample == "test" and not self.nobs_test:
            raise InputError('sample="test" needs a tree fitted with lssize.')
        if node is not None and arguments.whole("node", node, 1) not in self._nodes.index:
            raise arguments.refuse("node", node, "the number of a node in `nodes`")
        nodes = self._nodes
        numbers = nodes.index[nodes.is_leaf].tolist() if node is None else [int(node)]
        rows = {}
        if self._arrays.has_rows:
            rows = self._rows_by_leaf() if node is None else {int(node): self._rows_under(node)}

        def fit(number_: int, sample: str) -> tuple[int, str, LeafFit]:
            if rows:
                return number_, sample, self._fit(rows[number_], sample)
            if (number_, sample) not in self._kept_fits:
                raise needs_sample()
            return number_, sample, self._kept_fits[number_, sample]

        for number_ in numbers:
            found = fit(number_, (sample or "test") if self.nobs_test else "all")
            too_few = self.nobs_test and sample is None and found[2].df <= 0
            yield fit(number_, "learning") if too_few else found

    def _fit(self, rows: np.ndarray, sample: str) -> LeafFit:
        data, test = self._data, self._assessment.test
        rows = rows if test is None else rows[test[rows] == (sample == "test")]
        z = data.x[data.n_splitting :, rows]
        fit = fit_leaf(z, data.y[rows], self._reading.target.constant, data.sampling.on_rows(rows))
        return fit._replace(cov=fit.cov * np.nan) if test is None else fit

    def _rows_by_leaf(self) -> dict[int, np.ndarray]:
        leaf = self._numbers[self._tree.leaves]
        return {int(n): rows for n, rows in pd.Series(leaf).groupby(leaf).indices.items()}

    def _rows_under(self, node: int) -> np.ndarray:
        under = {node}
        for here, left, right in self._nodes[["left", "right"]].itertuples():
            under |= {left, right} if here in under else set()
        return np.flatnonzero(np.isin(self._numbers[self._tree.leaves], list(under)))

    def _every_fit(self) -> NodeFits:
        """The regressions in all nodes of this tree, which serve its smaller subtrees too."""
        rows, fits = self._rows_by_leaf(), {}
        for here, left, right in self._nodes[["left", "right"]][::-1].itertuples():
            if left:
                rows[here] = np.sort(np.concatenate([rows.pop(left), rows.pop(right)]))
            for sample in ("learning", "test") if self.nobs_test else ("all",):
                fits[here, sample] = self._fit(rows[here], sample)
        return fits

    def _write_figures(self) -> Record:
        fits = self._every_fit() if self._arrays.has_rows else self._kept_fits
        return super()._write_figures() | {
            "variance": self._variances[0],
            "test_variance": self._variances[1],
            "nodes": dict(self._node_statistics),
            "regressions": write_node_fits(fits),
        }

    def _read_figures(self, fields: Fields) -> None:
        super()._read_figures(fields)
        names = ["mean", "rmse"] + ["rmse_test"] * bool(self.nobs_test)
        names += ["r2"] * bool(self._reading.regressors)
        nodes, n_nodes = fields.part("nodes"), len(self._tree.values)
        self._node_statistics = {name: nodes.array(name, "f8", n_nodes) for name in names}
        self._variances = fields.figure("variance"), fields.figure("test_variance")
        fields.require(0 not in self._variances, "has a variance of zero")
        self._kept_fits = read_node_fits(fields.part("regressions"), len(self._reading.terms))

    @cached_property
    def _variances(self) -> tuple[float, float]:
        """Of the outcome, on the rows that grew the tree and on those that tested it."""
        learning = self._variance(self._tree.learning)
        return learning, self._variance(self._test_rows) if self.nobs_test else learning

    def _variance(self, rows: np.ndarray) -> float:
        y, weights = self._data.y[rows], self._data.weights[rows]
        return (
            float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)) or np.nan
        )

    @cached_property
    def _node_statistics(self) -> dict[str, np.ndarray]:
        tree, weights = self._assessment.tree, self._data.weights
        rows, test = tree.learning, self._test_rows
        origin = self._data.y[rows].mean()
        y, weight = self._data.y[rows] - origin, self._sum_by_node(rows, weights[rows])
        mean = self._sum_by_node(rows, weights[rows] * y) / weight
        error, n = tree.node_losses(rows) / weight, tree.trees.draws
        df = n - len(self._reading.terms)
        with np.errstate(divide="ignore", invalid="ignore"):
            columns = {
                "mean": origin + mean,
                "rmse": np.sqrt(error * n / np.where(df > 0, df, np.nan)),
            }
            if self.nobs_test:
                columns["rmse_test"] = np.sqrt(
                    tree.node_losses(test) / self._sum_by_node(test, weights[test])
                )
            if self._reading.regressors:
                squares = self._sum_by_node(rows, weights[rows] * y**2) / weight - mean**2
                about_zero = (
                    not self._reading.target.constant
                )  # as statsmodels and Stata measure it
                columns["r2"] = 1 - error / (squares + about_zero * (origin + mean) ** 2)
        return columns

    def _stata_value(self, node: int) -> Any:
        values = self._tree.values[node]
        if not self._reading.regressors:
            return values[0]
        return Line(values[0], list(enumerate(values[1:-2], self._data.n_splitting)), *values[-2:])

    def _fit_facts(self) -> dict[str, str]:
        name = self._held_out_name
        facts = {
            "R-squared (in sample)": fixed(self.rsquared, 4),
            f"R-squared ({name})": fixed(self.rsquared_test, 4),
        }
        facts[f"RMSE ({name})"] = number(np.sqrt(self.test_risk))
        return {label: text for label, text in facts.items() if text}

    def _leaf_tables(self, detail: bool, alpha: float) -> tuple[list["Table"], list[str]]:
        from ..report.tables import Table

        def table(frame: pd.DataFrame, title: str, columns: dict[str, str]) -> Table:
            rows = []
            for (node, term), row in frame.iterrows():
                own = row["sample"] == "learning" and "se_test" not in row
                label = f"{node}{'!' * own} (n={row.nobs})" if term == frame.index[0][1] else ""
                cells = [(fixed if name in "tp" else number)(row[name]) for name in columns]
                rows.append([label, term, cells[0] or "omitted", *cells[1:]])
            return Table(rows, ["node", "", *columns.values()], title, labels=(0, 1))

        frame = self.leaf_table(alpha=alpha)
        if not self.nobs_test:
            note = "Standard errors for leaves need a test sample: fit with lssize."
            return [table(frame, "Leaf estimates", {"coef": "coef"})], [note]
        lower, upper = f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"
        columns = {
            "coef": "coef",
            "se": "std err",
            "t": "t",
            "p": "P>|t|",
            "ci_lower": lower,
            "ci_upper": upper,
        }
        tables = [table(frame, "Leaves re-estimated on the test sample", columns)]
        notes = ["Predictions use the learning sample's estimates, which detail=True shows."]
        if (frame["sample"] == "learning").any():
            notes.append(
                "! Too few test rows: from the learning sample, so the interval is too narrow."
            )
        if detail:
            columns = {
                "coef": "coef",
                "se": "std err",
                "se_test": "test s.e.",
                "ci_lower_test": lower,
                "ci_upper_test": upper,
            }
            learning = self.leaf_table(sample="learning", alpha=alpha)
            tables.append(
                table(learning, "Leaves on the learning sample, as used to predict", columns)
            )
            notes[0] = (
                "The learning sample's intervals use the test sample's root mean squared error."
            )
        return tables, notes
