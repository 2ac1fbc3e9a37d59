"""Whether a device's model can be trusted: it must keep the promise of its error, and explain its readings."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.provenance import FromFit
from cauchynet.tables import Table
from cauchynet.workflows.fit import FitJob
from cauchynet.workflows.fleet.journal import FAILED, OK, UNVERIFIED
from cauchynet.workflows.fleet.result import figures_of

MOST_UNEXPLAINED = 0.25  # of a target's standard deviation; no calibration that leaves more is of use


class Verdict(NamedTuple):
    status: str
    message: str
    figures: dict[str, float]
    model: Model | None


def verdict(job: FitJob, table: Table) -> Verdict:
    """A device that misses its budget, or whose model explains little, gets no model that could be flashed."""
    from cauchynet.train.fitting import UnreachableError

    try:
        model, refusal = job.fit(table), None
    except UnreachableError as error:
        model, refusal = error.model, error
    figures = figures_of(model)
    if fault := _unexplained(model, table.numbers(job.targets)):
        return Verdict(FAILED, fault, figures, None)
    if refusal:
        # If its own rows are within the budget, the device may well be too; more points would tell.
        is_past = job.options.exact or refusal.on_rows > (job.options.max_error or 0)
        return Verdict(FAILED if is_past else UNVERIFIED, str(refusal), figures, None)
    if model.field_error is None:
        return Verdict(
            UNVERIFIED, "its field error is unknown: too few points show the error between them", figures, model
        )
    return Verdict(OK, "", figures, model)


def _unexplained(model: Model, y: Floats) -> str:
    made = model.provenance
    assert isinstance(made, FromFit)
    if all(column.low == column.high for column in model.inputs):
        return "its inputs never change: the sensor may be stuck"
    y = np.delete(y, made.outliers, axis=0)
    deviations = np.nanstd(y, axis=0) / (np.sqrt(np.nanmean(y**2, axis=0)) if model.relative else 1)
    for name, rmse, deviation in zip(model.output_names, made.fitted.rmse, deviations, strict=True):
        if not deviation:
            return f"{name} never changes: the sensor may be stuck"
        if rmse > MOST_UNEXPLAINED * deviation:
            share = min(rmse / deviation, 1)
            return f"its readings do not explain {name}: the error is {share:.0%} of its spread, as of a noisy sensor"
    return ""
