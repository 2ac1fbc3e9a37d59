"""Gaps, real or hidden for a trial, as arrays with one row each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cauchynet.runtime.arrays import Floats, Indices, Mask

_WIDEST_ROW = 48  # a longer gap takes several rows
_ROWS_AT_ONCE = 250
_TRIAL_CELLS = 12
_CLASS_LIMITS = (2, 5, 64, 512, 4096)


def runs_of(mask: Mask) -> tuple[Indices, Indices]:
    """Where each run of true entries starts, and where it stops."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


@dataclass(frozen=True)
class Steps:
    """The known steps of series that lie end to end: series i runs from `bounds[i]` to before `bounds[i + 1] - 1`."""

    known: Indices
    bounds: Indices

    def gaps(self) -> Gaps:
        missing = np.ones(self.bounds[-1], bool)
        missing[self.known] = missing[self.bounds[1:] - 1] = False
        start, stop = runs_of(missing)
        first, end = self.extent(start)
        return Gaps(start, stop, np.column_stack([start > first, stop < end]))

    def extent(self, steps: Indices) -> tuple[Indices, Indices]:
        """The first step and the end of the series that each of these steps lies in."""
        after = np.searchsorted(self.bounds, steps, side="right")
        return self.bounds[after - 1], self.bounds[after] - 1

    def ranks(self, *steps: Indices) -> list[Indices]:
        """How many known steps come before each of these."""
        return [np.searchsorted(self.known, part) for part in steps]

    def holes(self, start: Indices, stop: Indices, cells: Indices, reach: int, sides: Mask) -> Holes:
        edges = start[:, None], stop[:, None], *self.extent(start[:, None])
        before, after, lowest, highest = self.ranks(*edges)
        ranks = np.hstack([before + np.arange(-reach, 0), after + np.arange(reach)])
        valid = (ranks >= lowest) & (ranks < highest) & np.repeat(sides, reach, axis=1)
        ranks = np.where(valid, ranks, np.where(valid[:, reach - 1 : reach], before - 1, after))
        return Holes(*edges, cells, self.known[ranks], valid)


@dataclass(frozen=True)
class Gaps:
    """Runs of missing steps, `start[i]` up to but not including `stop[i]`."""

    start: Indices
    stop: Indices
    sides: Mask  # (gaps, 2): whether the series goes on before the gap, and after it

    @property
    def lengths(self) -> Indices:
        return self.stop - self.start

    def classes(self) -> Iterator[Gaps]:
        """Groups of gaps that are alike: of similar length, and all inside the series or all at its ends."""
        kinds = 2 * np.searchsorted(_CLASS_LIMITS, self.lengths) + ~self.sides.all(axis=1)
        for kind in np.unique(kinds):
            yield Gaps(self.start[kinds == kind], self.stop[kinds == kind], self.sides[kinds == kind])


@dataclass(frozen=True)
class Holes:
    """Cells to fill, with the gap that they lie in and the known steps on either side of it."""

    start: Indices  # (rows, 1)
    stop: Indices
    first: Indices  # of the series, and its end
    end: Indices
    cells: Indices  # (rows, width)
    context: Indices  # (rows, 2 * reach): the gap lies between the two middle columns
    valid: Mask  # false where the series has run out; `context` then repeats the nearest known step

    @property
    def reach(self) -> int:
        return int(self.context.shape[1]) // 2

    def nearest(self, reach: int) -> tuple[Holes, slice]:
        """The same holes with a shorter context, and the columns of this context that remain."""
        kept = slice(max(self.reach - reach, 0), self.reach + reach)
        return replace(self, context=self.context[:, kept], valid=self.valid[:, kept]), kept

    @cached_property
    def _along(self) -> Floats:
        left, right = np.hsplit(self.context[:, self.reach - 1 : self.reach + 1], 2)
        return np.asarray(np.where(right > left, (self.cells - left) / np.maximum(right - left, 1), 0))

    def line(self, beside: Floats) -> Floats:
        """The straight line across each gap, from values at the context; past an end of the series it is level."""
        left, right = beside[..., self.reach - 1, None], beside[..., self.reach, None]
        return left + (right - left) * self._along

    def mean(self, beside: Floats) -> Floats:
        return np.asarray((beside * self.valid).sum(axis=-1, keepdims=True) / self.valid.sum(axis=1, keepdims=True))


def real_holes(gaps: Gaps, steps: Steps, reach: int) -> Iterator[Holes]:
    """Every cell of the gaps, in batches of bounded size. A short row repeats its last cell."""
    width = min(int(gaps.lengths.max()), _WIDEST_ROW)
    rows = -(-gaps.lengths // width)
    owners = np.repeat(np.arange(len(rows)), rows)
    firsts = gaps.start[owners] + width * (np.arange(len(owners)) - (np.cumsum(rows) - rows)[owners])
    for batch in range(0, len(owners), _ROWS_AT_ONCE):
        owner, first = owners[batch : batch + _ROWS_AT_ONCE], firsts[batch : batch + _ROWS_AT_ONCE]
        start, stop = gaps.start[owner], gaps.stop[owner]
        cells = np.minimum(first[:, None] + np.arange(width), stop[:, None] - 1)
        yield steps.holes(start, stop, cells, reach, gaps.sides[owner])


def trial_holes(gaps: Gaps, steps: Steps, reach: int, count: int, rng: np.random.Generator) -> Holes:
    """Gaps like these, each hidden alone at its own place along the series, with a sample of their known cells.

    Long gaps are drawn more often, so that a trial cell stands for any missing cell. Needs three known steps.
    """
    like = rng.choice(len(gaps.start), count, p=gaps.lengths / gaps.lengths.sum())
    known, places = steps.known, (np.arange(count) + rng.random(count)) / count * len(steps.known)
    lowest, highest = steps.ranks(*steps.extent(known[places.astype(np.int64)]))
    counts = highest - lowest
    lengths = np.clip(gaps.lengths[like], 1, np.maximum(counts // 3, 1))
    # Hiding a run of known steps, rather than of steps, means that every trial has cells to score.
    first = lowest + 1 + ((places - lowest) / counts * (counts - lengths - 1)).astype(np.int64)
    last = np.minimum(np.searchsorted(known, known[first] + lengths), highest - 1)
    width = min(int(lengths.max()), _TRIAL_CELLS)
    share = (np.arange(width) + rng.random((count, 1))) / width
    cells = known[first[:, None] + (share * (last - first)[:, None]).astype(np.int64)]
    return steps.holes(known[first], known[last - 1] + 1, cells, reach, gaps.sides[like])
