"""Run the notebooks: small and without a trace, or at full size to store their output."""

import argparse
import os
from pathlib import Path

import nbformat
from nbclient import NotebookClient

HERE = Path(__file__).resolve().parent


def run(path: Path, store: bool) -> None:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=HERE)
    for cell in notebook.cells:
        # Progress bars and the notice of compilation go to stderr too, and are not kept.
        for output in [o for o in cell.get("outputs", []) if o.get("name") == "stderr"]:
            if "Warning: " in output.text:
                raise SystemExit(f"{path.name} warned:\n{output.text}")
            cell.outputs.remove(output)
    if store:
        notebook.metadata.language_info = {"name": "python"}
        nbformat.write(notebook, path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, default=sorted(HERE.glob("*.ipynb")))
    parser.add_argument("--store", action="store_true", help="run at full size and keep the output")
    options = parser.parse_args()
    os.environ["RFPROBIT_QUICK"] = "0" if options.store else "1"
    for path in options.notebooks:
        print(path.name, flush=True)
        run(path, options.store)
