"""The examples in the README and the manual run, and print what the page shows."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import rfprobit
import rfprobit.sklearn
from rfprobit import montecarlo

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
# A python block, and the text block straight after it that shows its output.
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.DOTALL | re.MULTILINE)


def lines(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("Agg")
    yield
    plt.close("all")


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "```python" in text])
def test_examples_run_and_print_what_is_shown(page, capsys):
    text, namespace = PAGES[page], {"__name__": "__main__"}
    examples = list(EXAMPLE.finditer(text))
    assert len(examples) == text.count("```python")
    for example in examples:
        code, shown = example.groups()
        padding = "\n" * text.count("\n", 0, example.start(1))  # a traceback gives the page's line
        exec(compile(padding + code, ROOT / page, "exec"), namespace)
        printed = capsys.readouterr().out
        if shown is not None:
            assert lines(printed) == lines(shown)


def test_the_readme_shows_its_summary():
    assert "Results\n=====" in EXAMPLE.search(PAGES["README.md"]).group(2)


@pytest.mark.parametrize("module", [rfprobit, montecarlo, rfprobit.sklearn])
def test_the_reference_has_every_public_name(module):
    listed = re.findall(rf"{re.escape(module.__name__)}\.(\w+)", PAGES["docs/reference.md"])
    assert {name for name in module.__all__ if callable(getattr(module, name))} <= set(listed)


def test_the_citation_has_this_version():
    assert f"\nversion: {rfprobit.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
