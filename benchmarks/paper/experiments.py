"""What is run: every model on every task, the sweeps of Experiment 5, and the side-by-side timing."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

from benchmarks.paper.baselines import fit_aaa, fit_network, fit_spline
from benchmarks.paper.networks import NETWORKS, SLOW
from benchmarks.paper.recipes import AUTHORS_MAE, RELEASED, as_printed, fit_default, like_a_baseline, released
from benchmarks.paper.runs import Fitter, Run, Runner
from benchmarks.paper.tasks import Task, peaks_task

DEFAULT = "Default fit"
ADAM = "Adam, authors' recipe"
PRINTED = "Adam, as printed"
EQUAL = "Adam, tuned alike"
SPLINE = "Cubic spline"
AAA = "AAA"

PENALTIES = (0.0, 0.1, 0.3, 0.5, 1.0, 1.5)
WIDTHS = (32, 64, 128, 256, 612, 1224)
SIZES = (100, 300, 600, 1200)
LEARNING_RATES = (0.001, 0.01, 0.1)
WEIGHT_DECAYS = (0.0, 1e-5, 1e-4)
XAVIER = "Xavier"
STARTS: dict[str, dict[str, Any]] = {
    XAVIER: {"pole_spread": None},
    "standard normal": {},
    **{
        f"ellipse {real:g}, {imaginary:g}": {"init": "ellipse", "pole_spread": None, "radii": (real, imaginary)}
        for real, imaginary in [(6.28, 1.0), (1.5, 0.5), (1.1, 0.1)]
    },
}

Comparison = dict[str, list[Run]]  # by model, one run per seed


@dataclass(frozen=True)
class Effort:
    seeds: int
    slow_seeds: int
    most_epochs: int
    most_parameters: int  # of the default fit, which is also held to half of what the authors' recipe has

    def shorten(self, task: Task) -> Task:
        return replace(task, epochs=min(task.epochs, self.most_epochs))

    def adam(self, task: Task, **changes: Any) -> Fitter:
        return released(task, epochs=min(RELEASED[task.name]["epochs"], self.most_epochs), **changes)

    def default(self, task: Task) -> Fitter:
        half = RELEASED[task.name].get("hidden", 128) * (task.inputs + 1)
        return partial(fit_default, max_params=min(half, self.most_parameters))


FULL = Effort(seeds=10, slow_seeds=3, most_epochs=20_000, most_parameters=384)
QUICK = Effort(seeds=2, slow_seeds=2, most_epochs=1, most_parameters=24)


@dataclass(frozen=True)
class Sweeps:
    penalty: dict[float, list[Run]]
    start: dict[str, list[Run]]
    width_and_size: dict[tuple[int, int], list[Run]]
    rate_and_decay: dict[tuple[float, float], list[Run]]


@dataclass(frozen=True)
class Results:
    effort: Effort
    tasks: dict[str, Task]
    comparisons: dict[str, Comparison]
    fresh_seeds: dict[str, Comparison]
    sweeps: Sweeps
    side_by_side: dict[str, tuple[Run, Run]]  # Adam, then the default fit


def compare(task: Task, effort: Effort, runner: Runner) -> Comparison:
    runs = {
        DEFAULT: runner.seeds(task, effort.default(task), effort.seeds),
        ADAM: runner.seeds(task, effort.adam(task), effort.seeds),
        PRINTED: runner.seeds(task, as_printed(task), effort.seeds),
        EQUAL: runner.tuned(task, partial(like_a_baseline, task), effort.seeds),
    }
    for name in NETWORKS:
        build = partial(partial, fit_network, name=name, epochs=task.epochs)
        runs[name] = runner.tuned(task, build, effort.slow_seeds if name in SLOW else effort.seeds)
    runs[SPLINE] = runner.seeds(task, partial(fit_spline), effort.seeds)
    if task.inputs == 1:
        runs[AAA] = runner.seeds(task, partial(fit_aaa), effort.seeds)
    return runs


def on_fresh_seeds(tasks: list[Task], effort: Effort, runner: Runner) -> dict[str, Comparison]:
    """Adam and the default fit on as many seeds again, for the tasks on which Adam is cheap."""
    seeds = range(effort.seeds, 2 * effort.seeds)
    return {
        task.name: {
            name: [runner.run(task, fitter, seed) for seed in seeds]
            for name, fitter in {ADAM: effort.adam(task), DEFAULT: effort.default(task)}.items()
        }
        for task in tasks
        if task.name in AUTHORS_MAE and task.inputs == 1
    }


def sweep(effort: Effort, runner: Runner) -> Sweeps:
    def varied(points: int = 300, seeds: int = effort.seeds, **changes: Any) -> list[Run]:
        task = peaks_task(points)
        return runner.seeds(task, effort.adam(task, **changes), seeds)

    return Sweeps(
        penalty={penalty: varied(imaginary_penalty=penalty) for penalty in PENALTIES},
        start={name: varied(**changes) for name, changes in STARTS.items()},
        width_and_size={
            (width, size): varied(size, effort.slow_seeds, hidden=width) for width, size in product(WIDTHS, SIZES)
        },
        rate_and_decay={
            (rate, decay): varied(learning_rate=rate, weight_decay=decay)
            for rate, decay in product(LEARNING_RATES, WEIGHT_DECAYS)
        },
    )


def time_side_by_side(tasks: list[Task], effort: Effort, runner: Runner) -> dict[str, tuple[Run, Run]]:
    """The first seed again, each pair back to back, filed apart from runs that may have been made days apart."""
    apart = Runner(runner.cache / "side_by_side")
    return {
        task.name: (apart.run(task, effort.adam(task), 0), apart.run(task, effort.default(task), 0))
        for task in tasks
        if task.name in AUTHORS_MAE
    }


def warm_up() -> None:
    """Pay for imports and first calls before anything is timed."""
    task = QUICK.shorten(peaks_task(20))
    train, validation, _ = task.split(0)
    fitters = [QUICK.adam(task), QUICK.default(task)]
    fitters += [partial(fit_network, name=name, epochs=1, learning_rate=0.01, gain=1.0) for name in NETWORKS]
    for fitter in fitters:
        fitter(train, validation, 0).predict(validation.x)


def run_everything(tasks: list[Task], effort: Effort, runner: Runner) -> Results:
    warm_up()
    tasks = [effort.shorten(task) for task in tasks]
    comparisons = {}
    for task in tasks:
        print(f"{task.name}...", flush=True)
        comparisons[task.name] = compare(task, effort, runner)
    print("sweeps and timing...", flush=True)
    return Results(
        effort,
        {task.name: task for task in tasks},
        comparisons,
        on_fresh_seeds(tasks, effort, runner),
        sweep(effort, runner),
        time_side_by_side(tasks, effort, runner),
    )
