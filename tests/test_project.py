import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "errors",
    "arguments",
    "limits",
    "progress",
    "engine",
    "design",
    "learners",
    "inference",
    "report",
    "results",
    "models",
    "loading",
    "comparison",
    "montecarlo",
    "sklearn",
]


def imported_layers(path):
    package = path.relative_to(ROOT / "rfprobit").parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level > len(package):
            yield from (
                [node.module.split(".")[0]] if node.module else [alias.name for alias in node.names]
            )


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    paths = [*ROOT.glob(f"rfprobit/{layer}/**/*.py"), *ROOT.glob(f"rfprobit/{layer}.py")]
    assert paths
    assert {name for path in paths for name in imported_layers(path)} <= {
        *LAYERS[: LAYERS.index(layer)],
        "__version__",
    }


@pytest.mark.parametrize("page", ["rfprobit", "crtrees", "inference", "kernel", "montecarlo"])
def test_the_manuals_examples_run(page, capsys):
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert "=====" in capsys.readouterr().out
