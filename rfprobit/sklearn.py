"""The models as scikit-learn estimators.

Each takes the arguments of its model and of that model's `fit`, with `random_state` for `seed`,
and keeps the fitted results in `results_`. A DataFrame keeps its names and categoricals.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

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
from .engine.links import LINKS
from .errors import InputError
from .learners.boosting.boosting import BoostingParams
from .models.boosted import BoostedProbit
from .models.crtrees import CRTrees
from .models.rfprobit import RFProbit
from .models.stacked import StackedProbit

__all__ = [
    "BoostedProbitClassifier",
    "CRForestClassifier",
    "CRForestRegressor",
    "RFProbitClassifier",
    "StackedProbitClassifier",
]

_MODEL_OPTIONS = ("link", "missing", "impurity", "priors", "costs", "regressors")


class _Adapter(BaseEstimator, ABC):
    missing: str
    random_state: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model, and keep its results in `results_`.

        Parameters
        ----------
        X : DataFrame or array_like of shape (n_samples, n_features)
        y : array_like of shape (n_samples,)
        sample_weight : array_like of shape (n_samples,), optional
            Sampling weights. They enter every average, but resampling stays uniform.
        groups : array_like of shape (n_samples,), optional
            Clusters, which are resampled and held out whole.

        Returns
        -------
        self
        """
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        arguments.one_of("missing", self.missing, ("raise", "keep"))
        X, name = self._checked(X, reset=True), getattr(y, "name", None)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        # scikit-learn matches rows by position, whatever their index.
        weights, groups = (a if a is None else np.asarray(a) for a in (sample_weight, groups))
        check_consistent_length(X, y, weights, groups)
        if weights is not None and (weights.ndim != 1 or not weights.any()):
            raise InputError("sample_weight must be one number for each row, and not all zero.")
        endog = pd.Series(self._outcome(y, weights), getattr(X, "index", None), name=name)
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

    @abstractmethod
    def _fit(self, y: Any, X: Any, options: dict[str, Any], settings: dict[str, Any]) -> Any: ...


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


class _BinaryChoice(_Classifier):
    link: str
    _model: Any

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities of the two `classes_`."""
        event = self._predicted(X, "mean")
        return np.column_stack([1 - event, event])

    def decision_function(self, X: Any) -> np.ndarray:
        """The index, less its value at a probability of one half (zero, but for "cloglog")."""
        return self._predicted(X, "linear") - LINKS[self.link].quantile(np.array(0.5))

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class."""
        is_event = self.decision_function(X) > 0
        return self.classes_[is_event.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _fit(self, y: Any, X: Any, options: dict[str, Any], settings: dict[str, Any]) -> Any:
        return self._model(y, X, **options).fit(**settings)


class RFProbitClassifier(_BinaryChoice):
    """The random forest probit, for two classes.

    Parameters
    ----------
    n_trees, mtry, minsize, minleaf, maxdepth, maxnode, rsampling, max_bins, n_jobs
        As in `RFProbit.fit`.
    penalty, penalty_type, penalty_center, shift, min_gain
        As in `RFProbit.fit`.
    link : {"probit", "logit", "cloglog"}
    missing : {"raise", "keep"}
        Whether gaps in X are an error, or are routed inside the trees.
    random_state : int, RandomState or None
        A whole number is the fit's `seed`.

    Attributes
    ----------
    results_ : RFProbitResults
    classes_ : ndarray
        The later is the event.
    """

    _model = RFProbit

    def __init__(
        self,
        n_trees: int = 500,
        *,
        mtry: Any = "auto",
        minsize: Any = "auto",
        minleaf: int = 1,
        maxdepth: Any = None,
        maxnode: Any = None,
        penalty: Any = "auto",
        penalty_type: str = "l2",
        penalty_center: float | str = "auto",
        shift: float | str = "auto",
        min_gain: float | str | None = "auto",
        rsampling: float = 1.0,
        max_bins: int | None = None,
        link: str = "probit",
        missing: str = "raise",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())


class BoostedProbitClassifier(_BinaryChoice):
    """The boosted probit, for two classes.

    Parameters
    ----------
    n_trees, learning_rate, maxdepth, maxnode, minsize, penalty, noise, rsampling, rsplitting
        As in `BoostedProbit.fit`.
    max_bins, monotone, shift, n_jobs
        As in `BoostedProbit.fit`. An array's columns are named x1, x2 and so on.
    link, missing, random_state
        As in `RFProbitClassifier`.

    Attributes
    ----------
    results_ : BoostedProbitResults
    classes_ : ndarray
        The later is the event.
    """

    _model = BoostedProbit

    def __init__(
        self,
        n_trees: int | str = "auto",
        *,
        learning_rate: Any = BoostingParams.learning_rate,
        maxdepth: Any = "auto",
        maxnode: Any = None,
        minsize: int = 2,
        penalty: Any = "auto",
        noise: float = BoostingParams.noise,
        rsampling: float = 1.0,
        rsplitting: float | None = None,
        max_bins: int | None = 256,
        monotone: Mapping[str, int] | None = None,
        shift: float | str = "auto",
        link: str = "probit",
        missing: str = "raise",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())


class StackedProbitClassifier(_BinaryChoice):
    """The stacked probit, for two classes. It has nothing to tune.

    Parameters
    ----------
    link, missing, random_state, n_jobs
        As in `RFProbitClassifier`.

    Attributes
    ----------
    results_ : StackedProbitResults
    classes_ : ndarray
        The later is the event.
    """

    _model = StackedProbit

    def __init__(
        self,
        *,
        link: str = "probit",
        missing: str = "raise",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())


class CRForestClassifier(_Classifier):
    """A classification forest, for any number of classes.

    Parameters
    ----------
    n_trees, mtry, minsize, minleaf, maxdepth, maxnode, rsampling, rsplitting, max_bins, n_jobs
        As in `CRTrees.fit_forest`.
    impurity, priors, costs
        As in `CRTrees`.
    missing : {"raise", "keep"}
        Whether gaps in X are an error, or are routed inside the trees.
    random_state : int, RandomState or None
        A whole number is the fit's `seed`.

    Attributes
    ----------
    results_ : ClassificationForestResults
    classes_ : ndarray
    """

    costs: Any

    def __init__(
        self,
        n_trees: int = 500,
        *,
        mtry: Any = "auto",
        minsize: Any = "auto",
        minleaf: int = 1,
        maxdepth: Any = None,
        maxnode: Any = None,
        rsampling: float = 1.0,
        rsplitting: float | None = None,
        max_bins: int | None = None,
        impurity: str = "gini",
        priors: Any = None,
        costs: Any = None,
        missing: str = "raise",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`: the mean of the trees' leaf shares."""
        seen = self._predicted(X, "prob")
        shares = np.zeros((len(seen), len(self.classes_)))
        shares[:, self._seen] = seen
        return shares

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class, as scikit-learn expects; with `costs`, the trees' vote."""
        if self.costs is None:
            likeliest = self.predict_proba(X).argmax(axis=1)
            return self.classes_[likeliest]
        votes = self._predicted(X, "class")
        return self.classes_[self._seen[pd.Index(self.results_.classes).get_indexer(votes)]]

    def _fit(self, y: Any, X: Any, options: dict[str, Any], settings: dict[str, Any]) -> Any:
        return CRTrees(y, X, classification=True, **options).fit_forest(**settings)


class CRForestRegressor(RegressorMixin, _Adapter):
    """A regression forest.

    Parameters
    ----------
    n_trees, mtry, minsize, minleaf, maxdepth, maxnode, rsampling, rsplitting, max_bins, n_jobs
        As in `CRTrees.fit_forest`.
    regressors : str, optional
        Terms for least squares in each leaf. An array's columns are named x1, x2 and so on.
    missing : {"raise", "keep"}
        Whether gaps in X are an error, or are routed inside the trees.
    random_state : int, RandomState or None
        A whole number is the fit's `seed`.

    Attributes
    ----------
    results_ : RegressionForestResults
    """

    def __init__(
        self,
        n_trees: int = 500,
        *,
        mtry: Any = "auto",
        minsize: Any = "auto",
        minleaf: int = 1,
        maxdepth: Any = None,
        maxnode: Any = None,
        rsampling: float = 1.0,
        rsplitting: float | None = None,
        max_bins: int | None = None,
        regressors: str | None = None,
        missing: str = "raise",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        _store(**locals())

    def predict(self, X: Any) -> np.ndarray:
        """The mean of the trees' predictions."""
        return self._predicted(X, "mean")

    def _outcome(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return y.astype(float)

    def _fit(self, y: Any, X: Any, options: dict[str, Any], settings: dict[str, Any]) -> Any:
        return CRTrees(y, X, classification=False, **options).fit_forest(**settings)


def _store(self: _Adapter, **parameters: Any) -> None:
    """scikit-learn wants each argument of `__init__` kept, unchanged, under its own name."""
    for name, value in parameters.items():
        setattr(self, name, value)
