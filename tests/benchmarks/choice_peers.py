"""Other estimators of a probability, at their defaults: each maps (x, y, seed) to a predictor."""

import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from harness import THREADS


def dummies(x):
    """A function that expands any rows as `x` was, into columns that are not collinear."""
    expanded = pd.get_dummies(x, drop_first=True).astype(float)
    kept = expanded.columns[expanded.std() > 0]
    return lambda rows: pd.get_dummies(rows).reindex(columns=kept, fill_value=0).astype(float)


def probit(x, y, seed):
    expand = dummies(x)
    with warnings.catch_warnings(action="ignore"):
        fit = sm.Probit(y, expand(x).assign(const=1.0)).fit(disp=0)
    return lambda rows: np.asarray(fit.predict(expand(rows).assign(const=1.0)))


def forest(x, y, seed):
    from sklearn.ensemble import RandomForestClassifier

    expand = dummies(x)
    fit = RandomForestClassifier(500, random_state=seed, n_jobs=THREADS).fit(expand(x), y)
    return lambda rows: fit.predict_proba(expand(rows))[:, 1]


def catboost(x, y, seed):
    from catboost import CatBoostClassifier

    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": THREADS}
    levels = list(x.select_dtypes(exclude=["number", "bool"]))
    fit = CatBoostClassifier(random_seed=seed, cat_features=levels, **quiet).fit(x, y)
    return lambda rows: fit.predict_proba(rows)[:, 1]


def ebm(x, y, seed):
    from interpret.glassbox import ExplainableBoostingClassifier

    fit = ExplainableBoostingClassifier(random_state=seed, n_jobs=THREADS).fit(x, y)
    return lambda rows: fit.predict_proba(rows)[:, 1]


PEERS = {"Probit": probit, "scikit-learn": forest, "CatBoost": catboost, "EBM": ebm}
