"""Chooses the targets, the inputs, the time and the ids, from the user's names or by each column's role."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import pandas as pd

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.formatting import listed, shown
from cauchynet.tables.source import naming
from cauchynet.tables.table import Table
from cauchynet.tables.timeline import Timeline
from cauchynet.train.data.names import matching_columns, words_of
from cauchynet.train.data.roles import Role
from cauchynet.train.data.series_columns import SeriesColumns, series_columns
from cauchynet.train.data.time_axis import find_time_axis

Names = str | Sequence[str] | None


def choose_targets(table: Table, wanted: Names = None) -> list[str]:
    """The named columns; or else the one called y; or else the last measurement."""
    if wanted:
        return table.columns(wanted)
    measures = measure_columns(table)
    if not measures:
        raise CauchyNetError(f"{table.source}: no column holds measurements. The columns are {listed(table.names)}")
    return matching_columns("y", measures)[:1] or measures[-1:]


def choose_inputs(table: Table, targets: Sequence[str], wanted: Names = None, exclude: Sequence[str] = ()) -> list[str]:
    """The named columns, or else every measurement but the targets. What is left out goes into `table.notes`.

    Text, id and time columns are inputs only when named, or when there is just one other column of numbers.
    """
    if wanted:
        inputs = table.columns(wanted)
        if both := [name for name in inputs if name in targets]:
            raise CauchyNetError(f"{shown(both[0])} cannot be both an input and a target")
        return inputs
    others = [name for name in table.names if name not in (*targets, *exclude)]
    table.check(name for name in others if name in table.ambiguous and table.is_numeric(name))
    reasons: dict[str, str] = {name: table.roles[name] for name in others if table.roles[name] != "measure"}
    inputs = [name for name in others if name not in reasons] or _sole_numeric(table, others)
    known = table.frame[list(targets)].notna().all(axis=1)
    # One input that is mostly missing would cost most of the rows.
    sparse = [name for name in inputs if table.frame[name][known].isna().mean() > 0.5]
    if len(sparse) < len(inputs):
        reasons.update(dict.fromkeys(sparse, "mostly missing"))
        inputs = [name for name in inputs if name not in sparse]
    if left_out := [f"{name} ({reason})" for name, reason in reasons.items() if name not in inputs]:
        table.notes.append(f"not used as inputs: {listed(left_out, 8)}; --inputs chooses others")
    return inputs


def measure_columns(table: Table, exclude: Sequence[str] = ()) -> list[str]:
    """The columns of numbers that are neither ids nor times."""
    unread = [name for name in table.ambiguous if table.is_numeric(name)]
    return [name for name, role in table.roles.items() if (role == "measure" or name in unread) and name not in exclude]


def choose_time(table: Table, wanted: Names = None, exclude: Sequence[str] = ()) -> Timeline | None:
    """The named time column ("Date,Time" names two), or the table's own; None if rows are all there is."""
    named = table.columns(wanted) if wanted else []
    with naming(table.source):
        axis = find_time_axis(table.frame, _roles(table), named, exclude)
    return Timeline(table, axis) if axis else None


def choose_series(
    table: Table, id: str | None = None, time: Names = None, values: Sequence[str] = (), coordinates: Sequence[str] = ()
) -> SeriesColumns:
    """The ids, the time and the measurements of a table of series. `values` and `coordinates` are real names."""
    id, named = table.column(id) if id else None, table.columns(time) if time else []
    with naming(table.source):
        columns = series_columns(table.frame, _roles(table), table.labels, id, named, values, coordinates)
    table.check(map(str, columns.time.columns if columns.time else ()))
    return columns


def series_frame(table: Table, columns: SeriesColumns) -> pd.DataFrame:
    """The table's values with its ids as they are written, so that 007 is not 7."""
    frame = table.frame.copy(deep=False)
    if columns.id is not None:
        frame[columns.id] = table.labels(str(columns.id)).replace("", None)
    return frame


def _roles(table: Table) -> dict[Hashable, Role]:
    """A column of numbers that could not be read counts as a measurement, so that using it names its fault."""
    measures = set(measure_columns(table))
    return {name: "measure" if name in measures else role for name, role in table.roles.items()}


def _sole_numeric(table: Table, others: Sequence[str]) -> list[str]:
    numeric = [name for name in others if table.is_numeric(name) and table.roles[name] != "empty"]
    if len(numeric) > 1:  # The index that pandas or R wrote is no rival.
        numeric = [name for name in numeric if name != "column1" and words_of(name)[:1] not in (["unnamed"], ["index"])]
    if len(numeric) == 1:
        return numeric
    described = listed([f"{name} ({table.roles[name]})" for name in others])
    advice = f"the other columns are {described}. Name the inputs with --inputs" if others else "there is one column"
    raise CauchyNetError(f"{table.source}: no column to use as an input: {advice}")
