import pickle
import re

import numpy as np
import pandas as pd
import pytest
import stata_interpreter

from rfprobit import CRTrees, InputError

LEVELS = ["plain", 'say "hi"', "$5 `x'", "a & b if c", "back\\", *(f"l{k}" for k in range(20))]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=400), "b": rng.exponential(size=400) / 3})
    frame = frame.assign(k=rng.integers(-2, 3, 400), g=rng.choice(LEVELS, 400))
    mean = frame.a * frame.k + 2 * frame.g.isin(LEVELS[::2]) + np.log(frame.b)
    frame["y"] = mean + rng.normal(size=400) / 3
    return frame.assign(kind=pd.qcut(frame.y, 3, labels=LEVELS[1:4]).astype(str))


def bushy(formula, data, **options):
    res = CRTrees.from_formula(formula, data, **options).fit(minsize=12, seed=1)
    return res.subtree(res.sequence.n_leaves[0])


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a + b + C(k) + g", {}),
        ("y ~ a*k + np.log(b) + I(-a**2 / 3) + g", {}),
        ("y ~ k + g + a", {"regressors": "a + np.log(b)"}),
        ("y ~ k + a", {"regressors": "0 + b"}),
        ("kind ~ a + b + k + g", {}),
        ("I(y > 0) ~ a + b + k", {}),
    ],
)
def test_stata_code_gives_predict_exactly(data, formula, options):
    res = bushy(formula, data, **options)
    frames = [data]
    for name, cut in res.nodes.query("variable in ['a', 'b']")[
        ["variable", "threshold"]
    ].to_numpy():
        frames += [
            data[:25].assign(**{name: v})
            for v in (cut, np.nextafter(cut, 9), np.nextafter(cut, -9))
        ]
    frames += [data[:9].assign(**{name: data[name].mask(data.index < 6)}) for name in "abkg"]
    new = pd.concat([*frames, data[:20].assign(a=1e6)], ignore_index=True)
    expected = [None if pd.isna(value) else value for value in res.predict(new)]
    assert None in expected and len(set(expected)) > 2
    assert stata_interpreter.run(res.to_stata("yhat"), new) == expected


def test_stata_code_takes_dates_and_ordered_levels(data):
    day = pd.Timestamp("2001-03-04") + pd.to_timedelta((100 * data.a).round(), "D")
    frame = data.assign(day=day, size=pd.qcut(data.b, 4, labels=["s", "m", "l", "xl"]))
    res = bushy("y ~ day + size", frame)
    in_stata = pd.DataFrame(
        {"day": (day - pd.Timestamp("1960-01-01")).dt.days, "size": frame["size"].astype(str)}
    )
    assert stata_interpreter.run(res.to_stata("p"), in_stata) == res.predict().tolist()


@pytest.mark.parametrize(
    ("formula", "name", "message"),
    [
        ("y ~ a", "p; erase", "cannot name"),
        ("y ~ a", "a", "new one"),
        ("y ~ bs(a, df=4)", "p", "no Stata form"),
    ],
)
def test_what_stata_cannot_say_is_refused(data, formula, name, message):
    with pytest.raises(InputError, match=message):
        bushy(formula, data).to_stata(name)


def test_each_rule_selects_the_rows_of_its_leaf(data):
    res = bushy("y ~ a + b + C(k) + g", data[data.g.str.isalnum()])
    rows, leaf = data[data.g.str.isalnum()], res.apply()
    for node, rule in res.leaves.rule.items():
        assert rows.query(rule).index.equals(leaf.index[leaf == node])
    assert (res.leaves.n + res.leaves.n_test).to_dict() == leaf.value_counts().to_dict()


def test_nodes_are_numbered_as_they_are_split_and_keep_their_numbers(data):
    res = bushy("y ~ a + b + k", data)
    text = re.findall(
        r"Node (\d+): if (.+) go to node (\d+), else go to node (\d+)", res.tree_text()
    )
    assert [int(n) for line in text for n in line[2:]] == list(range(2, 2 * res.n_leaves))
    at = pd.Series(1, data.index)
    for node, condition, left, right in text:
        at = at.mask(at == int(node), np.where(data.eval(condition), int(left), int(right)))
    assert np.array_equal(at, res.apply(data))
    small = res.subtree(res.sequence.n_leaves.iloc[-5])
    assert set(small.tree_text().splitlines()) < set(res.tree_text().splitlines())
    assert res.subtree(1).tree_text() == "Node 1 is the only node"


@pytest.mark.parametrize("outcome", ["y", "kind"])
def test_saved_results_agree_with_the_subtrees(data, outcome):
    res = bushy(f"{outcome} ~ a + b + k", data)
    table = res.pruning_table()
    assert (table.iloc[:, 0] >= 0).all()
    for size in res.sequence.n_leaves:
        assert table[size][table[size] >= 0].to_dict() == res.subtree(size).nodes.left.to_dict()
    learning = data[res.tsample == 0]
    ranges = learning.groupby(res.apply())[["a", "b", "k"]].agg(["min", "max"])
    assert np.array_equal(res.node_ranges().loc[res.leaves.index], ranges)
    assert res.node_ranges().loc[1, "a"].tolist() == [learning.a.min(), learning.a.max()]


@pytest.mark.parametrize("outcome", ["y", "kind"])
@pytest.mark.parametrize("method", [{}, {"vcv": 3}, {"bootstraps": 5}])
def test_summaries_fit_the_page_and_results_pickle(data, outcome, method):
    res = CRTrees.from_formula(f"{outcome} ~ a + b + g", data).fit(**method, minsize=40, seed=1)
    text = str(res.summary(detail=True))
    assert max(map(len, text.splitlines())) <= 80
    assert ("Class probabilities" in text) == (outcome == "kind")
    assert "Class probabilities" not in str(res.summary())
    assert str(pickle.loads(pickle.dumps(res)).summary(detail=True)) == text
    assert res.model.fit(**res.settings, n_jobs=1).sequence.equals(res.sequence)


def test_the_kind_of_tree_follows_the_outcome(data):
    frame = data.assign(two=(data.y > 0) * 1)
    cases = [("y", {}), ("k", {}), ("two", {"regressors": "a"}), ("two", {"classification": False})]
    cases += [("two", {}), ("kind", {}), ("k", {"classification": True})]
    found = [
        CRTrees.from_formula(f"{y} ~ b", frame, **options).classification for y, options in cases
    ]
    assert found == [False] * 4 + [True] * 3


def test_rows_of_costs_are_predictions():
    y, x = np.repeat(["healthy", "sick"], [80, 20]), np.zeros(100)
    missing_the_sick = pd.DataFrame({"sick": [0, 5], "healthy": [1, 0]}, index=["sick", "healthy"])
    for costs, label in [
        ([[0, 5], [1, 0]], "sick"),
        (missing_the_sick, "sick"),
        ([[0, 1], [5, 0]], "healthy"),
    ]:
        res = CRTrees(y, x, costs=costs).fit(vcv=2, seed=1)
        assert set(res.predict()) == {label}
        assert res.predict(which="prob").iloc[0].to_dict() == pytest.approx(
            {"healthy": 0.8, "sick": 0.2}
        )
        assert res.predict(which="cost")[0] == pytest.approx(0.8 if label == "sick" else 0.2)
    res = CRTrees(y, x, priors={"sick": 0.7, "healthy": 0.3}).fit(vcv=2, seed=1)
    assert res.predict(which="prob").sick[0] == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("outcome", "options", "arguments", "message"),
    [
        ("y", {"costs": [[0, 1], [1, 0]]}, {}, "costs applies to classification"),
        ("y", {"impurity": "entropy"}, {}, "impurity applies to classification"),
        ("kind", {"regressors": "b"}, {}, "regressors applies to regression"),
        ("kind", {"impurity": "mse"}, {}, "impurity must be one of"),
        ("kind", {"priors": [0.5, 0.5]}, {}, "priors must be 3 positive"),
        ("kind", {"priors": {"x": 1.0}}, {}, "priors is labelled"),
        ("kind", {"costs": np.ones((3, 3))}, {}, "zeros on its diagonal"),
        ("y", {}, {"lssize": 0.5, "vcv": 3}, "lssize and vcv"),
        ("y", {}, {"lssize": 1}, "lssize must be between 0 and 1"),
        ("y", {}, {"lssize": 0.001}, "gives the learning sample 0 of 400"),
        ("y", {}, {"vcv": 401}, "vcv must be a whole number from 2 to 400"),
        ("y", {}, {"rule": -1}, "rule must be"),
        ("y", {}, {"stop": 5}, "no argument 'stop'"),
    ],
)
def test_an_option_that_does_not_apply_is_an_error(data, outcome, options, arguments, message):
    with pytest.raises(InputError, match=message):
        CRTrees.from_formula(f"{outcome} ~ a", data, **options).fit(**arguments)
