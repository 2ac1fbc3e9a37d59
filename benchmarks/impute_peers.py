"""Fill the benchmark's gaps with statsforecast's MSTL and with LightGBM, and cache the fills and CPU times.

statsforecast needs pandas 2, so run this in an environment of its own: pip install statsforecast lightgbm
"""

import argparse
import time
from pathlib import Path

import lightgbm
import numpy as np
from statsforecast.mstl import mstl

from benchmarks.forecast_cases import Array
from benchmarks.impute_cases import cases, hide_gaps, straight_lines


def decomposed(holed: Array, seasons: tuple[int, ...]) -> Array:
    """Interpolate the seasonally adjusted series and put the seasons back, three times over."""
    filled = straight_lines(holed)
    for _ in range(3):
        parts = mstl(filled, list(seasons))
        seasonal = parts.filter(like="seasonal").sum(axis=1).to_numpy()
        filled = straight_lines(holed - seasonal) + seasonal
    return filled


def gap_features(holed: Array, seasons: tuple[int, ...]) -> tuple[Array, Array]:
    """For each missing step: the straight line, and the gap's edges and seasonal neighbours as departures from it."""
    known, cells = np.flatnonzero(~np.isnan(holed)), np.flatnonzero(np.isnan(holed))
    after = np.searchsorted(known, cells)
    left, right = known[np.maximum(after - 1, 0)], known[np.minimum(after, len(known) - 1)]
    along, line = (cells - left) / np.maximum(right - left, 1), straight_lines(holed)[cells]
    pad = 4 * seasons[-1] + 4
    padded = np.pad(holed, pad, constant_values=np.nan)
    columns = [cells - left, right - cells, line, *(cells % period for period in seasons)]
    columns += [padded[pad + edge] - line for step in (0, 1, 3) for edge in (left - step, right + step)]
    for shift in (cycles * period for period in seasons for cycles in (-3, -2, -1, 1, 2, 3)):
        here, before, later = (padded[pad + steps + shift] for steps in (cells, left, right))
        columns += [here - line, here - before - along * (later - before)]
    return line, np.column_stack(columns)


def boosted(series: list[Array], seasons: tuple[int, ...]) -> list[Array]:
    """One model for all the series, trained on about 20,000 further hidden values."""
    rng, scales = np.random.default_rng(1), [np.nanstd(holed) for holed in series]
    inputs, targets = [], []
    while sum(map(len, targets)) < 20_000:
        for holed, scale in zip(series, scales, strict=True):
            again = hide_gaps(holed, rng) / scale
            line, features = gap_features(again, seasons)
            target = holed[np.isnan(again)] / scale - line
            inputs.append(features[~np.isnan(target)])
            targets.append(target[~np.isnan(target)])
    model = lightgbm.train(
        {"objective": "l1", "learning_rate": 0.05, "verbose": -1, "num_threads": 1},
        lightgbm.Dataset(np.vstack(inputs), np.concatenate(targets)),
        num_boost_round=300,
    )
    fills = [holed.copy() for holed in series]
    for fill, scale in zip(fills, scales, strict=True):
        line, features = gap_features(fill / scale, seasons)
        fill[np.isnan(fill)] = (line + model.predict(features)) * scale
    return fills


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path, help="the .npz file to write")
    parser.add_argument("--only", metavar="SERIES", help="one series, such as transport_nyc_taxi")
    peers = {"MSTL": lambda series, seasons: [decomposed(holed, seasons) for holed in series], "LightGBM": boosted}
    parser.add_argument("--peers", nargs="+", choices=peers, default=list(peers))
    args = parser.parse_args()
    results = {}
    for case in (case for case in cases(args.data) if args.only in (None, case.name)):
        for name in args.peers:
            start = time.process_time()
            fills = [fill for draw in case.draws for fill in peers[name](draw, case.seasons)]
            results[f"{case.name} {name} seconds"] = (time.process_time() - start) / len(case.draws)
            results[f"{case.name} {name}"] = np.concatenate(fills)
    np.savez(args.cache, **results)


if __name__ == "__main__":
    main()
