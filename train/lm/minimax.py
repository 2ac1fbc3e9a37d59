"""The narrowest candidate whose largest error meets a budget."""

from collections.abc import Callable, Sequence

import numpy as np

from cauchynet.train.lm.batch import Batch
from cauchynet.train.lm.candidate import Candidate, Rows
from cauchynet.train.lm.moves import weakest_first
from cauchynet.train.lm.search import Search

LAWSON_STEPS = 45
FINALISTS = 3
BEST_SHRINK = 0.25  # levelling has not been seen to leave less of a least-squares fit's largest error


def largest_error(rows: Rows, candidate: Candidate) -> float:
    """The largest residual, each scaled by the root of its row's weight."""
    return float((abs(rows.y - candidate.predict(rows.z)) * np.sqrt(rows.weight)).max())


def levelled(rows: Rows, candidates: Sequence[Candidate], steps: int = LAWSON_STEPS) -> list[Candidate]:
    """Lawson's iteration: shift the weight to the rows that err most, until the largest errors are level.

    The priors stay as least squares tuned them, so that the units do not start to cancel or to chase single rows.
    """
    batch = Batch(rows, candidates)
    batch.noise[:] = batch.noise.mean(axis=1, keepdims=True)
    if candidates[0].is_frozen:
        batch.damping[:] = 1e8
    best, least = batch.theta.copy(), np.full(batch.size, np.inf)
    factors = np.ones((batch.size, *rows.y.shape))
    for step in range(steps + 1):
        errors = abs(batch.residuals())
        largest = errors.max(axis=(1, 2))
        improved = largest < least
        best[improved], least[improved] = batch.theta[improved], largest[improved]
        if step == steps:
            break
        # Near the end the few rows that matter are known, and a higher power levels them sooner.
        factors *= (errors / (largest[:, None, None] + 1e-300) + 1e-3) ** (1 if step < steps // 3 else 1.5)
        factors = np.maximum(factors / factors.mean(axis=(1, 2), keepdims=True), 1e-4)
        batch.reweight(factors)
        batch.linearise()
        batch.step()
    batch.theta = best
    return batch.candidates()


def narrowest_within(search: Search, limit: float, accepts: Callable[[Candidate], bool]) -> Candidate:
    """Go down in width from the search's best. If not even that is accepted, it comes back with its errors levelled.

    ``limit`` is on the scale of ``largest_error`` and only saves hopeless attempts; ``accepts`` decides.
    """
    rows, best = search.rows, search.best
    if accepts(flat := search.frontier[0]) or not best.hidden:
        return flat
    passing = [
        one for one in search.frontier.values() if one.hidden <= best.hidden and largest_error(rows, one) < limit
    ]
    parent = min(passing, key=lambda one: one.hidden, default=best)
    winner = levelled(rows, [parent])[0]
    if not accepts(winner):
        winner = levelled(rows, [parent := best], 2 * LAWSON_STEPS)[0]
        if not accepts(winner):
            return winner
    while parent.hidden > 1:
        search.goal.report(f"{parent.hidden} units meet the budget")
        narrower = _narrower(search, parent)
        hopeful = [one for one in narrower if BEST_SHRINK * largest_error(rows, one) < limit][:FINALISTS]
        results = sorted(levelled(rows, hopeful), key=lambda one: largest_error(rows, one)) if hopeful else []
        if results and limit / 1.1 < largest_error(rows, results[0]) < 1.3 * limit:
            results += levelled(rows, hopeful[:1] + results[:1], 3 * LAWSON_STEPS)
        if not (accepted := [one for one in results if accepts(one)]):
            break
        winner, parent = min(accepted, key=lambda one: largest_error(rows, one)), hopeful[0]
    return winner


def _narrower(search: Search, parent: Candidate) -> list[Candidate]:
    """Least-squares fits with fewer units than the parent, the closest first."""
    dropped = 1 + parent.hidden // 16
    hidden, order = parent.hidden - dropped, weakest_first(search.rows, parent)
    count = search.affordable(hidden)
    starts = [parent.keep(np.delete(order, range(i, i + dropped))) for i in range(min(hidden + 1, (count + 2) // 2))]
    starts += [search.frontier[hidden]] if hidden in search.frontier else []
    starts += [search.fresh(hidden) for _ in range(max(1, count - len(starts)))]
    fitted = [one for one in search.try_out(starts, steps=2 * search.steps) if np.isfinite(one.evidence)]
    return sorted(fitted, key=lambda one: float(one.noise.sum()))
