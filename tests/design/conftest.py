import numpy as np
import pandas as pd
import patsy
import pytest

from rfprobit.design import sample_from_formula


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "y": np.arange(40) % 2,
            "a": rng.uniform(1, 2, 40),
            "b": rng.integers(1, 4, 40),
            "g": np.resize(["v", "u", "w"], 40),
        }
    )


@pytest.fixture
def build():
    def build(formula, data, kind="binary", **options):
        env = patsy.EvalEnvironment.capture(1)
        return sample_from_formula(formula, data, kind=kind, env=env, **options)

    return build
