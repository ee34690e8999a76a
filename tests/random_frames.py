"""Seeded frames of mixed types, through every model class.

Each case must end in a result or an InputError, and a NaN must have a reason. To run more:

    NUMBA_BOUNDSCHECK=1 PYTHONPATH=. python tests/random_frames.py 0 1000
"""

import contextlib
import csv
import datetime
import decimal
import faulthandler
import re
import sys
import traceback
import warnings
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from rfprobit import (
    BoostedProbit,
    BoostedRegression,
    CRTrees,
    InputError,
    KernelProbit,
    RFProbit,
    StackedProbit,
    StackedRegression,
)

DAY = pd.Timedelta(days=1)
# Each makes a column from normal draws z and small counts k.
NUMBERS = {
    "normal": lambda z, k: z,
    "float32": lambda z, k: z.astype("float32"),
    "float16": lambda z, k: z.astype("float16"),
    "int8": lambda z, k: (30 * k).astype("int8"),
    "uint64": lambda z, k: np.uint64(2**64 - 1) - k.astype("uint64"),
    "identifier": lambda z, k: pd.array(2**62 + (1e4 * z).astype(int), "Int64"),
    "nullable": lambda z, k: pd.array(z, "Float64"),
    "sparse": lambda z, k: pd.arrays.SparseArray(1.0 * k, fill_value=0.0),
    "decimal": lambda z, k: [decimal.Decimal(f"{v:.2f}") for v in z],
    "digits": lambda z, k: k.astype(str),
    "flag": lambda z, k: z > 0,
    "nullable_flag": lambda z, k: pd.array(z > 1, "boolean"),
    "constant": lambda z, k: 0 * z + 0.1,
    "empty": lambda z, k: np.nan * z,
    "skewed": lambda z, k: np.exp(8 * z),
    "outlier": lambda z, k: np.where(z == z.max(), 1e30, z),
    "one_ulp": lambda z, k: 1 + k * 2.0**-52,
    "huge": lambda z, k: np.tanh(z) * 1.7e308,
    "large": lambda z, k: z * 1e90,
    "tiny": lambda z, k: z * 1e-200,
    "subnormal": lambda z, k: k * 5e-324,
}
OTHERS = {
    "text": lambda z, k: np.array(["a", "b c", "<é>", "=d", "e"])[k],
    "string": lambda z, k: pd.array(np.where(z > 0, "yes", "no"), "string"),
    "one_level": lambda z, k: ["only"] * len(z),
    "many_levels": lambda z, k: [f"id{int(20 * v)}" for v in z],
    "mixed": lambda z, k: np.array([1, "a", "b", 2.5, "c"], object)[k],
    "category": lambda z, k: pd.Categorical(k, range(9)),
    "ordered": lambda z, k: pd.Categorical.from_codes(k, list("edcba"), ordered=True),
    "interval": lambda z, k: pd.cut(z, [-9, -1, 0, 9]),
    "date": lambda z, k: pd.Timestamp("2020") + (99 * z).round() * pd.array([DAY] * len(z)),
    "zoned": lambda z, k: pd.to_datetime(1e8 * z, unit="s", utc=True).tz_convert("Asia/Tokyo"),
    "old_date": lambda z, k: [datetime.date(1400 + 200 * v, 1, 1) for v in k],
    "period": lambda z, k: pd.PeriodIndex([f"202{v}Q1" for v in k], freq="Q"),
    "duration": lambda z, k: pd.to_timedelta(z, "h"),
    "time": lambda z, k: [datetime.time(v, 30) for v in k],
}
COLUMNS = NUMBERS | OTHERS
TERMS = ["np.log({})", "I({}**2)", "center({})", "bs({}, df=4)", "C({})", "I({} > 0)", "{}:{}"]
BINARY = [
    lambda s: s > np.median(s),
    lambda s: np.where(s > 0, "yes", "no"),
    lambda s: 1 + (s == s.max()),
]
ANY_OUTCOME = [
    *BINARY,
    lambda s: np.array(["low", "mid", "high"])[np.digitize(s, [-0.5, 0.5])],
    lambda s: s,
    lambda s: np.exp(s).round(),
    lambda s: s + 1e12,
    lambda s: s * 1e-60,
    lambda s: s * 1e60,
    lambda s: s * 1e-300,
    lambda s: s * 1e300,
    lambda s: 0 * s,
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def draw_frame(rng, outcomes):
    n, columns = pick(rng, [1, 2, 3, 5, 8, 20, 20, 20, 60, 60, 60, 60, 150, 150, 150, 300]), {}
    signal = rng.normal(size=n) * pick(rng, [0, 1, 1])
    for name in rng.choice(list(COLUMNS), rng.integers(1, 6), replace=False):
        z = rng.normal(size=n)
        column = pd.Series(COLUMNS[name](z, (2 * abs(z)).astype(int).clip(0, 4)))
        gaps = rng.random(n) < pick(rng, [0, 0, 0, 0, 0.1, 0.1, 0.1, 0.5, 0.97])
        columns[str(name)], signal = (
            column.reindex(column.index[~gaps]).reindex(range(n)),
            signal + z,
        )
    y = pd.Series(pick(rng, outcomes)(signal))
    frame = pd.DataFrame(columns).assign(y=y.mask(rng.random(n) < pick(rng, [0, 0, 0.1])))
    return frame.set_axis(pick(rng, [range(n), [7] * n, [f"r{i}" for i in range(n)]]))


def draw_model(rng, kind, frame):
    n, names = len(frame), list(frame.columns[:-1])
    numbers = [name for name in names if name in NUMBERS]
    terms = ["."]
    if numbers and rng.random() < 0.3:
        terms.append(pick(rng, TERMS).format(pick(rng, numbers), pick(rng, names)))
    policies = ["raise"] + ["drop"] * 6 + ["keep"] * (9 * (kind is not KernelProbit))
    options = {"missing": pick(rng, policies)}
    if rng.random() < 0.3:
        weights = [rng.random(n), rng.integers(3, size=n), np.exp(9 * rng.normal(size=n))]
        options["weights"] = pick(rng, weights) * pick(rng, [1, 1e-200, 1e200])
    if rng.random() < 0.3:
        options["groups"] = rng.integers(pick(rng, [2, 5, 40]), size=n)
    if kind.__name__.endswith("Probit"):
        options["link"] = pick(rng, ["probit", "logit", "cloglog"])
    elif kind is CRTrees and numbers and frame.y.dtype.kind == "f" and rng.random() < 0.4:
        options["regressors"] = pick(rng, numbers)
    return kind.from_formula("y ~ " + " + ".join(terms), frame, **options)


def forest_arguments(rng):
    return {
        "n_trees": pick(rng, [1, 12, 30, 30]),
        "minsize": pick(rng, [2, 10, "auto"]),
        "maxdepth": pick(rng, [None, None, 2]),
        "maxnode": pick(rng, [None, None, 4]),
        "rsampling": pick(rng, [1.0, 1.0, 0.6]),
        "max_bins": pick(rng, [None, None, 8]),
    }


# The class, its outcomes, its way of fitting, and random arguments for that.
ESTIMATORS = [
    (RFProbit, BINARY, "fit", forest_arguments),
    (CRTrees, ANY_OUTCOME, "fit_forest", forest_arguments),
    (CRTrees, ANY_OUTCOME, "fit", lambda rng: pick(rng, [{}, {"vcv": 2}, {"bootstraps": 3}])),
    (KernelProbit, BINARY, "fit", lambda rng: {"rank": 15}),
    (BoostedProbit, BINARY, "fit", lambda rng: pick(rng, [{}, {"n_trees": 20, "maxdepth": 3}])),
    (StackedProbit, BINARY, "fit", lambda rng: {}),
    (
        BoostedRegression,
        ANY_OUTCOME[len(BINARY) :],
        "fit",
        lambda rng: pick(rng, [{}, {"n_trees": 20}]),
    ),
    (StackedRegression, ANY_OUTCOME[len(BINARY) :], "fit", lambda rng: {}),
]


def check(seed):
    rng = np.random.default_rng(seed)
    kind, outcomes, method, arguments = ESTIMATORS[seed % len(ESTIMATORS)]
    frame = draw_frame(rng, outcomes)
    res = getattr(draw_model(rng, kind, frame), method)(**arguments(rng), seed=seed)
    # Once there is a fit, its own rows and its default reports cannot be refused.
    try:
        check_results(res, frame)
    except InputError as error:
        raise AssertionError(f"refused after fitting: {error}") from error
    if hasattr(res, "get_margeff"):
        check_options_of_effects(rng, res, pick(rng, frame.columns[:-1]))
        check_reports(res, pick(rng, frame.columns[:-1]), frame)


def check_results(res, frame):
    predicted = res.predict(frame[res.sample.to_numpy()])
    assert len(predicted) == res.nobs and predicted.notna().all()
    assert predicted.dtype.kind != "f" or np.isfinite(predicted).all()
    summary = res.summary()
    assert max(map(len, str(summary).splitlines())) <= 80
    check_formats(summary)
    if hasattr(res, "get_margeff"):
        check_effects(res.get_margeff())
    else:
        assert len(res.leaves) == res.n_leaves == 1 + res.tree_text().count(", else go to node")


def check_formats(summary):
    """HTML and CSV read back as the tables' cells, and LaTeX is whole and has every number."""
    rows = [row for table in summary.tables for row in [table.header, *table.body] if row]
    page = ElementTree.fromstring(f"<div>{summary.as_html()}</div>")
    assert [[cell.text or "" for cell in row] for row in page.iter("tr")] == rows
    saved = {
        cell.removeprefix("'") for row in csv.reader(summary.as_csv().split("\n")) for cell in row
    }
    assert {cell.removeprefix("'") for row in rows for cell in row} <= saved
    latex = re.sub(r"\\[\\{}]", "", summary.as_latex())
    assert latex.count("{") == latex.count("}") and latex.count(r"\begin") == latex.count(r"\end")
    numbers = (cell for row in rows for cell in row if re.fullmatch(r"-?\d\.\d+", cell))
    assert all(number.lstrip("-") in latex for number in numbers)


def check_effects(effects):
    known = np.isfinite(effects.params) & np.isfinite(effects.bse)
    assert (known == (effects.details.problem == "")).all()
    assert max(map(len, str(effects.summary()).splitlines())) <= 80


def check_options_of_effects(rng, res, name):
    options = [{"at": "mean"}, {"at": "median"}, {"method": "eyex"}, {"by": name}, {"trim": 0.1}]
    grid = res.partial_dependence(name, grid=3)
    assert grid.notna().all(axis=None) or re.search("not identified|NaN:", grid.attrs["note"])
    check_effects(res.get_margeff(**pick(rng, [*options, {"debias": False}])))


def check_reports(res, name, frame):
    """Each may be refused, but for a reason that it gives."""
    effects, held = res.get_margeff(), frame[name][res.sample.to_numpy()].dropna()[:2].tolist()
    assert effects.rows.sum().tolist() == effects.details.nobs.tolist()
    assert np.isfinite(effects.influence).all().tolist() == effects.params.notna().tolist()
    for report in (
        lambda: effects.t_test(np.ones(len(effects.params))),
        lambda: effects.sensitivity(name),
        lambda: res.get_margeff(method="ratio"),
        lambda: res.get_margeff(atexog={name: held}),
        lambda: res.partial_dependence(name, 2, by=np.arange(res.nobs) % 2),
        lambda: res.balance(name),
    ):
        with contextlib.suppress(InputError):
            check_formats(report().summary())


def main(first, last):
    warnings.simplefilter("error", RuntimeWarning)
    warnings.filterwarnings("ignore", category=UserWarning)
    counts = {"results": 0, "refusals": 0, "failures": 0}
    for seed in range(first, last):
        faulthandler.dump_traceback_later(300, exit=True)  # a hang; the first cases also compile
        try:
            check(seed)
            counts["results"] += 1
        except InputError:
            counts["refusals"] += 1
        except Exception:
            counts["failures"] += 1
            print(f"seed {seed}: {traceback.format_exc()}")
    print(", ".join(f"{count} {name}" for name, count in counts.items()))
    return counts["failures"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
