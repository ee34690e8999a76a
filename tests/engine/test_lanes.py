"""Lanes against numpy, and the paths that depend on the processor against each other."""

import numba
import numpy as np
import pytest
from designs import FORMULA, simulate

from rfprobit import RFProbit
from rfprobit.engine import lanes
from rfprobit.engine.growing import grower


@pytest.mark.parametrize("by_instruction", {False, lanes.packs_quickly()})
def test_marked_lanes_are_packed_and_nothing_else_is_touched(by_instruction, monkeypatch):
    monkeypatch.setattr(lanes.memory, "packs_quickly", lambda: by_instruction)

    @numba.njit
    def pack(values, bound, out):
        lanes.store_marked(out, 3, lanes.load(values, 0), lanes.load(values, 0) < bound)

    rng = np.random.default_rng(0)
    for bound in np.arange(200) % 18:
        values, out = rng.permutation(16).astype(np.uint32), np.arange(100, 140, dtype=np.uint32)
        expected = out.copy()
        expected[3 : 3 + min(bound, 16)] = values[values < bound]
        pack(values, bound, out)
        assert np.array_equal(out, expected)


@numba.njit
def running_sums(values, out):
    running = lanes.running_sum(lanes.load(values, 0), lanes.of(values[-1]))
    lanes.store(out, 0, running)
    lanes.store(out, 16, lanes.running_sum(lanes.load(values, 16), running))
    lanes.add_entry(out, 32, values, 5)
    return lanes.total(lanes.where(lanes.inside(0, 7), lanes.load(values, 2), 0))


@pytest.mark.parametrize("dtype", [np.uint32, np.int64, np.float64, np.complex128])
def test_sums_are_numpys(dtype):
    real, imaginary = np.random.default_rng(1).integers(0, 1000, (2, 33))
    values = real + 1j * imaginary if dtype is np.complex128 else real.astype(dtype)
    out = np.ones_like(values)
    assert running_sums(values, out) == values[2:9].sum()
    assert np.array_equal(out, [*values[-1] + values[:32].cumsum(), 1 + values[5]])


def test_carrying_the_codes_changes_no_bit(monkeypatch):
    model, fits = RFProbit.from_formula(FORMULA, simulate("2a", 3000, 0)[0]), []
    for carries in (False, True):
        monkeypatch.setattr(grower, "_is_worth_carrying", lambda *_, carries=carries: carries)
        fits.append(model.fit(n_trees=20, mtry=3, minsize=5, penalty=1, seed=1))
    assert fits[0].fittedvalues.equals(fits[1].fittedvalues)
