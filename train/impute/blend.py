"""Weigh the experts by how they did on the trial gaps."""

from __future__ import annotations

import numpy as np
from scipy.optimize import nnls

from cauchynet.runtime.arrays import Floats

FOLDS = 4
_REWEIGHTINGS = 3
_WORTHWHILE = 0.1  # a smaller gain is taken only in part, since a few real gaps could turn it into a loss


def fit_blend(errors: Floats) -> tuple[Floats, Floats]:
    """The experts' shares, and the blend's errors on trials that had no say in its shares.

    `errors` is (experts, trials, cells), with the trials in order of time. The shares are positive and sum to one,
    so a blend never leaves the span of its experts. Expert 0, the straight line, keeps all unless clearly beaten.
    """
    line = np.eye(len(errors))[0]
    scale = np.abs(errors).mean(axis=(1, 2)).min()
    if scale < 1e-12 or errors.shape[1] < FOLDS:
        best = int(np.argmax(np.abs(errors).mean(axis=(1, 2)) < 1e-12))
        return np.roll(line, best), errors[best]
    flat = errors.reshape(len(errors), -1) / scale
    blended = flat[np.abs(flat).mean(axis=1).argmin()]
    for _ in range(_REWEIGHTINGS):  # towards the least absolute error, which a few wild trials cannot steer
        weighted = flat / np.sqrt(np.abs(blended) + 0.1)
        shares = _shares(weighted @ weighted.T)
        blended = shares @ flat
    grams = [fold @ fold.T for fold in np.array_split(weighted, FOLDS, axis=1)]
    folds = zip(grams, np.array_split(flat, FOLDS, axis=1), strict=True)
    unseen = (
        np.concatenate([_shares(sum(grams) - gram) @ fold for gram, fold in folds]).reshape(errors.shape[1:]) * scale
    )
    trust = trust_in(unseen, errors[0])
    return trust * shares + (1 - trust) * line, trust * unseen + (1 - trust) * errors[0]


def trust_in(errors: Floats, others: Floats) -> float:
    """How far to move from one fill to another: from 0 at a gain of one standard error to 1 at three.

    Trials overlap and some stretches are wilder than others, so the evidence is the relative gain of each stretch.
    """
    starts = np.linspace(0, errors.size, min(errors.size, 12), endpoint=False).astype(int)
    new, old = (np.add.reduceat(np.abs(part).ravel(), starts) for part in (errors, others))
    gains = (old - new) / (old + new + 1e-300)
    score = gains.mean() / (gains.std() + 1e-12) * np.sqrt(len(gains) - 1)
    overall = 1 - new.sum() / (old.sum() + 1e-300)
    return float(np.clip((score - 1) / 2, 0, 1) * np.clip(overall / _WORTHWHILE, 0, 1))


def _shares(gram: Floats) -> Floats:
    """Minimise s' G s over s >= 0 with sum 1; the ridge spreads the shares over experts that do equally well."""
    lower = np.linalg.cholesky(gram + np.diag(0.02 * np.diag(gram) + 1e-12 * gram.max() + 1e-300))
    shares = nnls(lower.T, np.linalg.solve(lower, np.ones(len(gram))), maxiter=30 * len(gram))[0]
    return np.asarray(shares / shares.sum())
