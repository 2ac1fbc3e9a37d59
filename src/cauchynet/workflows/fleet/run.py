"""`cauchynet fit --by`: splits the table, fits the devices that are not done, and writes the summary."""

from __future__ import annotations

import argparse
import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from cauchynet import __version__
from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.arrays import Indices
from cauchynet.runtime.formatting import listed, shown
from cauchynet.runtime.io.atomic import refuse_overwrite
from cauchynet.tables import Table, TableOptions, read_table, write_table
from cauchynet.train.data.names import unique_names
from cauchynet.workflows.fit import FitJob
from cauchynet.workflows.fleet.journal import FAILED, JOURNAL, MISSES, OK, SUMMARY, FleetFolder, Outcome
from cauchynet.workflows.fleet.naming import DeviceId, file_stems
from cauchynet.workflows.fleet.workers import on_cluster, on_cores

SOME_DEVICES_FAILED = 3
MAX_DEVICES = 1_000_000
FIGURES = ("hidden", "parameters", "bytes", "max_error", "rmse", "held_out_max_error", "held_out_rmse", "outliers")


@dataclass(frozen=True)
class Task:
    """All that a worker needs, so that it shares no files with this machine."""

    outcome: Outcome
    table: Table
    job: FitJob


def fit_fleet(args: argparse.Namespace) -> int:
    folder = FleetFolder(Path(args.output or "fleet"), f".{args.save_as}")
    for name in (SUMMARY, JOURNAL):
        refuse_overwrite(folder.path / name, args.data)
    table = read_table(args.data, TableOptions.from_args(args))
    by = table.columns(args.by)
    job = FitJob.of(table, args, exclude=by)
    devices, nameless = _split(table, by)
    print(f"{table.source}: {len(devices):,} devices; {listed(job.targets)} from {listed(job.inputs)}")
    for note in table.notes:
        print(f"  {note}")
    _fit_waiting(table, devices, job, folder, args)
    outcomes = [folder.outcomes[device] for device in devices]
    if len(nameless):
        message = f"these rows have no {listed(by)}; the first is on line {table.lines[nameless[0]]}"
        outcomes.append(Outcome(("",) * len(by), "", "", len(nameless), FAILED, message))
    write_table(_summary(outcomes, by), folder.path / SUMMARY)
    _report(outcomes, folder, others=len(folder.outcomes) - len(devices))
    return 0 if all(outcome.status == OK for outcome in outcomes) else SOME_DEVICES_FAILED


def _fit_waiting(
    table: Table, devices: dict[DeviceId, Indices], job: FitJob, folder: FleetFolder, args: argparse.Namespace
) -> None:
    """Fit each device that the folder does not already hold for the same rows and options."""
    numeric = [*job.inputs, *job.targets, *filter(None, [job.weights])]
    if not all(map(table.is_numeric, numeric)) or table.ambiguous.keys() & set(numeric):
        table.numbers(numeric)  # This fault is the whole table's, so it is raised here, once.
    table = table.select(list(dict.fromkeys([*numeric, *job.time])))
    stems = file_stems(devices, {device: outcome.stem for device, outcome in folder.outcomes.items()})
    waiting = [
        Outcome(device, stems[device], fingerprint, len(devices[device]))
        for device, fingerprint in _fingerprints(table, devices, job).items()
        if not folder.is_done(device, fingerprint)
    ]
    folder.open()
    if len(waiting) < len(devices):
        print(f"  {len(devices) - len(waiting):,} done in an earlier run, with the same rows and options")
    if not waiting:
        return
    tasks = (Task(outcome, table.take(devices[outcome.device]), job) for outcome in waiting)
    jobs = min(args.jobs or joblib.cpu_count(), len(waiting))
    with on_cluster(fit_device, tasks, args.cluster) if args.cluster else on_cores(fit_device, tasks, jobs) as results:
        for outcome, model in tqdm(results, total=len(waiting), unit="device", leave=False, disable=None):
            folder.record(outcome, model)


def fit_device(task: Task) -> tuple[Outcome, Model | None]:
    """Never raises for a fault of one device: that would stop the rest."""
    from cauchynet.train.fitting import UnreachableError

    try:
        model = task.job.fit(task.table)
    except UnreachableError as error:
        return replace(task.outcome, status=MISSES, message=str(error), figures={"max_error": error.reachable}), None
    except CauchyNetError as error:
        return replace(task.outcome, status=FAILED, message=str(error)), None
    except Exception as error:
        return replace(task.outcome, status=FAILED, message=f"{type(error).__name__}: {error}", fingerprint=""), None
    return replace(task.outcome, figures=_figures(model)), model


def _split(table: Table, by: Sequence[str]) -> tuple[dict[DeviceId, Indices], Indices]:
    """Each device's rows, in order of first appearance, and the rows that name no device."""
    labels = pd.DataFrame({name: table.labels(name) for name in by})
    is_named = (labels != "").all(axis=1).to_numpy()
    numbers = labels.groupby(list(by), sort=False).ngroup().to_numpy()
    rows = np.flatnonzero(is_named)
    rows = rows[np.argsort(numbers[rows], kind="stable")]
    starts = np.flatnonzero(np.diff(numbers[rows], prepend=-1))
    if 2 * len(starts) > len(rows) or not 0 < len(starts) <= MAX_DEVICES:
        raise CauchyNetError(
            f"--by {listed(by)} gives {len(starts):,} devices for {len(table):,} rows; "
            f"each device needs its id on several rows, and the limit is {MAX_DEVICES:,} devices"
        )
    ids = map(tuple, labels.iloc[rows[starts]].to_numpy())
    return dict(zip(ids, np.split(rows, starts[1:]), strict=True)), np.flatnonzero(~is_named)


def _fingerprints(table: Table, devices: dict[DeviceId, Indices], job: FitJob) -> dict[DeviceId, str]:
    """For each device, a hash of everything that its model depends on."""
    shared = repr((__version__, job, [table.units.get(name) for name in table.names])).encode()
    values = pd.util.hash_pandas_object(table.frame, index=False)
    rows_read = np.column_stack([values, *table.unreadable.values()])
    return {device: hashlib.sha256(shared + rows_read[rows].tobytes()).hexdigest() for device, rows in devices.items()}


def _figures(model: Model) -> dict[str, float]:
    """With several targets, each error is the worst target's."""
    figures = {"hidden": model.hidden, "parameters": model.n_params, "bytes": model.n_bytes}
    figures["outliers"] = model.notes["outlier_count"]
    for prefix, scores in (("", model.notes["fitted"]), ("held_out_", model.notes.get("validation"))):
        if scores:
            figures.update({prefix + name: max(scores[name]) for name in ("max_error", "rmse")})
    return {name: float(f"{value:.6g}") for name, value in figures.items()}


def _summary(outcomes: Sequence[Outcome], by: Sequence[str]) -> pd.DataFrame:
    rows = [
        [*o.device, o.status, o.file, o.rows, *((o.figures or {}).get(name, np.nan) for name in FIGURES), o.message]
        for o in outcomes
    ]
    own = ["status", "file", "rows", *FIGURES, "message"]
    return pd.DataFrame(rows, columns=unique_names([*own, *by])[len(own) :] + own)


def _report(outcomes: Sequence[Outcome], folder: FleetFolder, others: int) -> None:
    counts = Counter(outcome.status for outcome in outcomes)
    print(f"{counts[OK]:,} ok, {counts[MISSES]:,} miss the tolerance, {counts[FAILED]:,} failed")
    for outcome in [outcome for outcome in outcomes if outcome.status != OK][:10]:
        print(f"  {shown(' '.join(outcome.device))}: {outcome.message}")
    if others:
        print(f"{others:,} devices of earlier runs are not in this table; their models are left as they were")
    print(f"Wrote the models to {folder.path}, and a row for each device to {folder.path / SUMMARY}")
