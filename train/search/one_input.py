"""What follows the search when there is one input: uneven noise, very few rows, and the check between rows."""

from dataclasses import replace

import numpy as np

from cauchynet.train.search.distillation import distilled
from cauchynet.train.search.guard import SLACK, inside_gaps, strays, with_guides
from cauchynet.train.search.width import MANY_ROWS, NEARLY_EXACT, Search
from cauchynet.train.solver.candidate import Candidate, ScaledRows
from cauchynet.train.solver.thinning import polished

FEW_ROWS = 7  # too few to tell noise from shape
MOST_MISS, TRUSTED_ERROR = 0.05, 0.004  # with so few rows, on the scale where the target spans 2
NOISY = 8.0  # a stretch is noisy at this multiple of the usual variance
MOST_REPAIRS = 4


def finished_curve(rows: ScaledRows, search: Search) -> tuple[Search, Candidate]:
    """The model of ``rows``, given a finished search of them or of their stand-ins, and the search it came from."""
    search = _with_local_noise(search)
    search.narrow_down()
    if are_few(rows, FEW_ROWS) and abs(rows.y - search.best.predict(rows.z)).max() > MOST_MISS:
        search = interpolating(search, TRUSTED_ERROR)
        return search, guarded(rows, search, search.best)
    copy = distilled(search)
    best = copy.network if copy else search.best
    if len(search.rows) < len(rows):
        best = polished(rows, best, search.rng)
    elif copy and not copy.needs_guard:
        return search, best
    return search, guarded(rows, search, best)


def are_few(rows: ScaledRows, most: int) -> bool:
    """Whether there are at most so many rows, with no repeated input to show their noise."""
    return len(rows) <= most and len(np.unique(rows.z)) == len(rows)


def interpolating(search: Search, error: float) -> Search:
    """A finished search that takes the rows as exact to ``error``, and between them follows their monotone cubic."""
    rows = search.rows.take(search.rows.z[0].argsort())
    knots, weight = rows.z[0], np.full(rows.outputs, min(1, (error / (2 * SLACK)) ** 2))
    guided = with_guides(rows, knots, rows.y, inside_gaps(knots, np.arange(len(rows) - 1), 3), weight)
    goal = replace(search.goal, widest=min(search.goal.most_units, len(rows)), noise_floor=error**2 / 4)
    again = Search(guided, replace(goal, is_met=lambda _: False), search.rng)
    again.begin()
    again.finish()
    again.narrow_down()
    return again


def guarded(rows: ScaledRows, search: Search, best: Candidate) -> Candidate:
    """The candidate or, if it strays between rows, a fit that is also drawn towards a monotone cubic there."""
    if not len(places := strays(rows, best)):
        return best
    knots = np.unique(rows.z[0])
    fitted, guided = best.predict(knots[None]), search.rows
    for repair in range(MOST_REPAIRS):
        # On a short table, a curve held in one gap tends to break out in the next.
        is_everywhere = repair > 0 and len(knots) < MANY_ROWS
        gaps = np.arange(len(knots) - 1) if is_everywhere else np.unique(np.searchsorted(knots, places) - 1)
        # Far below the slack, a closer fit at the rows would only be bought with ringing between them.
        noise = np.maximum(best.noise, min((SLACK / 10) ** 2, 1e6 * search.goal.noise_floor))
        weight = np.minimum(noise / SLACK**2 * 4**repair, 1)
        guided = with_guides(guided, knots, fitted, np.r_[inside_gaps(knots, gaps, 3 + repair), places], weight)
        goal = replace(search.goal, widest=max(search.goal.widest, best.hidden), noise_floor=float(noise.min()) / 4)
        again = Search(guided, replace(goal, is_met=lambda _: False), search.rng)
        again.begin()
        again.try_out([replace(best, noise=noise)])
        again.finish()
        again.narrow_down()
        if not len(places := strays(rows, best := again.best)):
            return best
    ranked = sorted(search.frontier.values(), key=search.score, reverse=True)
    safe = next(one for one in ranked if not len(strays(rows, one)))  # the constant never strays
    # What is left after so much guiding is small, so only a rival that fits nearly as well may take its place.
    return safe if _misfit(rows, safe) < 2 * _misfit(rows, best) else best


def _misfit(rows: ScaledRows, candidate: Candidate) -> float:
    return float(rows.mean_square(rows.y - candidate.predict(rows.z)).sum()) + SLACK**2


def _with_local_noise(search: Search) -> Search:
    """Search again with less weight on any stretch that is far noisier than the rest, where units would chase it."""
    rows, best = search.rows, search.best
    if len(rows) < MANY_ROWS or not best.hidden or best.noise.min() < NEARLY_EXACT / 10:
        return search
    order, window = rows.z[0].argsort(), np.hanning(max(41, len(rows) // 8))
    squares = (search.left_out(best) ** 2 * rows.weight)[:, order]
    squares = np.minimum(squares, 25 * np.quantile(squares, 0.95, axis=1, keepdims=True))  # one row is no stretch
    cover = np.convolve(np.ones(len(rows)), window, "same")
    local = np.array([np.convolve(row, window, "same") for row in squares]) / cover
    excess = np.maximum(local / np.median(local, axis=1, keepdims=True), 1)
    if not NOISY < excess.max() < np.inf:
        return search
    weight = rows.weight / excess[:, order.argsort()]
    again = Search(ScaledRows(rows.z, rows.y, weight / weight.mean(axis=1, keepdims=True)), search.goal, search.rng)
    widths = [width for width in sorted(search.frontier) if 0 < width <= best.hidden]
    again.try_out([search.frontier[width] for width in widths if width <= 6 or width in widths[-2:]])
    again.finish()
    return again
