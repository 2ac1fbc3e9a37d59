"""Write the page about a model and a table."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from cauchynet.export.options import ExportOptions
from cauchynet.report.costs import measure_costs
from cauchynet.report.page import render_page
from cauchynet.report.scoring import Scored, score_table
from cauchynet.runtime.io.atomic import atomic_path
from cauchynet.runtime.loading import read_model
from cauchynet.tables import TableOptions, read_table
from cauchynet.workflows.outputs import check_outputs


@dataclass(frozen=True)
class ReportOptions:
    inputs: str | None = None  # the table's columns, where their names are not the model's
    target: str | None = None
    max_error: float | None = None
    costs: bool = True


@dataclass(frozen=True)
class WrittenReport:
    scored: Scored
    path: Path
    n_bytes: int


def write_report(
    model_path: Path, data: str, output: Path | None, options: ReportOptions, reading: TableOptions
) -> WrittenReport:
    """With no `output`, the page goes beside the model."""
    model, limit = read_model(model_path), ExportOptions(max_error=options.max_error)
    output = output or model_path.with_suffix(".html")
    check_outputs([output], model_path, data)
    table = read_table(data, reading)
    scored = score_table(model, table, options.inputs, options.target, options.max_error)
    costs = measure_costs(model, limit) if options.costs else None
    page = render_page(scored, costs, model_path.name, Path(table.source).name)
    with atomic_path(output) as temporary:
        return WrittenReport(scored, output, temporary.write_bytes(page.encode(errors="replace")))
