"""Keep a fill to what the known values show to be possible."""

from __future__ import annotations

import numpy as np

from cauchynet.runtime.arrays import Floats

_EVIDENCE = 30  # known values; with fewer, a pattern among them may be chance
_PILED_UP = 5  # readings at an extreme


def within_limits(filled: Floats, values: Floats) -> Floats:
    """Keep the known values, and invent no sign that they lack and nothing past a limit at which they pile up.

    So a flow never goes negative, a humidity stops at 100, and a switch is either on or off.
    """
    known = values[~np.isnan(values)]
    low, high = known.min(), known.max()
    at_low, at_high = (np.count_nonzero(known == end) for end in (low, high))
    piled = max(_PILED_UP, len(known) // 100)
    floor = low if at_low >= piled else 0 if low >= 0 else -np.inf
    ceiling = high if at_high >= piled else 0 if high <= 0 else np.inf
    if at_low + at_high == len(known) >= _EVIDENCE:
        filled = np.where(filled - low > high - filled, high, low)
    return np.where(np.isnan(values), np.clip(filled, floor, ceiling), values)


def in_one_direction(filled: Floats, values: Floats) -> Floats:
    """Where the known values never fall, as on a meter, or never rise, neither does the fill."""
    known = values[~np.isnan(values)]
    for sign in (1, -1):
        if len(known) >= _EVIDENCE and np.all(sign * known[1:] >= sign * known[:-1]):
            before, after = np.fmax.accumulate(sign * values), np.fmin.accumulate(sign * values[::-1])[::-1]
            return np.asarray(sign * np.maximum.accumulate(np.fmin(np.fmax(sign * filled, before), after)))
    return filled
