"""For short tables of several inputs: a small network that copies the blend of a network and a Gaussian process.

With few rows for each input, a network must spend them on placing its poles, while a Gaussian process averages over
all places. The process is too large to ship, but it can label as many made-up rows as a small network needs.
"""

from dataclasses import replace

import numpy as np

from cauchynet.train.arrays import Floats
from cauchynet.train.lm.candidate import Candidate, Rows, random_start
from cauchynet.train.lm.engine import refine
from cauchynet.train.lm.moves import grown
from cauchynet.train.lm.process import fit_process
from cauchynet.train.lm.search import Search

MOST_ROWS = 500
MOST_CURVE_ROWS = 60
LEAST_SHARE = 0.5  # of the process in the blend, below which an ensemble of networks does as well
COPY_ERROR = 0.2  # of the expected error; it adds half its square, 2%
MOST_PARAMS = 400
STEPS = 15


def distilled(search: Search) -> Candidate | None:
    """A copy of the blend, or None where the process has nothing to add."""
    rows, network = search.rows, search.best
    if len(rows) > (MOST_CURVE_ROWS if search.is_curve else MOST_ROWS):
        return None
    if (network.noise < 1e-9).all() and network.determined < 0.7 * rows.y.size:  # exact, and not for lack of rows
        return None
    processes = [fit_process(rows.z, y, weight) for y, weight in zip(rows.y, rows.weight, strict=True)]
    # The process has tuned its mean, size and shape, and a rate for each input, without paying for them.
    evidence = sum(process.evidence - 4 - rows.inputs / 2 for process in processes)
    lead = (evidence - network.evidence) / rows.y.size
    share = min(1, 0.5 + lead * (3 if lead > 0 else 0.6)) if network.hidden else 1
    if share < LEAST_SHARE or evidence < search.score(search.frontier[0]):
        return None
    z = _made_up_inputs(rows.z, search.rng)
    blend = share * np.array([process.predict(z) for process in processes]) + (1 - share) * network.predict(z).clip(
        -1.2, 1.2
    )
    expected = rows.mean_square(np.array([process.left_out for process in processes]))
    return _copy(Rows(z, blend, np.ones_like(blend)), COPY_ERROR**2 * expected, search)


def _copy(lessons: Rows, tolerance: Floats, search: Search) -> Candidate:
    """The narrowest network whose mean square difference from the lessons is within ``tolerance (k,)``."""
    widest = min(search.goal.most_units, max(4, MOST_PARAMS // (2 * (lessons.inputs + lessons.outputs))))
    ready = sorted((one for one in search.frontier.values() if one.hidden), key=lambda one: one.hidden)
    close = [one for one in ready if (lessons.mean_square(lessons.y - one.predict(lessons.z)) < tolerance).all()]
    student = random_start(lessons, 1, search.rng)
    while not close or student.hidden < close[0].hidden:
        search.goal.report(f"{student.hidden} units")
        (student,) = refine(
            lessons, [student], STEPS, tolerance=0.01 * len(lessons), noise_floor=float(tolerance.min()) / 4
        )
        unseen = (
            lessons.mean_square(lessons.y - student.predict(lessons.z)) / (1 - student.determined / lessons.y.size) ** 2
        )
        if (unseen < tolerance).all() or student.hidden >= widest:
            return replace(student, noise=tolerance / COPY_ERROR**2)
        leap = student.hidden if (unseen > 6 * tolerance).any() else (student.hidden + 1) // 2
        student = grown(lessons, student, min(leap, widest - student.hidden), search.rng)
    return close[0]


def _made_up_inputs(z: Floats, rng: np.random.Generator) -> Floats:
    """The rows; copies of them, moved part of the way towards others; and some points from all over the box."""
    inputs, count = z.shape
    if inputs == 1:
        return np.linspace(-1, 1, 150)[None]
    many = int(np.clip(100 * inputs, 300, 1200))
    base, other = z[:, rng.integers(count, size=many)], z[:, rng.integers(count, size=many)]
    moved = base + (other - base) * np.where(rng.random((inputs, many)) < 0.4, 1, rng.uniform(0, 0.2, (inputs, many)))
    return np.hstack([z, moved, rng.uniform(-1, 1, (inputs, many // 8))])
