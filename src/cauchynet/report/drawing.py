"""What the report's charts share: labels, dots and their way into the page."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cauchynet.report.style import plain_log_axis, styled_figure
from cauchynet.runtime import Column
from cauchynet.runtime.arrays import Array

WIDTH = 10.4  # inches, at about the page's own scale
_LONGEST_LABEL = 40
_VECTOR_DOTS = 400


@dataclass
class Chart:
    description: str
    address: str = ""  # a data: address, so that nothing in the picture can act on the page


@contextmanager
def chart_figure(chart: Chart, height: float, width: float = WIDTH) -> Iterator[Figure]:
    """A figure that becomes the chart's picture when the block ends."""
    # The browser sets the text, since it has fonts for every script.
    with styled_figure(width, height) as figure, matplotlib.rc_context({"svg.fonttype": "none"}):
        yield figure
        picture = io.BytesIO()
        figure.savefig(picture, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    chart.address = "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()


def label(column: Column) -> str:
    """Name and unit, short enough for an axis, and with no character that XML forbids."""
    text = column.name if not column.unit or column.unit in column.name else f"{column.name} ({column.unit})"
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def dots(axes: Axes, x: Array, y: Array, colour: str, name: str | None = None) -> None:
    many = len(x) > _VECTOR_DOTS
    size, alpha = float(np.clip(110 / np.sqrt(len(x) + 1) / 2, 1.8, 5)), 0.5 if many else 0.8
    axes.plot(x, y, "o", color=colour, markersize=size, markeredgewidth=0, alpha=alpha, rasterized=many, label=name)


def log_where_wide(axes: Axes, which: str, values: Array) -> None:
    """Use a logarithmic x or y axis for values that span decades and crowd at the low end."""
    if values.min() > 0 and values.max() > 30 * np.median(values):
        use_log(axes, which)


def use_log(axes: Axes, which: str) -> None:
    axes.set(**{f"{which}scale": "log"})
    axes.autoscale_view()
    plain_log_axis(axes.xaxis if which == "x" else axes.yaxis)


def panels(figure: Figure, count: int, columns: int, sharey: bool = False) -> list[Axes]:
    grid = figure.subplots(-(-count // columns), columns, squeeze=False, sharey=sharey).ravel()
    for unused in grid[count:]:
        unused.remove()
    return list(grid[:count])
