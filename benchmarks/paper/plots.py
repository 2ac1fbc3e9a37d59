"""The page's three figures: fits with residuals, error maps, and loss curves."""

import io
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from PIL import Image

from benchmarks.paper.experiments import AAA, ADAM, DEFAULT, EQUAL, PRINTED, SPLINE, Comparison, Results
from benchmarks.paper.networks import NETWORKS
from benchmarks.paper.runs import plot_grid
from benchmarks.paper.summaries import best_network
from benchmarks.paper.tasks import DISK_RADIUS, GAP_HALF_WIDTH, Task, turning_points

MLP = "ReLU MLP"
COLOURS = {DEFAULT: "#0060c0", ADAM: "#e06000", EQUAL: "#000000", PRINTED: "#999999", SPLINE: "#009e73", AAA: "#cc79a7"}
COLOURS |= dict(zip(NETWORKS, ["#8c564b", "C2", "C4", "C3", "C9", "C8", "C6", "C0"], strict=True))
SMALLEST_SHOWN = 1e-14


def draw_fit(above: Axes, below: Axes, task: Task, comparison: Comparison) -> None:
    split = task.split(0)
    grid = plot_grid(split)
    truth = task.function(grid)
    above.plot(*split.train, ".", color="black", markersize=2.5, zorder=3, label="Training rows")
    for name in (MLP, ADAM, DEFAULT):
        above.plot(grid, comparison[name][0].on_grid, color=COLOURS[name], label=name)
    for name in (MLP, AAA, SPLINE, ADAM, DEFAULT):
        residual = np.abs(comparison[name][0].on_grid - truth)
        # Interpolants are exact on the training rows: leave those out, and draw the largest of each four points.
        residual[np.isin(grid[:, 0], split.train.x)] = np.nan
        below.semilogy(grid[::4], np.fmax.reduce(residual.reshape(-1, 4), axis=1), color=COLOURS[name], label=name)
    above.set_title(task.name)
    for point in turning_points() if task.name == "gaps" else ():
        for axes in (above, below):
            axes.axvspan(point - GAP_HALF_WIDTH, point + GAP_HALF_WIDTH, color="0.92", linewidth=0)


def fits(results: Results) -> Figure:
    tasks = [task for task in results.tasks.values() if task.inputs == 1]
    figure = Figure(figsize=(11, 5), layout="constrained")
    panels = figure.subplots(2, len(tasks), sharex="col")
    for task, (above, below) in zip(tasks, panels.T, strict=True):
        draw_fit(above, below, task, results.comparisons[task.name])
    panels[0, 0].set_ylabel("value")
    panels[1, 0].set_ylabel("absolute residual")
    figure.legend(handles=[panels[0, 0].lines[0], *panels[1, 0].lines], loc="outside lower center", ncols=6)
    return figure


def error_maps(results: Results) -> Figure:
    figure = Figure(figsize=(10, 4.9), layout="compressed")
    panels = figure.subplots(2, 4, sharex="row", sharey="row")
    for task, row in zip((results.tasks["disk"], results.tasks["surface"]), panels, strict=True):
        comparison, grid = results.comparisons[task.name], plot_grid(task.split(0))
        side = round(len(grid) ** 0.5)
        for name, axes in zip((best_network(comparison), ADAM, SPLINE, DEFAULT), row, strict=True):
            error = np.abs(comparison[name][0].on_grid - task.function(grid)) + SMALLEST_SHOWN
            image = axes.pcolormesh(*grid.T.reshape(2, side, side), error.reshape(side, side), norm=LogNorm(1e-9, 0.1))
            axes.set(title=f"{task.name}: {name}", aspect="equal")
            if task.name == "disk":
                axes.add_patch(Circle((0, 0), DISK_RADIUS, fill=False, color="white"))
    figure.colorbar(image, ax=panels, label="absolute error", extend="both")
    return figure


def losses(results: Results) -> Figure:
    figure = Figure(figsize=(11, 6), layout="constrained")
    panels = figure.subplots(2, 3).ravel()
    for (task, comparison), axes in zip(results.comparisons.items(), panels, strict=False):
        for name in (*NETWORKS, PRINTED, EQUAL, ADAM):
            train, validation = np.median([run.losses for run in comparison[name]], axis=0).T
            epochs = np.unique(np.geomspace(1, len(train), 80).round().astype(int))
            axes.loglog(
                epochs, validation[epochs - 1], color=COLOURS[name], label=name, lw=0.7 if name in NETWORKS else 1.6
            )
            if name == ADAM:
                axes.loglog(epochs, train[epochs - 1], ":", color=COLOURS[name])
        axes.set(title=task, xlabel="epoch", ylabel="MSE")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure


def save_plots(results: Results, folder: Path) -> None:
    with rc_context({"font.size": 8, "lines.linewidth": 1, "legend.frameon": False, "xtick.minor.visible": False}):
        for name, draw in {"fits": fits, "error-maps": error_maps, "losses": losses}.items():
            drawn = io.BytesIO()
            draw(results).savefig(drawn, dpi=100)
            # A palette makes the file about a third of the size.
            palette = Image.open(drawn).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
            palette.save(folder / f"paper-{name}.png", optimize=True)
