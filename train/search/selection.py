"""The default fit from end to end: outliers, warps, inputs and width."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cauchynet.runtime.arrays import Floats
from cauchynet.train.data.outliers import still_outliers, suspect_rows
from cauchynet.train.data.samples import Samples
from cauchynet.train.data.scaling import Scaling, plain_scaling, warped_scalings
from cauchynet.train.search.distillation import distilled
from cauchynet.train.search.ensemble import ensemble
from cauchynet.train.search.one_input import finished_curve
from cauchynet.train.search.relevance import without_idle_inputs
from cauchynet.train.search.solution import Solution
from cauchynet.train.search.width import NEARLY_EXACT, Goal, Search
from cauchynet.train.solver.candidate import Candidate, ScaledRows
from cauchynet.train.solver.thinning import POLISHING_ROWS, polished, random_rows, stand_ins

MOST_CURVE_UNITS, MOST_SEARCHED_PARAMS = 64, 600
WARP_COST, WARP_SHARE = 3.0, 0.03  # a warp must gain these nats, and remove this share of the error
WIDE_SPAN = 2e3  # the ratio within a target from which its small values matter as well as its large ones
HARMLESS_SHARE = 0.002  # of the rows of a surface: so few, wrongly left out, are not worth a second search
SCANT_ROWS = 12  # for each input
EXACT_ROWS = 100  # for each input; enough to decide a surface that has no noise


@dataclass(frozen=True)
class Settings:
    most_units: int
    seed: int
    warp: bool
    report: Callable[[str], None]
    values_size: bool  # False when the user has chosen the width

    def goal(self, rows: ScaledRows) -> Goal:
        if rows.inputs == 1:
            widest = min(MOST_CURVE_UNITS, max(2, len(np.unique(rows.z)) // 3))
        else:
            widest = max(4, min(MOST_SEARCHED_PARAMS, 2 * rows.y.size) // (2 * (rows.inputs + rows.outputs)))
        goal = Goal(min(widest, self.most_units), self.most_units, report=self.report)
        return goal if self.values_size else replace(goal, error_share=0)


def fit_least_squares(samples: Samples, settings: Settings) -> Solution:
    """Fit the samples, less those that stay outliers once a model without them is known."""
    plain = plain_scaling(samples)
    if plain.is_flat or not (suspects := suspect_rows(samples, np.random.default_rng(settings.seed))).any():
        return _solve(plain, settings)
    solution = _solve(plain_scaling(samples.take(~suspects)), settings)
    confirmed = suspects & still_outliers(samples, solution.scaling.model(solution.members).evaluate(samples.x))
    confirmed[confirmed] = solution.is_sure_against(samples.take(confirmed))
    if (suspects & ~confirmed).sum() > (0 if len(plain.active) == 1 else HARMLESS_SHARE * len(samples)):
        return _solve(plain_scaling(samples.take(~confirmed)), settings)
    return solution


def best_scaling(scalings: list[Scaling], begun: Callable[[Scaling], Search]) -> tuple[Scaling, Search]:
    """The first scaling, or the warped one that clearly beats it after a round of the search."""
    searches = [begun(scaling) for scaling in scalings]
    if len(scalings) == 1:
        return scalings[0], searches[0]
    plain = scalings[0]
    excusable = _error(plain, searches[0].best) * max(0.9, _span(plain.samples.y) / WIDE_SPAN)

    def merit(scaling: Scaling, search: Search) -> float:
        # The evidence also favours a warp that only evens out the noise, which is no gain in the user's error.
        if scaling.outputs != plain.outputs and _error(scaling, search.best) > excusable:
            return -np.inf
        sides = (scaling.inputs != plain.inputs) + (scaling.outputs != plain.outputs)
        cost = sides * (WARP_COST + WARP_SHARE * search.rows.y.size)
        return search.score(search.best) + scaling.log_jacobian * len(search.rows) / len(scaling.rows) - cost

    return max(zip(scalings, searches, strict=True), key=lambda pair: merit(*pair))


def _solve(plain: Scaling, settings: Settings) -> Solution:
    def begun(scaling: Scaling) -> Search:
        rng = np.random.default_rng(settings.seed)
        rows = stand_ins(scaling.rows, rng)
        search = Search(rows, settings.goal(rows), rng)
        search.begin()
        return search

    if plain.is_flat:
        search = Search(plain.rows, Goal(0, 0), np.random.default_rng(settings.seed))
        return Solution(plain, search, [search.best])
    scaling, search = best_scaling(
        [plain, *(warped_scalings(plain, with_targets=True) if settings.warp else [])], begun
    )
    search = _on_fewer_rows(search)
    search.finish()
    # With so few rows, a network's neglect of an input is no sign that the input is idle.
    is_scant = not search.is_curve and len(search.rows) < SCANT_ROWS * search.rows.inputs
    if is_scant and (copy := distilled(search)):
        return Solution(scaling, search, [copy.network], copy)
    search, kept = without_idle_inputs(search)
    if len(kept) < len(scaling.active):
        scaling = replace(scaling, active=scaling.active[kept])
    if search.is_curve:
        search, best = finished_curve(scaling.rows, search)
        return Solution(scaling, search, [best])
    if not is_scant and (copy := distilled(search)):
        return Solution(scaling, search, [copy.network], copy)
    search.narrow_down()
    members = [search.best] if len(scaling.rows) > POLISHING_ROWS else ensemble(search)
    if len(search.rows) < len(scaling.rows):
        members = [polished(scaling.rows, member, search.rng) for member in members]
    return Solution(scaling, search, members)


def _on_fewer_rows(search: Search) -> Search:
    """For a surface that looks free of noise, a search of some rows, if what it finds fits the others as well."""
    rows, count = search.rows, EXACT_ROWS * search.rows.inputs
    if search.is_curve or search.best.noise.max() > NEARLY_EXACT or len(rows) < 2 * count:
        return search
    quick = Search(random_rows(rows, count, search.rng), search.goal, search.rng)
    quick.try_out([search.best, quick.fresh(min(search.best.hidden + 2, search.goal.widest))])
    quick.finish()
    best = quick.best
    if quick.is_done(best) and (rows.mean_square(rows.y - best.predict(rows.z)) < 100 * search.goal.noise_floor).all():
        return quick
    if best.hidden:
        search.try_out([best])
    return search


def _error(scaling: Scaling, candidate: Candidate) -> float:
    """The root mean square of the user's error, as a geometric mean over the targets."""
    return float(np.exp(np.log(np.add(scaling.scores([candidate]).rmse, 1e-300)).mean()))


def _span(y: Floats) -> float:
    """The ratio of large values to small ones, in the widest target that keeps its sign."""
    low, high = np.quantile(abs(y), [0.1, 0.9], axis=0)
    return float(np.where((y > 0).all(axis=0) | (y < 0).all(axis=0), high / low, 1).max())
