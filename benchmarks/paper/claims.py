"""The paper's claims, each with a verdict that follows from the measured runs by a fixed rule."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from benchmarks.paper.experiments import (
    ADAM,
    EQUAL,
    PRINTED,
    SIZES,
    WIDTHS,
    XAVIER,
    Comparison,
    Results,
    Sweeps,
)
from benchmarks.paper.networks import NETWORKS
from benchmarks.paper.recipes import AUTHORS_MAE
from benchmarks.paper.runs import Run, plot_grid
from benchmarks.paper.summaries import Measure, beats, best_network, listed, mean, median, paired_test
from benchmarks.paper.tasks import Task, peaks_task

HOLDS, FAILS, UNCLEAR = "Holds", "**Does not hold**", "Not shown"


class Claim(NamedTuple):
    text: str
    verdict: str
    evidence: str


def verdict(true: bool) -> str:
    return HOLDS if true else FAILS


def lower_than_all(runs: list[Run], rivals: Collection[list[Run]], measures: Sequence[Measure] = ("mae", "mse")) -> str:
    """Holds if significantly lower than every rival in every measure; fails if significantly higher in any."""
    tests = list(product(rivals, measures))
    if any(beats(rival, runs, measure) for rival, measure in tests):
        return FAILS
    return HOLDS if all(beats(runs, rival, measure) for rival, measure in tests) else UNCLEAR


def lowest_error(text: str, comparison: Comparison, names: tuple[str, ...] = tuple(NETWORKS)) -> Claim:
    ours = comparison[ADAM]
    best = min(names, key=lambda name: mean(comparison[name]))
    evidence = f"MAE {mean(ours):.3g} against {mean(comparison[best]):.3g} for {best}"
    undecided = [name for name in names if lower_than_all(ours, [comparison[name]]) == UNCLEAR]
    if undecided:
        evidence += f"; p ≥ 0.05 against {listed(undecided)}"
    return Claim(text, lower_than_all(ours, [comparison[name] for name in names]), evidence)


def converges_fastest(text: str, comparison: Comparison) -> Claim:
    loss = {name: median(comparison[name], "early_loss") for name in (ADAM, *NETWORKS)}
    rival = min(NETWORKS, key=loss.__getitem__)
    return Claim(
        text,
        lower_than_all(comparison[ADAM], [comparison[name] for name in NETWORKS], ["early_loss"]),
        f"median validation MSE after a quarter of the epochs: {loss[ADAM]:.3g} against {loss[rival]:.3g} for {rival}",
    )


def worst_on_grid(task: Task, runs: list[Run]) -> float:
    """The largest error on the plotting grid, for the median seed."""
    truths = (task.function(plot_grid(task.split(seed))) for seed in range(len(runs)))
    return float(np.median([np.abs(run.on_grid - truth).max() for run, truth in zip(runs, truths, strict=True)]))


def error_within(text: str, limit: float, task: Task, runs: list[Run]) -> Claim:
    worst = worst_on_grid(task, runs)
    evidence = f"largest error {worst:.3g} after {len(runs[0].losses):,} epochs (median seed)"
    return Claim(text, verdict(worst <= limit), evidence)


def experiment_claims(results: Results) -> Iterator[Claim]:
    of, tasks = results.comparisons, results.tasks
    yield lowest_error("It follows the spike better than a ReLU MLP", of["spike"], ("ReLU MLP",))
    yield lowest_error("Peaks: the lowest error of all networks", of["peaks"])
    yield converges_fastest("Peaks: it converges fastest", of["peaks"])
    yield lowest_error("Gaps: the lowest error of all networks", of["gaps"])
    yield lowest_error("Disk: the lowest error of all networks", of["disk"])
    yield error_within("Disk: errors stay within 0.0125", 0.0125, tasks["disk"], of["disk"][ADAM])
    yield lowest_error("Surface: the lowest error of all networks", of["surface"])
    surface = tasks["surface"]
    yield error_within(
        "Surface: errors stay within 0.006 after 500 epochs (tuned alike)", 0.006, surface, of["surface"][EQUAL]
    )
    yield error_within("The same, with the authors' longer run", 0.006, surface, of["surface"][ADAM])
    if "M4 trend" in of:
        yield lowest_error("M4 trend: the lowest error of all networks", of["M4 trend"])
        yield converges_fastest("M4 trend: it converges fastest", of["M4 trend"])


def general_claims(results: Results) -> Iterator[Claim]:
    of = results.comparisons
    share = {task: mean(runs[EQUAL]) / mean(runs[best_network(runs)]) for task, runs in of.items()}
    yield Claim(
        "Often 50% lower MAE than other networks (read as: on half the tasks, with equal epochs and tuning)",
        verdict(2 * sum(value <= 0.5 for value in share.values()) >= len(share)),
        "MAE over the best network's: " + listed(f"{task} {value:.2g}" for task, value in share.items()),
    )
    count = {name: runs[0].parameters for name, runs in of["peaks"].items()}
    smaller = [name for name in NETWORKS if count[name] <= count[ADAM]]
    yield Claim(
        "It has the fewest parameters (Table 3: 256)",
        verdict(not smaller),
        f"{count[ADAM]} real numbers; no larger: " + listed(f"{name} {count[name]}" for name in smaller),
    )
    excess = {task: mean(runs[PRINTED]) / AUTHORS_MAE[task] for task, runs in of.items() if task in AUTHORS_MAE}
    yield Claim(
        "Table 2 with the Xavier start gives the reported errors (within 2x)",
        verdict(max(excess.values()) <= 2),
        "MAE over the authors' figure: " + listed(f"{task} {value:,.0f}x" for task, value in excess.items()),
    )


def ablation_claims(sweeps: Sweeps) -> Iterator[Claim]:
    penalty, start = sweeps.penalty, sweeps.start
    best = min((value for value in penalty if value), key=lambda value: mean(penalty[value]))
    yield Claim(
        "Removing the imaginary penalty raises the error",
        lower_than_all(penalty[best], [penalty[0]]),
        f"MAE {mean(penalty[0]):.3g} without it, {mean(penalty[best]):.3g} at the best penalty, {best:g} "
        f"(p = {paired_test(penalty[0], penalty[best])[1]:.2g})",
    )
    yield Claim(
        "A penalty of 1 is best",
        lower_than_all(penalty[1], [runs for value, runs in penalty.items() if value not in (0, 1)]),
        f"MAE {mean(penalty[1]):.3g} at 1, {mean(penalty[best]):.3g} at {best:g}",
    )
    ellipse = min((name for name in start if name.startswith("ellipse")), key=lambda name: mean(start[name]))
    yield Claim(
        "Starting on an ellipse is a useful alternative to Xavier",
        lower_than_all(start[ellipse], [start[XAVIER]]),
        f"MAE {mean(start[ellipse]):.3g} for the best, {ellipse}, against {mean(start[XAVIER]):.3g}",
    )


def sensitivity_claims(sweeps: Sweeps) -> Iterator[Claim]:
    mse = {key: median(runs, "mse") for key, runs in sweeps.width_and_size.items()}
    falls = [mse[wide, size] < mse[narrow, size] for size in SIZES for narrow, wide in pairwise(WIDTHS)]
    yield Claim(
        "More units consistently lower the MSE",
        verdict(all(falls)),
        f"it falls in {sum(falls)} of {len(falls)} steps to the next width",
    )
    lowest = min(value / np.ptp(peaks_task(size).split(0).train.y) ** 2 for (_, size), value in mse.items())
    yield Claim(
        "Large models reach an MSE near 1e-6 (read as: under 1e-5, on a target scaled into [0, 1])",
        verdict(float(lowest) < 1e-5),
        f"lowest {lowest:.2g}",
    )
    grid = {key: median(runs, "mse") for key, runs in sweeps.rate_and_decay.items()}
    rate, decay = min(grid, key=grid.__getitem__)
    yield Claim(
        "Learning rate 0.01 with weight decay 1e-5 is best",
        verdict((rate, decay) == (0.01, 1e-5)),
        f"MSE {grid[0.01, 1e-5]:.3g}; the lowest is {grid[rate, decay]:.3g}, at {rate:g} and {decay:g}",
    )


def all_claims(results: Results) -> list[Claim]:
    sweeps = results.sweeps
    return [
        *experiment_claims(results),
        *general_claims(results),
        *ablation_claims(sweeps),
        *sensitivity_claims(sweeps),
    ]
