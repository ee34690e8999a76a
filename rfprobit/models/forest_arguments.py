"""The one vocabulary of every forest, checked and turned into a search."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any, Literal

from .. import arguments
from ..engine.threads import usable_cores
from ..learners.forest.forest import allowed_columns
from ..learners.forest.target import Target
from ..learners.forest.tuning import AUTO, Search
from ..limits import MAX_TREES

Auto = Literal["auto"]
Tunable = int | Sequence[int] | Auto
OptionalTunable = int | Sequence[int | None] | Auto | None


def forest_search(
    targets: Sequence[Target],
    usual_mtry: int,
    n_columns: int,
    *,
    n_trees: int,
    mtry: Tunable,
    minsize: Tunable,
    minleaf: int,
    maxdepth: OptionalTunable,
    maxnode: OptionalTunable,
    rsampling: float,
    max_bins: int | None,
    seed: int | None,
    rsplitting: float | None = None,
) -> Search:
    if rsplitting is not None:
        rsplitting = arguments.share("rsplitting", rsplitting)
        n_columns = allowed_columns(n_columns, rsplitting)
    fixed = {
        "n_trees": arguments.whole("n_trees", n_trees, 1, MAX_TREES),
        "minleaf": arguments.whole("minleaf", minleaf, 1),
        "rsampling": arguments.share("rsampling", rsampling),
        "rsplitting": rsplitting,
        "max_bins": optional_whole("max_bins", 2, " or None")(max_bins),
        "seed": arguments.seed_or_fresh(seed),
    }
    forms = ', a list of them or "auto"'
    checks: dict[str, tuple[Any, Callable[[Any], Any]]] = {
        "mtry": (mtry, lambda value: arguments.whole("mtry", value, 1, n_columns, forms)),
        "minsize": (minsize, lambda value: arguments.whole("minsize", value, 1, or_else=forms)),
        "maxdepth": (maxdepth, optional_whole("maxdepth", 0, ", None" + forms)),
        "maxnode": (maxnode, optional_whole("maxnode", 1, ", None" + forms)),
    }
    choices = {
        name: AUTO if arguments.is_auto(value) else arguments.candidates(name, value, check)
        for name, (value, check) in checks.items()
    }
    return Search(fixed, choices, targets, min(usual_mtry, n_columns))


def optional_whole(name: str, least: int, or_else: str) -> Callable[[Any], int | None]:
    return lambda v: None if v is None else arguments.whole(name, v, least, or_else=or_else)


def thread_count(n_jobs: int | None) -> int:
    if n_jobs is None or (isinstance(n_jobs, int) and n_jobs == -1):
        return usable_cores()
    return arguments.whole("n_jobs", n_jobs, 1, 1024, ", or None for all cores")


def checked_executor(executor: Any) -> Executor | None:
    """A Dask client stands for its executor."""
    executor = executor.get_executor() if hasattr(executor, "get_executor") else executor
    if executor is not None and not hasattr(executor, "submit"):
        raise arguments.refuse("executor", executor, "a concurrent.futures executor, or None")
    return executor
