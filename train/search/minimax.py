"""The narrowest candidate whose largest error meets a budget."""

from collections.abc import Callable

import numpy as np

from cauchynet.train import tuning
from cauchynet.train.search.moves import weakest_first
from cauchynet.train.search.width import Search
from cauchynet.train.solver.candidate import Candidate
from cauchynet.train.solver.lawson import LAWSON_STEPS, largest_error, levelled


def narrowest_within(search: Search, limit: float, accepts: Callable[[Candidate], bool]) -> Candidate:
    """Go down in width from the search's best. If not even that is accepted, it comes back as near as it can be.

    ``limit`` is on the scale of ``largest_error`` and only saves hopeless attempts; ``accepts`` decides.
    """
    rows, best = search.rows, search.best
    if accepts(flat := search.frontier[0]) or not best.hidden:
        return flat
    passing = [
        one for one in search.frontier.values() if one.hidden <= best.hidden and largest_error(rows, one) < limit
    ]
    parent = min(passing, key=lambda one: one.hidden, default=best)
    if tuning.BEST_LEVELLING * largest_error(rows, parent) > limit:
        return parent
    winner = levelled(rows, [parent])[0]
    if not accepts(winner):
        winner = levelled(rows, [parent := best], 2 * LAWSON_STEPS)[0]
        if not accepts(winner):
            return winner
    while parent.hidden > 1:
        search.goal.report(f"{parent.hidden} units meet the budget")
        narrower = _narrower(search, parent)
        hopeful = [one for one in narrower if tuning.BEST_LEVELLING * largest_error(rows, one) < limit][
            : tuning.FINALISTS
        ]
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
