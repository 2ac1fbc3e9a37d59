"""Filling page.md with the measured tables and the verdicts that follow from them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from benchmarks.common import geometric_mean, markdown_table
from benchmarks.paper.claims import all_claims
from benchmarks.paper.experiments import AAA, ADAM, DEFAULT, EQUAL, SPLINE, Comparison, Results
from benchmarks.paper.networks import NETWORKS
from benchmarks.paper.recipes import AUTHORS_MAE
from benchmarks.paper.runs import Run
from benchmarks.paper.summaries import beats, best_network, listed, mean, median, paired_test

WANTED_GAIN = {"peaks": 100, "gaps": 100, "disk": 100, "surface": 100, "M4 trend": 3}
WANTED_SPEEDUP = 20


def times(ratio: float) -> str:
    return f"{float(f'{ratio:.3g}'):,.10g}x"


def against(reached: float, wanted: float) -> str:
    return "met" if reached >= wanted else f"**missed** by {times(wanted / reached)}"


def with_figures(results: Results) -> dict[str, Comparison]:
    return {task: runs for task, runs in results.comparisons.items() if task in AUTHORS_MAE}


def reproduction_table(results: Results) -> str:
    rows = []
    for task, runs in with_figures(results).items():
        ratio = mean(runs[ADAM]) / AUTHORS_MAE[task]
        rows.append([task, AUTHORS_MAE[task], mean(runs[ADAM]), median(runs[ADAM]), times(ratio), against(2, ratio)])
    return markdown_table(["Task", "Authors' MAE", "Mean here", "Median here", "Mean over theirs", "At most 2x"], rows)


def gain_table(comparisons: dict[str, Comparison]) -> str:
    rows = []
    for task, runs in comparisons.items():
        adam, default, wanted = runs[ADAM], runs[DEFAULT], WANTED_GAIN[task]
        gain = mean(adam) / mean(default)
        rows.append(
            [
                task,
                mean(default),
                times(gain),
                f"{wanted}x: {against(gain, wanted)}",
                times(median(adam) / median(default)),
                f"{max(run.parameters for run in default)} of {adam[0].parameters}",
                times(mean(adam, "cpu_seconds") / mean(default, "cpu_seconds")),
            ]
        )
    header = ["Task", "Mean MAE", "Lower than Adam's by", "Aim", "By medians", "Most parameters", "Speed over Adam's"]
    return markdown_table(header, rows)


def speed_summary(results: Results) -> str:
    speedup = geometric_mean(
        mean(runs[ADAM], "cpu_seconds") / mean(runs[DEFAULT], "cpu_seconds") for runs in with_figures(results).values()
    )
    by_clock = geometric_mean(adam.wall_seconds / ours.wall_seconds for adam, ours in results.side_by_side.values())
    return (
        f"In the geometric mean the default fit runs at {times(speedup)} the speed of the authors' recipe, in CPU "
        f"seconds (aim {WANTED_SPEEDUP}x: {against(speedup, WANTED_SPEEDUP)}). Timed back to back by the clock, on "
        f"the first seed, it runs at {times(by_clock)}."
    )


def share_near_kink(results: Results) -> str:
    """How much of the default fit's error on the peaks lies beside the corner at x = 0."""
    task, runs = results.tasks["peaks"], results.comparisons["peaks"][DEFAULT]
    errors = np.abs([run.errors for run in runs])
    near = np.array([np.abs(task.split(seed).test.x[:, 0]) < 0.1 for seed in range(len(runs))])
    return f"{errors[near].sum() / errors.sum():.0%}"


def winner(runs: Comparison, rival: str) -> str:
    if rival not in runs:
        return "one input only"
    ratio = geometric_mean(ours.mae / theirs.mae for ours, theirs in zip(runs[DEFAULT], runs[rival], strict=False))
    if beats(runs[rival], runs[DEFAULT]):
        return f"**{rival} wins** by {times(ratio)}"
    return (
        f"default fit wins by {times(1 / ratio)}" if beats(runs[DEFAULT], runs[rival]) else "no significant difference"
    )


def classical_table(results: Results) -> str:
    rows = [
        [
            task,
            winner(runs, SPLINE),
            winner(runs, AAA),
            f"{best_network(runs)}: {winner(runs, best_network(runs))}",
            listed(name for name in (SPLINE, AAA) if name in runs and beats(runs[name], runs[ADAM])),
        ]
        for task, runs in results.comparisons.items()
    ]
    return markdown_table(["Task", "Against the spline", "Against AAA", "Against the best network", "Beat Adam"], rows)


def p_values(runs: Sequence[Run], reference: Sequence[Run]) -> str:
    if runs is reference:
        return ""
    lower, p = paired_test(runs, reference)
    return f"{'▼' if lower else '▲'} {p:.1g} / {paired_test(runs, reference, 'mse')[1]:.1g}"


def comparison_table(comparison: Comparison) -> str:
    rows = [
        [
            name,
            len(runs),
            mean(runs),
            median(runs),
            mean(runs, "mse"),
            round(mean(runs, "parameters")),
            mean(runs, "cpu_seconds"),
            p_values(runs, comparison[ADAM]),
            p_values(runs, comparison[DEFAULT]),
        ]
        for name, runs in sorted(comparison.items(), key=lambda item: mean(item[1]))
    ]
    header = [
        "Model",
        "Seeds",
        "MAE",
        "Median MAE",
        "MSE",
        "Parameters",
        "CPU s",
        "p, authors' recipe",
        "p, default fit",
    ]
    return markdown_table(header, rows)


def tuning_table(results: Results) -> str:
    def chosen(settings: Mapping[str, Any]) -> str:
        gain = settings["gain"] if "gain" in settings else 0.5 / settings["radii"][1]
        return f"{settings['learning_rate']:g}, {gain:g}"

    rows = [
        [name, *(chosen(runs[name][0].settings) for runs in results.comparisons.values())]
        for name in (EQUAL, *NETWORKS)
    ]
    return markdown_table(["Rate, gain", *results.comparisons], rows)


def sweep_table(title: str, sweep: Mapping[Any, list[Run]]) -> str:
    rows = [["MAE", *map(mean, sweep.values())], ["MSE", *(mean(runs, "mse") for runs in sweep.values())]]
    return markdown_table([title, *sweep], rows)


def grid_table(title: str, sweep: Mapping[Any, list[Run]]) -> str:
    downs, acrosses = (list(dict.fromkeys(axis)) for axis in zip(*sweep, strict=True))
    rows = [[down, *(median(sweep[down, across], "mse") for across in acrosses)] for down in downs]
    return markdown_table([title, *acrosses], rows)


def render(results: Results, command: str, hardware: str) -> str:
    sweeps = results.sweeps
    return Template(Path(__file__).with_name("page.md").read_text(encoding="utf-8")).substitute(
        command=command,
        hardware=hardware,
        seeds=results.effort.seeds,
        slow_seeds=results.effort.slow_seeds,
        epochs=listed(f"{name} {task.epochs}" for name, task in results.tasks.items()),
        reproduction=reproduction_table(results),
        gains=gain_table(with_figures(results)),
        fresh_gains=gain_table(results.fresh_seeds),
        speed=speed_summary(results),
        near_kink=share_near_kink(results),
        classical=classical_table(results),
        claims=markdown_table(["Claim", "Verdict", "Measured"], all_claims(results)),
        comparisons="\n\n".join(
            f"### {task[0].upper()}{task[1:]}\n\n{comparison_table(runs)}" for task, runs in results.comparisons.items()
        ),
        tuning=tuning_table(results),
        penalty=sweep_table("Imaginary penalty", sweeps.penalty),
        start=sweep_table("Poles start from", sweeps.start),
        width_and_size=grid_table("Units (down), points (across)", sweeps.width_and_size),
        rate_and_decay=grid_table("Learning rate (down), weight decay (across)", sweeps.rate_and_decay),
    )
