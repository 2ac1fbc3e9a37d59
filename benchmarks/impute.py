"""Gap filling with default options, beside linear interpolation and the peers that impute_peers.py cached."""

import argparse
import time
from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import griddata

import cauchynet
from benchmarks.common import markdown_table
from benchmarks.forecast_cases import Array
from benchmarks.impute_cases import Case, cases, hide_gaps, straight_lines

PEERS = ("MSTL", "LightGBM")
Rows = Iterator[list[object]]


def long_form(series: list[Array], step: str | None) -> pd.DataFrame:
    def times(count: int) -> Any:
        return pd.date_range("2000-01-01", periods=count, freq=step) if step else np.arange(count)

    return pd.concat(pd.DataFrame({"unique_id": i, "ds": times(len(y)), "y": y}) for i, y in enumerate(series))


def compare(case: Case, peers: Any) -> list[object]:
    frames = [long_form(draw, case.step) for draw in case.draws]
    start = time.process_time()
    results = [cauchynet.impute(frame) for frame in frames]
    seconds = (time.process_time() - start) / len(frames)
    error = case.error(np.concatenate([result.data["y"] for result in results]))
    line = case.error(np.concatenate([straight_lines(holed) for draw in case.draws for holed in draw]))
    summary = pd.concat(result.summary for result in results)
    scales = np.array([np.nanstd(values) for values in case.series])[summary["series"]]
    expected = np.average(summary["expected_error"] / scales, weights=summary["filled"])
    errors = [error / line, *(case.error(peers[f"{case.name} {peer}"]) / line for peer in PEERS)]
    return [case.name, *errors, expected / error, seconds, *(float(peers[f"{case.name} {p} seconds"]) for p in PEERS)]


def without_season() -> Rows:
    """Series on which a straight line is hard or impossible to beat; 20 of each, with 11 gaps in 3,000 steps."""
    makers = {
        "random walk": lambda rng: np.cumsum(rng.normal(size=3000)),
        "geometric random walk": lambda rng: np.exp(np.cumsum(rng.normal(0, 0.05, 3000))),
        "walk with heavy-tailed steps": lambda rng: np.cumsum(rng.standard_t(2, 3000)),
        "rare jumps with noise": lambda rng: np.cumsum(rng.random(3000) < 0.01) + rng.normal(0, 0.05, 3000),
        "white noise": lambda rng: rng.normal(size=3000),
    }
    for name, make in makers.items():
        errors = []
        for rng in map(np.random.default_rng, range(20)):
            truth = make(rng)
            holed = hide_gaps(truth, rng)
            errors.append(
                [np.abs(fill - truth).sum() for fill in (cauchynet.impute(holed).data, straight_lines(holed))]
            )
        ours, line = np.transpose(errors)
        yield [name, float(np.mean(ours / line)), float(np.max(ours / line))]


def other_columns(data: Path) -> Rows:
    """Gaps hidden in one column at a time of a table of air-quality sensors."""
    table = pd.read_csv(data / "raw" / "AirQualityUCI.csv", sep=";", decimal=",").iloc[:, 2:15].dropna(how="all")
    table = table.where(table != -200)
    for name in ("CO(GT)", "PT08.S1(CO)", "C6H6(GT)", "NO2(GT)", "T", "RH"):
        truth = table[name].to_numpy()
        holed = hide_gaps(truth, np.random.default_rng(2025))
        helped = cauchynet.impute(table.assign(**{name: holed}), columns=name).data[name]
        fills = (straight_lines(holed), cauchynet.impute(holed).data, helped)
        line, alone, together = (np.nansum(np.abs(fill - truth)) for fill in fills)
        yield [name, alone / line, together / line]


def missing_disk() -> Rows:
    """The paper's surface: 3,000 points, with those within 0.3 of the origin missing."""
    x, y = np.random.default_rng(0).uniform(-0.8, 0.8, (2, 3000))
    truth, disk = 3 - x**2 + x * y - y**2 - 1 / (5 + (x - 1) ** 2), np.hypot(x, y) < 0.3
    for noise in (0.0, 0.01):
        z = np.where(disk, np.nan, truth + np.random.default_rng(1).normal(0, noise, len(x)))
        start = time.process_time()
        ours = cauchynet.impute(pd.DataFrame({"x": x, "y": y, "z": z})).data["z"][disk]
        seconds = time.process_time() - start
        peers = [griddata((x[~disk], y[~disk]), z[~disk], (x[disk], y[disk]), method) for method in ("linear", "cubic")]
        yield [noise, *(float(np.abs(fill - truth[disk]).max()) for fill in (ours, *peers)), seconds]


def scaling(all_cases: list[Case]) -> Rows:
    """The longest series repeated end to end, and the M4 series repeated side by side, each in a fresh process."""
    longest, many = all_cases[0].draws[0][0], all_cases[-1].draws[0]
    for series in [[np.tile(longest, times)] for times in (1, 10, 100)] + [many[::10], many, many * 10]:
        with get_context("spawn").Pool(1) as pool:
            yield pool.apply(time_and_memory, (series,))


def time_and_memory(series: list[Array]) -> list[object]:
    frame, impute = long_form(series, None), cauchynet.impute
    start = time.process_time()
    impute(frame)
    seconds = time.process_time() - start
    peak_kib = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return [len(series), len(frame), seconds, int(peak_kib) // 1024]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("peers", type=Path, help="the cache that impute_peers.py wrote")
    parser.add_argument("--only", nargs="+", choices=("series", "unseasonal", "columns", "disk", "scaling"))
    args = parser.parse_args()
    all_cases, peers = list(cases(args.data)), np.load(args.peers)
    cauchynet.impute(all_cases[0].draws[0][0][:1000])  # imports are not timed
    series_header = ["series", "cauchynet", *PEERS, "expected / true", *(f"{name} s" for name in ("cauchynet", *PEERS))]
    tables = {
        "series": (series_header, (compare(case, peers) for case in all_cases if f"{case.name} MSTL" in peers)),
        "unseasonal": (["series", "mean", "worst of 20"], without_season()),
        "columns": (["column", "alone", "with the other columns"], other_columns(args.data)),
        "disk": (["noise", "cauchynet", "SciPy linear", "SciPy cubic", "seconds"], missing_disk()),
        "scaling": (["series", "rows", "seconds", "peak MiB"], scaling(all_cases)),
    }
    for name in args.only or tables:
        print(markdown_table(*tables[name]), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
