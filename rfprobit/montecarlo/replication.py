"""One replication: a sample, each method's fit to it, and their errors on a test set."""

import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..engine.threads import as_a_worker
from .designs import Design, Draw, draw, draw_like, true_effects
from .methods import Fit, Method, read_fit

BAYES = "bayes"


class Record(NamedTuple):
    spec: str
    n: int
    rep: int
    method: str
    seed: int  # what the method was given
    seconds: float
    metrics: dict[str, float]
    error: str  # empty unless it raised


class Truth(NamedTuple):
    """A design's effects, and a few rows by which to tell if a sample has the same index."""

    effects: Mapping[str, float]
    x: pd.DataFrame
    values: np.ndarray

    def of(self, test: Draw) -> Mapping[str, float]:
        same = test.index_of is not None and np.allclose(test.index_of(self.x), self.values, 1e-9)
        return self.effects if same else true_effects(test, list(self.effects))


def design_truth(design: Design, variables: list[str] | None, test_size: int) -> Truth:
    population = draw(design, test_size * -(-400_000 // test_size), np.random.default_rng(0))
    effects = true_effects(population, variables)
    assert population.index_of is not None
    rows = population.x[:100].copy()
    return Truth(effects, rows, population.index_of(rows))


@dataclass(frozen=True)
class Replication:
    seed: int
    spec: str
    n: int
    rep: int
    design: Design
    methods: Mapping[str, Method | None]  # None is the true model
    test_size: int
    truth: Truth | None  # if effects are wanted

    def on_one_thread(self) -> list[Record]:
        with as_a_worker():
            return self.run()

    def run(self) -> list[Record]:
        entropy = [self.seed, zlib.crc32(self.spec.encode()), self.n, self.rep]
        for_sample, for_test, for_method = np.random.SeedSequence(entropy).spawn(3)
        seed = int(for_method.generate_state(1)[0]) >> 1

        @cache
        def draws() -> tuple[Draw, Draw, Mapping[str, float]]:
            sample = draw(self.design, self.n, np.random.default_rng(for_sample))
            test = draw_like(sample, self.design, self.test_size, np.random.default_rng(for_test))
            return sample, test, self.truth.of(test) if self.truth else {}

        records = []
        for name, method in self.methods.items():
            start = time.perf_counter()
            try:
                metrics, error = _measure(method, seed, *draws()), ""
            except Exception as raised:
                metrics, error = {}, f"{type(raised).__name__}: {raised}"
            seconds = time.perf_counter() - start
            records.append(Record(self.spec, self.n, self.rep, name, seed, seconds, metrics, error))
        return records


def _measure(
    method: Method | None, seed: int, sample: Draw, test: Draw, effects: Mapping[str, float]
) -> dict[str, float]:
    if method is None:
        return {"error_rate": float(np.mean((test.truth > 0) != test.y))}
    # On copies, so that no method can change what the next one sees.
    fit = read_fit(method(sample.y.copy(), sample.x.copy(), seed))
    metrics = _prediction_errors(fit, test)
    if effects and fit.effects is not None:
        frame = fit.effects(list(effects))
        for name, true in effects.items():
            estimate, *_, low, high = frame.loc[name]
            if np.isnan(estimate):
                raise ArithmeticError(f"The effect of {name} was not identified.")
            metrics[f"bias[{name}]"] = estimate - true
            metrics[f"coverage[{name}]"] = float(low <= true <= high)
    return metrics


def _prediction_errors(fit: Fit, test: Draw) -> dict[str, float]:
    def predicted(function: Any) -> np.ndarray:
        return np.asarray(function(test.x.copy()), np.float64).reshape(len(test.y))

    probability = predicted(fit.probability)
    if np.isnan(probability).any():
        raise ValueError("Some predicted probabilities are NaN.")
    metrics: dict[str, Any] = {}
    if fit.linear is not None:
        metrics["index_mae"] = np.mean(abs(predicted(fit.linear) - test.truth))
    metrics["prob_mae"] = np.mean(abs(probability - ndtr(test.truth)))
    metrics["error_rate"] = np.mean((probability > 0.5) != test.y)
    return {name: float(value) for name, value in metrics.items()}
