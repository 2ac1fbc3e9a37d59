"""The whole default fit, validation included, beside scikit-learn: python -m benchmarks.fit_speed DATA [TABLE...]"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import cauchynet
from benchmarks import fit_peers
from benchmarks.common import geometric_mean, markdown_table
from benchmarks.fit_tables import Array, public_tables

PROCESS, MLP = "Gaussian process", "four MLPs"
PENALTIES = (1e-4, 1e-2, 1e-1, 1.0)


def cpu_seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def four_mlps(x: Array, y: Array) -> None:
    for penalty in PENALTIES:
        fit_peers.mlp(x, y, penalty)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with peers.csv and regression/")
    parser.add_argument("tables", nargs="*", help="only these tables")
    args = parser.parse_args()
    warm_up = np.arange(30.0)[:, None]
    cauchynet.fit(warm_up, warm_up[:, 0] > 15)  # so that no table pays for imports
    lines, speedups = [], {PROCESS: list[float](), MLP: list[float]()}
    for table in public_tables(args.data):
        if args.tables and table.name not in args.tables:
            continue
        name = PROCESS if table.x.shape[1] == 1 and len(table.x) >= 200 else MLP
        with threadpool_limits(1):
            own = cpu_seconds(partial(cauchynet.fit, table.x, table.y))
            peer = cpu_seconds(partial(fit_peers.gaussian_process if name == PROCESS else four_mlps, table.x, table.y))
        speedups[name].append(peer / own)
        lines.append([table.name, own, name, peer, peer / own])
    print(markdown_table(["table", "fit, s", "peer", "peer, s", "speed-up"], lines), end="\n\n")
    for name, values in speedups.items():
        if values:
            print(f"Over {name}: geometric mean {geometric_mean(values):.2f} on {len(values)} tables")


if __name__ == "__main__":
    main()
