"""For short tables: a small network that copies the blend of a network and a Gaussian process.

With few rows for each input, a network must spend them on placing its poles, while a Gaussian process averages over
all places. The process is too large to ship, but it can label as many made-up rows as a small network needs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cauchynet.runtime.arrays import Floats
from cauchynet.train.search.moves import grown
from cauchynet.train.search.width import NEARLY_EXACT, Search
from cauchynet.train.solver.candidate import Candidate, ScaledRows, random_start
from cauchynet.train.solver.gaussian_process import SHORT_ROWS, GaussianProcess, fit_gaussian_process
from cauchynet.train.solver.levenberg_marquardt import refine

MOST_ROWS = 500
MOST_CURVE_ROWS = 60
LEAST_SHARE = 0.15  # of the process in the blend
SEARCH_COST, TEMPERATURE = 2.0, 4.0  # nats: for each unit, and for each factor e in the odds of the two
MOST_DISSENT = 3.0  # of the network from the process, in the process's standard deviations
FREER_RATES_COST = 1.0  # nats; a short table's rates are held less tightly, so they find more shape in pure noise
MOST_MISS = 3.0  # median misses
COPY_ERROR = 0.2  # of the expected error; it adds half its square, 2%
MOST_PARAMS = 400
STEPS = 15


@dataclass(frozen=True)
class Copy:
    network: Candidate
    teachers: Sequence[
        GaussianProcess
    ] = ()  # on a short, noisy table; they know better than the copy how far it may go
    needs_guard: bool = True  # against straying between the rows of a curve

    def uncertainty(self, z: Floats) -> Floats:
        """How much of each prediction ``(k, n)`` the teachers do not vouch for."""
        mean, doubt = _opinion(self.teachers, z)
        return np.asarray(abs(self.network.predict(z) - mean) + doubt)


def distilled(search: Search) -> Copy | None:
    """A copy of the blend, or None where the process has nothing to add."""
    rows, network = search.rows, search.best
    if len(rows) > (MOST_CURVE_ROWS if search.is_curve else MOST_ROWS):
        return None
    if (network.noise < 1e-9).all() and network.determined < 0.7 * rows.y.size:  # exact, and not for lack of rows
        return None
    processes = [fit_gaussian_process(rows.z, y, weight) for y, weight in zip(rows.y, rows.weight, strict=True)]
    # The process has tuned its mean, size and shape, and a rate for each input, without paying for them.
    evidence = sum(process.evidence - 4 - rows.inputs / 2 for process in processes)
    is_unsure = len(rows) < SHORT_ROWS and network.noise.min() > NEARLY_EXACT
    bar = search.score(search.frontier[0]) + (FREER_RATES_COST if is_unsure and not search.is_curve else 0)
    if evidence < bar or not (share := _share(evidence, network, rows, is_unsure)):
        return None
    z = _made_up_inputs(rows.z, search.rng)
    (smooth, doubt), shaped = _opinion(processes, z), network.predict(z).clip(-1.2, 1.2)
    misses = left_out = np.array([process.left_out for process in processes])
    if is_unsure:
        shaped = shaped.clip(smooth - MOST_DISSENT * doubt, smooth + MOST_DISSENT * doubt)
        # With so few rows, one that is hard to predict would set the tolerance for the whole copy.
        misses = np.minimum(abs(left_out), MOST_MISS * np.median(abs(left_out), axis=1, keepdims=True))
    blend = share * smooth + (1 - share) * shaped
    copy = _copy(ScaledRows(z, blend, np.ones_like(blend)), COPY_ERROR**2 * rows.mean_square(misses), search)
    if not is_unsure:
        return Copy(copy)
    is_smooth = search.is_curve and _beats_straight_lines(rows, left_out) and _is_resolved(copy, z)
    return Copy(copy, processes, needs_guard=not is_smooth)


def _opinion(processes: Sequence[GaussianProcess], z: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation, each ``(k, n)``."""
    return np.array([one.predict(z) for one in processes]), np.array([one.doubt(z) for one in processes])


def _share(evidence: float, network: Candidate, rows: ScaledRows, is_unsure: bool) -> float:
    """The weight in the blend of processes with this evidence; 0 if they are not worth a copy."""
    if not network.hidden:
        return 1
    if not is_unsure:
        lead = (evidence - network.evidence) / rows.y.size
        return min(1, 0.5 + 3 * lead) if lead >= 0 else 0
    # A few noisy rows cannot pick a winner, and the evidence flatters poles that were searched for.
    lead = evidence - network.evidence + SEARCH_COST * network.hidden
    share = (1 + math.tanh(lead / TEMPERATURE / 2)) / 2
    return share if share > LEAST_SHARE else 0


def _beats_straight_lines(rows: ScaledRows, left_out: Floats) -> bool:
    """Whether these residuals are clearly below those from the line through each row's neighbours. At a step, no."""
    order = rows.z[0].argsort()
    z, y = rows.z[0, order], rows.y[:, order]
    along = (z[1:-1] - z[:-2]) / np.maximum(z[2:] - z[:-2], 1e-12)
    misses = y[:, 1:-1] - (1 - along) * y[:, :-2] - along * y[:, 2:]
    return bool(((left_out[:, order[1:-1]] ** 2).sum(axis=1) < 0.9 * (misses**2).sum(axis=1)).all())


def _is_resolved(curve: Candidate, z: Floats) -> bool:
    """Whether every pole is too far off to hide a spike between these evenly spaced inputs."""
    return bool(abs(z + 1 / (curve.w + 1e-30)).min() > 2 * (z[0, 1] - z[0, 0]))


def _copy(lessons: ScaledRows, tolerance: Floats, search: Search) -> Candidate:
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
