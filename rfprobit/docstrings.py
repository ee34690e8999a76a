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
    "formula": """formula : str
    The outcome and the covariates, as in "y ~ x + C(region)". A "." stands for all other columns.
data : DataFrame or mapping
    The columns, by name.
subset : array_like, optional
    The rows to use, as a mask or a list of index labels.""",
    "sampling": """missing : {"drop", "raise", "keep"}
    What to do with incomplete rows. With "keep", the learner predicts from missing covariates too.
weights : str or array_like, optional
    Sampling weights, or the name of their column.
groups : str or array_like, optional
    Each row's cluster, or the name of that column. Clusters are resampled and held out whole, and
    standard errors are clustered by them.""",
    "link": """link : {"probit", "logit", "cloglog"}
    The error law F.""",
    "event": """{link}
event : hashable, optional
    The value of the outcome that counts as 1, and whose probability is modelled. By default it is
    the later of the two, such as 1, True or "yes".""",
    "covariates": """exog : DataFrame or array_like
    The covariates, with no constant. A DataFrame keeps its names and categoricals.""",
    "binary_model": """The model is P(y = event | x) = F(G(x)), for a known error law F and an
unknown index G. Make one from arrays, or with `from_formula`.

Parameters
----------
endog : array_like
    The outcome, with two values of any type.
{covariates}
{event}
{sampling}""",
    "regression_model": """The model is E(y | x) = G(x), for an unknown function G, by least
squares. Make one from arrays, or with `from_formula`.

Parameters
----------
endog : array_like
    The outcome, a number.
{covariates}
{sampling}""",
    "model": """Returns
-------
model
    Of this class, ready to `fit`.""",
    "classes": """impurity : {"gini", "entropy"}
    Classification: the measure by which splits are chosen.
priors : array_like or mapping, optional
    Classification: the classes' shares in the population. By default, those in the sample.
costs : array_like or DataFrame, optional
    Classification: at [i, j], the cost of predicting class i when the truth is j.""",
    "regressors": """regressors : str, optional
    Regression: terms for least squares in each leaf: "a + b", or "0 + a" for no constant.""",
    "tree_kind": """classification : bool or None
    None classifies an outcome that is text or categorical, and one with two values unless
    `regressors` is given.
{regressors}
{classes}""",
    "max_bins": """max_bins : int or None
    Cut each variable only at about this many quantiles. None tries every cut.""",
    "forest": """n_trees : int
    The number of trees.
mtry : int, list or "auto"
    The variables drawn at each split.
minsize : int, list or "auto"
    A node with fewer draws is not split.
minleaf : int
    The fewest draws in a child.
maxdepth, maxnode : int, list, "auto" or None
    The most splits on a path, and the most leaves in a tree, grown breadth first.
rsampling : float
    1 is the bootstrap; less is that share of the rows, without replacement.
{max_bins}""",
    "rsplitting": """rsplitting : float, optional
    The share of the variables that a whole tree may use. `mtry` draws among those.""",
    "leaf_penalty": """penalty : float, list or "auto"
    The weight of the penalty on each leaf's index.
penalty_type : {"l2", "l1"}
    The penalty is on the square, or on the absolute value.
penalty_center : float or "auto"
    The index towards which the penalty pulls. "auto" is 0, as in the paper, unless an outcome has
    under a third of the rows: it is then the sample's overall index.
shift : float or "auto"
    A constant added to the index. "auto" is 0, except in that same case: it then makes the mean
    out-of-bag probability equal the events' share.
min_gain : float, None or "auto"
    A node is split only if that raises the penalised log-likelihood by more. None always splits,
    as in the paper. "auto" is None with a given penalty and a balanced outcome, and else 0.""",
    "growing": """validation : DataFrame, or (endog, exog), optional
    Data whose loss is shown in `tuning`. It chooses nothing.
executor : Executor, optional
    Grows the trees, each worker on one thread, with the same result. Tuning's small pilot forests
    stay on this process's threads.
{running}""",
    "boosting": """n_trees : int or "auto"
    The number of rounds. "auto" stops early, after at most 5,000.
learning_rate : float or list
    The share of each Newton step that is taken.
maxdepth : int, list, "auto" or None
    The most splits on a path. "auto" searches from 1 to 8, unless `maxnode` is given.
maxnode : int, list or None
    The most leaves in a tree, grown breadth first.
minsize : int
    A node with fewer rows is not split.
penalty : float, list or "auto"
    Added to each leaf's curvature, which shrinks its step. It is on the probit's scale or, in a
    regression, on that of the standardised outcome. "auto" is 10, or 0.5 if `n_trees` is "auto" too
    and a binary outcome is nearly separated.
noise : float
    The scale of a random term in each cut's gain, which smooths the index. 0 takes the best cut.
rsampling, rsplitting : float
    The shares of the rows, without replacement, and of the variables that a tree uses.
{max_bins}
monotone : dict, optional
    For a variable, 1 if the index may only rise with it, and -1 if it may only fall.""",
    "boosting_shift": """shift : float or "auto"
    Binary choice: a constant added to the index. "auto" is 0, unless `n_trees` is "auto" too and an
    outcome has under a third of the rows: it then makes the mean out-of-fold probability equal the
    events' share.""",
    "stacking": """The learners are a linear index, splines in single variables and in pairs, a
Gaussian kernel, a random forest, backfitted trees, a deep booster, and one that starts from the
splines.""",
    "n_jobs": """n_jobs : int or None
    The number of threads. None uses every core.""",
    "running": """seed : int or None
    The same seed gives the same result on any number of threads. None draws one.
{n_jobs}
progress : bool or None
    None shows a bar on work longer than 2 s, on a terminal or in a notebook. The results remember
    it.""",
    "votes": """>>> import rfprobit
>>> from statsmodels.datasets import anes96
>>> data = anes96.load_pandas().data""",
    "adapter": """missing : {"raise", "keep"}
    Whether gaps in X are an error, or are predicted from.
random_state : int, RandomState or None
    A whole number is the fit's `seed`.
{n_jobs}

Attributes
----------
results_ : Results
    What the model's `fit` returned, with its summary, effects and plots.
classes_ : ndarray
    In a classifier, the outcome's values. Of two, the later is the event.""",
    "X": """Parameters
----------
X : DataFrame or array_like of shape (n_samples, n_features)
    The covariates. An array's columns are named x1, x2 and so on.""",
    "X_y": """>>> import rfprobit.sklearn
>>> from statsmodels.datasets import anes96
>>> data = anes96.load_pandas().data
>>> X = data[["selfLR", "age", "educ"]]""",
    "breiman_1984": """Breiman, L., J. H. Friedman, R. A. Olshen and C. J. Stone (1984).
Classification and Regression Trees. Wadsworth.""",
    "breiman_1996": "Breiman, L. (1996). Stacked regressions. Machine Learning 24, 49-64.",
    "breiman_2001": "Breiman, L. (2001). Random forests. Machine Learning 45, 5-32.",
    "friedman_2001": """Friedman, J. H. (2001). Greedy function approximation: a gradient boosting
machine. Annals of Statistics 29, 1189-1232.""",
    "zhang_2024": "Zhang, J. (2024). Estimating Binary Choice Models with Random Forests.",
}


def filled(text: str) -> str:
    def entry(line: re.Match[str]) -> str:
        return textwrap.indent(filled(SHARED[line[2]]), line[1])

    return re.sub(r"^( *)\{(\w+)\}$", entry, text, flags=re.M)


def with_shared_text(cls: Class) -> Class:
    """Fill in the docstrings of a class and of its methods."""
    methods = (getattr(member, "__func__", member) for member in vars(cls).values())
    for member in (cls, *filter(inspect.isfunction, methods)):
        member.__doc__ = member.__doc__ and filled(member.__doc__)
    return cls
