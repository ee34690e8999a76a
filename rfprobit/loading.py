"""Results from a saved file."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from . import arguments
from .arguments import names_its_arguments
from .design.rebuild import rebuild_sample
from .errors import InputError
from .frame import ModelFrame
from .io.archive import FilePath, read_archive
from .io.fields import distrusting
from .io.schemas import read_schema
from .models.base import Model
from .models.boosted import BoostedProbit, BoostedRegression
from .models.crtrees import CRTrees
from .models.forest_arguments import thread_count
from .models.kernel import KernelProbit
from .models.rfprobit import RFProbit
from .models.stacked import StackedProbit, StackedRegression
from .results import estimators
from .results.classification_tree import ClassificationTreeResults
from .results.out_of_sample import OutOfSampleResults
from .results.regression_tree import RegressionTreeResults

_MODELS: dict[Any, type[Model]] = {
    estimators.RFProbitResults: RFProbit,
    estimators.KernelProbitResults: KernelProbit,
    estimators.BoostedProbitResults: BoostedProbit,
    estimators.StackedProbitResults: StackedProbit,
    estimators.BoostedRegressionResults: BoostedRegression,
    estimators.StackedRegressionResults: StackedRegression,
    estimators.RegressionForestResults: CRTrees,
    estimators.ClassificationForestResults: CRTrees,
    RegressionTreeResults: CRTrees,
    ClassificationTreeResults: CRTrees,
}
_KINDS = {results._saved_as: results for results in _MODELS}


@names_its_arguments
def load(
    path: FilePath,
    data: pd.DataFrame | tuple[ArrayLike, ...] | None = None,
    functions: Mapping[str, object] | None = None,
    *,
    subset: ArrayLike | None = None,
    weights: str | ArrayLike | None = None,
    groups: str | ArrayLike | None = None,
    n_jobs: int | None = None,
) -> OutOfSampleResults | RegressionTreeResults | ClassificationTreeResults:
    """The results that `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path
        A file that `save` wrote.
    data : DataFrame, (endog, exog) or (endog, exog, regressors), optional
        The estimation sample, for whatever needs it. Other or changed data are refused.
    functions : dict, optional
        Your own functions and objects that the formula uses, by their names in it.
    subset, weights, groups : optional
        With `data`, as in fitting. Leave out weights that were given by a column's name, and
        groups that are a column of `data`.
    n_jobs : int or None
        The number of threads. None uses every core.

    Returns
    -------
    Results
        Of the class that was saved.

    Examples
    --------
    >>> res.save("vote.rfp")
    >>> rfprobit.load("vote.rfp", data).predict().equals(res.predict())
    True
    """
    if not isinstance(functions, Mapping | None):
        raise arguments.refuse("functions", functions, "a dict by name, such as {'f': f}")
    if data is None and any(given is not None for given in (subset, weights, groups)):
        raise InputError("subset, weights and groups describe the rows of data: give data too.")
    fields, n_jobs = read_archive(path), thread_count(n_jobs)
    with distrusting():
        if (name := fields.text("kind")) not in _KINDS:
            raise InputError(
                f"The file holds a {name!r}, which this release does not know. It may be from a "
                "newer rfprobit: upgrade to load it."
            )
        kind, weights_name = _KINDS[name], fields.optional_text("weights_column")
        frame = ModelFrame(read_schema(fields.part("sample"), functions or {}), weights_name)
    if data is not None:
        weights = weights_name if weights is None else weights
        frame = ModelFrame(
            rebuild_sample(frame.schema, data, subset, weights, groups), weights_name
        )
    with distrusting():
        fit = kind._read_fit(frame, fields, n_jobs)
        return kind(_MODELS[kind]._restored(frame, fit.target), fit)
