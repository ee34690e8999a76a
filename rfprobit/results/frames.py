"""Frames of results that also print as tables, and draw themselves."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import pandas as pd

from ..arguments import names_its_arguments
from ..docstrings import with_shared_text
from ..report.numbers import number, show

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..report.tables import Summary


class ResultsFrame(pd.DataFrame):
    """A DataFrame whose `attrs` hold a `title` and a `note`. What is made from it is plain.

    Examples
    --------
    >>> res.balance("college").attrs["title"]
    'Balance by college'
    """

    @classmethod
    def _of(cls, frame: pd.DataFrame, title: str, notes: Sequence[str]) -> Self:
        titled = cls(frame)
        titled.attrs = {"title": title, "note": " ".join(notes)}
        return titled

    def summary(self) -> "Summary":
        """The frame as a table, over its note.

        Returns
        -------
        Summary
            It prints as text, and has `as_latex`, `as_html` and `as_csv`.

        Examples
        --------
        >>> latex = res.balance("college").summary().as_latex()
        """
        from ..report.tables import Summary, Table  # statsmodels is slow to import

        keys = self.index.to_frame().to_numpy(object)
        rows = [
            [*map(show, key), *map(number, row)]
            for key, row in zip(keys, self.to_numpy(float), strict=True)
        ]
        header = [show(name or "") for name in (*self.index.names, *self.columns)]
        table = Table(rows, header, self.attrs["title"], range(self.index.nlevels))
        return Summary([table], [self.attrs["note"]])


@with_shared_text
class Curves(ResultsFrame):
    """Partial dependence, with a curve for each subgroup.

    Examples
    --------
    >>> res.partial_dependence("age", [30, 60], by="college").shape
    (4, 4)
    """

    @names_its_arguments
    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Draw each curve in its band, as Stata's marginsplot does.

        Parameters
        ----------
        {ax}

        {figure}

        Examples
        --------
        >>> figure = res.partial_dependence("age", 5, by="college").plot()
        """
        from ..report import plots

        return plots.dependence(self, self.attrs["discrete"], self.attrs["title"], ax)
