import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "errors",
    "arguments",
    "docstrings",
    "machine",
    "limits",
    "progress",
    "engine",
    "design",
    "report",
    "sampling",
    "families",
    "learners",
    "frame",
    "inference",
    "effects",
    "io",
    "fits",
    "results",
    "models",
    "loading",
    "comparison",
    "montecarlo",
    "sklearn",
    "precompile",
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


def test_every_module_is_in_a_layer():
    found = {path.relative_to(ROOT / "rfprobit").parts[0] for path in ROOT.glob("rfprobit/**/*.py")}
    assert {Path(name).stem for name in found} == {*LAYERS, "__init__", "__main__"}


def test_importing_the_package_leaves_slow_libraries_alone():
    script = "import sys, rfprobit; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert not {"matplotlib", "sklearn", "statsmodels", "tqdm", "scipy.stats"} & {*loaded}
