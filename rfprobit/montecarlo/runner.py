"""Running a study: which replications are wanted, which are done, and who does the rest."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import product
from os import PathLike
from queue import Empty, SimpleQueue
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from .. import __version__, arguments
from ..arguments import names_its_arguments
from ..engine.threads import serial_blas
from ..errors import InputError
from ..models.forest_arguments import checked_executor, thread_count
from ..models.rfprobit import RFProbit
from ..progress import counted, long_call
from .designs import SPECS, Design, draw
from .fingerprints import design_digest, method_digest
from .journal import Journal
from .methods import METHODS, PAPER_METHODS, Method
from .replication import BAYES, Replication, design_truth
from .results import Run

Function = TypeVar("Function")
# Built-in names or functions: one, a list of them, or a dict that names them.
Named: TypeAlias = str | Function | Iterable[str | Function] | Mapping[str, str | Function]
SIZES = (200, 500, 1000, 2000, 5000, 10_000)


@names_its_arguments
@long_call
def run(
    specs: Named[Design] | None = None,
    sizes: int | Sequence[int] = SIZES,
    methods: Named[Method] | None = None,
    reps: int | Sequence[int] = 10,
    seed: int | None = None,
    *,
    test_size: int = 10_000,
    effects: bool | Sequence[str] = False,
    path: str | PathLike[str] | None = None,
    executor: Executor | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Run:
    """Fit each method to samples from each design, and measure its errors on test sets.

    A replication's result depends only on `seed`, the design's name, the size and its number.

    Parameters
    ----------
    specs : list or dict, optional
        Names in `SPECS`, or functions `design(n, rng)` that return the covariates and their true
        index, as values or as a function of the covariates. By default, the paper's five.
    sizes : int or list of int
        The numbers of rows in the samples.
    methods : list or dict, optional
        Names in `METHODS`, or functions `estimator(y, x, seed)` that return a fitted model or a
        function from covariates to probabilities. By default the paper's, which are all
        but "boosted" and "stacked". The Bayes error is always added.
    reps : int or list of int
        The number of replications, or their numbers, counted from 0.
    seed : int or None
        None takes the seed of the run in `path`, or else draws one.
    test_size : int
        The number of new rows on which errors are measured.
    effects : bool or list of str
        Also measure the bias, RMSE and coverage of the average effects of all, or these, variables.
    path : path, optional
        A file to which replications are written as they end. Those already in it are not run again.
    executor : Executor, optional
        Runs the replications, each on one thread.
    n_jobs : int or None
        Otherwise, the threads that run them. None is every core or, with functions of your own,
        one replication at a time.
    progress : bool or None
        None shows a bar on work longer than 2 s, on a terminal or in a notebook.

    Returns
    -------
    Run

    Examples
    --------
    >>> from rfprobit import montecarlo
    >>> montecarlo.run(["2a"], [200], ["probit", "rfprobit"], reps=2, seed=1, test_size=500)
    <Run: 6 fits, 0 failed, seed 1>
    """
    methods = PAPER_METHODS if methods is None else methods
    designs, estimators = _named("specs", specs, SPECS), _named("methods", methods, METHODS)
    sizes = arguments.candidates("sizes", sizes, lambda n: arguments.whole("sizes", n, 2))
    numbers = reps if np.iterable(reps) else range(arguments.whole("reps", reps, 1))
    numbers = arguments.candidates("reps", numbers, lambda rep: arguments.whole("reps", rep, 0))
    test_size, executor = arguments.whole("test_size", test_size, 1), checked_executor(executor)
    # Users' functions may share state, such as a global generator, so by default they take turns.
    ours = [*SPECS.values(), *METHODS.values()]
    if n_jobs is not None or all(f in ours for f in (*designs.values(), *estimators.values())):
        n_jobs = thread_count(n_jobs)
    journal = Journal(path)
    seed = arguments.seed_or_fresh(journal.settings.get("seed") if seed is None else seed)
    variables = None if isinstance(effects, bool) else arguments.candidates("effects", effects, str)
    truths = {
        name: None if effects is False else design_truth(design, variables, test_size)
        for name, design in designs.items()
    }
    settings = {
        "version": __version__,
        "seed": seed,
        "test_size": test_size,
        "effects": variables or effects,
    }
    settings |= {
        f"design {name}": design_digest(design, test_size) for name, design in designs.items()
    }
    settings |= {
        f"method {name}": "built in" if method is METHODS.get(name) else method_digest(method)
        for name, method in estimators.items()
    }
    journal.begin(settings)

    estimators[BAYES] = None
    cells, jobs = list(product(designs, sizes, numbers)), []
    for spec, n, rep in cells:
        wanted = {name: m for name, m in estimators.items() if not journal.has(spec, n, rep, name)}
        if wanted:
            jobs.append(
                Replication(seed, spec, n, rep, designs[spec], wanted, test_size, truths[spec])
            )
    with serial_blas():  # here, as only the thread that sets the limit can lift it
        _run_all(sorted(jobs, key=lambda job: -job.n), journal, executor, n_jobs)

    found = Run(
        [journal.records[s, n, rep, name] for s, n, rep in cells for name in estimators],
        journal.settings,
    )
    if len(failures := found.failures):
        first = failures.iloc[0]
        warnings.warn(
            f"{len(failures)} fits raised; see `failures`. "
            f"The first, with seed {first.seed}: {first.error}",
            stacklevel=4,
        )
    return found


def _run_all(
    jobs: Sequence[Replication], journal: Journal, executor: Executor | None, n_jobs: int | None
) -> None:
    if executor is None and n_jobs is None:
        for job in counted(jobs, "Replications", len(jobs)):
            journal.add(job.run())
        return
    pool = executor or ThreadPoolExecutor(n_jobs)
    futures = [pool.submit(Replication.on_one_thread, job) for job in jobs]
    try:
        for future in counted(_as_completed(futures), "Replications", len(jobs)):
            journal.add(future.result())
    finally:
        for future in futures:
            future.cancel()
        if executor is None:
            pool.shutdown(wait=False)


def _as_completed(futures: Sequence[Future[Any]]) -> Iterator[Future[Any]]:
    """In short waits, so that Ctrl-C is answered."""
    done: SimpleQueue[Future[Any]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(done.put)
    n_left = len(futures)
    while n_left:
        with suppress(Empty):
            yield done.get(timeout=0.1)
            n_left -= 1


def _named(what: str, given: Any, built_in: Mapping[str, Any]) -> dict[str, Any]:
    """Functions by name, from names, functions, or a dict of either."""
    given = list(built_in) if given is None else given
    given = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    pairs = (
        given.items()
        if isinstance(given, Mapping)
        else [(getattr(item, "__name__", item), item) for item in given]
    )
    named: dict[str, Any] = {}
    for name, item in pairs:
        if what == "methods" and item == BAYES:
            continue
        if not callable(item) and str(item) not in built_in:
            raise arguments.refuse(
                f"Each of {what}", item, f"a function or one of {list(built_in)}"
            )
        if str(name) in (*named, BAYES) or callable(name):
            raise InputError(
                f"Each of {what} needs a name of its own, unlike {name!r}. Pass a dict."
            )
        named[str(name)] = item if callable(item) else built_in[str(item)]
    if not named and what == "specs":
        raise arguments.refuse(what, given, "at least one design")
    return named


@names_its_arguments
def oob_curve(
    spec: Literal["1", "2a", "2b", "3", "4"] = "2a",
    n: int = 2000,
    n_trees: int = 500,
    seed: int = 1,
) -> pd.DataFrame:
    """The forest probit's out-of-bag loss by the number of trees: the paper's Figure 4.

    Parameters
    ----------
    spec : {"1", "2a", "2b", "3", "4"}
        One of the paper's designs.
    n, n_trees : int
        The numbers of rows and of trees.
    seed : int
        For the sample and the forest.

    Returns
    -------
    DataFrame
        `oob_loss` and `oob_error`, by the number of trees.

    Examples
    --------
    >>> from rfprobit import montecarlo
    >>> montecarlo.oob_curve(n=200, n_trees=50).shape
    (50, 2)
    """
    design = SPECS[arguments.one_of("spec", spec, SPECS)]
    sample = draw(design, arguments.whole("n", n, 2), np.random.default_rng(seed))
    return RFProbit(sample.y, sample.x).fit(n_trees=n_trees, seed=seed).error_curve()
