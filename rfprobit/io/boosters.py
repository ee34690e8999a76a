"""How a booster was grown and tuned. With the sample, its folds are boosted again from these."""

from collections.abc import Sequence

import numpy as np

from ..learners.boosting.boosting import BoostingParams
from ..learners.boosting.stopping import BoostingSearch, Candidate
from ..limits import MAX_BOOSTED_LEAVES
from .fields import Fields, Record

_NUMBERS = ("learning_rate", "maxdepth", "maxnode", "minsize", "penalty", "noise")
_SHARES = ("rsampling", "rsplitting")


def write_recipe(recipe: BoostingParams) -> Record:
    settings = {name: getattr(recipe, name) for name in _NUMBERS + _SHARES}
    return settings | {"signs": [int(sign) for sign in recipe.signs]}


def read_recipe(fields: Fields, n_columns: int) -> BoostingParams:
    signs, least_share = tuple(fields.items("signs")), np.finfo(float).tiny
    valid = len(signs) in (0, n_columns) and set(signs) <= {-1, 0, 1}
    fields.require(valid, "must have a sign for each column, or for none")
    return BoostingParams(
        learning_rate=fields.real("learning_rate", least_share, 1),
        maxdepth=fields.optional_whole("maxdepth", 1),
        maxnode=fields.whole("maxnode", 2, MAX_BOOSTED_LEAVES) if "maxnode" in fields else None,
        minsize=fields.whole("minsize", 1),
        penalty=fields.real("penalty", 0, 1e12),
        noise=fields.real("noise", 0, 100),
        rsampling=fields.real("rsampling", least_share, 1),
        rsplitting=fields.real("rsplitting", least_share, 1) if "rsplitting" in fields else None,
        signs=signs,
    )


def write_search(search: BoostingSearch) -> Record:
    return {
        "recipes": list(map(write_recipe, search.recipes)),
        "auto_depth": search.auto_depth,
        "auto_penalty": search.auto_penalty,
        "fixed_rounds": search.n_trees is not None,
        "max_bins": search.max_bins,
        "shift": search.shift,
    }


def read_search(fields: Fields, n_columns: int, n_trees: int) -> BoostingSearch:
    recipes = [read_recipe(one, n_columns) for one in fields.parts("recipes")]
    fields.require(recipes, "has no recipes")
    rounds = n_trees if fields.flag("fixed_rounds") else None
    max_bins, shift = fields.optional_whole("max_bins", 2), fields.real("shift", -100, 100)
    auto_penalty = "auto_penalty" in fields and fields.flag("auto_penalty")
    return BoostingSearch(recipes, fields.flag("auto_depth"), auto_penalty, rounds, max_bins, shift)


def write_candidates(candidates: Sequence[Candidate]) -> list[Record]:
    return [
        write_recipe(recipe) | {"n_trees": n_trees, "oob_loss": float(loss)}
        for recipe, n_trees, loss in candidates
    ]


def read_candidates(fields: Fields, n_columns: int) -> list[Candidate]:
    trials = fields.parts("trials")
    fields.require(trials, "has no trials")
    return [
        Candidate(read_recipe(one, n_columns), one.whole("n_trees", 1), one.figure("oob_loss"))
        for one in trials
    ]
