"""Find the inputs that a fit of several is better off without."""

from dataclasses import replace

import numpy as np

from cauchynet.runtime.arrays import Floats, Indices
from cauchynet.train import tuning
from cauchynet.train.search.width import Search
from cauchynet.train.solver.candidate import Candidate, ScaledRows
from cauchynet.train.solver.thinning import random_rows


def without_idle_inputs(search: Search) -> tuple[Search, Indices]:
    """Drop the inputs that the best candidate hardly uses, while that raises its score. Returns the inputs kept."""
    kept = np.arange(search.rows.inputs)
    while search.best.hidden and len(kept) > 1:
        rows, best, goal = search.rows, search.best, search.goal
        harm = _harm_of_ignoring(random_rows(rows, 1024, search.rng), best) * len(rows)
        useful = np.flatnonzero(harm > min(tuning.IDLE_HARM * (1 + best.hidden), harm.max() / 2))
        if len(useful) in (0, len(kept)):
            break
        widest = max(
            goal.widest, min(tuning.MOST_UNITS_GAINED, goal.widest * len(kept) // len(useful), goal.most_units)
        )
        trial = Search(ScaledRows(rows.z[useful], rows.y, rows.weight), replace(goal, widest=widest), search.rng)
        trial.try_out([replace(best, v=best.v[:, useful], pole_precision=best.pole_precision[:, useful])])
        if trial.is_curve:
            trial.begin()
        if _evidence(trial) < best.evidence - tuning.SCORE_JITTER and trial.score(trial.best) < search.score(best):
            break
        trial.finish()
        search, kept = trial, kept[useful]
    return search, kept


def _evidence(search: Search) -> float:
    return max(candidate.evidence for candidate in search.frontier.values())


def _harm_of_ignoring(rows: ScaledRows, candidate: Candidate) -> Floats:
    """For each input, the mean square change, in noise variances, when it is held at its mean."""
    fitted, harm = candidate.predict(rows.z), []
    for i in range(rows.inputs):
        z = rows.z.copy()
        z[i] = z[i].mean()
        harm.append((rows.mean_square(candidate.predict(z) - fitted) / candidate.noise).sum())
    return np.array(harm)
