"""The learners of an index, on arrays, for a numeric outcome."""

import numpy as np
import pytest

from rfprobit.families import Gaussian
from rfprobit.learners.additive.smooth import fit_smooth
from rfprobit.learners.boosting.boosting import BinnedData, BoostingParams, backfit, boost
from rfprobit.learners.data import Data
from rfprobit.learners.stack.outliers import winsorised


def sample(n, noise, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (4, n))
    mean = np.sin(2 * x[0]) + x[1] * x[2] / 2
    return x, mean, mean + noise * rng.normal(size=n)


def fits(x, y, weights=None):
    data = Data.of(x, y, np.zeros(len(x), int), weights)
    binned = BinnedData(data, Gaussian(), 256, 1, 1)
    trees = [boost(binned, BoostingParams(), 300), backfit(binned)]
    return [*fit_smooth(data, Gaussian(), 1), *trees]


@pytest.mark.parametrize(("origin", "unit"), [(1e9, 1), (0, 1e-60), (0, 1e60), (-3e15, 1e12)])
def test_predictions_move_with_the_outcomes_units(origin, unit):
    x, _, y = sample(400, 0.5, 0)
    y = np.round(1024 * y) / 1024  # which adding the origin does not round
    for plain, moved in zip(fits(x, y), fits(x, origin + unit * y), strict=True):
        assert (moved.index(x) - origin) / unit == pytest.approx(plain.index(x), abs=1e-4)


def test_the_noise_is_learnt_from_a_faint_signal_to_a_clear_one():
    new, truth, _ = sample(2000, 0, 1)
    errors = {}
    for noise in (0.01, 0.3, 30):
        x, _, y = sample(1000, noise, 2)
        errors[noise] = np.array([np.std(fit.index(new) - truth) for fit in fits(x, y)])
    _, splines, kernel, _, backfitted = errors[0.01]
    assert splines < 0.04 and kernel < 0.2 and backfitted < 0.25
    assert (errors[0.01][1:] < errors[0.3][1:]).all()
    assert errors[30][[0, 1, 2]].max() < 1.5  # nearly flat: the truth's own spread is 1


def test_weights_choose_between_two_populations():
    x, mean, y = sample(1000, 0.3, 3)
    heavy = np.arange(1000) % 2 == 0
    weights = np.where(heavy, 1.8, 0.2)
    for fit in fits(x, y + heavy * x[3], weights):
        assert np.polyfit(x[3], fit.index(x) - mean, 1)[0] == pytest.approx(0.9, abs=0.1)


def test_a_combination_that_the_sample_lacks_does_not_explode():
    rng = np.random.default_rng(4)
    rare = 1.0 * (rng.random(800) < 0.01)
    x = np.array([rare, rng.poisson(10, 800) * (rng.random(800) < 0.1) * (1 - rare)])
    new = np.array([[1.0], [20.0]])
    for seed in range(5):
        y = np.random.default_rng(seed).normal(size=800)
        splines = fit_smooth(Data.of(x, y, np.zeros(2, int)), Gaussian(), 1).splines
        assert abs(splines.index(new).item()) < 1


def test_winsorising_keeps_the_mean_and_shields_the_splines_from_a_wild_outcome():
    x, mean, y = sample(400, 0.5, 5)
    y[0] += 60
    raw = Data.of(x, y, np.zeros(4, int))
    clipped = winsorised(raw, mean)
    assert clipped.y.mean() == pytest.approx(y.mean())
    assert np.diff(clipped.y[1:]) == pytest.approx(np.diff(y[1:]))
    new, truth, _ = sample(2000, 0, 6)
    fits = (fit_smooth(data, Gaussian(), 1).splines for data in (raw, clipped))
    before, after = (np.std(fit.index(new) - truth) for fit in fits)
    assert after < 0.7 * before
