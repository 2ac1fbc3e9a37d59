"""What the same stretch looked like in other cycles of a season."""

from __future__ import annotations

import numpy as np

from cauchynet.train.series.gaps.holes import Floats, Holes, Indices

_CYCLES = 10


def cycle_shifts(seasons: tuple[int, ...], longest_gap: int, size: int) -> Indices:
    """Whole cycles of each season, both ways: the nearest ones, and enough far ones to reach out of the gap."""
    shifts = []
    for period in seasons:
        covered = longest_gap // period
        shifts.append(period * np.arange(1, _CYCLES + 1))
        shifts.append(period * np.linspace(_CYCLES, _CYCLES + covered, min(covered + 1, _CYCLES)).astype(np.int64))
    ahead = np.unique(np.concatenate(shifts))
    ahead = ahead[ahead < size]
    return np.asarray(np.r_[-ahead, ahead])


def cycle_profiles(values: Floats, holes: Holes, shifts: Indices, seasons: tuple[int, ...]) -> Floats:
    """Several weighted means of the other cycles, (means, rows, context + width), at the context and the cells.

    Each cycle is first moved to the level of the context. One whose shape matches the context counts for more,
    which tells a holiday from a working day.
    """
    beside, places = holes.context.shape[1], np.hstack([holes.context, holes.cells])
    steps = places[:, None, :] + shifts[:, None]
    cycles = values.take(steps, mode="clip")
    seen = (steps >= 0) & (steps < len(values)) & ((steps < holes.start[..., None]) | (steps >= holes.stop[..., None]))
    seen &= ~np.isnan(cycles)
    np.putmask(cycles, ~seen, 0)
    counted = seen.astype(np.float64)
    own, valid = values[holes.context], holes.valid[..., None].astype(np.float64)
    misses = (own[:, None, :] - cycles[..., :beside]) * counted[..., :beside]
    counts, sums, squares = ((part @ valid)[..., 0] for part in (counted[..., :beside], misses, misses * misses))
    usable = counts >= 0.3 * valid.sum(axis=1)
    offsets = sums / np.maximum(counts, 1)
    whole = np.where(usable, squares / np.maximum(counts, 1), np.inf)
    weights = _weights(shifts, seasons, np.maximum(whole - offsets**2, 0), whole) * usable[:, None, :]
    moves = weights * offsets[:, None, :]
    moves[:, -1] = 0  # the last mean leaves the cycles at their own level, to which an unusual stretch returns
    totals = weights @ counted
    means = (weights @ cycles + moves @ counted) / np.maximum(totals, 1e-300)
    return np.asarray(np.where(totals > 0, means, holes.mean(own)[:, None, :]).transpose(1, 0, 2))


def _weights(shifts: Indices, seasons: tuple[int, ...], shape: Floats, whole: Floats) -> Floats:
    """(rows, means, shifts), from each cycle's squared mismatch in shape alone, and in shape and level."""
    near = np.abs(shifts) ** -0.5
    longest = np.where(shifts % seasons[-1] == 0, 1, 1e-6)
    like, same = ((part.min(axis=1, keepdims=True, initial=1e30) + 1e-14) / (part + 1e-14) for part in (shape, whole))
    means = [longest * like * near, like * like * like * near, same**2, longest * near**6, longest * near]
    return np.asarray(np.stack(np.broadcast_arrays(*means), axis=1) + 1e-200)
