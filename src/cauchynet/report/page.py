"""Gather a report's numbers and charts, and fill in its page."""

from __future__ import annotations

from importlib.resources import files

import jinja2
import numpy as np

from cauchynet.report.core_charts import ellipse_sizes, poles_chart, series_chart
from cauchynet.report.costs import Costs
from cauchynet.report.drawing import Chart, label
from cauchynet.report.fit_charts import agreement_chart, fit_chart
from cauchynet.report.scoring import Scored
from cauchynet.report.sizes import TextTable, compare_sizes
from cauchynet.runtime import Model
from cauchynet.runtime.formatting import listed, rounded_up
from cauchynet.runtime.provenance import FromConversion
from cauchynet.version import __version__

DRAWN_OUTPUTS = 4
_WORST_ROWS = 5
_LISTED_INPUTS = 6
_LISTED_POLES = 10


def render_page(scored: Scored, costs: Costs | None, model_name: str, data_name: str) -> str:
    model = scored.model
    templates = jinja2.Environment(autoescape=True, trim_blocks=True)
    templates.filters["count"] = "{:,}".format
    drawn = list(enumerate(model.output_names[:DRAWN_OUTPUTS]))
    return templates.from_string(files("cauchynet.report").joinpath("page.html").read_text("utf-8")).render(
        title=f"{model_name} on {data_name}",
        model_name=model_name,
        data_name=data_name,
        version=__version__,
        model=model,
        scored=scored,
        costs=costs,
        outputs=listed(model.output_names, 3),
        inputs=listed(model.input_names, 3) if model.n_inputs <= 3 else f"{model.n_inputs} inputs",
        tiles=_tiles(scored),
        errors=_errors(scored),
        fits=[(name, [fit_chart(scored, output), agreement_chart(scored, output)]) for output, name in drawn],
        worst=_worst_rows(scored),
        sizes=compare_sizes(scored, _worst_output(scored, int(scored.worst_rows(1)[0]))),
        core_chart=_core_chart(model),
        poles=_poles(model),
        ranges=_ranges(scored),
    )


def _core_chart(model: Model) -> Chart | None:
    if len(model.core.poles):
        return poles_chart(model)
    return series_chart(series) if len(series := model.core.chebyshev_series) else None


def _tiles(scored: Scored) -> list[tuple[str, str, str]]:
    model = scored.model
    output = _worst_output(scored, int(scored.worst_rows(1)[0]))
    name, largest, root_mean_square, *_ = _errors(scored)[1 + output]
    where = f"of {name}" if model.n_outputs > 1 else "on this table"
    tiles = [
        *_field_error_tile(scored, output),
        ("Parameters", f"{model.n_params:,}", f"{model.kind}, {model.core.size}"),
        ("Weights", f"{model.n_bytes:,} B", "as float32"),
        ("Largest error", largest, where),
        ("RMS error", root_mean_square, where),
    ]
    if model.proven and model.error_bound is not None:
        title = "Conversion bound" if isinstance(model.provenance, FromConversion) else "Proven bound"
        bound = scored.amount(model.error_bound, spell=rounded_up)
        tiles.append((title, bound, f"from {model.provenance.reference}, in float64"))
    return tiles


def _field_error_tile(scored: Scored, output: int) -> list[tuple[str, str, str]]:
    model = scored.model
    if model.field_error is None and not model.has_readings:
        return []
    of_output = f" of {model.output_names[output]}" * (model.n_outputs > 1)
    return [("Field error", _field_error(scored, output), f"the largest to expect on fresh readings{of_output}")]


def _field_error(scored: Scored, output: int) -> str:
    errors = scored.model.field_error
    return "unknown" if errors is None else scored.amount(errors[output], output, rounded_up)


def _worst_output(scored: Scored, row: int) -> int:
    return int(np.abs(scored.residuals[row] / scored.scales).argmax())


def _errors(scored: Scored) -> TextTable:
    rows = [["Output", "Largest error", "RMS error", "Mean absolute error", "Bias", "Field error"]]
    for output, (name, residuals) in enumerate(zip(scored.model.output_names, scored.residuals.T, strict=True)):
        errors = np.abs(residuals).max(), np.sqrt(np.mean(residuals**2)), np.abs(residuals).mean(), residuals.mean()
        rows.append([name, *(scored.amount(error, output) for error in errors), _field_error(scored, output)])
    return rows


def _worst_rows(scored: Scored) -> TextTable:
    model = scored.model
    inputs = model.inputs if model.n_inputs <= _LISTED_INPUTS else ()
    which = ["Output"] * (model.n_outputs > 1)
    rows = [["Line of the file", *map(label, inputs), *which, "Measured", "Predicted", "Error"]]
    for row in scored.worst_rows(_WORST_ROWS):
        output = _worst_output(scored, row)
        rows.append(
            [
                f"{scored.lines[row]:,}",
                *(f"{value:.10g}" for value in scored.x[row, : len(inputs)]),
                *[model.output_names[output]] * len(which),
                f"{scored.measured[row, output]:.10g}",
                f"{scored.predicted[row, output]:.7g}",
                scored.amount(scored.residuals[row, output], output),
            ]
        )
    return rows


def _poles(model: Model) -> TextTable | None:
    """For one input, the nearest poles: in raw units, which on a logarithmic scale would say nothing."""
    if not len(model.core.poles) or model.n_inputs > 1:
        return None
    is_linear = model.inputs[0].origin is None
    sizes, poles = ellipse_sizes(model)[:, 0], (model.poles if is_linear else model.core.poles)[:, 0]
    nearest = np.argsort(sizes)[:_LISTED_POLES]
    rows = [[f"{poles[k].real:.5g}", f"±{abs(poles[k].imag):.3g}", f"{sizes[k]:.4g}"] for k in nearest]
    unit = f"in {label(model.inputs[0])}" if is_linear else "as drawn"
    return [[f"Real part, {unit}", "Imaginary part", "\N{GREEK SMALL LETTER RHO}"], *rows]


def _ranges(scored: Scored) -> TextTable:
    rows = [["Column", "Role", "Valid range", "In this table", "Scale", "Beyond the range"]]
    for role, columns, table in (
        ("input", scored.model.inputs, scored.x),
        ("output", scored.model.outputs, scored.measured),
    ):
        for column, values in zip(columns, table.T, strict=True):
            spans = (
                f"{low:.7g} to {high:.7g}" for low, high in ((column.low, column.high), (values.min(), values.max()))
            )
            scale = "linear" if column.origin is None else "logarithmic"
            rows.append([label(column), role, *spans, scale, "held at the edge" if column.hold else "not held"])
    return rows
