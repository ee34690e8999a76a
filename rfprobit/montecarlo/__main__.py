"""Reproduce Tables 1 to 4 and Figure 4 of Zhang (2024)."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from .. import arguments
from ..errors import InputError
from ..report.tables import Table
from . import METHODS, SPECS, oob_curve, run
from .runner import SIZES


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m rfprobit.montecarlo", description=__doc__)
    parser.add_argument("--specs", nargs="+", choices=SPECS)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--methods", nargs="+", choices=METHODS)
    parser.add_argument("--reps", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--test-size", type=int, default=10_000)
    parser.add_argument("--effects", action="store_true", help="also measure the average effects")
    parser.add_argument(
        "--format", choices=["text", "latex", "csv"], default="text", help="of what is printed"
    )
    parser.add_argument(
        "--output",
        type=Path,
        help="a folder for the replications, tables and figure; a run in it is resumed",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, help="threads; all cores by default")
    where.add_argument("--processes", type=int, help="run on this many processes")
    where.add_argument("--scheduler", help="run on the Dask cluster at this address")
    return parser


def main(args: argparse.Namespace) -> None:
    with ExitStack() as stack:
        executor = None
        if args.processes:
            executor = stack.enter_context(
                ProcessPoolExecutor(arguments.whole("--processes", args.processes, 1))
            )
        elif args.scheduler:
            if not find_spec("distributed"):
                raise InputError("--scheduler needs Dask: install rfprobit's dask extra.")
            from distributed import Client

            executor = stack.enter_context(Client(args.scheduler)).get_executor()
        path = args.output and args.output / "replications.jsonl"
        options = {"test_size": args.test_size, "effects": args.effects, "path": path}
        found = run(
            args.specs,
            args.sizes,
            args.methods,
            args.reps,
            args.seed,
            **options,
            executor=executor,
            n_jobs=args.jobs,
        )
    summary, curve = found.summary(), oob_curve(seed=args.seed)
    points = [[str(b), f"{curve.oob_loss[b]:.4f}"] for b in (10, 25, 50, 100, 200, 300, 400, 500)]
    summary.tables.append(
        Table(points, ["trees", "OOB log loss"], "Figure 4: specification 2a, n = 2000")
    )
    texts = {
        "text": summary.as_text(),
        "latex": summary.as_latex(),
        "csv": found.table.to_csv(index=False, lineterminator="\n"),
    }
    print(texts[args.format])
    if args.output:
        for name, text in zip(
            ("tables.txt", "tables.tex", "tables.csv"), texts.values(), strict=True
        ):
            (args.output / name).write_text(text, encoding="utf-8")
        curve.to_csv(args.output / "figure4.csv")
        if find_spec("matplotlib"):
            _draw(curve, args.output / "figure4.png")


def _draw(curve: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(curve.oob_loss[9:], color="black")
    axes.set(
        xlabel="Number of trees", ylabel="Out-of-bag log loss", title="Specification 2a, n = 2,000"
    )
    figure.savefig(path, dpi=200)


if __name__ == "__main__":
    try:
        main(parser().parse_args())
    except InputError as error:
        raise SystemExit(f"error: {error}") from None
    except KeyboardInterrupt:
        raise SystemExit("Stopped. With --output, the same command resumes the run.") from None
