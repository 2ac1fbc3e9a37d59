"""Draw filled values among the known ones."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from cauchynet.report.style import ACCENT, DATA, saved_figure
from cauchynet.train.data.names import series_label
from cauchynet.train.impute.holes import runs_of
from cauchynet.train.impute.imputation import Imputation

_MOST_PANELS = 4
_MOST_POINTS = 20_000
_MOST_DOTS = 300


def plot_fills(result: Imputation, path: str) -> None:
    """A row for each of the columns with the most fills: all of it, and a closer look."""
    rows = list(result.summary.nlargest(_MOST_PANELS, "filled").itertuples()) if len(result.summary) else []
    surface = len(result.coordinates) > 1
    with saved_figure(path, 11, (4.4 if surface else 2.7) * max(len(rows), 1)) as figure:
        if not rows:
            figure.text(0.5, 0.5, "Nothing to fill", ha="center")
            return
        panels = figure.subplots(len(rows), 2, squeeze=False, width_ratios=(1, 1) if surface else (2, 1))
        for row, (whole, detail) in zip(rows, panels, strict=True):
            own = slice(None) if result.id is None else (result.data[result.id] == row.series).to_numpy()
            data, filled = result.data[own], result.filled[row.column].to_numpy()[own]
            (_draw_surface if surface else _draw_series)(whole, detail, result, data, row.column, filled)
            name = row.column if result.id is None else f"{row.column} of {result.id} {series_label(row.series)}"
            whole.set_title(f"{name}: {row.filled:,} filled, expected error {row.expected_error:.3g}")


def _draw_series(whole: Axes, detail: Axes, result: Imputation, data: pd.DataFrame, column: Any, filled: Any) -> None:
    along = result.coordinates[0] if result.coordinates else result.time
    times = data.index if along is None else pd.Index(data[along])
    if isinstance(times, pd.DatetimeIndex):
        times = times.tz_localize(None)
    order = np.argsort(times) if result.coordinates else np.arange(len(data))
    times, values, filled = times[order], data[column].to_numpy(float)[order], filled[order]
    known = np.where(filled, np.nan, values)
    joined = np.where(np.convolve(filled, np.ones(3), "same") > 0, values, np.nan)  # meets the known line at each end
    start, stop = max(zip(*runs_of(filled), strict=True), key=lambda gap: gap[1] - gap[0])
    margin = max(int(1.5 * (stop - start)), 30)
    near = slice(max(start - margin, 0), stop + margin)
    for axes, part in ((whole, slice(None)), (detail, near)):
        shown = np.arange(len(values))[part]
        shown = shown[:: 1 + len(shown) // (10 * _MOST_POINTS)]
        width = 1.3 if len(shown) < 1000 else 0.5
        axes.plot(times[shown], joined[shown], color=ACCENT, linewidth=width + 0.4, label="filled", zorder=3)
        axes.plot(times[shown], known[shown], color=DATA, linewidth=width, label="known", alpha=0.8)
        if len(shown) < _MOST_DOTS:  # or a reading between two gaps would pass for a fill
            axes.plot(times[shown], known[shown], ".", color=DATA, markersize=3, zorder=4)
    if isinstance(times, pd.DatetimeIndex):
        detail.xaxis.set_major_locator(ticks := AutoDateLocator(minticks=3, maxticks=6))
        detail.xaxis.set_major_formatter(ConciseDateFormatter(ticks))
    whole.set_xlabel("row" if along is None else str(along))
    whole.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2)
    detail.set_title("The longest gap")


def _draw_surface(before: Axes, after: Axes, result: Imputation, data: pd.DataFrame, column: Any, filled: Any) -> None:
    every = slice(None, None, 1 + len(data) // _MOST_POINTS)
    names = [str(name) for name in result.coordinates[:2]]
    x, y, values = data[[*result.coordinates[:2], column]].to_numpy(float)[every].T
    filled, size = filled[every], np.clip(30_000 / len(x), 2, 40)
    colours = Normalize(values.min(), values.max())
    before.scatter(x[~filled], y[~filled], size, values[~filled], norm=colours, linewidths=0)
    before.scatter(x[filled], y[filled], size, "none", edgecolors=ACCENT, linewidths=0.6)
    points = after.scatter(x, y, size, values, norm=colours, linewidths=0)
    after.figure.colorbar(points, label=str(column))
    after.set_title("With the holes filled")
    for axes in (before, after):
        axes.set(xlabel=names[0], ylabel=names[1])
