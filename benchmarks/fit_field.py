"""Calibration runs, scored against each sensor's true curve: python -m benchmarks.fit_field [--unseen]"""

import argparse
import time
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

import cauchynet
from benchmarks.common import geometric_mean, markdown_table
from benchmarks.fit_sensors import SENSORS, UNSEEN, Run, curve_runs, surface_runs
from benchmarks.fit_tables import Array
from cauchynet.train.search.baselines import polynomial

FLOOR = 2e-4  # of the target's range: smaller errors count as equal
HEADINGS = ["runs", "ratio", "worst", "reverse", "stated holds", "stated over true", "at least", "parameters", "s"]


class Result(NamedTuple):
    run: Run
    ratio: float  # of the largest true error to that of the best peer
    stated: float  # over the largest true error; NaN if unknown
    reverses: bool
    params: int
    seconds: float


def peers(run: Run) -> Iterator[Array]:
    """Classical methods, which are told the set points."""
    x, y = (
        np.array([values[run.point == point].mean(axis=0) for point in np.unique(run.point)]) for values in run[1:3]
    )
    for degree in (1, 2, 3):
        if len(y) > degree:
            yield polynomial(x, y[:, None], degree).predict(run.probes)[:, 0]
    if x.shape[1] == 1:
        x, y, probes = np.sort(x[:, 0]), y[x[:, 0].argsort()], run.probes[:, 0]
        yield from (np.interp(probes, x, y), PchipInterpolator(x, y)(probes), CubicSpline(x, y)(probes))
        if x.min() > 0:
            yield PchipInterpolator(np.log(x), y)(np.log(probes))


def scored(run: Run) -> Result:
    start = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = cauchynet.fit(run.x, run.y)
    seconds = time.process_time() - start
    inside, guess, floor = model.in_range(run.probes), model.evaluate(run.probes)[:, 0], FLOOR * np.ptp(run.y)
    own, *others = (max(abs(each - run.truth)[inside].max(), floor) for each in (guess, *peers(run)))
    reverses = run.x.shape[1] == 1 and (np.maximum.accumulate(guess) - guess).max() > 1e-6 * np.ptp(run.y)
    stated = max(*model.field_error, floor) / own if model.field_error else np.nan
    return Result(run, own / min(others), stated, reverses, model.n_params, seconds)


def figures(results: list[Result]) -> list[object]:
    ratios, stated = [one.ratio for one in results], [one.stated for one in results if one.stated > 0]
    return [
        len(results),
        geometric_mean(ratios),
        max(ratios),
        sum(one.reverses for one in results),
        *(
            [f"{np.mean(np.array(stated) >= 1):.0%}", geometric_mean(stated), min(stated)]
            if stated
            else ["unknown", "", ""]
        ),
        float(np.median([one.params for one in results])),
        float(np.median([one.seconds for one in results])),
    ]


def runs(is_unseen: bool, seed: int) -> Iterable[Run]:
    rng = np.random.default_rng(seed)
    return curve_runs(UNSEEN, rng) if is_unseen else [*curve_runs(SENSORS, rng), *surface_runs(rng)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unseen", action="store_true", help="sensors that were not used in the design")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    groups: dict[str, list[Result]] = defaultdict(list)
    for run in runs(args.unseen, args.seed):
        groups[run.name.rpartition(", ")[2] if run.x.shape[1] == 1 else "two inputs"].append(scored(run))
    groups["all"] = [one for results in groups.values() for one in results]
    print(markdown_table(["layout", *HEADINGS], [[name, *figures(results)] for name, results in groups.items()]))


if __name__ == "__main__":
    main()
