"""Every public class, method and function has types, help, and an example that runs."""

import doctest
import inspect
import re

import matplotlib.pyplot as plt
import pytest

import rfprobit
import rfprobit.sklearn
from rfprobit import montecarlo
from rfprobit.comparison.table import Comparison
from rfprobit.loading import _MODELS
from rfprobit.results.crtree import TreeResults
from rfprobit.results.effects import Effects, LinearCombinations, WaldTest
from rfprobit.results.frames import Curves, ResultsFrame
from rfprobit.results.out_of_sample import OutOfSampleResults
from rfprobit.results.prediction import Predicted

MODULES = rfprobit, rfprobit.sklearn, montecarlo
EXPORTED = [one for m in MODULES for name in m.__all__ if callable(one := getattr(m, name))]
RETURNED = [*_MODELS, OutOfSampleResults, Effects, WaldTest, Predicted, Comparison]
RETURNED += [LinearCombinations, ResultsFrame, Curves]
CLASSES = [one for one in (*EXPORTED, *RETURNED) if inspect.isclass(one)]
ESTIMATORS = [cls for cls in CLASSES if hasattr(cls, "fit")]


def members(cls):
    """Its public methods and properties, but for those of other libraries."""
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        if name[0] != "_" and getattr(function, "__module__", "").startswith("rfprobit"):
            yield member if isinstance(member, property) else function


MEMBERS = {member: cls for cls in CLASSES for member in members(cls)}
FUNCTIONS = [one for one in (*EXPORTED, *MEMBERS) if inspect.isfunction(one)]
FUNCTIONS = [one for one in FUNCTIONS if not (one.__doc__ or "").startswith("Does not apply")]


def each(things):
    return pytest.mark.parametrize("public", things, ids=lambda one: one.__qualname__)


def section(public, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n-+\n|\Z)", inspect.getdoc(public), re.M | re.S)
    return found[1] if found else ""


def arguments(public):
    parameters = inspect.signature(public).parameters
    return {name: one for name, one in parameters.items() if name not in ("self", "cls")}


@each(FUNCTIONS + ESTIMATORS)
def test_each_argument_is_explained_and_typed(public):
    entries = re.findall(r"^\*?(\w[\w, ]*) : (.*)\n +\S", section(public, "Parameters"), re.M)
    explained = {name: kind for names, kind in entries for name in names.split(", ")}
    assert explained.keys() == arguments(public).keys()
    for name, argument in arguments(public).items():
        assert str(argument.annotation) not in ("typing.Any", str(argument.empty)), name
        for choice in re.findall(r'"(\w+)"', explained[name]):
            assert repr(choice) in str(argument.annotation), f"{name} needs a Literal"


@each(FUNCTIONS)
def test_the_result_is_explained_and_typed(public):
    returned = inspect.signature(public).return_annotation
    assert str(returned) not in ("typing.Any", str(inspect.Signature.empty))
    assert returned is None or section(public, "Returns")


def test_properties_are_explained():
    unexplained = [
        (cls.__name__, one.fget.__name__)
        for one, cls in MEMBERS.items()
        if isinstance(one, property) and not one.__doc__
    ]
    assert not unexplained


@each(ESTIMATORS)
def test_estimators_cite_their_sources(public):
    assert re.search(r"\(\d{4}\)", section(public, "References"))


def run(public, names):
    example = doctest.DocTestParser().get_doctest(section(public, "Examples"), names, "", None, 0)
    failed, tried = doctest.DocTestRunner().run(example, clear_globs=False)
    assert tried and not failed
    return example.globs


@pytest.fixture(scope="module")
def results_names():
    """The examples of results' methods continue those of their classes."""
    return run(TreeResults, {}) | run(Comparison, run(Effects, run(OutOfSampleResults, {})))


@each(FUNCTIONS + CLASSES)
def test_the_example_runs(public, results_names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("Agg")
    assert not re.search(r"^ *\{\w+\}$", public.__doc__, re.M), "shared text was not filled in"
    stands_alone = re.search("models|sklearn|montecarlo", public.__module__)
    run(public, {} if stands_alone else dict(results_names))
    plt.close("all")
