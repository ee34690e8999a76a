import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from designs import FORMULA, simulate
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info

from rfprobit import CRTrees, RFProbit, montecarlo
from rfprobit.learners.forest.forest import _Job

STUDY = {"specs": ["1", "3"], "sizes": [150], "reps": 6, "seed": 1, "test_size": 500}


@pytest.fixture(scope="module")
def expected():
    return montecarlo.run(**STUDY, n_jobs=1).table


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("client").get_executor()
    elif request.param == "threads":
        with ThreadPoolExecutor(3) as pool:
            yield pool
    else:
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool


def test_every_executor_gives_the_same_bits(executor, expected):
    assert montecarlo.run(**STUDY, executor=executor).table.equals(expected)
    data = simulate("2a", 2000, 0)[0].assign(g=lambda x: x.index // 4)
    for fit in (
        RFProbit.from_formula(FORMULA, data, groups="g").fit,
        CRTrees.from_formula(FORMULA, data).fit_forest,
    ):
        here, there = fit(n_trees=150, seed=1), fit(n_trees=150, seed=1, executor=executor)
        assert there.predict(which="mean").equals(here.predict(which="mean"))
        assert there.predict(data, which="mean").equals(here.predict(data, which="mean"))


def test_a_forests_data_are_sent_once_to_each_worker(monkeypatch):
    sent = []
    monkeypatch.setattr(
        _Job, "__getstate__", lambda job: sent.append(1) or vars(job), raising=False
    )
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        res = RFProbit.from_formula(FORMULA, simulate("4", 3000, 0)[0]).fit(seed=1, executor=pool)
    assert len(res._fit.learner.batches) >= 16 and len(sent) == 2


def blas_threads():
    return {p["filepath"]: p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"}


def test_a_replication_uses_one_thread():
    seen, before = [], blas_threads()

    def spy(y, x, seed):
        fitted = RFProbit(y, x).fit(n_trees=5, seed=seed)
        seen.append((fitted._fit.learner.n_jobs, max(blas_threads().values())))
        return fitted

    montecarlo.run("4", 50, spy, reps=4, seed=1, test_size=10, n_jobs=2)
    assert seen == [(1, 1)] * 4
    assert blas_threads().items() >= before.items()


def wait_for_a_replication(path):
    deadline = time.monotonic() + 120
    while not (path.exists() and b"records" in path.read_bytes()):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_killing_a_dask_worker_changes_nothing(client, expected, tmp_path):
    victim = next(iter(client.run(os.getpid).values()))
    with ThreadPoolExecutor(1) as background:
        running = background.submit(montecarlo.run, **STUDY, executor=client, path=tmp_path / "run")
        wait_for_a_replication(tmp_path / "run")
        assert not running.done()
        os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
        assert running.result(timeout=120).table.equals(expected)


def test_a_killed_run_resumes_to_the_same_table(expected, tmp_path):
    path = tmp_path / "run"
    code = (
        f"from rfprobit import montecarlo; montecarlo.run(**{STUDY}, path={str(path)!r}, n_jobs=1)"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        wait_for_a_replication(path)
        process.kill()
    assert 0 < len(montecarlo.load(path).replications) < 12 * 7
    assert montecarlo.run(**STUDY, path=path).table.equals(expected)


def test_the_command_takes_a_schedulers_address(client):
    options = [
        "--specs",
        "4",
        "--sizes",
        "100",
        "--methods",
        "probit",
        "--reps",
        "2",
        "--format",
        "csv",
    ]
    command = [
        sys.executable,
        "-m",
        "rfprobit.montecarlo",
        *options,
        "--scheduler",
        client.scheduler.address,
    ]
    printed = subprocess.run(
        command, capture_output=True, text=True, check=True, timeout=120
    ).stdout
    assert (
        montecarlo.run("4", 100, "probit", 2, 1).table.to_csv(index=False, lineterminator="\n")
        in printed
    )
