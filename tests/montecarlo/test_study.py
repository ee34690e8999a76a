import runpy
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import LogisticRegression

from rfprobit import InputError, montecarlo
from rfprobit.montecarlo.methods import PAPER_METHODS
from rfprobit.montecarlo.replication import design_truth

SMALL = {
    "specs": ["2a", "4"],
    "sizes": [60, 90],
    "methods": ["probit", "rfprobit"],
    "test_size": 300,
    "seed": 1,
}


def line(n, rng):
    return pd.DataFrame(
        {"a": rng.normal(size=n), "d": rng.integers(0, 2, n)}
    ), lambda x: 0.5 * x.a + x.d


def one_half(y, x, seed):
    return lambda new: np.full(len(new), 0.5)


def logit(y, x, seed, c=1.0):
    return LogisticRegression(C=c).fit(x, y)


def fragile(y, x, seed):
    if seed % 2:
        raise RuntimeError("odd")
    return one_half(y, x, seed)


def test_the_designs_give_the_papers_probit_and_bayes_columns():
    table = montecarlo.run(sizes=10_000, methods="probit_nc", reps=2, seed=1).table
    assert len(table) == 20
    assert table.value.to_numpy() == pytest.approx(table.published.to_numpy(), rel=0.06)


def test_metrics_and_their_errors_on_a_users_design():
    run = montecarlo.run(line, 200, [one_half, logit], reps=6, seed=1, test_size=20_000)
    value = run.table.set_index(["method", "metric"]).value
    index = 0.5 * stats.norm.ppf(np.arange(0.0005, 1, 0.001))[:, None] + [0, 1]
    p = stats.norm.cdf(index)
    assert value["one_half"].tolist() == pytest.approx(
        [abs(index).mean(), abs(p - 0.5).mean(), p.mean()], rel=0.01
    )
    assert value["bayes"].item() == pytest.approx(np.minimum(p, 1 - p).mean(), abs=0.004)
    assert value["logit", "prob_mae"] < 0.06 and run.table.published.isna().all()
    errors = run.replications.query("method == 'logit'").prob_mae
    assert run.table.query("method == 'logit' and metric == 'prob_mae'").se.item() == pytest.approx(
        errors.sem()
    )


def test_effects_on_request():
    truth = {
        "a": 0.5 * stats.norm.pdf([0, 1], scale=1.25**0.5).mean(),
        "d": stats.norm.cdf(1.25**-0.5) - 0.5,
    }
    assert design_truth(line, None, 10).effects == pytest.approx(truth, rel=0.005)
    run = montecarlo.run(
        line, 400, ["probit", "rfprobit"], reps=20, seed=1, effects=True, test_size=10
    )
    table = run.table.set_index(["metric", "method"]).sort_index()
    assert (table.value["coverage[d]"] >= 0.8).all()
    assert (abs(table.value["bias[a]"]) < 3 * table.se["bias[a]"]).all()
    errors = run.replications.query("method == 'probit'")["bias[d]"]
    assert table.value["rmse[d]", "probit"] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_runs_can_be_split_extended_and_merged(tmp_path):
    whole = montecarlo.run(**SMALL, reps=3, n_jobs=1).table
    montecarlo.run(**SMALL | {"specs": "4", "methods": "rfprobit"}, reps=[0], path=tmp_path / "a")
    montecarlo.run(**SMALL, reps=[0, 2], path=tmp_path / "a")
    montecarlo.run(**SMALL, reps=[1], path=tmp_path / "b")
    merged = montecarlo.load(tmp_path / "a", tmp_path / "b").table
    keys = ["spec", "n", "method", "metric"]
    assert merged.set_index(keys).sort_index().equals(whole.set_index(keys).sort_index())


def test_a_resumed_run_repeats_nothing_and_survives_half_a_line(tmp_path):
    path = tmp_path / "run.jsonl"
    first = montecarlo.run(**SMALL, reps=2, path=path)
    path.write_bytes(path.read_bytes()[:-30])
    again = montecarlo.run(**SMALL | {"seed": None}, reps=2, path=path)
    assert again.table.equals(first.table) and len(montecarlo.load(path).replications) == 24
    assert (again.replications.seconds != first.replications.seconds).sum() == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 2}, "seed"),
        ({"test_size": 11}, "test_size"),
        ({"effects": True}, "effects"),
        ({"specs": {"mine": montecarlo.SPECS["1"]}}, "design mine"),
        ({"methods": {"logit": partial(logit, c=2.0)}}, "method logit"),
        ({"methods": {"logit": one_half}}, "method logit"),
    ],
)
def test_other_settings_are_refused_and_nothing_is_lost(tmp_path, change, message):
    options = {
        "specs": {"mine": line},
        "methods": {"logit": partial(logit, c=1.0)},
        "sizes": 50,
        "reps": 1,
    }
    options |= {"seed": 1, "test_size": 10, "path": tmp_path / "run"}
    montecarlo.run(**options)
    before = (tmp_path / "run").read_bytes()
    with pytest.raises(InputError, match=f"other settings: {message}"):
        montecarlo.run(**options | change)
    assert (tmp_path / "run").read_bytes() == before


def test_another_file_is_never_written_over(tmp_path):
    (tmp_path / "data.csv").write_text("a,b")
    with pytest.raises(InputError, match="not a file of replications"):
        montecarlo.run(**SMALL, path=tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "a,b"


def test_a_fit_that_raises_is_counted_and_reported_with_its_seed():
    with pytest.warns(UserWarning, match="RuntimeError: odd"):
        run = montecarlo.run(line, 50, [fragile, one_half], reps=8, seed=1, test_size=10)
    odd = [seed for seed in run.replications.seed.unique() if seed % 2]
    assert 0 < len(odd) < 8 and run.failures.seed.tolist() == odd
    assert run.table.groupby("method").failed.max().to_dict() == {
        "bayes": 0,
        "fragile": len(odd),
        "one_half": 0,
    }
    assert (run.table.reps + run.table.failed == 8).all() and str(odd[0]) in str(run.summary())


def test_the_command_prints_and_writes_every_format(tmp_path, monkeypatch, capsys):
    options = ["--specs", "3", "--sizes", "200", "--reps", "2", "--test-size", "500", "--output"]
    monkeypatch.setattr(sys, "argv", ["montecarlo", *options, str(tmp_path)])
    runpy.run_module("rfprobit.montecarlo", run_name="__main__")
    printed = capsys.readouterr().out
    assert (
        "0.9575" in printed and "Figure 4" in printed and max(map(len, printed.splitlines())) <= 80
    )
    table = pd.read_csv(tmp_path / "tables.csv")
    assert set(table.method) == {*PAPER_METHODS, "bayes"} and not table.failed.any()
    assert r"rf\_vote" in (tmp_path / "tables.tex").read_text()
    assert (tmp_path / "figure4.png").stat().st_size and len(
        pd.read_csv(tmp_path / "figure4.csv")
    ) == 500


def test_a_design_may_draw_its_parameters_and_have_counts_and_flags():
    def design(n, rng):
        slope = rng.normal()
        x = pd.DataFrame(
            {"a": rng.normal(size=n), "k": rng.integers(0, 4, n), "b": rng.random(n) < 0.5}
        )
        return x, lambda x: slope * x.a + 0.3 * x.k + 0.5 * x.b - 0.7

    value = (
        montecarlo.run(design, 3000, "probit", reps=4, seed=1, effects=True)
        .table.set_index("metric")
        .value
    )
    assert (
        value.index_mae < 0.08
        and value.filter(like="rmse").size == 3
        and value.filter(like="rmse").max() < 0.03
    )


def test_estimators_as_people_write_them():
    shared = LogisticRegression()
    methods = {
        "probit": "probit",
        "statsmodels": lambda y, x, seed: sm.Probit(y, sm.add_constant(x)).fit(disp=0),
        "linear": lambda y, x, seed: sm.OLS(y, sm.add_constant(x)).fit(),
        "fresh": logit,
        "shared": lambda y, x, seed: shared.fit(x, y).predict_proba,
    }
    table = montecarlo.run(line, 200, methods, reps=6, seed=1, test_size=500).table
    value = table.query("metric == 'prob_mae'").set_index("method").value
    assert value.statsmodels == pytest.approx(value.probit) and value.shared == value.fresh
    assert value.linear < 0.08 and not table.failed.any()


def test_a_resumed_run_retries_failures_and_sees_changed_settings(tmp_path):
    columns, calls = ["a"], []

    def flaky(y, x, seed):
        calls.append(seed)
        if len(calls) == 1:
            raise MemoryError
        return one_half(y, x[columns], seed)

    run = partial(
        montecarlo.run, line, 50, flaky, reps=3, seed=1, test_size=9, path=tmp_path / "run"
    )
    with pytest.warns(UserWarning, match="MemoryError"):
        run()
    assert run().failures.empty and len(calls) == 4
    columns[0] = "d"
    with pytest.raises(InputError, match="method flaky"):
        run()
