"""The rational form of a function: search on samples, then bound the error everywhere."""

import math
from collections.abc import Iterator

import numpy as np

from cauchynet.runtime import CauchyNetError, Column, Model, RationalCore
from cauchynet.runtime.arrays import Floats
from cauchynet.train.approx.factors import network_series
from cauchynet.train.approx.pole_search import MAX_UNITS, networks
from cauchynet.train.approx.series import FLOAT32_EPSILON, FLOAT64_EPSILON, SAFETY
from cauchynet.train.approx.target import Target, chebyshev_points
from cauchynet.train.approx.tolerance import below_precision, float32_room, float64_rounding, on_unit_scale, output_gain

LONGEST_SERIES = 4096
MAX_SAMPLES = 4000


def rational_model(target: Target, column: Column, output: Column) -> Model:
    """The narrowest network found that meets the target's `max_error`, with room for float32 if that can be had."""
    tolerance, least = np.array([target.max_error]), math.inf
    size = max(abs(output.low), abs(output.high))
    if target.max_error < 4 * FLOAT64_EPSILON * size:
        raise below_precision(target.max_error, 100 * FLOAT64_EPSILON * size)
    z = _samples(target)
    t = output.to_unit(target.values(z))
    steepest = float(np.abs(np.diff(t) / np.diff(z)).max()) * output_gain(output)
    allows_float32 = target.max_error > 2 * FLOAT32_EPSILON * (size + steepest)  # y and z are rounded in any form
    best = None
    for epsilon in (FLOAT32_EPSILON * 2, FLOAT64_EPSILON * 16)[not allows_float32 :]:
        for model, error in _candidates(target, column, output, z, t, epsilon):
            least = min(least, error)
            if error <= target.max_error:
                model = model.replace(error_bound=error)
                room = float32_room(model, tolerance)[0]
                if not allows_float32 or (room and error + room <= target.max_error):
                    return model
                best = best or model
            if best and model.hidden >= 2 * best.hidden + 2:  # room for float32 is not worth more
                break
        if best or least == math.inf:
            break
    if best:
        return best
    if least < 1e4 * FLOAT64_EPSILON * size:
        raise below_precision(target.max_error, least)
    reached = f"; the best reached {least:.2g}" if least < math.inf else ""
    raise CauchyNetError(
        f"no network of up to {MAX_UNITS} units was found within {target.max_error:g} of {target.name}{reached}. "
        "Try the chebyshev form, a shorter interval or a larger max_error"
    )


def _samples(target: Target) -> Floats:
    """Four points for each degree that a piece needs, so that no error can hide between them."""
    pieces = target.pieces
    density = min(4, MAX_SAMPLES / sum(piece.degree + 1 for piece in pieces))
    counts = [max(int(density * piece.degree), 300 // len(pieces), 16) for piece in pieces]
    points = [chebyshev_points(count, piece.low, piece.high)[1:] for count, piece in zip(counts, pieces, strict=True)]
    return np.unique(np.concatenate([*points, [1.0]]))


def _candidates(
    target: Target, column: Column, output: Column, z: Floats, t: Floats, epsilon: float
) -> Iterator[tuple[Model, float]]:
    """Ever wider models with their errors: a bound where the samples meet the tolerance, else the samples' error."""
    gain = output_gain(output)
    for network in networks(z, t, target.max_error / gain, epsilon):
        core = RationalCore(network.w[:, None], network.c[:, None], np.array([network.bias]))
        if not core.magnitudes[0].all():
            continue
        model, error = Model([column], core, [output]), network.error * gain
        if error <= target.max_error:
            error = _distance(target, core, output) * gain * SAFETY + float(float64_rounding(model)[0])
        yield model, error


def _distance(target: Target, core: RationalCore, output: Column) -> float:
    """A bound on the core's distance from the target, on the core's scale: both become series on each piece."""
    accuracy, largest = 1e-3 * target.max_error / output_gain(output), 0.0
    for piece in target.pieces:
        series = network_series(core, 0, accuracy, LONGEST_SERIES, piece.low, piece.high)
        if series is None:
            return math.inf
        largest = max(largest, on_unit_scale(piece, output).distance(series.coefficients) + series.remainder)
    return largest
