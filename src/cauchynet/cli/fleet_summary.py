"""What `cauchynet fit --by` prints before its fits, and after them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from cauchynet.runtime.formatting import listed, shown
from cauchynet.workflows.fleet.journal import FAILED, OK, SUMMARY, UNVERIFIED
from cauchynet.workflows.fleet.planning import FleetPlan
from cauchynet.workflows.fleet.result import Fleet

_LISTED_FAULTS = 10


def plan_lines(plan: FleetPlan) -> Iterator[str]:
    job, count = plan.job, len(plan.devices)
    yield f"{plan.table.source}: {count:,} devices; {listed(job.targets)} from {listed(job.inputs)}"
    yield from (f"  {note}" for note in plan.table.notes)
    if len(plan.waiting) < count:
        yield f"  {count - len(plan.waiting):,} done in an earlier run, with the same rows and options"


def result_lines(fleet: Fleet) -> Iterator[str]:
    counts = Counter(outcome.status for outcome in fleet.outcomes)
    yield f"{counts[OK]:,} ok, {counts[UNVERIFIED]:,} unverified, {counts[FAILED]:,} failed"
    for outcome in [outcome for outcome in fleet.outcomes if outcome.status != OK][:_LISTED_FAULTS]:
        yield f"  {shown(' '.join(outcome.device))}: {outcome.message}"
    if fleet.others:
        yield f"{fleet.others:,} devices of earlier runs are not in this table; their models are left as they were"
    if fleet.folder:
        yield f"Wrote the models to {fleet.folder}, and a row for each device to {fleet.folder / SUMMARY}"
