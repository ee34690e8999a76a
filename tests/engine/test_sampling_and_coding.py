import numpy as np
import pytest
from scipy import stats

from rfprobit.engine.coding import code_columns, codes_of
from rfprobit.engine.resample import Sampler, tree_seeds


def codes_and_cuts(values, max_bins=None):
    coded = code_columns(values[None], np.zeros(1, int), max_bins, 1)
    return codes_of(coded, 0), coded.cuts[0, : coded.n_codes[0] - 1]


@pytest.mark.parametrize("n_values", [1, 2, 256, 257, 65_536, 65_537])
def test_exact_codes_are_dense_ranks_at_every_width(n_values):
    values = np.random.default_rng(0).permutation(np.arange(n_values + 9) % n_values) / 7
    codes, cuts = codes_and_cuts(values)
    assert np.array_equal(codes, stats.rankdata(values, "dense") - 1)
    assert np.array_equal(np.searchsorted(cuts, values), codes)


def test_cuts_separate_neighbouring_and_huge_floats():
    values = np.array([-1.7e308, -5e-324, 0, 5e-324, 1, np.nextafter(1, 2), 1.6e308, 1.7e308])
    assert np.array_equal(np.searchsorted(codes_and_cuts(values)[1], values), np.arange(8))


def test_bins_are_even_and_a_heap_has_its_own():
    rng = np.random.default_rng(1)
    values = np.where(rng.random(20_000) < 0.5, 0.0, rng.normal(size=20_000))
    codes, cuts = codes_and_cuts(values, 64)
    assert np.array_equal(np.searchsorted(cuts, values), codes)
    assert np.array_equal(codes == codes[values == 0][0], values == 0)
    assert codes.max() == 63
    assert np.sort(np.bincount(codes))[-2] < 1.1 * 20_000 / 64


def test_fewer_values_than_bins_are_kept_apart():
    values = np.repeat(np.arange(5.0), [1, 1, 1, 1, 996])
    assert np.array_equal(codes_and_cuts(values, 8)[0], values)


def test_the_bootstrap_is_multinomial():
    counts = Sampler(50).counts(tree_seeds(0, 4000).sample)
    assert (counts.sum(axis=1) == 50).all()
    assert stats.chisquare(counts.sum(axis=0)).pvalue > 0.001
    assert (counts == 0).mean() == pytest.approx(0.98**50, abs=0.003)


def test_a_subsample_is_uniform_without_replacement():
    counts = Sampler(50, 0.3).counts(tree_seeds(0, 4000).sample)
    assert counts.max() == 1
    assert (counts.sum(axis=1) == 15).all()
    assert stats.chisquare(counts.sum(axis=0)).pvalue > 0.001


@pytest.mark.parametrize("outlier", [0.0, -1e300, np.inf, np.nan])
def test_values_that_begin_alike_are_ranked_by_their_last_bits(outlier):
    rng = np.random.default_rng(2)
    values = rng.choice([-1, 1], 5000) * (1 + rng.integers(0, 3000, 5000) * 2.0**-52)
    values[[0, 2500, -1]] = outlier
    codes, _ = codes_and_cuts(values)
    assert np.array_equal(codes, np.unique(values, return_inverse=True)[1])


def test_columns_that_share_a_word_keep_their_own_codes():
    sizes = np.array([2, 300, 1, 5, 700, 2, 64, 65, 1000])
    x = np.random.default_rng(3).permuted(np.arange(1000) % sizes[:, None], axis=1)
    coded = code_columns(1.0 * x, np.zeros(len(x), int), None, 2)
    assert len(coded.words) == 2
    assert np.array_equal([codes_of(coded, j) for j in range(len(x))], x)
