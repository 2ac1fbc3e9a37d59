"""Charts of a model's own numbers: its poles, or its series."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from cauchynet.report.drawing import Chart, chart_figure, label, panels, use_log
from cauchynet.report.fit_charts import DRAWN_INPUTS
from cauchynet.report.style import ACCENT, DATA, MODEL, MUTED
from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Array

_VIEWS = (4.0, 30.0)  # half ranges from the centre; the view widens only to take in the nearest pole
_DRAWN_SERIES = 12


def ellipse_sizes(model: Model) -> Array:
    """[h, m]: the rho of the Bernstein ellipse through each pole; 1 is the input range itself."""
    poles = model.core.poles
    return np.asarray(np.exp(np.abs(np.arccosh(poles).real)))


def poles_chart(model: Model) -> Chart:
    """The inputs whose poles come nearest, each scaled to [-1, 1]."""
    sizes, chart = ellipse_sizes(model), Chart("The poles in the complex plane")
    nearest = np.sort(np.argsort(sizes.min(axis=0))[:DRAWN_INPUTS])
    columns = len(nearest) if len(nearest) <= 4 else -(-len(nearest) // 2)
    lone = len(nearest) == 1
    with chart_figure(chart, 3.8 if lone else 2.7 * -(-len(nearest) // columns), 5.6 if lone else 10.4) as figure:
        for axes, input in zip(panels(figure, len(nearest), columns), nearest, strict=True):
            _draw_poles(axes, model.core.poles[:, input], sizes[:, input].min())
            column = model.inputs[input]
            axes.set_title(label(column) + ", logarithmic" * (column.origin is not None), fontsize=9.5)
    return chart


def _draw_poles(axes: Axes, poles: Array, size: float) -> None:
    near = poles[np.abs(poles) < np.clip(1.5 * np.abs(poles).min(), *_VIEWS)]
    axes.plot([-1, 1], [0, 0], color=MODEL, linewidth=3, solid_capstyle="butt")
    if len(near):
        circle = size * np.exp(1j * np.linspace(0, 2 * np.pi, 200))
        ellipse = (circle + 1 / circle) / 2
        axes.plot(ellipse.real, ellipse.imag, color=DATA, linewidth=0.8, linestyle="--")
    axes.plot(near.real, -near.imag, "x", color=MUTED, markersize=5)
    axes.plot(near.real, near.imag, "x", color=ACCENT, markersize=7, markeredgewidth=1.6)
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.1)
    if len(near) < len(poles):
        axes.set_xlabel(f"{len(poles) - len(near)} of {len(poles)} lie far outside this view")


def series_chart(coefficients: Array) -> Chart:
    chart = Chart("The size of each Chebyshev coefficient")
    sizes = np.abs(coefficients)
    degrees = ((sizes > 0) * np.arange(sizes.shape[1])).max(axis=1)
    with chart_figure(chart, 3.2) as figure:
        axes = figure.subplots()
        for series in sizes[np.argsort(-degrees)[:_DRAWN_SERIES]]:
            axes.plot(np.flatnonzero(series), series[series > 0], "o-", markersize=4, linewidth=0.8)
        axes.set(xlabel="degree", ylabel="size of the coefficient")
        axes.locator_params(axis="x", integer=True)
        if sizes.any():
            use_log(axes, "y")
    return chart
