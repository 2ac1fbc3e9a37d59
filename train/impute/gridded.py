"""Fill every series and column of a grid that has gaps."""

from __future__ import annotations

import numpy as np

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.data.grid import Grid
from cauchynet.train.data.seasons import calendar_periods, find_seasons
from cauchynet.train.impute.column import FEWEST_KNOWN, GAP_EDGES, STRAIGHT_LINE, Fill, fill_series
from cauchynet.train.impute.others import Others

_POOR_SHARE = 0.5  # of a straight line's error


def fill_grid(
    grid: Grid, targets: list[int], seasons: tuple[int, ...] | None, seed: int
) -> list[tuple[int, int, Fill]]:
    """Each series and column that has gaps, with its fill. `seasons` is None if they are to be found."""
    known = np.add.reduceat((~np.isnan(grid.values[:, targets])).astype(np.int64), grid.bounds[:-1])
    gappy = known < grid.lengths[:, None]
    for series, column in np.argwhere(gappy & (known < FEWEST_KNOWN))[:1]:
        name = grid.readings.columns[targets[column]]
        where = f"column {name!r}" if grid.readings.ids is None else f"series {str(grid.names[series])!r} ({name})"
        raise CauchyNetError(
            f"{where} has too little history: {known[series, column]} known values, and filling needs {FEWEST_KNOWN}; "
            "drop it, or choose other columns with --columns (columns=)"
        )
    tables = [Others(table) for table in np.split(grid.values, grid.bounds[1:-1])]
    fills = []
    for column in np.flatnonzero(gappy.any(axis=0)):
        target, members = targets[column], np.flatnonzero(gappy[:, column]).tolist()
        shared = _shared_seasons(grid, tables, target) if seasons is None else seasons
        for series, fill in zip(members, _fill_column([tables[i] for i in members], target, shared, seed), strict=True):
            # A series may differ from the rest if it gains little, or gains only from its own dynamics.
            is_poor = len(tables) > 1 and fill.expected_error > _POOR_SHARE * fill.linear_error
            own = find_seasons([tables[series].values[:, target]], grid.step) if is_poor and seasons is None else ()
            if not set(own) <= set(shared):
                (fill,) = _fill_column([tables[series]], target, own, seed)
            elif fill.pooled and fill.method != STRAIGHT_LINE and (is_poor or fill.method == GAP_EDGES):
                (fill,) = _fill_column([tables[series]], target, shared, seed)
            fills.append((series, target, fill))
    return sorted(fills, key=lambda entry: entry[0])


def _shared_seasons(grid: Grid, tables: list[Others], target: int) -> tuple[int, ...]:
    """Those that are found; or else the calendar's, which may be too faint to prove and still help in the trials."""
    found = find_seasons([table.values[:, target] for table in tables], grid.step)
    return found or tuple(period for period in calendar_periods(grid.step) if 1.5 * period < grid.lengths.max())[:2]


def _fill_column(tables: list[Others], target: int, seasons: tuple[int, ...], seed: int) -> list[Fill]:
    """A series that other columns can help is filled alone, and the rest together."""
    fills = {}
    for index, table in enumerate(tables):
        if (helpers := table.helpers(target, seasons)) is not None:
            (fills[index],) = fill_series([table.values[:, target]], seasons, seed, helpers)
    rest = iter(fill_series([t.values[:, target] for i, t in enumerate(tables) if i not in fills], seasons, seed))
    return [fills.get(index) or next(rest) for index in range(len(tables))]
