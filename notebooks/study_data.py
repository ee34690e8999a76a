"""The two data sets that no package ships, and simulated stand-ins for a quick run."""

import os

import numpy as np
import pandas as pd

STAND_IN = "Quick run: these data are simulated, and the text does not describe the output."


def credit_default(quick: bool) -> pd.DataFrame:
    """The CSV file at RFPROBIT_CREDIT, or a stand-in with some of its columns."""
    if not quick:
        return pd.read_csv(os.environ["RFPROBIT_CREDIT"])
    print(STAND_IN)
    rng, n = np.random.default_rng(0), 600
    cards = pd.DataFrame(
        {
            "limit_bal": rng.lognormal(11.5, 0.8, n).round(-3),
            "marriage": rng.integers(1, 4, n),
            "age": rng.integers(21, 70, n),
            "pay_0": rng.integers(-2, 4, n),
            "pay_2": rng.integers(-2, 4, n),
        }
    )
    index = 1.5 * (cards.pay_0 > 1) - cards.limit_bal / 4e5 - 0.7
    return cards.assign(default=(index > rng.normal(size=n)).astype(int))


def consumer_finances(quick: bool) -> pd.DataFrame:
    """The CSV file at RFPROBIT_SCF, or a stand-in with five like rows for each household."""
    if not quick:
        return pd.read_csv(os.environ["RFPROBIT_SCF"])
    print(STAND_IN)
    rng, n = np.random.default_rng(0), 200
    ranges = {"age": (20, 85), "educ": (6, 15), "kids": (0, 4), "occat1": (1, 5), "occat2": (1, 5)}
    ranges |= dict.fromkeys(["hhsex", "married", "housecl", "race"], (1, 3))
    ranges |= dict.fromkeys(["lf", "saved", "turndown", "late", "hbus", "hccbal"], (0, 2))
    homes = pd.DataFrame({name: rng.integers(*ends, n) for name, ends in ranges.items()})
    for name in ["checking", "saving", "houses", "vehic", "debt", "wgt"]:
        homes[name] = rng.lognormal(8, 0.7, n)
    homes["yy1"] = np.arange(n)
    homes["income"] = np.exp(9 + 0.2 * homes.educ + rng.normal(0, 0.7, n))
    homes["hstocks"] = (np.log(homes.income) + rng.normal(size=n) > 11.5).astype(int)
    rows = homes.loc[homes.index.repeat(5)].reset_index(drop=True)
    return rows.assign(income=rows.income * rng.lognormal(0, 0.05, len(rows)))
