import copy
import gc
import json
import os
import pickle
import subprocess
import sys
import weakref
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from saving import cases
from saving.cases import DATA, FITS, FOREST, NEW, exactly, fitted, with_sample, without_sample
from saving.files import unpack

from rfprobit import CRTrees, InputError, RFProbit, StackedProbit, load

TESTS = Path(__file__).parents[1]
each_kind = pytest.mark.parametrize("name", FITS)

IN_A_NEW_PROCESS = """
import json, sys
from rfprobit import load
from saving.cases import without_sample
print(json.dumps([without_sample(load(path)) for path in sys.argv[1:]]))
"""


def test_a_new_process_says_the_same_without_the_sample(saved):
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (TESTS, TESTS.parent)))}
    command = [sys.executable, "-c", IN_A_NEW_PROCESS, *map(saved, FITS)]
    said = json.loads(subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout)
    for name, found in zip(FITS, said, strict=True):
        assert found == without_sample(fitted(name)), name


@each_kind
def test_what_needs_the_sample_says_so_and_works_when_given_it(name, saved):
    lean, expected = load(saved(name)), with_sample(fitted(name))
    kept = {"error_curve()"} if "boosted" in name else {"tsample"}
    for call in [*expected.keys() - kept, "model.fit()", "model.exog"]:
        with pytest.raises(InputError, match=r"needs the estimation sample.*data="):
            eval(f"lean.{call}", {"lean": lean})
    assert with_sample(load(saved(name), DATA)) == expected


def test_standard_errors_and_new_fits_are_the_same_once_the_sample_is_given(saved):
    res, again = fitted("probit"), load(saved("probit"), DATA)
    with pytest.raises(InputError, match="needs the estimation sample"):
        load(saved("probit")).get_prediction(NEW)
    kernels = fitted("kernel probit"), load(saved("kernel probit"), DATA)
    assert len({exactly(r.get_prediction(NEW).summary_frame()) for r in kernels}) == 1
    errors = [r.get_prediction(NEW, n_trees=30).summary_frame() for r in (res, again)]
    assert exactly(errors[0]) == exactly(errors[1])
    assert exactly(again.model.fit(**again.settings).predict(NEW)) == exactly(res.predict(NEW))
    tree, model = fitted("classification tree"), load(saved("classification tree"), DATA).model
    assert exactly(model.fit(seed=1).nodes) == exactly(tree.nodes)
    forests = [m.fit_forest(**FOREST).predict(which="prob") for m in (model, tree.model)]
    assert exactly(forests[0]) == exactly(forests[1])


def test_only_a_larger_subtrees_regressions_need_the_sample(saved, path):
    res = fitted("regression tree")
    largest = res.sequence.n_leaves[0]
    assert largest > res.n_leaves
    lean = load(saved("regression tree")).subtree(largest)
    lean.save(path)
    for needs in (lean.leaf_table, lambda: lean.tsample):
        with pytest.raises(InputError, match="needs the estimation sample"):
            needs()
    assert str(load(path, DATA).summary()) == str(res.subtree(largest).summary())


@each_kind
def test_every_route_to_the_file_gives_the_same_bytes(name, saved, path):
    removed = copy.deepcopy(fitted(name))
    removed.remove_data()
    unpickled = pickle.loads(pickle.dumps(load(saved(name))))
    for res in (removed, unpickled, copy.deepcopy(unpickled), load(saved(name), DATA)):
        res.save(path)
        assert path.read_bytes() == saved(name).read_bytes()


@each_kind
def test_nothing_is_kept_for_each_row(name, saved):
    res, (_, arrays) = fitted(name), unpack(saved(name))
    assert not {len(DATA), res.nobs} & {n for array in arrays.values() for n in array.shape}
    with zipfile.ZipFile(saved(name)) as archive:
        file = b"".join(map(archive.read, archive.namelist()))
    removed = copy.deepcopy(res)
    removed.remove_data()
    for content in (file, pickle.dumps(removed)):
        assert b"person" not in content and b"firm " not in content
        values = np.concatenate([DATA.age.dropna(), DATA.income, DATA.weight])
        n_found = sum(v.tobytes() in content or str(v).encode() in content for v in values)
        assert n_found <= (len(DATA) // 4 if "stacked" in name else 0)  # its knots


@pytest.mark.parametrize("name", ["probit", "regression tree"])
def test_remove_data_frees_the_sample_and_harms_nothing_else(name):
    res = FITS[name]()
    model, before, fitted_values = res.model, without_sample(res), exactly(res.predict())
    sibling = res.subtree(res.n_leaves) if hasattr(res, "subtree") else model.fit(**res.settings)
    res.remove_data()
    res.remove_data()
    assert without_sample(res) == before
    assert exactly(sibling.predict()) == fitted_values and len(model.endog) == res.nobs
    matrix = weakref.ref(model.frame.sample.x)
    del model, sibling
    gc.collect()
    assert matrix() is None


def test_effects_of_many_levels_need_the_sample_but_the_summary_does_not(path):
    res = RFProbit.from_formula("works ~ age + firm", DATA).fit(**FOREST)
    res.save(path)
    assert str(load(path).summary()) == str(res.summary())
    assert load(path).get_margeff(variables="age").params.equals(res.get_margeff().params[:1])
    with pytest.raises(InputError, match="needs the estimation sample"):
        load(path).get_margeff()


def test_results_whose_summary_fails_can_still_be_saved(path):
    data = DATA.assign(a=np.arange(len(DATA)), b=np.arange(len(DATA)) + 1)
    res = RFProbit.from_formula("works ~ I(1 / (a - b)) + age", data).fit(**FOREST)
    with pytest.raises(InputError, match="infinite"):
        res.summary()
    res.save(path)
    assert exactly(load(path).predict(data)) == exactly(res.predict(data))


def test_a_failed_save_leaves_the_old_file_and_no_other(path, monkeypatch):
    fitted("probit").save(path)
    path.chmod(0o600)
    mode, before = path.stat().st_mode, path.read_bytes()

    def full_disk(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space.*model\.rfp"):
        patch.setattr(os, "fsync", full_disk)
        fitted("regression tree").save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
    fitted("regression tree").save(str(path))
    assert path.stat().st_mode == mode and load(path).n_leaves > 1


@each_kind
def test_results_survive_joblib_with_read_only_arrays(name, path):
    joblib.dump(fitted(name), path)
    mapped = joblib.load(path, mmap_mode="r")
    assert exactly(mapped.predict(NEW)) == exactly(fitted(name).predict(NEW))
    assert str(mapped.summary()) == str(fitted(name).summary())


def test_lambdas_and_local_functions_reach_joblibs_workers():
    def halved(values):
        return values / 2

    squared = lambda values: values**2  # noqa: E731, F841
    res = CRTrees.from_formula("wage ~ halved(age) + squared(income)", DATA).fit_forest(**FOREST)
    expected = exactly(res.importance(loss="error"))
    assert exactly(pickle.loads(pickle.dumps(res)).predict(NEW)) == exactly(res.predict(NEW))
    job = joblib.delayed(lambda mapped: mapped.importance(loss="error"))
    (found,) = joblib.Parallel(2, max_nbytes=0)([job(res)])
    assert exactly(found) == expected


def test_a_function_that_cannot_be_pickled_is_named():
    unpicklable = (k for k in range(3))

    def same(values):
        return values if unpicklable else None

    res = CRTrees.from_formula("wage ~ same(age)", DATA).fit(seed=1)
    assert copy.deepcopy(res).predict(NEW).equals(res.predict(NEW))
    with pytest.raises(InputError, match=r"'same\(age\)'.*cannot be pickled"):
        pickle.dumps(res)


@pytest.mark.parametrize("name", ["probit", "classification tree"])
def test_threads_predict_from_one_result_at_once(name, saved):
    res, frames = load(saved(name)), [cases.survey(30, seed) for seed in range(12)]
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(res.predict, frames))
    assert list(map(exactly, found)) == [exactly(fitted(name).predict(frame)) for frame in frames]


def test_a_stack_as_it_was_fitted_comes_back(path):
    res = StackedProbit.from_formula("works ~ age + income + region", DATA).fit(seed=2)
    res.save(path)
    assert without_sample(load(path)) == without_sample(res)
