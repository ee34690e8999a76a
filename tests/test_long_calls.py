"""Progress bars, Ctrl-C, and the limits."""

import signal
import sys
import threading
from operator import methodcaller

import numpy as np
import pytest
from designs import FORMULA, simulate

from rfprobit import (
    BoostedProbit,
    CRTrees,
    InputError,
    KernelProbit,
    RFProbit,
    StackedProbit,
    limits,
    montecarlo,
    progress,
)
from rfprobit.engine.growing import grower
from rfprobit.models import base

DATA = simulate("2a", 300, 0)[0]


def model(kind=RFProbit):
    return kind.from_formula(FORMULA, DATA)


@pytest.fixture
def slow_terminal(monkeypatch, capsys):
    """Every call counts as long, and its errors go to a terminal."""
    monkeypatch.setattr(progress, "DELAY", -1)
    monkeypatch.setattr(type(sys.stderr), "isatty", lambda _: True, raising=False)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)


@pytest.mark.parametrize(
    ("call", "labels"),
    [
        (lambda **how: model().fit(n_trees=20, **how), ["Tuning", "Trees"]),
        (lambda **how: model().fit(n_trees=20, **how).get_prediction(n_trees=40), ["Standard"]),
        (lambda **how: model(CRTrees).fit(vcv=3, **how), ["Folds"]),
        (lambda **how: model(KernelProbit).fit(rank=20, **how), ["Tuning"]),
        (lambda **how: model(BoostedProbit).fit(maxdepth=1, **how), ["Round", "Trees"]),
        (lambda **how: model(StackedProbit).fit(**how), ["Folds"]),
        (lambda **how: montecarlo.run("1", 100, "probit", 2, **how), ["Replications"]),
    ],
)
def test_bars_show_on_a_terminal_unless_refused(slow_terminal, capsys, call, labels):
    call(seed=1)
    shown = capsys.readouterr()
    assert all(label in shown.err for label in labels) and not shown.out
    call(seed=1, progress=False)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("n_jobs", [1, 4])
@pytest.mark.parametrize(
    "ask", [methodcaller("summary"), methodcaller("get_margeff", debias=False)]
)
def test_long_effects_show_a_bar(slow_terminal, capsys, ask, n_jobs):
    res = model().fit(n_trees=20, n_jobs=n_jobs, seed=1)
    capsys.readouterr()
    ask(res)
    assert "Effects" in capsys.readouterr().err


def test_short_work_and_workers_are_silent(slow_terminal, capsys, monkeypatch):
    model().fit(n_trees=20, progress=False)  # in case it compiles
    worker = threading.Thread(target=model().fit, kwargs={"n_trees": 20})
    worker.start()
    worker.join()
    montecarlo.run("1", 100, "rfprobit", 2)
    assert "Tuning" not in capsys.readouterr().err
    monkeypatch.setattr(progress, "DELAY", 1e9)
    model().fit(n_trees=20)
    assert not capsys.readouterr().err


def test_a_pipe_gets_a_bar_only_on_request(capsys, monkeypatch):
    monkeypatch.setattr(progress, "DELAY", -1)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    model().fit(n_trees=20)
    assert not capsys.readouterr().err
    model().fit(n_trees=20, progress=True)
    assert "Trees" in capsys.readouterr().err
    with pytest.raises(InputError, match="progress must be True or False"):
        model().fit(progress="yes")


@pytest.fixture
def ctrl_c_is_heard():
    """A job that a script starts in the background ignores it."""
    if ignored := signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    if ignored:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


@pytest.mark.usefixtures("ctrl_c_is_heard")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_does_not_wait_for_a_long_tree_and_leaves_the_model_usable(monkeypatch, n_jobs):
    options, unfitted = {"n_trees": 400, "mtry": 3, "minsize": 5, "penalty": 1, "seed": 1}, model()
    expected, kernel = unfitted.fit(**options).predict(), grower.grow_trees
    first, released, threads = threading.Lock(), threading.Event(), []

    def endless(*given):
        threads.append(threading.current_thread())
        if first.acquire(blocking=False):
            threading.Timer(0.05, signal_main).start()
        released.wait(30)
        return kernel(*given)

    with monkeypatch.context() as patch:
        patch.setattr(grower, "_CELLS_BETWEEN_PAUSES", 0)
        patch.setattr(grower, "grow_trees", endless)
        with pytest.raises(KeyboardInterrupt):
            unfitted.fit(n_jobs=n_jobs, **options)
        assert threading.main_thread() not in threads and threads[0].is_alive()
        released.set()
    assert unfitted.fit(**options).predict().equals(expected)


@pytest.mark.usefixtures("ctrl_c_is_heard")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_work_inside_one_deep_tree(monkeypatch, n_jobs):
    """The paper's rule peels a scarce outcome row by row, so each tree takes many pauses."""
    rng, kernel, finished, threads = np.random.default_rng(0), grower.grow_trees, [], set()
    unfitted, first = RFProbit(rng.random(10**5) < 0.005, rng.random((10**5, 3))), threading.Lock()

    def watched(*given):
        threads.add(threading.current_thread())
        finished.append(kernel(*given))
        if first.acquire(blocking=False):
            signal_main()
        return finished[-1]

    monkeypatch.setattr(grower, "grow_trees", watched)
    paper = {"penalty_center": 0, "shift": 0, "min_gain": None}
    with pytest.raises(KeyboardInterrupt):
        unfitted.fit(n_trees=2, mtry=3, minsize=2, penalty=20, n_jobs=n_jobs, seed=1, **paper)
    for thread in threads - {threading.main_thread()}:
        thread.join()
    assert finished and not any(finished)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (RFProbit, {"n_trees": 5}),
        (RFProbit, {"n_trees": 5, "maxnode": 9}),
        (BoostedProbit, {"n_trees": 9, "maxdepth": 4, "rsampling": 0.7}),
    ],
)
def test_pauses_change_no_tree(monkeypatch, kind, options):
    unfitted = kind.from_formula("y ~ .", DATA.assign(k=list("abcde") * 60))
    expected = unfitted.fit(seed=1, **options).predict()
    monkeypatch.setattr(grower, "_CELLS_BETWEEN_PAUSES", 50)
    monkeypatch.setattr(grower, "interruptibly", lambda work: work())
    assert unfitted.fit(seed=1, **options).predict().equals(expected)


def signal_main():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


def test_what_cannot_fit_in_memory_is_refused_with_advice(monkeypatch):
    monkeypatch.setattr(limits, "memory_size", lambda: 10**9)
    with pytest.raises(InputError, match=r"1,000,000 trees would need about \d.*fewer trees"):
        model().fit(n_trees=10**6, mtry=3, minsize=2, penalty=1)
    x = np.random.default_rng(0).normal(size=(20_000, 1))
    with pytest.raises(InputError, match=r"about 1\.6 GB, and this process may use 1\.0 GB. Lower"):
        KernelProbit(x[:, 0] > 0, x).fit(rank=10_000)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(base, "MAX_ROWS", 299)
    with pytest.raises(InputError, match="has 300 rows, and may have 299"):
        model()
