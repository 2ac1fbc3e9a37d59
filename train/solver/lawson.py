"""Lawson's iteration, which turns a least-squares fit into one of nearly the least largest error."""

from collections.abc import Sequence

import numpy as np

from cauchynet.train.solver.batch import Batch
from cauchynet.train.solver.candidate import Candidate, ScaledRows

LAWSON_STEPS = 45


def largest_error(rows: ScaledRows, candidate: Candidate) -> float:
    """The largest residual, each scaled by the root of its row's weight."""
    return float((abs(rows.y - candidate.predict(rows.z)) * np.sqrt(rows.weight)).max())


def levelled(rows: ScaledRows, candidates: Sequence[Candidate], steps: int = LAWSON_STEPS) -> list[Candidate]:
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
