"""Fit candidates of given widths: Levenberg-Marquardt steps, with the noise and the priors retuned on the way."""

import math
from collections.abc import Sequence

import numpy as np

from cauchynet.runtime.arrays import Floats
from cauchynet.train.solver.batch import Batch
from cauchynet.train.solver.candidate import Candidate, ScaledRows
from cauchynet.train.solver.evidence import WARM_UP_STEPS, measure, tune_noise, tune_priors, variance_at

NOISE_FLOOR = 2e-7**2  # a variance; float32 cannot show a closer fit
MOST_CANCELLATION = 20.0  # of sum_k |c_k unit_k|, so that float32 keeps about six digits of the sum
STUDENT_DEGREES = 4.0
STEPS_PER_TUNING = 3


def refine(
    rows: ScaledRows,
    candidates: Sequence[Candidate],
    steps: int,
    tolerance: float = 0.1,
    noise_floor: float = NOISE_FLOOR,
    robust: bool = False,
    most_cancellation: float = MOST_CANCELLATION,
) -> list[Candidate]:
    """Take up to ``steps`` steps; fewer once no candidate's evidence changes by ``tolerance`` between tunings.

    With ``robust`` the likelihood is Student's t, and the evidence serves only to tune the priors.
    """
    batch = Batch(rows, candidates)
    batch.solve_coefficients(batch.theta)
    for step in range(steps + 1):
        is_due = step % STEPS_PER_TUNING == 0
        if robust and is_due:
            batch.reweight(_student_weights(batch.residuals()))
        batch.linearise()
        if step:
            tune_noise(batch, noise_floor, most_cancellation)
        if step == steps or (step and is_due and batch.steps.max() >= WARM_UP_STEPS):
            determined = measure(batch)
            has_settled = batch.steps.min() > 2 * WARM_UP_STEPS and not (abs(batch.gain) > tolerance).any()
            if step == steps or has_settled:
                break
            tune_priors(batch, determined, most_cancellation)
        batch.step()
    return batch.candidates()


def posterior_variance(rows: ScaledRows, candidate: Candidate, z: Floats) -> Floats:
    """How unsure the fitted candidate is of its predictions at ``z (m, n)``, as ``(k, n)``."""
    batch = Batch(rows, [candidate])
    batch.linearise()
    return np.asarray(variance_at(batch, z)[0])


def _student_weights(residuals: Floats) -> Floats:
    scale = np.maximum(1.5 * np.median(abs(residuals), axis=-1, keepdims=True), math.sqrt(NOISE_FLOOR))
    return np.asarray((STUDENT_DEGREES + 1) / (STUDENT_DEGREES + (residuals / scale) ** 2))
