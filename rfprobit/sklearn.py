"""The models as scikit-learn estimators.

Each takes the arguments of its model and of that model's `fit`, with `random_state` for `seed`,
and keeps the fitted results in `results_`. A DataFrame keeps its names and categoricals.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(
        "rfprobit.sklearn needs scikit-learn 1.6 or later: pip install -U scikit-learn."
    ) from error

from . import arguments
from .docstrings import with_shared_text
from .engine.links import LINKS
from .errors import InputError
from .learners.boosting.boosting import BoostingParams
from .models.binary import LinkName
from .models.boosted import BoostedProbit, BoostedRegression
from .models.class_options import Costs, Impurity, Priors
from .models.crtrees import CRTrees
from .models.forest_arguments import Auto, OptionalTunable, Tunable
from .models.rfprobit import PenaltyType, RFProbit
from .models.stacked import StackedProbit, StackedRegression
from .results.base import Exog

__all__ = [
    "BoostedProbitClassifier",
    "BoostedRegressor",
    "CRForestClassifier",
    "CRForestRegressor",
    "RFProbitClassifier",
    "StackedProbitClassifier",
    "StackedRegressor",
]

Gaps = Literal["raise", "keep"]
Numbers = float | Sequence[float]
RandomState: TypeAlias = int | np.random.RandomState | None

_MODEL_OPTIONS = ("link", "missing", "impurity", "priors", "costs", "regressors")


@with_shared_text
class _Adapter(BaseEstimator, ABC):
    missing: Gaps
    random_state: RandomState
    _model: Any

    def fit(
        self,
        X: Exog,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model, and keep its results in `results_`.

        {X}
        y : array_like of shape (n_samples,)
            The outcome.
        sample_weight : array_like of shape (n_samples,), optional
            Sampling weights. They enter every average, but resampling stays uniform.
        groups : array_like of shape (n_samples,), optional
            Clusters, which are resampled and held out whole.

        Returns
        -------
        self

        Examples
        --------
        {X_y}
        >>> forest = rfprobit.sklearn.RFProbitClassifier(50, random_state=1)
        >>> forest.fit(X, data.vote, groups=data.popul).results_.nobs
        944
        """
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        arguments.one_of("missing", self.missing, ("raise", "keep"))
        X, name = self._checked(X, reset=True), getattr(y, "name", None)
        outcome = check_array(
            column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"
        )
        # scikit-learn matches rows by position, whatever their index.
        weights, groups = (a if a is None else np.asarray(a) for a in (sample_weight, groups))
        check_consistent_length(X, outcome, weights, groups)
        if weights is not None and (weights.ndim != 1 or not weights.any()):
            raise InputError("sample_weight must be one number for each row, and not all zero.")
        endog = pd.Series(self._outcome(outcome, weights), getattr(X, "index", None), name=name)
        settings = self.get_params(deep=False)
        options = {key: settings.pop(key) for key in _MODEL_OPTIONS if key in settings}
        state = settings.pop("random_state")
        is_seed = isinstance(state, int | np.integer)
        settings["seed"] = state if is_seed else check_random_state(state).randint(2**31 - 1)
        settings["progress"] = False  # searches fit many times, often side by side
        self.results_ = self._fit(
            endog, X, options | {"weights": weights, "groups": groups}, settings
        )
        return self

    @property
    def feature_importances_(self) -> np.ndarray:
        """The rise in out-of-sample loss when each feature is permuted."""
        check_is_fitted(self)
        return self.results_.importance().importance.to_numpy()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "results_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "keep"
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        """A frame as it is, for its categoricals; anything else as a numeric array."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            if reset:
                return X
            # Without names to go by, scikit-learn matches columns by position.
            named = hasattr(self, "feature_names_in_") and X.columns.inferred_type == "string"
            return X if named else X.set_axis(self.results_.model.exog_names, axis=1)
        finite = "allow-nan" if self.missing == "keep" else True
        return validate_data(
            self, X, reset=reset, ensure_all_finite=finite, ensure_min_samples=1 + reset
        )

    def _needs_no_check(self, X: Any) -> bool:
        """scikit-learn's checks would take longer than predicting a few rows."""
        is_plain = type(X) is np.ndarray and X.dtype == float and X.size > 0
        if not is_plain or hasattr(self, "feature_names_in_") or not hasattr(self, "results_"):
            return False
        return X.shape[1:] == (self.n_features_in_,) and np.isfinite(X).all()

    def _predicted(self, X: Any, which: str) -> np.ndarray:
        if not self._needs_no_check(X):
            check_is_fitted(self)
            X = self._checked(X, reset=False)
        predicted = np.array(self.results_.predict(X, which).values)
        if pd.isna(predicted).any():
            raise InputError("X contains NaN. Fill its gaps, or fit with missing='keep'.")
        return predicted

    @abstractmethod
    def _outcome(self, y: np.ndarray, weights: np.ndarray | None) -> Any: ...

    def _fit(self, y: Any, X: Any, options: dict[str, Any], settings: dict[str, Any]) -> Any:
        return self._model(y, X, **options).fit(**settings)


class _Classifier(ClassifierMixin, _Adapter):
    def _outcome(self, y: np.ndarray, weights: np.ndarray | None) -> pd.Categorical:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        # The model never sees a class whose rows all have weight zero.
        self._seen = np.unique(codes if weights is None else codes[weights != 0])
        if len(self._seen) < 2:
            raise InputError("A classifier needs two classes, but y has only one class.")
        if len(self.classes_) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise InputError(
                f"Only binary classification is supported, and y has {len(self.classes_)} classes. "
                "Use CRForestClassifier."
            )
        return pd.Categorical.from_codes(codes, self.classes_.tolist())


@with_shared_text
class _BinaryChoice(_Classifier):
    link: LinkName

    def predict_proba(self, X: Exog) -> np.ndarray:
        """The probabilities of the two `classes_`.

        {X}

        Returns
        -------
        ndarray of shape (n_samples, 2)

        Examples
        --------
        {X_y}
        >>> forest = rfprobit.sklearn.RFProbitClassifier(50, random_state=1).fit(X, data.vote)
        >>> forest.predict_proba(X).shape
        (944, 2)
        """
        event = self._predicted(X, "mean")
        return np.column_stack([1 - event, event])

    def decision_function(self, X: Exog) -> np.ndarray:
        """The index, less its value at a probability of one half (zero, but for "cloglog").

        {X}

        Returns
        -------
        ndarray of shape (n_samples,)

        Examples
        --------
        {X_y}
        >>> forest = rfprobit.sklearn.RFProbitClassifier(50, random_state=1).fit(X, data.vote)
        >>> forest.decision_function(X).shape
        (944,)
        """
        return self._predicted(X, "linear") - LINKS[self.link].quantile(np.array(0.5))

    def predict(self, X: Exog) -> np.ndarray:
        """The likelier class.

        {X}

        Returns
        -------
        ndarray of shape (n_samples,)

        Examples
        --------
        {X_y}
        >>> forest = rfprobit.sklearn.RFProbitClassifier(50, random_state=1).fit(X, data.vote)
        >>> forest.predict(X.head(3)).tolist()
        [1.0, 0.0, 0.0]
        """
        is_event = self.decision_function(X) > 0
        return self.classes_[is_event.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@with_shared_text
class _Regressor(RegressorMixin, _Adapter):
    def predict(self, X: Exog) -> np.ndarray:
        """The mean outcome.

        {X}

        Returns
        -------
        ndarray of shape (n_samples,)

        Examples
        --------
        {X_y}
        >>> forest = rfprobit.sklearn.CRForestRegressor(50, random_state=1).fit(X, data.income)
        >>> forest.predict(X).shape
        (944,)
        """
        return self._predicted(X, "mean")

    def _outcome(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return y.astype(float)


@with_shared_text
class RFProbitClassifier(_BinaryChoice):
    """The random forest probit, for two classes.

    Parameters
    ----------
    {forest}
    {leaf_penalty}
    {link}
    {adapter}

    References
    ----------
    {zhang_2024}

    Examples
    --------
    {X_y}
    >>> forest = rfprobit.sklearn.RFProbitClassifier(100, random_state=1).fit(X, data.vote)
    >>> effects = forest.results_.get_margeff()
    """

    _model = RFProbit

    def __init__(
        self,
        n_trees: int = 500,
        *,
        mtry: Tunable = "auto",
        minsize: Tunable = "auto",
        minleaf: int = 1,
        maxdepth: OptionalTunable = None,
        maxnode: OptionalTunable = None,
        penalty: Numbers | Auto = "auto",
        penalty_type: PenaltyType = "l2",
        penalty_center: float | Auto = "auto",
        shift: float | Auto = "auto",
        min_gain: float | Auto | None = "auto",
        rsampling: float = 1.0,
        max_bins: int | None = None,
        link: LinkName = "probit",
        missing: Gaps = "raise",
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())


@with_shared_text
class BoostedProbitClassifier(_BinaryChoice):
    """The boosted probit, for two classes.

    Parameters
    ----------
    {boosting}
    {boosting_shift}
    {link}
    {adapter}

    References
    ----------
    {friedman_2001}

    Examples
    --------
    {X_y}
    >>> booster = rfprobit.sklearn.BoostedProbitClassifier(monotone={"selfLR": 1}, random_state=1)
    >>> booster.fit(X, data.vote).score(X, data.vote) > 0.75
    True
    """

    _model = BoostedProbit

    def __init__(
        self,
        n_trees: int | Auto = "auto",
        *,
        learning_rate: Numbers = BoostingParams.learning_rate,
        maxdepth: OptionalTunable = "auto",
        maxnode: OptionalTunable = None,
        minsize: int = 2,
        penalty: Numbers | Auto = "auto",
        noise: float = BoostingParams.noise,
        rsampling: float = 1.0,
        rsplitting: float | None = None,
        max_bins: int | None = 256,
        monotone: Mapping[str, int] | None = None,
        shift: float | Auto = "auto",
        link: LinkName = "probit",
        missing: Gaps = "raise",
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())


@with_shared_text
class StackedProbitClassifier(_BinaryChoice):
    """The stacked probit, for two classes. It has nothing to tune.

    Parameters
    ----------
    {link}
    {adapter}

    References
    ----------
    {breiman_1996}

    Examples
    --------
    {X_y}
    >>> stack = rfprobit.sklearn.StackedProbitClassifier(random_state=1).fit(X, data.vote)
    >>> propensities = stack.results_.predict()  # out of fold
    """

    _model = StackedProbit

    def __init__(
        self,
        *,
        link: LinkName = "probit",
        missing: Gaps = "raise",
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())


@with_shared_text
class CRForestClassifier(_Classifier):
    """A classification forest, for any number of classes.

    Parameters
    ----------
    {forest}
    {rsplitting}
    {classes}
    {adapter}

    References
    ----------
    {breiman_2001}

    Examples
    --------
    {X_y}
    >>> len(rfprobit.sklearn.CRForestClassifier(100, random_state=1).fit(X, data.PID).classes_)
    7
    """

    costs: Costs

    def __init__(
        self,
        n_trees: int = 500,
        *,
        mtry: Tunable = "auto",
        minsize: Tunable = "auto",
        minleaf: int = 1,
        maxdepth: OptionalTunable = None,
        maxnode: OptionalTunable = None,
        rsampling: float = 1.0,
        rsplitting: float | None = None,
        max_bins: int | None = None,
        impurity: Impurity = "gini",
        priors: Priors = None,
        costs: Costs = None,
        missing: Gaps = "raise",
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())

    def predict_proba(self, X: Exog) -> np.ndarray:
        """The probability of each of `classes_`: the mean of the trees' leaf shares.

        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)

        Examples
        --------
        {X_y}
        >>> forest = rfprobit.sklearn.CRForestClassifier(50, random_state=1).fit(X, data.PID)
        >>> forest.predict_proba(X).shape
        (944, 7)
        """
        seen = self._predicted(X, "prob")
        shares = np.zeros((len(seen), len(self.classes_)))
        shares[:, self._seen] = seen
        return shares

    def predict(self, X: Exog) -> np.ndarray:
        """The likeliest class, as scikit-learn expects; with `costs`, the trees' vote.

        {X}

        Returns
        -------
        ndarray of shape (n_samples,)

        Examples
        --------
        {X_y}
        >>> forest = rfprobit.sklearn.CRForestClassifier(50, random_state=1).fit(X, data.PID)
        >>> forest.predict(X.head(1)).tolist()
        [6.0]
        """
        if self.costs is None:
            likeliest = self.predict_proba(X).argmax(axis=1)
            return self.classes_[likeliest]
        votes = self._predicted(X, "class")
        return self.classes_[self._seen[pd.Index(self.results_.classes).get_indexer(votes)]]

    def _fit(self, y: Any, X: Any, options: dict[str, Any], settings: dict[str, Any]) -> Any:
        return CRTrees(y, X, classification=True, **options).fit_forest(**settings)


@with_shared_text
class CRForestRegressor(_Regressor):
    """A regression forest.

    Parameters
    ----------
    {forest}
    {rsplitting}
    {regressors}
    {adapter}

    References
    ----------
    {breiman_2001}

    Examples
    --------
    {X_y}
    >>> forest = rfprobit.sklearn.CRForestRegressor(100, random_state=1).fit(X, data.income)
    >>> int(forest.feature_importances_.argmax())
    2
    """

    def __init__(
        self,
        n_trees: int = 500,
        *,
        mtry: Tunable = "auto",
        minsize: Tunable = "auto",
        minleaf: int = 1,
        maxdepth: OptionalTunable = None,
        maxnode: OptionalTunable = None,
        rsampling: float = 1.0,
        rsplitting: float | None = None,
        max_bins: int | None = None,
        regressors: str | None = None,
        missing: Gaps = "raise",
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())

    def _fit(self, y: Any, X: Any, options: dict[str, Any], settings: dict[str, Any]) -> Any:
        return CRTrees(y, X, classification=False, **options).fit_forest(**settings)


@with_shared_text
class BoostedRegressor(_Regressor):
    """The boosted regression.

    Parameters
    ----------
    {boosting}
    {adapter}

    References
    ----------
    {friedman_2001}

    Examples
    --------
    {X_y}
    >>> booster = rfprobit.sklearn.BoostedRegressor(random_state=1).fit(X, data.income)
    >>> booster.score(X, data.income) > 0.15
    True
    """

    _model = BoostedRegression

    def __init__(
        self,
        n_trees: int | Auto = "auto",
        *,
        learning_rate: Numbers = BoostingParams.learning_rate,
        maxdepth: OptionalTunable = "auto",
        maxnode: OptionalTunable = None,
        minsize: int = 2,
        penalty: Numbers | Auto = "auto",
        noise: float = BoostingParams.noise,
        rsampling: float = 1.0,
        rsplitting: float | None = None,
        max_bins: int | None = 256,
        monotone: Mapping[str, int] | None = None,
        missing: Gaps = "raise",
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())


@with_shared_text
class StackedRegressor(_Regressor):
    """The stacked regression. It has nothing to tune.

    Parameters
    ----------
    {adapter}

    References
    ----------
    {breiman_1996}

    Examples
    --------
    {X_y}
    >>> stack = rfprobit.sklearn.StackedRegressor(random_state=1).fit(X, data.income)
    >>> residuals = stack.results_.resid_response  # out of fold
    """

    _model = StackedRegression

    def __init__(
        self,
        *,
        missing: Gaps = "raise",
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())


def _store(self: _Adapter, **parameters: Any) -> None:
    """scikit-learn wants each argument of `__init__` kept, unchanged, under its own name."""
    for name, value in parameters.items():
        setattr(self, name, value)
