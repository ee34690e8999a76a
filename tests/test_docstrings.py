"""The examples in the docstrings of results run, and every public method has one."""

import doctest
import inspect

import matplotlib.pyplot as plt
import pytest

import rfprobit
from rfprobit.results.base import Results
from rfprobit.results.crtree import TreeResults
from rfprobit.results.effects import Effects
from rfprobit.results.out_of_sample import OutOfSampleResults
from rfprobit.results.prediction import Predicted
from rfprobit.results.regression_tree import RegressionTreeResults

CLASSES = [Results, OutOfSampleResults, Effects, Predicted, TreeResults, RegressionTreeResults]
FUNCTIONS = [rfprobit.compare, rfprobit.load] + [
    member
    for owner in CLASSES
    for name, member in vars(owner).items()
    if inspect.isfunction(member) and name[0] != "_" and "Does not apply" not in member.__doc__
]


def run(documented, names):
    test = doctest.DocTestParser().get_doctest(
        documented.__doc__, names, documented.__name__, "", 0
    )
    failed, attempted = doctest.DocTestRunner().run(test, clear_globs=False)
    assert attempted and not failed
    return test.globs


@pytest.fixture(scope="module")
def names():
    """What the classes' own examples define, for those of their methods."""
    return run(TreeResults, {}) | run(Effects, run(OutOfSampleResults, {}))


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__qualname__)
def test_its_example_runs_and_its_arguments_are_explained(function, names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("Agg")
    run(function, names)
    plt.close("all")
    explained = function.__doc__.partition("Parameters\n")[2].partition("Returns\n")[0]
    assert all(
        name in explained for name in inspect.signature(function).parameters.keys() - {"self"}
    )
