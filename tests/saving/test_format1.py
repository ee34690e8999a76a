"""Files of format 1, which every release must open. Never write them again to make this pass."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from rfprobit import InputError, compare
from rfprobit.loading import _KINDS, load

FOLDER = Path(__file__).parent / "format1"
FILES = sorted(FOLDER.glob("*.rfp"))


def read(path):
    """Digests need every bit, which older pandas does not read by itself."""
    exact = dict.fromkeys(["age", "income", "weight", "wage"], lambda text: float(text or "nan"))
    return pd.read_csv(path, index_col=0, converters=exact)


def numbers_in(text):
    """A later release may word a summary otherwise, and add to it, but not change its figures."""
    return Counter(re.findall(r"-?\d+(?:\.\d+)?", text))


def test_every_kind_of_results_has_a_file():
    assert {load(path)._saved_as for path in FILES} == set(_KINDS)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_it_predicts_and_prints_what_it_did(path):
    res, expected = load(path), read(path.with_suffix(".csv"))
    predicted = res.predict(read(FOLDER / "new.csv"), "prob" if hasattr(res, "classes") else "mean")
    np.testing.assert_allclose(pd.DataFrame(predicted), expected, rtol=1e-12)
    summary = path.with_suffix(".txt").read_text(encoding="utf-8")
    assert not numbers_in(summary) - numbers_in(str(res.summary()))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_it_knows_its_sample_and_draws_the_same_rows(path):
    res = load(path, read(FOLDER / "sample.csv"))
    assert len(res.model.endog) == res.nobs
    if hasattr(res, "nodes"):
        sizes = res.leaves.filter(["n", "n_test"]).sum(axis=1)
        assert res.apply().value_counts().to_dict() == sizes.to_dict()
        return
    # The folds of a booster or a stack are fitted again, by learners that may have improved.
    tolerance = 0.03 if path.stem.startswith(("boosted", "stacked")) else 1e-10
    y, fitted = res.model.endog, res._fit.fitted
    seen = ~np.isnan(fitted[:, 0])
    losses = res._fit.family.losses(fitted, y)
    found = np.average(losses[seen], weights=res.model.frame.data.weights[seen])
    assert found == pytest.approx(res.oob_loss, rel=tolerance)
    in_sample = res._fit.family.losses(res._fit.learner.predict(res.model.frame.data.x), y)
    assert in_sample.mean() < (1 - tolerance) * res.oob_loss  # so a leak would have failed


def test_its_effects_keep_their_method_and_say_so(tmp_path):
    res = load(FOLDER / "probit_with_gaps.rfp", read(FOLDER / "sample.csv"))
    printed = load(FOLDER / "probit_with_gaps.rfp").get_margeff()
    res.save(tmp_path / "again")
    for old in (res, load(tmp_path / "again")):
        assert old.get_margeff().summary_frame().equals(printed.summary_frame())
        assert "release 0.1" in old.summary().extra_txt
    new = res.get_margeff(variables=["age", "region", "grade", "joined"])
    assert "release 0.1" not in new.summary().extra_txt and len(new.influence) == res.nobs
    with pytest.raises(InputError, match=r"saved by release 0\.1"):
        _ = res.get_margeff().influence


def test_its_changes_are_matched_in_a_comparison():
    data = read(FOLDER / "sample.csv").assign(event=lambda frame: 1 * (frame.works == "yes"))
    linear = smf.ols("event ~ C(region, Treatment('south'))", data).fit()
    table = compare([load(FOLDER / "probit_with_gaps.rfp"), linear])
    means = data.groupby("region").event.mean()
    assert table.params.loc["region[T.north]"].iloc[1] == pytest.approx(means.north - means.iloc[0])
