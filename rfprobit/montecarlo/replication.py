"""One replication: a sample, each method's fit to it, and their errors on a test set."""

import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from ..engine.threads import as_a_worker
from .designs import Design, Draw, draw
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


@dataclass(frozen=True)
class Replication:
    seed: int
    spec: str
    n: int
    rep: int
    design: Design
    methods: Mapping[str, Method | None]  # None is the true model
    test_size: int
    effects: Mapping[str, float]  # the true ones

    def __call__(self) -> list[Record]:
        entropy = [self.seed, zlib.crc32(self.spec.encode()), self.n, self.rep]
        for_sample, for_test, for_method = np.random.SeedSequence(entropy).spawn(3)
        seed = int(for_method.generate_state(1)[0]) >> 1

        @cache
        def draws() -> tuple[Draw, Draw]:
            sample = draw(self.design, self.n, np.random.default_rng(for_sample))
            return sample, draw(self.design, self.test_size, np.random.default_rng(for_test))

        with as_a_worker():
            return [
                self._record(name, method, draws, seed) for name, method in self.methods.items()
            ]

    def _record(
        self, name: str, method: Method | None, draws: Callable[[], tuple[Draw, Draw]], seed: int
    ) -> Record:
        start, error = time.perf_counter(), ""
        metrics: dict[str, float] = {}
        try:
            sample, test = draws()
            if method is None:
                metrics = {"error_rate": float(np.mean((test.truth > 0) != test.y))}
            else:  # on copies, so that no method can change what the next one sees
                fit = read_fit(method(sample.y.copy(), sample.x.copy(), seed))
                metrics = _prediction_errors(fit, test) | self._effect_errors(fit)
        except Exception as raised:
            error = f"{type(raised).__name__}: {raised}"
        return Record(
            self.spec, self.n, self.rep, name, seed, time.perf_counter() - start, metrics, error
        )

    def _effect_errors(self, fit: Fit) -> dict[str, float]:
        if not self.effects or fit.effects is None:
            return {}
        frame = fit.effects(list(self.effects))
        metrics: dict[str, float] = {}
        for name, true in self.effects.items():
            estimate, *_, low, high = frame.loc[name]
            if np.isnan(estimate):
                raise ArithmeticError(f"The effect of {name} was not identified.")
            metrics |= {
                f"bias[{name}]": estimate - true,
                f"coverage[{name}]": float(low <= true <= high),
            }
        return metrics


def _prediction_errors(fit: Fit, test: Draw) -> dict[str, float]:
    def predicted(function: Any) -> np.ndarray:
        return np.asarray(function(test.x.copy()), np.float64).reshape(len(test.y))

    probability = predicted(fit.probability)
    if not ((probability >= 0) & (probability <= 1)).all():
        raise ValueError("The predicted probabilities are not all between 0 and 1.")
    metrics: dict[str, Any] = {}
    if fit.linear is not None:
        metrics["index_mae"] = np.mean(abs(predicted(fit.linear) - test.truth))
    metrics["prob_mae"] = np.mean(abs(probability - ndtr(test.truth)))
    metrics["error_rate"] = np.mean((probability > 0.5) != test.y)
    return {name: float(value) for name, value in metrics.items()}
