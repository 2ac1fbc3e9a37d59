"""Draw the end of each series, its forecast and the intervals."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cauchynet.report.style import DATA, MODEL, saved_figure
from cauchynet.train.forecast.forecasting import Forecast

_MOST_SERIES = 6


def plot_forecast(result: Forecast, path: str | Path) -> None:
    """Of many series, an evenly spaced few are drawn."""
    count = len(result.origins)
    shown = np.linspace(0, count - 1, min(count, _MOST_SERIES)).astype(int)
    with saved_figure(path, 9, 1.6 + 1.9 * len(shown)) as figure:
        panels = figure.subplots(len(shown), squeeze=False)[:, 0]
        for axes, series in zip(panels, shown, strict=True):
            _draw(axes, result, int(series))
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
        if len(shown) < count:
            figure.suptitle(f"{len(shown)} of {count:,} series")


def _draw(axes: Any, result: Forecast, series: int) -> None:
    model, values = result.model, result.grid.series[series]
    span = max(4 * model.horizon, 3 * min(model.seasons, default=0), 48)
    past = np.arange(max(len(values) - span, 0), len(values))
    future = _times(result, series, result.origins[series] + np.arange(model.horizon))
    forecast, *bounds = (part[series] for part in result.prediction)
    axes.plot(_times(result, series, past), values[past], ".-", color=DATA, markersize=2, label="readings")
    axes.plot(future, forecast, ".-", color=MODEL, markersize=6 if model.horizon == 1 else 2, label="forecast")
    for (lower, upper), alpha, label in ((bounds[:2], 0.25, "80% interval"), (bounds[2:], 0.12, "95% interval")):
        # A band over one step has no width, so its edge is what shows.
        edge = 8 if model.horizon == 1 else 0
        axes.fill_between(future, lower, upper, color=MODEL, alpha=alpha, linewidth=edge, label=label)
    axes.set_title(str(result.grid.names[series]))


def _times(result: Forecast, series: int, positions: Any) -> Any:
    """On the series' own clock, which is what its reader knows."""
    times = result.grid.times(series, positions)
    return times.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else times
