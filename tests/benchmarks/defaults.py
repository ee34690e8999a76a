"""Default fits of every model on random shapes, to find those that are slow for their size.

python tests/benchmarks/defaults.py [--shapes 150] [--models forest ...] [--out times.csv]

A run with `--out` takes up where the last one stopped.
"""

import argparse
import time
from itertools import product
from pathlib import Path

import harness
import numpy as np
import pandas as pd

from rfprobit import BoostedProbit, CRTrees, KernelProbit, RFProbit, StackedProbit

MODELS = {
    "forest": (RFProbit, "fit"),
    "CART forest": (CRTrees, "fit_forest"),
    "tree": (CRTrees, "fit"),
    "booster": (BoostedProbit, "fit"),
    "kernel": (KernelProbit, "fit"),
    "stack": (StackedProbit, "fit"),
}
SHARES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 0.5, 0.9, 0.99]
COLUMNS = ["numbers", "dummies", "ties", "levels", "mixed"]
N_TEST, LEAST_EVENTS = 10_000, 3


def draw_shape(seed):
    """Most samples are small, as users' are. Every thirtieth has the most rows."""
    rng = np.random.default_rng([14, seed])
    n_rows = round(300 * (100_000 / 300) ** rng.random() ** 2) if seed % 30 else 100_000
    return {
        "seed": seed,
        "rows": n_rows,
        "variables": round(3 * 10 ** rng.random()),
        "columns": rng.choice(COLUMNS),
        "share": rng.choice([s for s in SHARES if min(s, 1 - s) * n_rows >= LEAST_EVENTS]),
        "signal": rng.choice([0, 0.3, 1, 1, 3, 20]),
        "design": rng.choice(["plain", "plain", "weights", "clusters", "both"]),
    }


def draw_sample(shape, share):
    """The rows to fit, the rows to test on, and the model's options."""
    rng, n_rows = np.random.default_rng(shape["seed"]), shape["rows"]
    size, frame, parts = n_rows + N_TEST, {}, []
    for j in range(shape["variables"]):
        kind = rng.choice(COLUMNS[:-1]) if shape["columns"] == "mixed" else shape["columns"]
        values = part = rng.standard_normal(size)
        if kind == "dummies":
            values = part = 1.0 * (values > rng.uniform(0, 2))
        elif kind == "ties":
            values = part = values.clip(min=0).round(rng.integers(2))
        elif kind == "levels" and j < 4:
            codes = rng.integers(n_levels := min(rng.choice([5, 50, 500]), n_rows // 10), size=size)
            codes[:n_levels] = np.arange(n_levels)
            values, part = pd.Categorical(codes), rng.standard_normal(n_levels)[codes]
        frame[f"x{j}"] = values
        parts.append((part - part.mean()) / part.std())
    cluster, index = np.arange(size) // 8, parts[0] - 0.7 * parts[1] + 0.5 * parts[1] * parts[2]
    latent, options = shape["signal"] * index / index.std() + rng.standard_normal(size), {}
    if shape["design"] in ("weights", "both"):
        options["weights"] = rng.lognormal(size=n_rows)
    if shape["design"] in ("clusters", "both"):
        options["groups"] = cluster[:n_rows]
        latent += 0.5 * rng.standard_normal(size)[cluster]
    data = pd.DataFrame(frame).assign(y=1 * (latent > np.quantile(latent[:n_rows], 1 - share)))
    return data[:n_rows], data[n_rows:], options


def measure(name, shape, share):
    (kind, method), (data, new, options) = MODELS[name], draw_sample(shape, share)
    start = time.perf_counter()
    res = getattr(kind.from_formula("y ~ .", data, **options), method)(seed=1, n_jobs=1)
    return time.perf_counter() - start, res.evaluate(new).log_loss


def is_rare(share):
    return np.minimum(share, 1 - share) <= 0.03 + 1e-9


def run(seeds, names, out):
    rows = pd.read_csv(out).to_dict("records") if out and out.exists() else []
    done = {(row["seed"], row["model"]) for row in rows}
    for name, design in product(names, ("plain", "weights")):  # load the compiled code
        measure(name, draw_shape(1) | {"rows": 100, "variables": 3, "design": design}, 0.2)
    for shape, name in product(map(draw_shape, seeds), names):
        if (shape["seed"], name) in done:
            continue
        seconds, loss = measure(name, shape, shape["share"])
        has_twin = name == "forest" and is_rare(shape["share"])
        balanced = measure(name, shape, 0.5)[0] if has_twin else np.nan
        rows.append(shape | {"model": name, "s": seconds, "loss": loss, "balanced": balanced})
        if out:
            pd.DataFrame(rows).to_csv(draft := out.with_suffix(".draft"), index=False)
            draft.replace(out)
    return pd.DataFrame(rows)


def report(times):
    """A fit's usual time is a smooth function of its size, fitted to each model's own times."""
    for _, own in times.groupby("model"):
        rows, variables = np.log(own.rows), np.log(own.variables)
        size = np.column_stack([rows**0, rows, rows**2, variables, rows * variables])
        usual = np.exp(size @ np.linalg.lstsq(size, np.log(own.s), rcond=None)[0])
        times.loc[own.index, "over usual"] = own.s / usual
    shown = ["model", "rows", "variables", "columns", "share", "signal", "design", "s"]
    harness.show(
        "The slowest for their size", times.nlargest(10, "over usual")[[*shown, "over usual"]]
    )
    ratios = times.assign(ratio=times.s / times.balanced).dropna()
    harness.show("Rare over balanced, the largest", ratios.nlargest(5, "ratio")[[*shown, "ratio"]])
    print(f"\nMedian {ratios.ratio.median():.2f} over {len(ratios)} shapes")
    by_model = times.groupby("model", sort=False)
    rare = times[is_rare(times.share)].groupby("model")["over usual"].median()
    totals = {"total (s)": by_model.s.sum(), "most over usual": by_model["over usual"].max()}
    harness.show("By model", pd.DataFrame(totals | {"rare over usual": rare}).reset_index())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first shape's seed")
    parser.add_argument("--shapes", type=int, default=150)
    parser.add_argument("--most-rows", type=int, default=100_000, help="skip larger shapes")
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=MODELS)
    parser.add_argument("--out", type=Path, help="a CSV file for every time and loss")
    given = parser.parse_args()
    seeds = range(given.first, given.first + given.shapes)
    seeds = [seed for seed in seeds if draw_shape(seed)["rows"] <= given.most_rows]
    report(run(seeds, given.models, given.out))
