import numpy as np
import pytest
from oracles import LAWS, best_index, likelihoods

from rfprobit.engine.criteria.likelihood import INDEX, VALUE, penalised_likelihood, solve
from rfprobit.engine.links import LINKS


def maximised(sums, *key):
    return [solve(penalised_likelihood(*key), sums, part) for part in (INDEX, VALUE)]


@pytest.mark.parametrize("link", LAWS)
@pytest.mark.parametrize("kind", ["l2", "l1"])
@pytest.mark.parametrize(("penalty", "center"), [(1e-4, 0), (0.3, 0), (1, -2.3), (40, 0)])
def test_the_optimum_matches_scipy_from_one_row_to_millions(link, kind, penalty, center):
    rng = np.random.default_rng(0)
    sums = np.floor(10 ** rng.uniform(-0.5, 6.5, (12, 2)))
    sums = np.vstack([sums[sums.sum(axis=1) > 0], [[0, 1], [1, 0], [0, 3e6], [3e6, 0], [7, 7]]])
    key = (link, float(penalty), kind, float(center))
    index, value = maximised(sums, *key)
    assert index == pytest.approx([best_index(n1, n0, *key) for n0, n1 in sums], abs=1e-8)
    moderate = abs(index) < 19
    expected = likelihoods(sums[:, 1], sums[:, 0], *key)
    assert value[moderate] == pytest.approx(expected[moderate], rel=1e-9, abs=1e-8)


@pytest.mark.parametrize("link", LAWS)
def test_a_vanishing_penalty_gives_the_quantile_of_the_share(link):
    sums = np.array([[3.0, 1.0], [10.0, 990.0]])
    index, _ = maximised(sums, link, 1e-12, "l2", 0.0)
    assert index == pytest.approx(LAWS[link].ppf([0.25, 0.99]), abs=1e-9)


@pytest.mark.parametrize("link", LAWS)
def test_links_are_accurate_at_an_index_of_thirty(link):
    index, law = np.array([-30.0, -3.0, 0.0, 3.0, 30.0]), LAWS[link]
    assert LINKS[link].log_cdf(index) == pytest.approx(law.logcdf(index), rel=1e-6)
    assert LINKS[link].log_sf(index) == pytest.approx(law.logsf(index), rel=1e-12)
    assert LINKS[link].log_pdf(index) == pytest.approx(law.logpdf(index), rel=1e-12)
    assert LINKS[link].cdf(index) == pytest.approx(law.cdf(index), rel=1e-12, abs=0)


@pytest.mark.parametrize("link", LAWS)
@pytest.mark.parametrize("kind", ["l2", "l1"])
@pytest.mark.parametrize(
    ("penalty", "center"), [(1e-9, 0.0), (0.25, -2.0), (1.0, 0.0), (50.0, 0.7)]
)
def test_the_screens_entropy_bounds_the_optimum(link, kind, penalty, center):
    node = penalised_likelihood(link, penalty, kind, center)
    sizes = np.r_[0, np.geomspace(1e-3, 1e6, 40)]
    n0, n1 = np.reshape(np.meshgrid(sizes, sizes), (2, -1))[:, 1:]
    a, b = n1 + node.bound_events, n0 + node.bound_others
    bound = node.bound_offset + a * np.log(a / (a + b)) + b * np.log(b / (a + b))
    assert (likelihoods(n1, n0, link, penalty, kind, center) <= bound + 1e-5).all()
