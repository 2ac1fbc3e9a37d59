"""What `cauchynet impute` prints."""

import numpy as np

from cauchynet.runtime.formatting import counted
from cauchynet.train.data.names import series_label
from cauchynet.workflows.impute import FilledTable

_LISTED = 20


def summary(filled: FilledTable) -> list[str]:
    """Lines that say what was filled and how well, the largest fills first."""
    result, added = filled.result, int(np.sum(filled.result.rows < 0))
    notes = [f"note: {note}" for note in result.notes]
    if result.summary.empty and not result.filled.any(axis=None):
        return [*notes, "Nothing to fill: no cell is empty and no step is absent."]
    lines = [
        f"Filled {counted(result.filled.to_numpy().sum(), 'cell')}"
        + (f", adding {counted(added, 'row')}" if added else "")
    ]
    if result.coordinates:
        lines[0] += f", as scattered points of {', '.join(map(str, result.coordinates))}"
    if dropped := len(filled.table) + added - len(result.rows):
        lines.append(f"Left out {counted(dropped, 'row')} with neither a time nor a value")
    shown = result.summary.nlargest(_LISTED, "filled").sort_index()
    rows = [("column", "filled", "expected error", "by straight lines", "drawn from")]
    for row in shown.itertuples():
        label = row.column if result.id is None else f"{series_label(row.series)} {row.column}"
        rows.append((label, f"{row.filled:,}", f"{row.expected_error:.3g}", f"{row.linear_error:.3g}", row.method))
    width = max(len(row[0]) for row in rows)
    lines += [f"  {row[0]:<{width}}  {row[1]:>9}  {row[2]:>14}  {row[3]:>17}  {row[4]}" for row in rows]
    if len(result.summary) > _LISTED:
        lines.append(f"  and {len(result.summary) - _LISTED:,} more, with fewer cells each")
    return [*notes, *lines, "Errors are mean absolute errors on hidden gaps like the real ones."]
