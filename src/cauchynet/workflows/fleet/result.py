"""What came of fitting a fleet."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from cauchynet.runtime import Model
from cauchynet.runtime.formatting import rounded_up
from cauchynet.runtime.loading import read_model
from cauchynet.runtime.provenance import FromFit
from cauchynet.train.data.names import unique_names
from cauchynet.workflows.fleet.journal import OK, Outcome
from cauchynet.workflows.fleet.naming import DeviceId

FIGURES = (
    "field_error",
    "hidden",
    "parameters",
    "bytes",
    "max_error",
    "rmse",
    "held_out_max_error",
    "held_out_rmse",
    "outliers",
)


@dataclass(frozen=True, eq=False, repr=False)
class Fleet:
    """`outcomes` has each device in the table's order, and then one for the rows with no id, if there are any."""

    by: list[str]
    outcomes: list[Outcome]
    notes: list[str]  # how the table was read
    folder: Path | None
    others: int  # the devices of earlier runs that the folder holds, and this table does not
    _unsaved: Mapping[DeviceId, Model]

    @property
    def ok(self) -> bool:
        return all(outcome.status == OK for outcome in self.outcomes)

    @cached_property
    def models(self) -> dict[str | DeviceId, Model]:
        """The model of each device that has one, by its id as text; by a tuple of them if several columns hold ids."""
        return {
            outcome.device if len(self.by) > 1 else outcome.device[0]: (
                read_model(self.folder / outcome.file, "auto") if self.folder else self._unsaved[outcome.device]
            )
            for outcome in self.outcomes
            if outcome.file or outcome.device in self._unsaved
        }

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each outcome, as in the folder's `summary.csv`."""
        rows = [
            [*o.device, o.status, o.file, o.rows, *((o.figures or {}).get(name, np.nan) for name in FIGURES), o.message]
            for o in self.outcomes
        ]
        own = ["status", "file", "rows", *FIGURES, "message"]
        return pd.DataFrame(rows, columns=unique_names([*own, *self.by])[len(own) :] + own)

    def __repr__(self) -> str:
        return f"Fleet({sum(outcome.status == OK for outcome in self.outcomes):,} of {len(self.outcomes):,} ok)"


def figures_of(model: Model) -> dict[str, float]:
    """A fitted model's part of the summary. With several targets, each error is the worst target's."""
    fit = model.provenance
    assert isinstance(fit, FromFit)
    figures: dict[str, float] = {"hidden": model.hidden, "parameters": model.n_params, "bytes": model.n_bytes}
    figures |= {"field_error": float(rounded_up(max(model.field_error)))} if model.field_error else {}
    figures["outliers"] = fit.outlier_count
    for prefix, scores in (("", fit.fitted), ("held_out_", fit.validation)):
        if scores:
            figures |= {f"{prefix}max_error": max(scores.max_error), f"{prefix}rmse": max(scores.rmse)}
    return {name: float(f"{value:.6g}") for name, value in figures.items()}
