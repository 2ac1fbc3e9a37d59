"""Charts of a model beside the data."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from cauchynet.report.drawing import Chart, chart_figure, dots, label, log_where_wide, panels
from cauchynet.report.scoring import Scored
from cauchynet.report.style import ACCENT, DATA, MODEL, MUTED
from cauchynet.runtime.arrays import Array

DRAWN_INPUTS = 8
_BACKGROUND_ROWS = 60
_SWEEP_POINTS = 60


def draw_curve(axes: Axes, scored: Scored, output: int) -> None:
    """A model of one input, over its whole valid range, among the rows."""
    column, rows = scored.model.inputs[0], scored.drawn
    along = np.union1d(column.from_unit(np.linspace(-1, 1, 2000)), scored.x[rows, 0])
    dots(axes, scored.x[rows, 0], scored.measured[rows, output], MUTED, "measured")
    axes.lines[-1].set_markersize(axes.lines[-1].get_markersize() + 2.5)  # or the curve would hide them
    axes.plot(along, scored.model.evaluate(along[:, None])[:, output], color=MODEL, label="model")
    axes.set_ylabel(label(scored.model.outputs[output]))
    log_where_wide(axes, "x", along)
    log_where_wide(axes, "y", scored.measured[rows, output])
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2)


def draw_residuals(axes: Axes, scored: Scored, output: int, along: Array) -> None:
    """The residuals against one value for each drawn row, with the budget as a band."""
    factor = 100 if scored.model.relative else 1
    residuals = scored.residuals[scored.drawn, output]
    over = np.abs(residuals) > (np.inf if scored.budget is None else scored.budget)
    axes.axhline(0, color=MUTED, linewidth=0.8)
    dots(axes, along[~over], factor * residuals[~over], MODEL)
    if scored.budget is not None:
        band = f"budget ±{scored.amount(scored.budget, output)}"
        axes.axhspan(-factor * scored.budget, factor * scored.budget, color="#009e73", alpha=0.1, lw=0, label=band)
        dots(axes, along[over], factor * residuals[over], ACCENT, "over budget" if over.any() else None)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2)
    axes.set_ylabel(_residual_label(scored))
    log_where_wide(axes, "x", along)


def _residual_label(scored: Scored) -> str:
    return "predicted - measured" + " (%)" * scored.model.relative


def fit_chart(scored: Scored, output: int) -> Chart:
    """For one input the curve above its residuals; for more, each of the strongest inputs' effect."""
    model, chart = scored.model, Chart(f"The fit of {scored.model.output_names[output]}")
    if model.n_inputs == 1:
        with chart_figure(chart, 5.4) as figure:
            above, below = figure.subplots(2, sharex=True, height_ratios=(3, 2))
            draw_curve(above, scored, output)
            draw_residuals(below, scored, output, scored.x[scored.drawn, 0])
            above.set_title("Fit")
            below.set(title="Residuals", xlabel=label(model.inputs[0]))
        return chart
    effects = [_mean_effect(scored, input)[..., output] for input in range(model.n_inputs)]
    strongest = np.argsort([-np.ptp(effect) for effect in effects], kind="stable")[:DRAWN_INPUTS]
    columns = len(strongest) if len(strongest) <= 4 else -(-len(strongest) // 2)
    with chart_figure(chart, 2.7 * -(-len(strongest) // columns)) as figure:
        for place, (axes, input) in enumerate(
            zip(panels(figure, len(strongest), columns, True), strongest, strict=True)
        ):
            dots(axes, scored.x[scored.drawn, input], scored.measured[scored.drawn, output], MUTED)
            axes.plot(_sweep(scored, input), effects[input], color=MODEL, linewidth=2)
            axes.set(xlabel=label(model.inputs[input]), ylabel="" if place % columns else label(model.outputs[output]))
            log_where_wide(axes, "x", scored.x[scored.drawn, input])
    return chart


def _sweep(scored: Scored, input: int) -> Array:
    return scored.model.inputs[input].from_unit(np.linspace(-1, 1, _SWEEP_POINTS))


def _mean_effect(scored: Scored, input: int) -> Array:
    """[sweep, k]: the mean prediction over a sample of rows, as one input alone crosses its range."""
    background = scored.x[np.random.default_rng(0).integers(len(scored.x), size=_BACKGROUND_ROWS)]
    x = np.tile(background, (_SWEEP_POINTS, 1))
    x[:, input] = np.repeat(_sweep(scored, input), _BACKGROUND_ROWS)
    return np.asarray(scored.model.evaluate(x).reshape(_SWEEP_POINTS, _BACKGROUND_ROWS, -1).mean(axis=1))


def agreement_chart(scored: Scored, output: int) -> Chart:
    """Predicted against measured, the residuals against the prediction, and their spread."""
    chart = Chart(f"Predicted against measured {scored.model.output_names[output]}, and the residuals")
    measured, predicted = scored.measured[scored.drawn, output], scored.predicted[scored.drawn, output]
    several = scored.model.n_inputs > 1
    with chart_figure(chart, 3.3) as figure:
        against, *rest, spread = figure.subplots(1, 2 + several, width_ratios=(3, 4, 2.4) if several else None)
        ends = np.array([min(measured.min(), predicted.min()), max(measured.max(), predicted.max())])
        against.plot(ends, ends, color=DATA, linewidth=0.8)
        dots(against, measured, predicted, MODEL)
        against.set(title="Predicted against measured", xlabel="measured", ylabel="predicted")
        for which in "xy":
            log_where_wide(against, which, np.r_[measured, predicted])
        for axes in rest:
            draw_residuals(axes, scored, output, predicted)
            axes.set(title="Residuals", xlabel="predicted")
        residuals = scored.residuals[:, output] * (100 if scored.model.relative else 1)
        reach = np.abs(residuals).max() or 1.0
        spread.stairs(*np.histogram(residuals, 41, (-reach, reach)), fill=True, color=MODEL, alpha=0.75)
        spread.set(title="Spread of residuals", xlabel=_residual_label(scored), ylabel="rows")
        spread.locator_params(axis="x", nbins=2 if several else 4)
        spread.locator_params(axis="y", integer=True)
    return chart
