"""The regression behind the effects, against statsmodels and brute force."""

import numpy as np
import pytest
import statsmodels.api as sm

from rfprobit.effects.basis import Basis, Functions
from rfprobit.effects.candidates import Screen
from rfprobit.effects.glm import Glm
from rfprobit.effects.search import Covariates, Searched
from rfprobit.effects.shrinkage import Evidence
from rfprobit.engine.links import LINKS
from rfprobit.learners.data import Data
from rfprobit.sampling import SamplingDesign

FAMILIES = {
    "probit": (LINKS["probit"], sm.families.Binomial(sm.families.links.Probit())),
    "logit": (LINKS["logit"], sm.families.Binomial()),
    "linear": ("linear", sm.families.Gaussian()),
    "log": ("log", sm.families.Poisson()),
}


def glm(x, y, link, variance, clusters=None):
    fit = Glm(y, link, np.ones(len(y)), SamplingDesign(len(y), None, clusters))
    fit.add(x, np.full(len(x), variance))
    assert fit.converge()
    return fit


@pytest.mark.parametrize("name", FAMILIES)
def test_flat_priors_give_maximum_likelihood_and_its_leverages(name):
    rng, (link, family) = np.random.default_rng(0), FAMILIES[name]
    x = np.vstack([np.ones(400), rng.standard_normal((3, 400))])
    y = 1.0 * (x[1] + rng.standard_normal(400) > 0.3)
    fit, expected = glm(x, y, link, 1e8), sm.GLM(y, x.T, family).fit()
    assert fit.params == pytest.approx(expected.params, abs=2e-3)
    assert fit.leverages() == pytest.approx(expected.get_hat_matrix_diag(observed=False), rel=0.05)


def test_the_left_out_index_is_that_of_a_refit():
    rng = np.random.default_rng(1)
    x, y = np.vstack([np.ones(30), rng.standard_normal((4, 30))]), rng.standard_normal(30)
    refits = [
        np.linalg.lstsq(np.delete(x, i, 1).T, np.delete(y, i))[0] @ x[:, i] for i in range(30)
    ]
    assert glm(x, y, "linear", 1e8).left_out_index() == pytest.approx(refits, abs=1e-5)


def test_the_evidence_for_a_coefficient_is_its_posterior_under_a_flat_prior():
    rng = np.random.default_rng(2)
    x, y, variances = rng.standard_normal((5, 20)), rng.standard_normal(20), rng.random(5)
    evidence = Evidence.of(x @ x.T, x @ y, variances, np.ones(5))
    for k in range(5):
        covariance = np.linalg.inv(x @ x.T + np.diag((np.arange(5) != k) / variances))
        assert evidence.precision[k] == pytest.approx(1 / covariance[k, k])
        assert evidence.z2[k] == pytest.approx((covariance[k] @ x @ y) ** 2 / covariance[k, k])


def test_copies_in_a_cluster_inflate_variances_by_their_number():
    rng, cluster = np.random.default_rng(3), np.repeat(np.arange(50), 4)
    x = np.vstack([np.ones(200), rng.standard_normal(50)[cluster], np.arange(200) % 2 - 0.5])
    fit = glm(x, rng.standard_normal(50)[cluster], "linear", 1e8, cluster)
    assert fit.inflation(x) == pytest.approx([4, 4, 1])


def test_a_step_moves_to_the_cut_with_the_least_squares():
    rng = np.random.default_rng(4)
    x = rng.standard_normal(300).round(2)
    y, functions = (x > 0.5) + rng.standard_normal(300), Functions(x)
    squares = [np.sum((y - (x > cut)) ** 2) for cut in functions.distinct[:-1]]
    for start in (-1.0, 1.5):
        step = functions.step_above(np.array(start))
        best = functions.best_step(step, y - (x > start), np.ones(300))
        assert best - functions.curves.stop == np.argmin(squares)


def regression(x, y):
    basis = Basis(data := Data.of(x, y, np.zeros(len(x), int)))
    return Searched(Covariates(basis, Screen(basis), data.sampling), y, "linear", data.weights)


def test_the_search_finds_the_true_terms_and_little_in_noise():
    rng = np.random.default_rng(5)
    x, noise = rng.uniform(-1, 1, (12, 2000)), 0.5 * rng.standard_normal(2000)
    mean = x[0] * x[1] + (x[2] > 0.31) + 2 * x[3] * x[4] * x[5] + x[6] ** 2
    assert np.mean((regression(x, mean + noise).index - mean) ** 2) < 0.005
    assert np.mean(regression(x, noise).index ** 2) < 0.002
