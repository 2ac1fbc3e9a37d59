"""`cauchynet.fit_fleet`: fit the devices of a plan, and record each as it finishes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import joblib
import pandas as pd
from tqdm import tqdm

from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.formatting import listed
from cauchynet.runtime.io.atomic import PathLike
from cauchynet.tables import Table, TableOptions, write_table
from cauchynet.workflows.fit import FitJob, FitOptions
from cauchynet.workflows.fleet.journal import FAILED, SUMMARY, Outcome
from cauchynet.workflows.fleet.naming import DeviceId
from cauchynet.workflows.fleet.planning import FleetOptions, FleetPlan, plan_fleet
from cauchynet.workflows.fleet.result import Fleet
from cauchynet.workflows.fleet.verdict import verdict
from cauchynet.workflows.fleet.workers import on_cluster, on_cores


def fit_fleet(
    data: str | Path | pd.DataFrame,
    by: str | Sequence[str],
    *,
    output: PathLike | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    save_as: Literal["pt", "npz"] = "pt",
    reading: TableOptions | None = None,
    progress: bool = False,
    **options: Any,
) -> Fleet:
    """Fit one model for each device of a DataFrame or a table's file, as `cauchynet fit --by` does.

    by: the column of device ids, or several.
    output: a folder for the models and the summary, from which a later call resumes. Without one, nothing is written.
    jobs: the devices fitted at once; by default one for each core. `cluster` is a Dask scheduler's address instead.
    reading: how to read the table, such as its missing-value codes.
    options: the fields of `FitOptions`: columns such as `target` and `inputs`, and settings such as `max_error`.

    One device's fault stops no other, and raises nothing: look at the result's `ok` and `summary`.
    """
    fleet = FleetOptions(by, output, jobs, cluster, save_as)
    return run_fleet(plan_fleet(data, fleet, FitOptions(**options), reading or TableOptions()), progress)


def run_fleet(plan: FleetPlan, progress: bool = False) -> Fleet:
    folder, options = plan.folder, plan.options
    unsaved: dict[DeviceId, Model] = {}
    done = folder.outcomes if folder else {}
    if folder:
        folder.open()
    if plan.waiting:
        tasks = (
            DeviceTask(outcome, plan.table.take(plan.devices[outcome.device]), plan.job) for outcome in plan.waiting
        )
        jobs, cluster = min(options.jobs or joblib.cpu_count(), len(plan.waiting)), options.cluster
        with on_cluster(fit_device, tasks, cluster) if cluster else on_cores(fit_device, tasks, jobs) as results:
            for outcome, model in tqdm(
                results, total=len(plan.waiting), unit="device", leave=False, disable=not progress
            ):
                if folder:
                    folder.record(outcome, model)
                else:
                    done[outcome.device] = outcome
                    unsaved |= {outcome.device: model} if model else {}
    outcomes = [done[device] for device in plan.devices]
    if len(plan.nameless):
        message = f"these rows have no {listed(plan.by)}; the first is on line {plan.table.lines[plan.nameless[0]]}"
        outcomes.append(Outcome(("",) * len(plan.by), "", "", len(plan.nameless), FAILED, message))
    others = len(done) - len(plan.devices)
    fleet = Fleet(plan.by, outcomes, plan.table.notes, folder.path if folder else None, others, unsaved)
    if folder:
        write_table(fleet.summary, folder.path / SUMMARY)
    return fleet


@dataclass(frozen=True)
class DeviceTask:
    """All that a worker needs, so that it shares no files with this machine."""

    outcome: Outcome
    table: Table
    job: FitJob


def fit_device(task: DeviceTask) -> tuple[Outcome, Model | None]:
    """Never raises for a fault of one device: that would stop the rest."""
    try:
        status, message, figures, model = verdict(task.job, task.table)
    except CauchyNetError as error:
        return replace(task.outcome, status=FAILED, message=str(error)), None
    except Exception as error:
        return replace(task.outcome, status=FAILED, message=f"{type(error).__name__}: {error}", fingerprint=""), None
    return replace(task.outcome, status=status, message=message, figures=figures), model
