"""Fill one column of one series, and estimate the error by hiding gaps like its own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cauchynet.train.series.gaps.blend import fit_blend
from cauchynet.train.series.gaps.experts import Experts
from cauchynet.train.series.gaps.holes import Floats, Gaps, Holes, real_holes, trial_holes
from cauchynet.train.series.gaps.others import Correction, Others

FEWEST_KNOWN = 3
_MOST_TRIALS = 600
_LONGEST_REACH = 24


@dataclass(frozen=True)
class Fill:
    """A column with no gaps, and the mean absolute errors expected of the filled cells and of straight lines."""

    values: Floats
    expected_error: float
    linear_error: float
    method: str


def fill_column(table: Others, target: int, seasons: tuple[int, ...], rng: np.random.Generator) -> Fill:
    """Fill a column that has gaps and at least `FEWEST_KNOWN` known values."""
    values, known = table.values[:, target], np.flatnonzero(table.known[:, target])
    low, span = values[known].min(), np.ptp(values[known])
    if span == 0:
        return Fill(np.full(len(values), low), 0.0, 0.0, "constant")
    unit = (values - low) / span
    seasons = tuple(period for period in seasons if period < len(values))
    floors = [None, -low / span - 0.01 * unit[known].mean()] if 0 <= low / 2 < span else [None]
    helpers = table.helpers(target, seasons)
    filled, own_error, linear_error, kept = unit.copy(), np.zeros(len(unit)), np.zeros(len(unit)), np.ones(len(unit))
    seasonal = False
    for gaps in Gaps.of(values).classes():
        typical = np.average(gaps.lengths, weights=gaps.lengths)
        reach = int(np.clip(8 + typical, 10, _LONGEST_REACH))
        trials = trial_holes(gaps, known, reach, int(np.clip(3 * len(known) / typical, 24, _MOST_TRIALS)), rng)
        experts = [Experts(unit, seasons, int(gaps.lengths.max()), floor) for floor in floors]
        errors = _guesses(experts, trials) - unit[trials.cells]
        shares, blend_errors = fit_blend(errors)
        seasonal |= bool(shares.reshape(len(experts), -1)[:, Experts.FIRST_SEASONAL :].sum() > 0.1)
        correction = None if helpers is None else Correction(helpers, unit, trials, blend_errors)
        for holes in real_holes(gaps, known, reach):
            guess = np.tensordot(shares, _guesses(experts, holes), axes=1)
            if correction is not None:
                guess, kept[holes.cells] = correction.apply(holes, guess)
            filled[holes.cells] = guess
            own_error[holes.cells], linear_error[holes.cells] = np.abs(blend_errors).mean(), np.abs(errors[0]).mean()
    per_cell = span / (len(values) - len(known))
    expected, linear = float(own_error @ kept * per_cell), float(linear_error.sum() * per_cell)
    sources = {"gap edges": True, f"season {','.join(map(str, seasons))}": seasonal, "other columns": kept.min() < 1}
    method = "straight line" if np.isclose(expected, linear, atol=0) else " + ".join(filter(sources.get, sources))
    return Fill(held_to_signs(np.clip(filled, -1, 2) * span + low, values), expected, linear, method)


def held_to_signs(filled: Floats, values: Floats) -> Floats:
    """Keep the known values, and invent no sign that they lack: a count or a flow never goes negative."""
    held = np.clip(filled, 0 if np.nanmin(values) >= 0 else -np.inf, 0 if np.nanmax(values) <= 0 else np.inf)
    return np.where(np.isnan(values), held, values)


def _guesses(experts: list[Experts], holes: Holes) -> Floats:
    return np.concatenate([expert.guess(holes) for expert in experts])
