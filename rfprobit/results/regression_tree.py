"""The results of a regression tree, with a regression table for each leaf."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from .. import arguments
from ..arguments import names_its_arguments
from ..docstrings import with_shared_text
from ..errors import InputError
from ..fits.nodes import leaf_terms
from ..inference.intervals import infer
from ..inference.leaf_ols import LeafFit
from ..io import targets
from ..report.numbers import fixed, number
from ..report.stata import Line
from .crtree import TreeResults

if TYPE_CHECKING:
    from ..report.tables import Table

Sample = Literal["test", "learning"] | None


@with_shared_text
class RegressionTreeResults(TreeResults):
    """An honest regression tree. Its risk is the mean squared error.

    Examples
    --------
    >>> fitted = rfprobit.CRTrees.from_formula("income ~ age + educ", data).fit(seed=1)
    """

    _kind, _saved_as, _target_layout = "Regression", "regression tree", targets.regression

    @property
    def rsquared(self) -> float:
        """On the rows that grew the tree."""
        return 1 - self.risk / self._fit.figures["variance"]

    @property
    def rsquared_test(self) -> float:
        """On the test sample, or by cross-validation."""
        return 1 - self.test_risk / self._fit.figures["test_variance"]

    @names_its_arguments
    def leaf_table(
        self, node: int | None = None, sample: Sample = None, alpha: float = 0.05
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
        {alpha}

        Returns
        -------
        DataFrame
            `coef`, `se`, `t`, `p`, `ci_lower`, `ci_upper`, `nobs` and the `sample` that was used.

        Examples
        --------
        >>> tree.leaf_table(2).index.tolist()
        ['Intercept']
        """
        arguments.proper_share("alpha", alpha)
        tables = []
        for number_, used, fit in self._fits(node, sample):
            se = np.sqrt(np.diag(fit.cov))
            test = infer(fit.params, se, alpha, fit.df)
            columns = {"coef": fit.params, "se": se, "t": test.statistic, "p": test.pvalue}
            columns |= {"ci_lower": test.ci_lower, "ci_upper": test.ci_upper}
            if sample == "learning" and self.nobs_test:
                se = se * self._fit.nodes.rmse_test[number_] / (np.sqrt(fit.scale) or np.nan)
                _, _, lower, upper = infer(fit.params, se, alpha, fit.df)
                columns |= {"se_test": se, "ci_lower_test": lower, "ci_upper_test": upper}
            index = pd.MultiIndex.from_product(
                [[number_], list(leaf_terms(self._frame))], names=["node", "term"]
            )
            tables.append(pd.DataFrame(columns, index).assign(nobs=fit.nobs, sample=used))
        return pd.concat(tables) if node is None else tables[0].droplevel("node")

    @names_its_arguments
    def cov_params(self, node: int, sample: Sample = None) -> pd.DataFrame:
        """The covariance of a node's coefficients.

        Parameters
        ----------
        node, sample : int, str
            As in `leaf_table`.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> tree.cov_params(2).shape
        (1, 1)
        """
        terms = list(leaf_terms(self._frame))
        return pd.DataFrame(next(self._fits(node, sample))[2].cov, terms, terms)

    def _fits(self, node: int | None, sample: Sample) -> Iterator[tuple[int, str, LeafFit]]:
        arguments.one_of("sample", sample, (None, "test", "learning"))
        if sample == "test" and not self.nobs_test:
            raise InputError('sample="test" needs a tree fitted with lssize.')
        return self._fit.regressions(None if node is None else self._checked_node(node), sample)

    def _stata_value(self, node: int) -> Any:
        values = self._fit.tree.values[node]
        if not self._frame.regressor_names:
            return values[0]
        return Line(
            values[0], list(enumerate(values[1:-2], len(self._frame.design.columns))), *values[-2:]
        )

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
