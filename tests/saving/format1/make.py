"""Write a file of format 1 for each case that has none, with what it must predict and print.

    PYTHONPATH=.:tests python tests/saving/format1/make.py

The data are simulated. A file that exists is never written again: every release must open it.
"""

from pathlib import Path

import pandas as pd
from saving.cases import DATA, FITS, NEW, fitted

HERE = Path(__file__).parent

for name, frame in (("sample", DATA), ("new", NEW)):
    if not (HERE / f"{name}.csv").exists():
        frame.to_csv(HERE / f"{name}.csv")

for name in FITS:
    path = HERE / f"{name.replace(' ', '_')}.rfp"
    if not path.exists():
        res = fitted(name)
        res.save(path)
        which = "prob" if hasattr(res, "classes") else "mean"
        predicted = pd.DataFrame(res.predict(NEW, which))
        predicted.to_csv(path.with_suffix(".csv"))
        path.with_suffix(".txt").write_text(f"{res.summary()}\n", encoding="utf-8")
