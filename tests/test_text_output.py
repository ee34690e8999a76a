"""Names and levels stay text in every format, and tables fit their page."""

import csv
import io
import re
import shutil
import subprocess
import unicodedata
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import stata_interpreter

from rfprobit import BoostedProbit, CRTrees, KernelProbit, RFProbit, StackedProbit
from rfprobit.report import escape
from rfprobit.report.tables import Summary, Table

LONG = "household_disposable_income_after_housing_costs_and_transfers_in_"
NAMES = ["a_b & 50%", "<b>", "=1+1", "say \"x\" 'y'", "`x' $x $y", "[1] *", "größe Łódź", "βΩ 収入"]
NAMES += ["two\nlines", "two lines", LONG + "2019", LONG + "2020"]
LEVELS = ["* a", "[b]", "-c", "@d", "</td><script>", "\\end{x}", "e\nf", "~#^|{", "/* é 東京 //"]
FOREST = {"n_trees": 40, "mtry": 4, "minsize": 20, "seed": 1}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, len(NAMES)))
    frame = pd.DataFrame(x * np.resize([1, 1e-120, 1e120], len(NAMES)), columns=NAMES)
    frame["g"] = rng.choice(LEVELS, 400)
    return frame, x.sum(axis=1) + 3 * frame.g.isin(LEVELS[::2])


@pytest.fixture(scope="module")
def summaries(data):
    x, y = data
    amount, two = (1e30 * y).rename("=y_$"), (y > 1).map({True: "<i>", False: "50%"})
    three = pd.qcut(y, 3, labels=LEVELS[:3]).rename("[kind]")
    probit = RFProbit(two, x).fit(**FOREST, penalty=1)
    kernel = KernelProbit(two, x).fit(bandwidth=3, penalty=1, rank=20, seed=1)
    trees = [CRTrees(amount, x, regressors=x[[NAMES[0], NAMES[3]]]), CRTrees(three, x)]
    trees = [model.fit(minsize=6, seed=1) for model in trees]
    by_variable = [
        probit.summary(),
        probit.summary(effects=False),
        probit.get_margeff(method="eyex", by=two).summary(alpha=0.0001),
        kernel.summary(),
        BoostedProbit(two, x).fit(n_trees=20, maxdepth=2, seed=1).summary(),
        StackedProbit(two, x).fit(seed=1).summary(),
        CRTrees(amount, x).fit_forest(**FOREST).summary(),
        CRTrees(three, x).fit_forest(**FOREST).summary(),
    ]
    by_leaf = [res.subtree(res.sequence.n_leaves[0]).summary(detail=True) for res in trees]
    return by_variable, by_variable + by_leaf


def cells_of(summary):
    return [cell for table in summary.tables for row in table.data for cell in row if cell]


def test_text_fits_80_columns_and_loses_no_character(summaries):
    for summary in summaries[1]:
        for line in str(summary).splitlines():
            assert len(line) + sum(unicodedata.east_asian_width(c) == "W" for c in line) <= 80
        for table in summary.tables:
            written = table.title + "".join(cell for row in table.data for cell in row)
            assert sorted(re.sub(r"[\s=-]", "", str(table))) == sorted(
                re.sub(r"[\s=-]", "", written)
            )


def test_every_name_is_listed_and_no_two_look_alike(summaries):
    shown = [name.replace("\n", "\\n") for name in NAMES]
    for summary in summaries[0]:
        assert set(shown) <= {cell.split(" | ")[0] for cell in cells_of(summary)}


def test_wide_characters_keep_columns_in_line():
    lines = str(Table([["収入", "1"], ["abcd", "2"]], ["", "n"])).splitlines()
    assert lines[3].replace("収入", "abcd")[:-1] == lines[4][:-1]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        assert tag not in ("table", "p") or "mathjax_ignore" in dict(attributes)["class"]

    def handle_data(self, text):
        self.texts.append(text)


def test_html_holds_each_cell_as_text(summaries):
    for summary in summaries[1]:
        page = Page(summary._repr_html_())
        assert page.tags <= {"table", "caption", "tr", "th", "td", "p"}
        assert set(cells_of(summary)) <= set(page.texts)


def test_csv_holds_each_cell_and_no_formula(summaries):
    for summary in summaries[1]:
        cells = [cell for row in csv.reader(io.StringIO(summary.as_csv())) for cell in row]
        assert set(cells_of(summary)) <= {*cells, *(cell.removeprefix("'") for cell in cells)}
        assert all(np.isfinite(float(cell)) for cell in cells if cell.startswith(tuple("=+-@")))


def test_stata_code_holds_each_level_as_text(data):
    x, y = data
    res = CRTrees(x.g.rename("same"), x[["g"]].assign(y=y)).fit(seed=1)
    assert stata_interpreter.run(res.to_stata("p"), x[["g"]].assign(y=y)) == x.g.tolist()


def pdflatex_log(body, folder):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (folder / "page.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    return run.stdout


def test_latex_compiles_and_stays_on_the_page(summaries, tmp_path):
    rule = f"g in {[f'level {k}' for k in range(1000)]}"
    tall = Summary([Table([["1", rule]], ["node", "rule"], "A title " * 20, (0, 1))], [LONG * 3])
    body = "\n\\clearpage\n".join(summary.as_latex() for summary in [*summaries[1], tall])
    assert re.findall("Overfull.*", pdflatex_log(body, tmp_path)) == []


def test_any_character_compiles(tmp_path):
    codes = [*range(0x500), *range(0x2000, 0x2270), 0xD800, 0xFEFF, 0x1F600]
    assert "Output written" in pdflatex_log(
        "\n".join(escape.latex(chr(c)) for c in codes), tmp_path
    )
    assert escape.latex("é β_1 --- 5%") == r"é $\beta$\_1 -{}-{}- 5\%"
