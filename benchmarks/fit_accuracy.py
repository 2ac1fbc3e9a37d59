"""The default fit's error over the best peer's: python -m benchmarks.fit_accuracy [DATA]"""

import argparse
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np

import cauchynet
from benchmarks import fit_peers
from benchmarks.common import geometric_mean, markdown_table
from benchmarks.fit_tables import FUNCTIONS, UNSEEN, Array, Functions, folds, public_tables, small_problems
from cauchynet.runtime.errors import DataWarning


def rmse(errors: Array) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def public(data: Path, names: list[str]) -> None:
    lines, ratios = [], []
    for table in (table for table in public_tables(data) if not names or table.name in names):
        errors, sizes, inside = [], [], []
        for train, test in folds(table.x):
            model = cauchynet.fit(table.x[train], table.y[train])
            errors.append(model.evaluate(table.x[test])[:, 0] - table.y[test])
            sizes.append(model.n_params)
            lower, upper = model.interval(table.x[test])
            inside += list((lower <= table.y[test]) & (table.y[test] <= upper))
        own = rmse(np.concatenate(errors))
        ratios.append(own / table.peer_rmse)
        peer = table.best_peer.replace("_", " ")
        lines.append(
            [
                table.name,
                *table.x.shape,
                int(np.median(sizes)),
                own,
                peer,
                table.peer_rmse,
                ratios[-1],
                f"{np.mean(inside):.1%}",
            ]
        )
    print(
        markdown_table(
            ["table", "rows", "inputs", "parameters", "RMSE", "best peer", "its RMSE", "ratio", "in the 95% interval"],
            lines,
        )
    )
    print(f"\nGeometric mean {geometric_mean(ratios):.3f}, largest {max(ratios):.3f}\n")


def small(seeds: list[int], functions: Functions) -> None:
    ratios: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for problem in (problem for seed in seeds for problem in small_problems(seed, functions)):
        is_curve = problem.x.shape[1] == 1
        peers = {"Gaussian process": fit_peers.gaussian_process, "polynomial": fit_peers.polynomial}
        peers |= {"spline": fit_peers.smoothing_spline} if is_curve else {}
        errors = {
            name: rmse(peer(problem.x, problem.y)(problem.test_x) - problem.test_y) for name, peer in peers.items()
        }
        model = cauchynet.fit(problem.x, problem.y, validate=False)
        own = rmse(model.evaluate(problem.test_x)[:, 0] - problem.test_y)
        group = f"{'one input' if is_curve else 'several inputs'}, {len(problem.x)} rows"
        for name, error in {**errors, "best on each table": min(errors.values())}.items():
            ratios[group][name].append(own / error)
    names = ["Gaussian process", "polynomial", "spline", "best on each table"]
    lines = [
        [group, *(geometric_mean(by[name]) if by[name] else "" for name in names), max(by[names[-1]])]
        for group, by in ratios.items()
    ]
    print(markdown_table(["tables", *names, "worst"], lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder with peers.csv and regression/")
    parser.add_argument("tables", nargs="*", help="only these public tables")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], help="for the small tables")
    parser.add_argument("--unseen", action="store_true", help="small tables of functions not used in the design")
    args = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    if args.data:
        public(args.data, args.tables)
    if not args.tables:
        small(args.seeds, UNSEEN if args.unseen else FUNCTIONS)


if __name__ == "__main__":
    main()
