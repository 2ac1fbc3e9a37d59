"""Approximate a formula, or convert a model's file, and save the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.io.atomic import refuse_overwrite
from cauchynet.runtime.io.files import check_model_path
from cauchynet.runtime.loading import read_model
from cauchynet.train.approx.choices import APPROXIMATION_FORMS
from cauchynet.train.approx.conversion import convert, keeps_its_kind
from cauchynet.train.approx.expression import Formula, read_number
from cauchynet.train.approx.formulas import checked_interval, model_of
from cauchynet.train.approx.proven import FormulaTarget


@dataclass(frozen=True)
class ApproxOptions:
    formula: str
    on: Sequence[str]  # the two ends of the range, each a formula
    max_error: float
    form: str = "rational"


@dataclass(frozen=True)
class Approximated:
    target: FormulaTarget
    model: Model  # in the form that was asked for
    forms: dict[str, Model | CauchyNetError]  # every form, or why there is no model of it


@dataclass(frozen=True)
class Converted:
    source: Model
    model: Model
    is_same_function: bool  # the source was already of the kind that was asked for


def approximate_formula(options: ApproxOptions, output: Path | None) -> Approximated:
    if output:
        check_model_path(output)
    target = FormulaTarget(
        Formula(options.formula), *checked_interval([*map(read_number, options.on)]), options.max_error
    )
    model = model_of(target, options.form)
    if output:
        model.save(output)
    forms: dict[str, Model | CauchyNetError] = {}
    for form in APPROXIMATION_FORMS:
        try:
            forms[form] = model if form == options.form else model_of(target, form)
        except CauchyNetError as error:
            forms[form] = error
    return Approximated(target, model, forms)


def convert_file(source: Path, output: Path, form: str, max_error: float | None) -> Converted:
    check_model_path(output)
    refuse_overwrite(output, source)
    original = read_model(source)
    model = convert(original, max_error, form)
    model.save(output)
    return Converted(original, model, keeps_its_kind(original, form) and model.provenance == original.provenance)
