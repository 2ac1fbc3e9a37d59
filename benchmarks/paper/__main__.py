"""Run every experiment of the CauchyNet paper, and write docs/benchmarks/paper.md with its plots."""

import argparse
import platform
import shlex
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.paper.experiments import FULL, QUICK, run_everything
from benchmarks.paper.page import render
from benchmarks.paper.plots import save_plots
from benchmarks.paper.runs import Runner
from benchmarks.paper.tasks import M4_FILE, all_tasks

PROGRAM = "python -m benchmarks.paper"
DOCS = Path(__file__).parents[2] / "docs" / "benchmarks"


def parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=PROGRAM, description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help=f"the folder that holds {M4_FILE}")
    parser.add_argument("--quick", action="store_true", help="two seeds and one epoch, to check that everything runs")
    parser.add_argument("--output", type=Path, help="the folder for the page and its plots (default: docs/benchmarks)")
    parser.add_argument("--cache", type=Path, help="keep each result in this folder, and reuse those already there")
    parser.add_argument("--hardware", default=platform.machine(), help="the machine, as the page should name it")
    args = parser.parse_args(argv)
    if args.output is None and (args.quick or args.data is None):
        parser.error("the published page needs a full run with the data folder; for any other run, give --output")
    if args.data is not None and not (args.data / M4_FILE).is_file():
        parser.error(f"{args.data} does not hold {M4_FILE}")
    return args


def main(argv: list[str] | None = None) -> None:
    args = parse(argv)
    output = args.output or DOCS
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        runner = Runner(args.cache or Path(scratch))
        results = run_everything(all_tasks(args.data), QUICK if args.quick else FULL, runner)
    options = "--quick --output FOLDER" if args.quick else f"DATA --hardware {shlex.quote(args.hardware)}"
    (output / "paper.md").write_text(render(results, f"{PROGRAM} {options}", args.hardware), encoding="utf-8")
    save_plots(results, output)
    print(f"wrote {output / 'paper.md'}")


if __name__ == "__main__":
    main()
