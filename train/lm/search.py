"""Choose the width and escape poor optima: rounds of short fits, each started from variations of the best so far."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from cauchynet.train.lm.candidate import Candidate, Rows, random_poles, start
from cauchynet.train.lm.engine import BIAS_PRECISION, NOISE_FLOOR, K, posterior_variance, refine
from cauchynet.train.lm.grids import grid_candidates
from cauchynet.train.lm.moves import grown, weakest_first

CONSTANT_ADVANTAGE = 3.0  # nats by which any shape must beat "there is none"
LEAST_UNIT_COST = K("UC", 1.0)  # nats
MOST_ROUNDS = 14
ROUND_WORK = K("RW", 6e6)  # multiply-adds for each step of a round; they decide how many variations it tries


@dataclass(frozen=True)
class Goal:
    """What a search may spend, and when it has done enough."""

    widest: int  # that these rows can support
    most_units: int  # that the user allows
    error_share: float = 0.01  # of the error, that a doubling of the width must remove
    noise_floor: float = NOISE_FLOOR
    is_met: Callable[[Candidate], bool] = lambda _: False
    report: Callable[[str], None] = lambda _: None


class Search:
    """Keeps the best candidate of each width in ``frontier``."""

    def __init__(self, rows: Rows, goal: Goal, rng: np.random.Generator) -> None:
        self.rows, self.goal, self.rng = rows, goal, rng
        self.is_curve = rows.inputs == 1
        self.steps = int(K("S1", 15)) if self.is_curve else int(K("SM", 21))
        self.unit_cost = max(LEAST_UNIT_COST, 0.002 * rows.y.size)
        self.frontier = {0: constant(rows)}
        self.running: list[Candidate] = []
        self._left_out: dict[Candidate, np.ndarray] = {}

    @property
    def best(self) -> Candidate:
        return max(self.frontier.values(), key=self.score)

    def score(self, candidate: Candidate) -> float:
        if not candidate.hidden:
            return candidate.evidence + CONSTANT_ADVANTAGE
        size = self.goal.error_share * self.rows.y.size * math.log2(1 + candidate.hidden)
        if candidate.is_frozen:  # its units had no freedom with which to chase the noise
            return candidate.evidence - size
        if self.is_curve or not math.isfinite(candidate.evidence):
            return candidate.evidence - size - LEAST_UNIT_COST * candidate.hidden
        if (
            candidate.evidence < self.score(self.frontier[0]) or 2 * candidate.determined > self.rows.y.size
        ):  # only the evidence can be trusted to see pure noise
            return candidate.evidence - size - LEAST_UNIT_COST * candidate.hidden
        # With several inputs the evidence favours too few units and leaving rows out too many.
        spread = np.maximum(self.rows.mean_square(self.left_out(candidate)), self.goal.noise_floor)
        predictive = -0.5 * len(self.rows) * (1 + np.log(spread)).sum()
        share = K("LS", 0.5)
        return (1 - share) * candidate.evidence + share * float(predictive) - size - LEAST_UNIT_COST * candidate.hidden

    def left_out(self, candidate: Candidate) -> np.ndarray:
        """Each row's residual had it been left out, in the linear approximation."""
        if candidate not in self._left_out:
            rows = self.rows
            leverage = posterior_variance(rows, candidate, rows.z) * rows.weight / candidate.noise[:, None]
            residuals = rows.y - candidate.predict(rows.z)
            self._left_out[candidate] = residuals / np.maximum(1 - np.nan_to_num(leverage, nan=1), 0.1)
        return self._left_out[candidate]

    def begin(self) -> None:
        widths = (1, 1, 2, 2, 3, 4, 5, 6) if self.is_curve else (1, 2, 4)
        self.try_out([self.fresh(min(width, self.goal.widest)) for width in widths])

    def finish(self) -> Candidate:
        stalls, has_tried_grids = 0, not self.is_curve
        for _ in range(MOST_ROUNDS):
            before = self.best
            if self.is_done(before):
                break
            self.goal.report(f"{before.hidden} units")
            self.try_out(list(islice(self._variations(), self.affordable(before.hidden))))
            gain = self.score(self.best) - self.score(before)
            stalls = 0 if gain > 2 * self.unit_cost else stalls + 1
            if not stalls:
                continue
            has_pattern = self.is_curve and self._leaves_a_pattern(self.best)
            if has_pattern and not has_tried_grids and len(self.rows) >= 60:
                has_tried_grids = True
                self._record(grid_candidates(self.rows, self.goal.widest))
            if stalls >= 2 or not (has_pattern or self.running or self.best.noise.min() < K("EX", 1e-6)):
                break
        return self.best

    def narrow_down(self) -> None:
        """Drop units for as long as the fit stays at the floor."""
        while (best := self.best).hidden > 1 and self.is_done(best):
            order = weakest_first(self.rows, best)
            self.try_out([best.keep(order[count:]) for count in sorted({1, 1 + best.hidden // 4})])
            if self.best.hidden >= best.hidden:
                break

    def fresh(self, hidden: int) -> Candidate:
        return start(self.rows, random_poles(hidden, self.rows.inputs, self.rng))

    def try_out(self, starts: Sequence[Candidate], steps: int | None = None) -> list[Candidate]:
        # Sharing calls pays only while they cost more than the arithmetic that padding wastes.
        is_small = self.work(max(candidate.hidden for candidate in starts)) < ROUND_WORK
        groups = [starts] if is_small else [[candidate] for candidate in starts]
        options = {"tolerance": max(0.1, self.unit_cost / 5), "noise_floor": self.goal.noise_floor}
        fitted = [result for group in groups for result in refine(self.rows, group, steps or self.steps, **options)]
        self._record(fitted)
        if K("V", 0):
            print(
                " ".join(f"{c.hidden}:{self.score(c):.0f}({c.gain:.1f})" for c in fitted),
                f"best {self.best.hidden} {self.best.noise[0] ** 0.5:.2g}",
            )
        best = self.score(self.best)
        hopes = {one: self.score(one) + 8 * min(one.gain, 1e3) for one in fitted if one.gain > self.unit_cost / 4}
        self.running = sorted((one for one in hopes if hopes[one] > best), key=lambda one: -hopes[one])
        return fitted

    def _record(self, candidates: Sequence[Candidate]) -> None:
        for candidate in candidates:
            rival = self.frontier.get(candidate.hidden)
            if self.score(candidate) > (-math.inf if rival is None else self.score(rival)):
                self.frontier[candidate.hidden] = candidate

    def _variations(self) -> Iterator[Candidate]:
        """Starts for the next round, the most promising kinds first."""
        parent = max((one for one in self.frontier.values() if one.hidden), key=self.score, default=self.fresh(1))
        rows, rng, hidden = self.rows, self.rng, parent.hidden
        leap = min(max(2, hidden // 2 if self.is_curve or hidden >= 8 else hidden), max(0, self.goal.widest - hidden))
        if parent.is_frozen:
            yield replace(parent, is_frozen=False)
        if leap:
            yield grown(rows, parent, leap, rng)
        yield from self.running[:1]
        yield self.fresh(hidden + leap)
        order = weakest_first(rows, parent)
        if hidden > 1:
            yield parent.keep(order[1 + hidden // 12 :])
        if leap > 1:
            yield grown(rows, parent, 1 + hidden // 12, rng)
        yield from self.running[1:3]
        yield self.fresh(hidden)
        if hidden > 1:
            yield grown(rows, parent.keep(order[1:]), 1, rng)
            yield self.fresh(hidden - 1)
        yield self.fresh(min(hidden + 1, self.goal.widest))

    def is_done(self, best: Candidate) -> bool:
        return bool((best.noise < 4 * self.goal.noise_floor).all()) or self.goal.is_met(best)

    def work(self, hidden: int) -> float:
        columns = 2 * hidden * (self.rows.inputs + 1)
        return self.rows.y.size * columns * (columns + 60)

    def affordable(self, hidden: int) -> int:
        if not self.is_curve and self.work(hidden + 1) > 15 * ROUND_WORK:
            return 1
        return int(np.clip(ROUND_WORK / self.work(hidden + 1), 4 if self.is_curve else 2, 8))

    def _leaves_a_pattern(self, candidate: Candidate) -> bool:
        """Whether neighbouring rows' residuals are correlated."""
        residuals = ((self.rows.y - candidate.predict(self.rows.z)) * np.sqrt(self.rows.weight))[
            :, self.rows.z[0].argsort()
        ]
        together = (residuals[:, 1:] * residuals[:, :-1]).sum(axis=1)
        return bool((together > 1.5 / math.sqrt(len(self.rows)) * (residuals**2).sum(axis=1)).any())


def constant(rows: Rows) -> Candidate:
    noise, count = rows.variance * len(rows) / max(len(rows) - 1, 1), len(rows)
    evidence = -0.5 * (count - 1 + count * np.log(noise) + np.log(count / noise / BIAS_PRECISION)).sum()
    empty = start(rows, np.zeros((0, rows.inputs), complex))
    return replace(empty, noise=noise, evidence=float(evidence), gain=0.0, is_frozen=True)
