"""The one look of every figure, and saving a figure."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, LogLocator

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.io.atomic import atomic_path

# The colours are Okabe and Ito's, which stay apart under colour blindness.
DATA = "#475569"
MODEL = "#0072b2"
ACCENT = "#d55e00"
MUTED = "#94a3b8"
PALETTE = (MODEL, ACCENT, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
FORMATS = ("png", "svg", "pdf")

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a column may be called "$ per $"
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 9.5,
    "text.color": "#1e293b",
    "axes.labelcolor": "#334155",
    "axes.edgecolor": MUTED,
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=PALETTE),
    "grid.color": "#e8edf3",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": DATA,
    "ytick.labelcolor": DATA,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "date.converter": "concise",
    "savefig.dpi": 150,
    "agg.path.chunksize": 10_000,
    "svg.hashsalt": "cauchynet",
}


@contextmanager
def styled_figure(width: float, height: float) -> Iterator[Figure]:
    """A figure of this size in inches. Draw and save it inside the block, where the style holds.

    Log axes need `plain_log_axis`, since their usual labels are mathtext.
    """
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Figure(figsize=(width, height), layout="constrained")


def plain_log_axis(axis: Any) -> None:
    """Label a logarithmic axis, such as `axes.yaxis`, with plain numbers."""
    low, high = sorted(axis.get_view_interval())
    if high < 100 * low:  # powers of ten alone would be too few
        axis.set_major_locator(AutoLocator() if high < 5 * low else LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def plot_format(path: str | Path) -> str:
    """The picture format that a file name asks for. Call it before long work, so that a wrong name fails early."""
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in FORMATS:
        raise CauchyNetError(f"cannot tell the picture format of {path}: end the name in .png, .svg or .pdf")
    return suffix


@contextmanager
def saved_figure(path: str | Path, width: float, height: float) -> Iterator[Figure]:
    """A styled figure that is written to `path`, whole or not at all, when the block ends."""
    kind = plot_format(path)
    with styled_figure(width, height) as figure:
        yield figure
        with atomic_path(path) as temporary:
            figure.savefig(temporary, format=kind)
