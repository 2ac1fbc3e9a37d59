"""What the same stretch looked like in other cycles of a season."""

from __future__ import annotations

import numpy as np

from cauchynet.runtime.arrays import Floats, Indices, Mask
from cauchynet.train.impute.holes import Holes

_CYCLES = 10


def cycle_shifts(seasons: tuple[int, ...], longest_gap: int, size: int) -> Indices:
    """Whole cycles of each season, both ways: the nearest ones, and enough far ones to reach out of the gap."""
    shifts = [np.zeros(0, np.int64)]
    for period in seasons:
        covered = longest_gap // period
        shifts.append(period * np.arange(1, _CYCLES + 1))
        shifts.append(period * np.linspace(_CYCLES, _CYCLES + covered, min(covered + 1, _CYCLES)).astype(np.int64))
    ahead = np.unique(np.concatenate(shifts))
    ahead = ahead[ahead < size]
    return np.asarray(np.r_[-ahead, ahead])


class Cycles:
    """The steps of the other cycles, (rows, shifts, context + width), and which of them a hole may look at."""

    def __init__(self, holes: Holes, known: Mask, shifts: Indices, seasons: tuple[int, ...]) -> None:
        self._holes, self._shifts, self._seasons = holes, shifts, seasons
        self._steps = steps = np.hstack([holes.context, holes.cells])[:, None, :] + shifts[:, None]
        first, start, stop, end = (edge[..., None] for edge in (holes.first, holes.start, holes.stop, holes.end))
        seen = ((steps >= first) & (steps < start)) | ((steps >= stop) & (steps < end))
        self._counted = (seen & known.take(steps, mode="clip")).astype(np.float64)
        self._compared = self._counted[..., : holes.context.shape[1]] * holes.valid[:, None, :]
        self._counts = self._compared @ np.ones(holes.context.shape[1])

    def profiles(self, values: Floats) -> Floats:
        """Several weighted means of the other cycles, (means, rows, context + width). `values` has no NaN.

        Each cycle is first moved to the level of the context. One whose shape matches the context counts for more,
        which tells a holiday from a working day.
        """
        holes, counts = self._holes, np.maximum(self._counts, 1)
        cycles, own = values.take(self._steps, mode="clip"), values[holes.context]
        cycles *= self._counted
        misses = own[:, None, :] - cycles[..., : own.shape[1]]
        misses *= self._compared
        usable = self._counts >= 0.3 * holes.valid.sum(axis=1, keepdims=True)
        offsets = misses @ np.ones(own.shape[1]) / counts
        whole = np.where(usable, np.einsum("rsc,rsc->rs", misses, misses) / counts, np.inf)
        weights = _weights(self._shifts, self._seasons, np.maximum(whole - offsets**2, 0), whole) * usable[:, None, :]
        moves = weights * offsets[:, None, :]
        moves[:, -1] = 0  # the last mean leaves the cycles at their own level, to which an unusual stretch returns
        totals = weights @ self._counted
        means = (weights @ cycles + moves @ self._counted) / np.maximum(totals, 1e-300)
        return np.asarray(np.where(totals > 0, means, holes.mean(own)[:, None, :]).transpose(1, 0, 2))


def _weights(shifts: Indices, seasons: tuple[int, ...], shape: Floats, whole: Floats) -> Floats:
    """(rows, means, shifts), from each cycle's squared mismatch in shape alone, and in shape and level."""
    near = np.abs(shifts) ** -0.5
    longest = np.where(shifts % seasons[-1] == 0, 1, 1e-6)
    like, same = ((part.min(axis=1, keepdims=True, initial=1e30) + 1e-14) / (part + 1e-14) for part in (shape, whole))
    means = [longest * like * near, like * like * like * near, like * near**4, same**2, longest**0.1 * same * near]
    means += [longest * near**6, longest * near]
    return np.asarray(np.stack(np.broadcast_arrays(*means), axis=1) + 1e-200)
