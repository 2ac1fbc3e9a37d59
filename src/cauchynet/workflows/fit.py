"""The columns and options of a fit, as the command line gives them."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from cauchynet.runtime import CauchyNetError, Column, Model
from cauchynet.tables import Table, choose_inputs, choose_targets, choose_time
from cauchynet.train.search.options import check_options

_PASSED_ON = ("hidden", "max_error", "max_params", "method", "seed", "relative", "warp", "validate")


@dataclass(frozen=True)
class FitJob:
    inputs: list[str]
    targets: list[str]
    weights: str | None
    time: list[str]  # the columns that order the rows
    options: dict[str, Any]

    @classmethod
    def of(cls, table: Table, args: argparse.Namespace, exclude: Sequence[str] = ()) -> FitJob:
        """Choose the columns, and note the choices in ``table.notes``."""
        check_options(args.hidden, args.max_error, args.max_params, args.method, args.seed, None)
        weights = table.column(args.weights) if args.weights else None
        targets = choose_targets(table, args.target)
        if weights in targets:
            raise CauchyNetError(f"{weights!r} cannot be both the weights and a target; name the target with --target")
        unused = [*exclude, *([weights] if weights else []), *(table.columns(args.time) if args.time else [])]
        inputs = choose_inputs(table, targets, args.inputs, exclude=unused)
        timeline = None if args.ordered is False else choose_time(table, args.time, exclude=[*targets, *exclude])
        options = {name: getattr(args, name) for name in _PASSED_ON} | {"ordered": bool(args.ordered)}
        if recipe := {name: value for name in ("epochs", "device") if (value := getattr(args, name)) is not None}:
            if args.method != "adam":
                raise CauchyNetError(f"--{next(iter(recipe))} applies only to --method adam")
            options["recipe"] = recipe
        return cls(inputs, targets, weights, timeline.columns if timeline else [], options)

    def fit(self, table: Table, progress: bool = False) -> Model:
        """Fit the table, or any part of it."""
        x, y = (dict(zip(names, table.numbers(names).T, strict=True)) for names in (self.inputs, self.targets))
        options = self.options.copy()
        options["sample_weight"] = table.numbers([self.weights]) if self.weights else None
        if self.time and (timeline := choose_time(table, ",".join(self.time))):
            options["ordered"] = timeline.values.rank(method="first", na_option="top").to_numpy()
        from cauchynet.train.fitting import fit  # only now, so that a bad table is refused without waiting for torch

        # The reader has dealt with missing-value codes, as the user's options said.
        model = fit(x, y, find_codes=False, progress=progress, **options)
        return model.replace(inputs=_with_units(model.inputs, table), outputs=_with_units(model.outputs, table))


def _with_units(columns: Sequence[Column], table: Table) -> list[Column]:
    return [replace(column, unit=table.units.get(column.name, "")) for column in columns]
