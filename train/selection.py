"""The default fit from end to end: outliers, warps, inputs, width and the checks between rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cauchynet.runtime import Model
from cauchynet.train.lm.candidate import Candidate, Flags, Floats, Rows
from cauchynet.train.lm.distillation import distilled
from cauchynet.train.lm.engine import K, posterior_variance
from cauchynet.train.lm.ensemble import ensemble
from cauchynet.train.lm.guard import SLACK, inside_gaps, strays, with_guides
from cauchynet.train.lm.search import Goal, Search, constant
from cauchynet.train.lm.thinning import POLISHING_ROWS, polished, random_rows, stand_ins
from cauchynet.train.outliers import still_outliers, suspect_rows
from cauchynet.train.ranges import with_ranges
from cauchynet.train.samples import Samples
from cauchynet.train.views import View, plain_view, scaled, unscaled, warped_views

MOST_CURVE_UNITS, MOST_SEARCHED_PARAMS = 64, 600
WARP_COST, WARP_SHARE = 3.0, K("WS", 0.03)  # a warp must gain these nats, and remove this share of the error
WIDE_SPAN = 2e3  # the ratio within a target from which its small values matter as well as its large ones
SURE = 5.0  # standard deviations
MOST_REPAIRS = 4
FEW_ROWS, TRUSTED_ERROR = 7, 0.004


@dataclass(frozen=True)
class Settings:
    most_units: int
    seed: int
    warp: bool
    report: Callable[[str], None]
    values_size: bool = True  # False when the user has chosen the width


@dataclass(frozen=True)
class Solution:
    """Fitted members, whose mean is the model, with the search that found them."""

    view: View
    search: Search
    members: list[Candidate]

    def model(self) -> Model:
        """The finished model, with its margins and bounds."""
        is_sure = self.view.rows.inputs <= 1 or not self.members[0].hidden
        model = with_ranges(self.view.model(self.members), self.view.samples.x, None if is_sure else self._doubt)
        return model

    def sizes(self) -> list[dict[str, object]]:
        """The error on the fitted rows of the best candidate of each width."""
        samples = self.view.samples.take(np.arange(0, len(self.view.samples), 1 + len(self.view.samples) // 4096))
        options = {one.hidden: [one] for one in self.search.frontier.values()}
        options[sum(member.hidden for member in self.members)] = self.members
        models = [self.view.model(options[hidden]) for hidden in sorted(options)]
        return [{"hidden": m.hidden, "params": m.n_params, **samples.scores(m.evaluate(samples.x))} for m in models]

    def is_sure_against(self, others: Samples) -> Flags:
        """Whether each of these rows is further from the fit than the fit's own doubt there could explain."""
        z, model = scaled(self.view.inputs, others.x).clip(-1, 1), self.view.model(self.members)
        if not model.hidden:
            return np.ones(len(others), bool)
        t = model.core.evaluate(z)
        reach = SURE * np.sqrt(self._doubt(z) ** 2 + self.members[0].noise)
        low, high = (unscaled(self.view.outputs, t + sign * reach) for sign in (-1, 1))
        return np.asarray(((others.y < low) | (others.y > high)).any(axis=1))

    def _doubt(self, z: Floats) -> Floats:
        z = np.ascontiguousarray(z.T[self.view.active])
        among = np.var([member.predict(z) for member in self.members], axis=0)
        return np.sqrt(posterior_variance(self.search.rows, self.members[0], z) + among).T


def fit_least_squares(samples: Samples, settings: Settings) -> Solution:
    """Fit the samples, less those that stay outliers once a model without them is known."""
    if is_flat(plain := plain_view(samples)):
        return _solve(plain, settings)
    suspects = suspect_rows(samples, np.random.default_rng(settings.seed))
    if not suspects.any():
        return _solve(plain, settings)
    solution = _solve(plain_view(samples.take(~suspects)), settings)
    confirmed = suspects & still_outliers(samples, solution.view.model(solution.members).evaluate(samples.x))
    confirmed[confirmed] = solution.is_sure_against(samples.take(confirmed)) if confirmed.any() else False
    # Among many rows a few wrongly left out change nothing, and are not worth a second search.
    if (suspects & ~confirmed).sum() > (0 if len(plain.active) == 1 else 0.002 * len(samples)):
        return _solve(plain_view(samples.take(~confirmed)), settings)
    return solution


def is_flat(view: View) -> bool:
    return not len(view.active) or all(column.low == column.high for column in view.outputs)


def widest(rows: Rows, settings: Settings) -> int:
    if rows.inputs == 1:
        return min(settings.most_units, MOST_CURVE_UNITS, max(2, len(np.unique(rows.z)) // 3))
    affordable = min(MOST_SEARCHED_PARAMS, 2 * rows.y.size) // (2 * (rows.inputs + rows.outputs))
    return min(settings.most_units, max(affordable, 4))


def best_view(views: list[View], begun: Callable[[View], Search]) -> tuple[View, Search]:
    """The first view, or the warped one that clearly beats it after a round of the search."""
    searches = [begun(view) for view in views]
    if len(views) == 1:
        return views[0], searches[0]
    plain_error = _error(views[0], searches[0].best)
    excusable = max(0.9, _span(views[0].samples.y) / WIDE_SPAN)

    def merit(view: View, search: Search) -> float:
        # The evidence also favours a warp that only evens out the noise, which is no gain in the user's error.
        if view.outputs != views[0].outputs and _error(view, search.best) > excusable * plain_error:
            return -np.inf
        share = len(search.rows) / len(view.rows)
        sides = (view.inputs != views[0].inputs) + (view.outputs != views[0].outputs)
        cost = sides * (WARP_COST + WARP_SHARE * search.rows.y.size)
        return search.score(search.best) + share * view.log_jacobian - cost

    return max(zip(views, searches, strict=True), key=lambda pair: merit(*pair))


def _solve(plain: View, settings: Settings) -> Solution:
    def begun(view: View) -> Search:
        rng = np.random.default_rng(settings.seed)
        rows = stand_ins(view.rows, rng) if len(view.active) else view.rows
        goal = Goal(widest(rows, settings), settings.most_units, report=settings.report)
        search = Search(rows, goal if settings.values_size else replace(goal, error_share=0), rng)
        if not is_flat(view):
            search.begin()
        return search

    if is_flat(plain):
        return Solution(plain, begun(plain), [constant(plain.rows)])
    view, search = best_view([plain, *(warped_views(plain, with_targets=True) if settings.warp else [])], begun)
    search.finish()
    view, search = without_idle_inputs(view, search)
    if search.is_curve:
        return _curve(view, search)
    if copy := distilled(search):
        return Solution(view, search, [copy])
    search.narrow_down()
    is_long = len(view.rows) > POLISHING_ROWS
    members = [search.best] if is_long else ensemble(search)
    if len(search.rows) < len(view.rows):
        members = [polished(view.rows, member, search.rng) for member in members]
    return Solution(view, search, members)


def _curve(view: View, search: Search) -> Solution:
    search = with_local_noise(search)
    search.narrow_down()
    if is_too_sparse(view.rows, search.best):
        search = interpolating(view.rows, search, TRUSTED_ERROR)
        return Solution(view, search, [guarded(view.rows, search, search.best)])
    best = distilled(search) or search.best
    if len(search.rows) < len(view.rows):
        best = polished(view.rows, best, search.rng)
    return Solution(view, search, [guarded(view.rows, search, best)])


def with_local_noise(search: Search) -> Search:
    """Search again with less weight on any stretch of a curve that is far noisier than the rest."""
    rows, best = search.rows, search.best
    if len(rows) < 60 or not best.hidden or best.noise.min() < 1e-7 or not K("HET", 1):
        return search
    window = np.hanning(max(int(K("HW", 41)), len(rows) // 8))
    order = rows.z[0].argsort()
    squares = (search.left_out(best) ** 2 * rows.weight)[:, order]
    squares = np.minimum(squares, 25 * np.quantile(squares, 0.95, axis=1, keepdims=True))
    local = np.array([np.convolve(row, window, "same") for row in squares]) / np.convolve(
        np.ones(len(rows)), window, "same"
    )
    excess = np.maximum(local / np.median(local, axis=1, keepdims=True), 1)
    if excess.max() < K("HT", 8):
        return search
    weight = rows.weight / excess[:, order.argsort()]
    again = Search(Rows(rows.z, rows.y, weight / weight.mean(axis=1, keepdims=True)), search.goal, search.rng)
    again.try_out(
        [one for one in sorted(search.frontier.values(), key=lambda one: one.hidden) if 0 < one.hidden <= best.hidden][
            -6:
        ]
    )
    again.finish()
    return again


def is_too_sparse(rows: Rows, best: Candidate) -> bool:
    """Whether the best candidate misses rows that are too few to tell noise from shape."""
    is_few = len(rows) <= FEW_ROWS and len(np.unique(rows.z)) == len(rows)
    return is_few and abs(rows.y - best.predict(rows.z)).max() > 12 * TRUSTED_ERROR


def interpolating(rows: Rows, search: Search, error: float) -> Search:
    """A finished search that takes the rows as exact to ``error``, and between them follows their monotone cubic."""
    rows = rows.take(rows.z[0].argsort())
    knots = rows.z[0]
    weight = np.full(rows.outputs, min(1, (error / (2 * SLACK)) ** 2))
    guided = with_guides(rows, knots, rows.y, inside_gaps(knots, np.arange(len(rows) - 1), 3), weight)
    widest = min(search.goal.most_units, len(rows))
    again = Search(guided, replace(search.goal, widest=widest, noise_floor=error**2 / 4), search.rng)
    again.begin()
    again.finish()
    again.narrow_down()
    return again


def guarded(rows: Rows, search: Search, best: Candidate) -> Candidate:
    """The candidate or, if it strays between rows, a fit that is also drawn towards a monotone cubic there."""
    if not len(places := strays(rows, best)):
        return best
    knots = np.unique(rows.z[0])
    fitted, guided = best.predict(knots[None]), search.rows
    for repair in range(MOST_REPAIRS):
        gaps = np.unique(np.searchsorted(knots, places) - 1)
        # Below the slack, a closer fit at the rows would only be bought with ringing between them.
        floor = np.maximum(best.noise, (SLACK / 10) ** 2)
        weight = np.minimum(floor / SLACK**2 * 4**repair, 1)
        guided = with_guides(guided, knots, fitted, np.r_[inside_gaps(knots, gaps, 3 + 2 * repair), places], weight)
        goal = replace(search.goal, widest=max(search.goal.widest, best.hidden), noise_floor=float(floor.min()) / 4)
        again = Search(guided, goal, search.rng)
        again.begin()
        again.try_out([replace(best, noise=floor)])
        best = again.finish()
        if not len(places := strays(rows, best)):
            return best
    ranked = sorted(search.frontier.values(), key=search.score, reverse=True)
    return next(one for one in ranked if not len(strays(rows, one)))  # the constant never strays


def without_idle_inputs(view: View, search: Search) -> tuple[View, Search]:
    """Drop the inputs that the best candidate hardly uses, for as long as that raises its score."""
    while search.best.hidden and search.rows.inputs > 1:
        rows, best = search.rows, search.best
        harm = _harm_of_ignoring(random_rows(rows, 1024, search.rng), best) * len(rows)
        # An input that only fits noise gains about as much as it has parameters.
        useful = np.flatnonzero(harm > min(K("ID", 8) * (1 + best.hidden), harm.max() / 2))
        if len(useful) in (0, rows.inputs):
            break
        narrower = Rows(rows.z[useful], rows.y, rows.weight)
        goal = replace(
            search.goal,
            widest=min(
                search.goal.most_units,
                max(search.goal.widest, min(32, search.goal.widest * rows.inputs // len(useful))),
            ),
        )
        trial = Search(narrower, goal, search.rng)
        trial.try_out(
            [
                replace(
                    best.keep(np.arange(best.hidden)),
                    v=best.v[:, useful],
                    pole_precision=best.pole_precision[:, useful],
                )
            ]
        )
        if trial.score(trial.best) < search.score(best) - 2:
            break
        trial.finish()
        view, search = replace(view, active=view.active[useful]), trial
    return view, search


def _harm_of_ignoring(rows: Rows, candidate: Candidate) -> Floats:
    """For each input, the mean square change, in noise variances, when it is held at its mean."""
    fitted, harm = candidate.predict(rows.z), []
    for i in range(rows.inputs):
        z = rows.z.copy()
        z[i] = z[i].mean()
        harm.append((rows.mean_square(candidate.predict(z) - fitted) / candidate.noise).sum())
    return np.array(harm)


def _error(view: View, candidate: Candidate) -> float:
    """The root mean square of the user's error, as a geometric mean over the targets."""
    samples = view.samples.take(np.arange(0, len(view.samples), 1 + len(view.samples) // 4096))
    return float(
        np.exp(np.log(np.add(samples.scores(view.model([candidate]).evaluate(samples.x))["rmse"], 1e-300)).mean())
    )


def _span(y: Floats) -> float:
    """The ratio of large values to small ones, in the widest target that keeps its sign."""
    low, high = np.quantile(abs(y), [0.1, 0.9], axis=0)
    return float(np.where((y > 0).all(axis=0) | (y < 0).all(axis=0), high / low, 1).max())
