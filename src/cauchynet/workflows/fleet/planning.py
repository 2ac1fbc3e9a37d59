"""Split a table into devices, and find those that are still to be fitted."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from cauchynet.runtime import CauchyNetError
from cauchynet.runtime.arrays import Indices
from cauchynet.runtime.formatting import listed
from cauchynet.runtime.io.atomic import PathLike, refuse_overwrite
from cauchynet.tables import Table, TableOptions, read_table
from cauchynet.version import __version__
from cauchynet.workflows.fit import FitJob, FitOptions
from cauchynet.workflows.fleet.journal import JOURNAL, SUFFIXES, SUMMARY, FleetFolder, Outcome
from cauchynet.workflows.fleet.naming import DeviceId, file_stems

MAX_DEVICES = 1_000_000


@dataclass(frozen=True)
class FleetOptions:
    """`by` names the columns of ids. With no `output`, the models stay in memory, and nothing can resume."""

    by: str | Sequence[str]
    output: PathLike | None = None
    jobs: int | None = None
    cluster: str | None = None
    save_as: Literal["pt", "npz"] = "pt"

    def __post_init__(self) -> None:
        if not self.by:
            raise CauchyNetError("by must name the column of device ids")
        if self.jobs is not None and not (isinstance(self.jobs, Integral) and int(self.jobs) >= 1):
            raise CauchyNetError(f"jobs must be a whole number of at least 1, not {self.jobs!r}")
        if f".{self.save_as}" not in SUFFIXES:
            raise CauchyNetError(f"save_as must be 'pt' or 'npz', not {self.save_as!r}")


@dataclass(frozen=True)
class FleetPlan:
    options: FleetOptions
    table: Table  # of the columns that the job uses
    by: list[str]
    job: FitJob
    devices: dict[DeviceId, Indices]  # each one's rows
    nameless: Indices  # the rows that name no device
    waiting: list[Outcome]  # the devices that the folder does not hold for the same rows and options
    folder: FleetFolder | None


def plan_fleet(
    data: str | Path | pd.DataFrame, options: FleetOptions, fit: FitOptions, reading: TableOptions
) -> FleetPlan:
    """Nothing is fitted or written yet."""
    folder = None if options.output is None else FleetFolder(Path(options.output), f".{options.save_as}")
    if folder and isinstance(data, str | Path):
        for name in (SUMMARY, JOURNAL):
            refuse_overwrite(folder.path / name, data)
    table = read_table(data, reading)
    by = table.columns(options.by)
    job = FitJob.of(table, fit, exclude=by)
    devices, nameless = _split(table, by)
    numeric = [*job.inputs, *job.targets, *filter(None, [job.weights])]
    if not all(map(table.is_numeric, numeric)) or table.ambiguous.keys() & set(numeric):
        table.numbers(numeric)  # This fault is the whole table's, so it is raised here, once.
    table = table.select(list(dict.fromkeys([*numeric, *job.time])))
    stems = file_stems(devices, {device: outcome.stem for device, outcome in folder.outcomes.items()} if folder else {})
    waiting = [
        Outcome(device, stems[device], fingerprint, len(devices[device]))
        for device, fingerprint in _fingerprints(table, devices, job).items()
        if not (folder and folder.is_done(device, fingerprint))
    ]
    return FleetPlan(options, table, by, job, devices, nameless, waiting, folder)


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
