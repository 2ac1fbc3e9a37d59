"""The fit for ``max_error``: the smallest model whose largest error meets it, with room left for float32."""

from dataclasses import replace

import numpy as np

from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Floats
from cauchynet.train.data.outliers import suspect_rows
from cauchynet.train.data.samples import Samples
from cauchynet.train.data.scaling import GRID, Scaling, plain_scaling, warped_scalings
from cauchynet.train.search.guard import strays
from cauchynet.train.search.minimax import narrowest_within
from cauchynet.train.search.one_input import are_few, guarded, interpolating
from cauchynet.train.search.ranges import float32_error
from cauchynet.train.search.selection import Settings, best_scaling, fit_least_squares
from cauchynet.train.search.solution import Solution
from cauchynet.train.search.width import Goal, Search
from cauchynet.train.solver.candidate import Candidate, ScaledRows
from cauchynet.train.solver.lawson import largest_error, levelled
from cauchynet.train.solver.levenberg_marquardt import NOISE_FLOOR
from cauchynet.train.solver.thinning import CURVE_ROWS, SURFACE_ROWS

FLOAT32_SAFETY = 2.0  # other engines round differently from the one that was measured
MOST_ROOM = 0.5  # of the budget; an error so near float32's own is met in float64 alone
MOST_EXCHANGES = 6
FEW_ROWS = 15
FINEST_FLOOR = 1e-10**2


def fit_within(samples: Samples, max_error: float, settings: Settings) -> Solution:
    """The narrowest fit that meets ``max_error`` on every row or, if there is none, the one that comes nearest."""
    samples = replace(samples, weight=np.ones(len(samples)))  # a largest error knows no weights
    plain = plain_scaling(samples)
    if plain.is_flat:
        search = Search(plain.rows, Goal(0, 0), np.random.default_rng(settings.seed))
        return Solution(plain, search, [_middle(plain.rows, search.best)])
    if suspect_rows(samples, np.random.default_rng(settings.seed)).any():
        # A spike through an outlier would meet the budget on paper only, and leaving the row out would not meet it.
        sound = fit_least_squares(samples, settings)
        outliers = samples.take(~np.isin(samples.first_row, sound.scaling.samples.first_row))
        if len(outliers) and outliers.errors(sound.model().evaluate(outliers.x)).max() > max_error:
            return sound
    if (max_error / plain.error_scale).min() < 1e3 * GRID:
        plain = replace(plain, grid=2.0**-50)
    # A warp of the target would only move the largest absolute error to where the target is large.
    scalings = [plain, *(warped_scalings(plain, with_targets=samples.relative) if settings.warp else [])]
    scaling, search = best_scaling(scalings, lambda scaling: _begun(scaling, max_error, settings))
    return _meet(scaling, search, max_error)


def room_for_float32(model: Model, max_error: float) -> float:
    room = FLOAT32_SAFETY * float(float32_error(model).max())
    return room if room < MOST_ROOM * max_error else 0.0


def _budget_rows(scaling: Scaling, max_error: float) -> tuple[ScaledRows, float]:
    """Rows whose weighted residuals meet the budget when they are within the returned limit."""
    root = scaling.error_scale / max_error
    limit = float(1 / root.max() / np.sqrt(((root / root.max()) ** 2).mean()))
    weight = ((root * limit) ** 2).astype(np.float32).astype(float)
    return ScaledRows(scaling.rows.z, scaling.rows.y, np.maximum(weight, 1e-30)), float(np.float32(limit))


def _begun(scaling: Scaling, max_error: float, settings: Settings) -> Search:
    rows, limit = _budget_rows(scaling, max_error)
    most = CURVE_ROWS if rows.inputs == 1 else SURFACE_ROWS
    rows = rows.take(np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int))
    goal = replace(
        settings.goal(rows),
        error_share=0.005,
        noise_floor=float(np.clip((limit / 30) ** 2, FINEST_FLOOR, NOISE_FLOOR)),
    )
    search = _search(rows, limit, goal, np.random.default_rng(settings.seed))
    search.begin()
    return search


def _search(rows: ScaledRows, limit: float, goal: Goal, rng: np.random.Generator) -> Search:
    return Search(rows, replace(goal, is_met=lambda candidate: largest_error(rows, candidate) < 0.9 * limit), rng)


def _meet(scaling: Scaling, search: Search, max_error: float) -> Solution:
    """Search on some of the rows, and add those of the others that err most, until none is past the budget."""
    all_rows, limit = _budget_rows(scaling, max_error)
    for _ in range(MOST_EXCHANGES):
        search.finish()
        winner = _narrowest(scaling, search, max_error, limit)
        errors = _row_errors(all_rows, winner)
        reached = largest_error(search.rows, winner)
        missed = np.flatnonzero(errors > max(reached * 1.001, min(limit, reached * 1.02)))
        if not len(missed):
            break
        extra = all_rows.take(missed[np.argsort(-errors[missed])[: len(search.rows) // 4]])
        if reached > limit:  # the budget is lost already; all that is left to find is how near it can be
            (winner,) = levelled(search.rows.joined(extra), [winner]) if winner.hidden else (winner,)
            break
        starts = [one for one in search.frontier.values() if winner.hidden <= one.hidden <= winner.hidden + 2]
        search = _search(search.rows.joined(extra), limit, search.goal, search.rng)
        search.try_out([one for one in starts if one.hidden] or [search.fresh(1)])
    return Solution(scaling, search, [winner if winner.hidden else _middle(all_rows, winner)])


def _narrowest(scaling: Scaling, search: Search, max_error: float, limit: float) -> Candidate:
    def accepts(candidate: Candidate) -> bool:
        candidate = candidate if candidate.hidden else _middle(search.rows, candidate)
        share = largest_error(search.rows, candidate) / limit
        if share > 1 or (search.is_curve and len(strays(search.rows, candidate))):
            return False
        return share + room_for_float32(scaling.model([candidate]), max_error) / max_error < 0.999

    winner = narrowest_within(search, limit, accepts)
    if not search.is_curve or accepts(winner):
        return winner
    if are_few(search.rows, FEW_ROWS):  # so few rows show no noise, and the budget says that they are to be trusted
        for share in (1 / 3, 1 / 10):
            again = interpolating(search, share * limit)
            if accepts(again.best):
                return again.best
    return guarded(search.rows, search, winner)


def _row_errors(rows: ScaledRows, candidate: Candidate) -> Floats:
    return np.asarray((abs(rows.y - candidate.predict(rows.z)) * np.sqrt(rows.weight)).max(axis=0))


def _middle(rows: ScaledRows, flat: Candidate) -> Candidate:
    """The constant with the least largest error."""
    return replace(flat, bias=(rows.y.min(axis=1) + rows.y.max(axis=1)) / 2)
