import numpy as np
import pandas as pd
import pytest
from designs import FORMULA, simulate
from scipy import stats

from rfprobit import RFProbit
from rfprobit.engine.coding import code_columns
from rfprobit.learners.forest import pilot


@pytest.fixture(scope="module")
def model():
    return RFProbit.from_formula(FORMULA, simulate("2a", 1000, 0)[0])


def test_listed_values_are_compared_by_equation_12(model):
    new = simulate("2a", 500, 1)[0]
    res = model.fit(
        n_trees=40, mtry=[1, 4], minsize=[5, 60], penalty=[0.1, 1], validation=new, seed=2
    )
    assert len(res.tuning) == 8
    for row in res.tuning.itertuples():
        alone = model.fit(
            n_trees=40, mtry=row.mtry, minsize=row.minsize, penalty=row.penalty, seed=2
        )
        signed = alone.fittedvalues * (2 * model.endog - 1)
        assert row.oob_loss == pytest.approx(-stats.norm.logcdf(signed).mean())
        assert row.validation_loss == pytest.approx(alone.evaluate(new).log_loss)
    assert (
        res.oob_loss == res.tuning.oob_loss.min() == res.tuning.oob_loss[res.tuning.chosen].item()
    )


def test_a_tuned_fit_is_the_fit_with_its_settings_fixed(model):
    res = model.fit(n_trees=50, maxdepth="auto", maxnode="auto", seed=3)
    assert res.tuning.chosen.idxmax() == res.tuning.oob_loss.idxmin()
    assert (res.tuning.nunique()[["mtry", "minsize", "maxdepth", "maxnode", "penalty"]] > 1).all()
    assert model.fit(**res.settings).fittedvalues.equals(res.fittedvalues)


def test_validation_data_choose_nothing(model):
    wrong = simulate("2a", 500, 1)[0].assign(y=lambda frame: 1 - frame.y)
    res = model.fit(n_trees=50, validation=wrong, seed=3)
    assert res.settings == model.fit(n_trees=50, seed=3).settings
    assert (res.tuning.validation_loss > res.tuning.oob_loss).all()


def test_a_deep_pilot_gives_the_exact_loss_of_every_shallower_forest(model, monkeypatch):
    monkeypatch.setattr(pilot, "pilot_size", lambda n_trees, n_rows: n_trees)
    res = model.fit(n_trees=60, mtry=3, minsize=2, penalty=1, seed=4)
    data, forest = res._frame.data, res._fit.learner
    limits = pilot.Limits([2, 30], [3, None], [6, 40, None])
    coded = code_columns(data.x, data.n_levels, None, 1)
    trials = pilot.run_pilot(data, coded, forest.target, forest.settings, limits, None, 2)
    assert len(trials) == 12
    for settings, _, loss, _ in trials:
        limit = {name: getattr(settings, name) for name in limits._fields}
        assert loss == pytest.approx(model.fit(**res.settings | limit).oob_loss, abs=1e-12)


def test_a_pilot_foresees_the_loss_of_the_whole_forest():
    model = RFProbit.from_formula(FORMULA, simulate("2a", 9000, 0)[0])
    fixed = {"mtry": 3, "penalty": 0.25, "seed": 1}
    foreseen = model.fit(n_trees=150, **fixed).tuning.set_index("minsize").oob_loss[2]
    whole, small = (model.fit(n_trees=n, minsize=2, **fixed).oob_loss for n in (150, 24))
    assert abs(foreseen - whole) < (small - whole) / 4


@pytest.mark.parametrize("link", ["probit", "logit", "cloglog"])
@pytest.mark.parametrize(("slope", "event"), [(0, 1), (0.5, 1), (1.2, 1), (0.8, 0)])
def test_a_rare_outcome_is_calibrated_by_default(link, slope, event):
    rng = np.random.default_rng(7)
    x = pd.DataFrame(rng.normal(size=(5000, 6)))
    latent = slope * (x[0] + (x[1] > 0)) + rng.normal(size=5000)
    y = (latent > latent.quantile(0.99)) * 1
    probability = RFProbit(y, x, link=link, event=event).fit(n_trees=100, seed=1).predict()
    assert (probability if event else 1 - probability).mean() == pytest.approx(0.01, rel=0.15)


def test_defaults_beat_the_published_index_error():
    # Zhang (2024), Table 2: 0.3965 at n = 2,000.
    (data, _), (new, index) = simulate("2a", 2000, 5), simulate("2a", 4000, 6)
    res = RFProbit.from_formula(FORMULA, data).fit(n_trees=200, seed=1)
    assert np.mean(abs(res.predict(new, which="linear") - index)) < 0.3965
