"""Text that several docstrings share. A line that holds only `{name}` is replaced by that entry."""

import inspect
import re
import textwrap
from typing import TypeVar

Class = TypeVar("Class", bound=type)

SHARED = {
    "alpha": """alpha : float
    One less the confidence level.""",
    "ax": """ax : Axes, optional
    Where to draw. By default, on a new figure.""",
    "exog": """exog : DataFrame or array_like, optional
    New rows, matched by name. By default the estimation sample.""",
    "data": """data : DataFrame or (endog, exog), optional
    New rows with their outcome. They are weighted if they have the model's column of weights.""",
    "debias": """debias : "auto" or bool
    "auto" corrects whatever averages over the sample. False is the plug-in.
se : {"jab", "ij"}, optional
    A forest's jackknife for a plug-in: after the bootstrap, or infinitesimal.""",
    "by": """by : str or array_like, optional
    Subgroups to average within: a variable of the model, or a label for each row.""",
    "kind": """kind : {"permutation", "gain"}
    The rise in the held-out loss when the variable is permuted or, for a forest or a booster,
    the gain of its splits. Both are means over a forest's trees.
loss : {None, "error"}
    For permutation: the model's own loss, or the share of wrong classes.""",
    "figure": """Returns
-------
Figure""",
}


def filled(text: str) -> str:
    return re.sub(
        r"^( *)\{(\w+)\}$", lambda m: textwrap.indent(SHARED[m[2]], m[1]), text, flags=re.M
    )


def with_shared_text(cls: Class) -> Class:
    """Fill in the docstrings of a class's methods."""
    for member in vars(cls).values():
        if inspect.isfunction(member) and member.__doc__:
            member.__doc__ = filled(member.__doc__)
    return cls
