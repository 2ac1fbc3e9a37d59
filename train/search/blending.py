"""Score one target's candidates on the points that they leave out, and average them by their scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cauchynet.runtime.arrays import Floats
from cauchynet.train import tuning
from cauchynet.train.search.estimate import CONSTANT, LINE, NETWORK, PCHIP, PROCESS, Estimate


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


def blended(estimates: list[Estimate], ballot: Ballot) -> Blend:
    count, scored = len(ballot.y), ballot.weight.copy()
    if ballot.x is not None and count > 2:  # leaving out an end tests extrapolation, which no one asks for
        scored[[ballot.x.argmin(), ballot.x.argmax()]] = 0
    values, misfit = np.array([one.values for one in estimates]), np.array([one.misfit for one in estimates])
    left_out = np.nan_to_num([one.left_out for one in estimates], nan=2).clip(-4, 4)
    variance = np.nan_to_num([np.broadcast_to(one.variance, one.values.shape) for one in estimates])
    scored /= np.count_nonzero(scored)
    errors, misses = np.sqrt(left_out**2 @ scored), np.sqrt(misfit**2 @ ballot.weight / count)
    weight = _weights(_scores(estimates, errors, misses, ballot), values / ballot.unit(values[errors.argmin()]), count)
    chosen = _simplest(estimates, errors, np.sqrt((weight @ left_out) ** 2 @ scored), count)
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
            doubt = np.sqrt(np.mean(estimates[i].variance / ballot.unit(estimates[i].values) ** 2))
            errors[i] = max(errors[i], tuning.POSTERIOR_SIGMAS * doubt)
        # A copy of PCHIP is as large as the table, so it must clearly beat a network that has found a shape.
        errors[np.char.startswith(names, PCHIP)] *= tuning.PCHIP_PRICE if np.ptp(estimates[i].values) else 1
        # Under heavy noise, the best of the many low degrees, or a curve through every point, is best by luck.
        usual = np.median(abs(estimates[errors.argmin()].left_out) / ballot.unit(ballot.y))
        noise = min(1, float(usual) / tuning.HEAVY_NOISE)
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


def _simplest(estimates: list[Estimate], errors: Floats, of_mean: float, count: int) -> int | None:
    """The constant or else the line, if enough points find nothing clearly better."""
    scales = max((one.searched for one in estimates if one.name == PROCESS), default=0)  # each finds shape in noise
    # A network with units has beaten the constant on the evidence already.
    has_shape = any(one.name == NETWORK and np.ptp(one.values) > 0 for one in estimates)
    for name, nats in ((CONSTANT, 0 if has_shape else tuning.CONSTANT_NATS + scales), (LINE, tuning.LINE_NATS)):
        for i in (i for i, one in enumerate(estimates) if one.name == name):
            is_as_good = count >= tuning.LEAST_NETWORK_ROWS and errors[i] <= of_mean * np.exp(nats / count)
            is_exact = abs(estimates[i].misfit).max() < tuning.FINEST_ERROR / 1e3
            if is_as_good or is_exact:
                return i
    return None
