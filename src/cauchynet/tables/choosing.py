"""Chooses the target, inputs, series and id columns, from the user's names or by each column's role."""

from __future__ import annotations

from collections.abc import Sequence

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.formatting import listed, shown
from cauchynet.tables.table import Table
from cauchynet.train.data.names import matching_columns, words_of

Names = str | Sequence[str] | None
_SERIES_IDS = ("unique_id", "series_id", "series", "item_id", "device_id", "device", "serial", "sensor_id", "id")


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
    reasons = {name: table.roles[name] for name in others if table.roles[name] != "measure"}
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


def choose_id(table: Table, wanted: str | None = None, exclude: Sequence[str] = ()) -> str | None:
    """The column that tells the series of a long table apart, or None if it holds one series."""
    if wanted:
        return table.column(wanted)
    names = [name for name in table.names if name not in exclude and table.roles[name] in ("text", "id")]
    for usual in _SERIES_IDS:
        for name in matching_columns(usual, names):
            if usual == "unique_id" or 2 * table.labels(name).nunique() <= len(table):  # Not a row counter.
                return name
    return None


def _sole_numeric(table: Table, others: Sequence[str]) -> list[str]:
    numeric = [name for name in others if table.is_numeric(name) and table.roles[name] != "empty"]
    if len(numeric) > 1:  # The index that pandas or R wrote is no rival.
        numeric = [name for name in numeric if name != "column1" and words_of(name)[:1] not in (["unnamed"], ["index"])]
    if len(numeric) == 1:
        return numeric
    described = listed([f"{name} ({table.roles[name]})" for name in others])
    advice = f"the other columns are {described}. Name the inputs with --inputs" if others else "there is one column"
    raise CauchyNetError(f"{table.source}: no column to use as an input: {advice}")
