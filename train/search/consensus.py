"""The weighted mean of the candidates that have the table's shape: few rows cannot pick a winner among them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cauchynet.runtime.arrays import Floats
from cauchynet.train import tuning
from cauchynet.train.search.candidates import Panel
from cauchynet.train.search.estimate import CONSTANT, LINE, NETWORK, PCHIP, PROCESS, Estimate
from cauchynet.train.search.shape import direction_within_noise, isotonic, largest_reversal
from cauchynet.train.search.splines import monotone_cubic

# In place of a curve's direction: none; that of its points if they never turn; or if they do not, within their noise.
ANY_SHAPE, IF_ORDERLY, IF_WITHIN_NOISE = 2, 3, 4


@dataclass(frozen=True)
class Consensus:
    """Every array has a column for each target, in multiples of the panel's ``unit``."""

    values: Floats  # (p, k), at the probes
    spread: Floats  # (p, k), how far the candidates are from them
    misfit: Floats  # (n, k), at the points that were seen
    left_out: Floats  # (n, k)
    directions: list[int]  # of a curve: 1 if it rises, -1 if it falls, else 0


@dataclass(frozen=True)
class Ballot:
    """One target's points, as its candidates are judged on them."""

    y: Floats
    weight: Floats  # of each point's squared error, which it also turns into a share if errors are relative
    unit: Callable[[Floats], Floats]  # the size of error that counts alike at each of some values
    x: Floats | None  # of a curve
    probes: Floats | None


class Blend(NamedTuple):
    """One target's part of the consensus."""

    values: Floats
    spread: Floats
    misfit: Floats
    left_out: Floats


def consensus(panel: Panel, probes: Floats, direction: int) -> Consensus:
    """A curve follows ``direction`` if that is 1 or -1, and its points' trend if it is 0."""
    points, parts = panel.points, []
    y = points.y / panel.unit
    weights = (points.weight / points.weight.mean())[:, None] / panel.error_unit(y) ** 2
    x, places = (part[:, panel.scaling.active[0]] if panel.is_curve else None for part in (points.x, probes))
    for j, estimates in enumerate(panel.estimates(probes)):
        parts.append(
            _agreed(
                estimates, Ballot(y[:, j], weights[:, j], partial(panel.target_error_unit, j), x, places), direction
            )
        )
    blends, directions = zip(*parts, strict=True)
    values, spread, misfit, left_out = (np.array(arrays).T for arrays in zip(*blends, strict=True))
    return Consensus(values, spread, misfit, left_out, list(directions))


def _agreed(estimates: list[Estimate], ballot: Ballot, direction: int) -> tuple[Blend, int]:
    estimates = [one for one in estimates if _is_sane(one, ballot.y)]
    blend = _blend(estimates, ballot)
    if ballot.x is None or ballot.probes is None:
        return blend, 0
    order, along = np.argsort(ballot.x, kind="stable"), np.argsort(ballot.probes, kind="stable")
    x, y, probes = ballot.x[order], ballot.y[order], ballot.probes[along]
    found, is_plain = direction_within_noise(y, ballot.weight[order], blend.misfit[order], blend.left_out[order])
    is_free = {ANY_SHAPE: True, IF_ORDERLY: largest_reversal(found * y) > 0, IF_WITHIN_NOISE: not is_plain}
    direction = direction if abs(direction) == 1 else 0 if is_free.get(direction) else found
    if not direction:
        return _pinned(blend, ballot), 0
    excused, inside = largest_reversal(direction * y) + 1e-9, along[(probes >= x[0]) & (probes <= x[-1])]
    sound = [
        one for one in estimates if largest_reversal(direction * one.values[inside]) <= excused + _excused_turn(one)
    ]
    blend = _pinned(_blend(sound, ballot) if len(sound) < len(estimates) else blend, ballot)
    monotone = blend.values.copy()
    if not blend.misfit.any() and not largest_reversal(direction * y):  # a turn within a gap must not move its ends
        rising, gap = np.r_[-np.inf, direction * y, np.inf], np.searchsorted(x, ballot.probes)
        monotone = direction * (direction * monotone).clip(rising[gap], rising[gap + 1])
    monotone[along] = direction * isotonic(direction * monotone[along])
    moved = np.interp(ballot.x, probes, (blend.values - monotone)[along])
    moved[abs(moved) < tuning.FINEST_ERROR] = 0
    return Blend(monotone, blend.spread, blend.misfit + moved, blend.left_out + moved), direction


def _pinned(blend: Blend, ballot: Ballot) -> Blend:
    """Through points whose left-out errors dwarf its misfit, if they are too few or too orderly to show any noise."""
    assert ballot.x is not None
    assert ballot.probes is not None
    order = np.argsort(ballot.x, kind="stable")
    x, y, misfit = ballot.x[order], ballot.y[order], blend.misfit[order]
    is_quiet = len(x) < tuning.LEAST_NETWORK_ROWS or not min(largest_reversal(y), largest_reversal(-y))
    missed = np.linalg.norm(blend.left_out[order[1:-1]]) if len(x) >= tuning.LEAST_KNOWN_POINTS else np.inf
    if not (is_quiet and np.linalg.norm(misfit) < tuning.PINNED_MISFIT * missed and (np.diff(x) > 0).all()):
        return blend
    return blend._replace(
        values=blend.values + monotone_cubic(x, misfit, ballot.probes.clip(x[0], x[-1])), misfit=0 * misfit
    )


def _excused_turn(estimate: Estimate) -> float:
    """A turn that is small beside a candidate's own errors is levelled, and no reason to discard it."""
    return float(2 * abs(estimate.misfit).max() + tuning.EXCUSED_TURN * np.median(abs(estimate.left_out)))


def _is_sane(estimate: Estimate, y: Floats) -> bool:
    return bool(np.isfinite(estimate.misfit).all() and (abs(estimate.values - y.mean()) < tuning.WILD).all())


def _blend(estimates: list[Estimate], ballot: Ballot) -> Blend:
    count, scored = len(ballot.y), ballot.weight.copy()
    if ballot.x is not None and count > 2:  # leaving out an end tests extrapolation, which no one asks for
        scored[[ballot.x.argmin(), ballot.x.argmax()]] = 0
    values, misfit = np.array([one.values for one in estimates]), np.array([one.misfit for one in estimates])
    left_out = np.nan_to_num([one.left_out for one in estimates], nan=2).clip(-4, 4)
    variance = np.nan_to_num([np.broadcast_to(one.variance, one.values.shape) for one in estimates])
    errors, misses = (
        np.sqrt(left_out**2 @ scored / np.count_nonzero(scored)),
        np.sqrt(misfit**2 @ ballot.weight / count),
    )
    weight = _weights(_scores(estimates, errors, misses, ballot), values / ballot.unit(values[errors.argmin()]), count)
    chosen = _simplest(estimates, errors, np.sqrt((weight @ left_out) ** 2 @ scored / np.count_nonzero(scored)), count)
    mean = weight @ values if chosen is None else values[chosen]
    # That a few points fit a smooth family does not show that the truth is of it, so the plainest guess keeps a say.
    plain = [i for i, one in enumerate(estimates) if one.name.startswith(LINE if ballot.x is None else PCHIP)]
    share = tuning.PLAIN_SHARE * min(1, tuning.PLAIN_POINTS / count) ** 3
    doubted = share * (values[min(plain, key=lambda i: errors[i])] - mean) if plain else 0
    spread = np.sqrt(weight @ ((values - mean) ** 2 + variance) + doubted**2)
    if chosen is not None:
        return Blend(mean, spread, misfit[chosen], left_out[chosen])
    # The mean of the left-out errors flatters a few points, since the weights were chosen by them.
    pooled, apart, share = weight @ left_out, np.sqrt(weight @ left_out**2), min(1, tuning.MISFIT_POINTS / count)
    return Blend(mean, spread, weight @ misfit, np.copysign(abs(pooled) * (1 - share) + apart * share, pooled))


def _scores(estimates: list[Estimate], errors: Floats, misses: Floats, ballot: Ballot) -> Floats:
    """From each one's root mean square error on the points left out, and on the points."""
    names, searched = np.array([one.name for one in estimates]), np.array([float(one.searched) for one in estimates])
    count = len(ballot.y)
    if NETWORK in names:
        # A network that bends to each point hardly errs without it, in the linear approximation; its posterior knows.
        i = int((names == NETWORK).argmax())
        errors = errors.copy()
        if count < tuning.SHORT_TABLE:
            errors[i] = max(
                errors[i],
                tuning.POSTERIOR_SIGMAS
                * np.sqrt(np.mean(estimates[i].variance / ballot.unit(estimates[i].values) ** 2)),
            )
        # Under heavy noise, the best of the many low degrees, or a curve through every point, is best by luck.
        noise = min(
            1, float(np.median(abs(estimates[errors.argmin()].left_out) / ballot.unit(ballot.y))) / tuning.HEAVY_NOISE
        )
        searched[~np.isin(names, [CONSTANT, LINE, NETWORK, PROCESS])] = tuning.LUCK * noise**2
    errors = errors * np.exp(tuning.SEARCH_OPTIMISM * searched / count)
    # A few points cannot show that they are noisy, so missing them counts too.
    return np.asarray(errors + (tuning.MISFIT_POINTS / count) ** 2 * misses + tuning.FINEST_ERROR / 10)


def _weights(scores: Floats, values: Floats, count: int) -> Floats:
    power = tuning.WEIGHT_POWER * max(1, count / tuning.LEAST_NETWORK_ROWS) ** tuning.POWER_GROWTH
    weight = (scores.min() / scores) ** power
    weight /= weight.sum()
    dissent = ((values - weight @ values) ** 2).mean(axis=1)
    weight /= 1 + tuning.DISSENT * dissent / ((weight @ np.sqrt(dissent)) ** 2 + 1e-300)
    return np.asarray(weight / weight.sum())


def _simplest(estimates: list[Estimate], errors: Floats, blended: float, count: int) -> int | None:
    """The constant or else the line, if enough points find nothing clearly better."""
    scales = max((one.searched for one in estimates if one.name == PROCESS), default=0)  # each finds shape in noise
    # A network with units has beaten the constant on the evidence already.
    has_shape = any(one.name == NETWORK and np.ptp(one.values) > 0 for one in estimates)
    for name, nats in ((CONSTANT, 0 if has_shape else tuning.CONSTANT_NATS + scales), (LINE, tuning.LINE_NATS)):
        for i in (i for i, one in enumerate(estimates) if one.name == name):
            is_as_good = count >= tuning.LEAST_NETWORK_ROWS and errors[i] <= blended * np.exp(nats / count)
            if (
                is_as_good
                or (count == 2 and name == LINE)
                or abs(estimates[i].misfit).max() < tuning.FINEST_ERROR / 1e3
            ):
                return i
    return None
