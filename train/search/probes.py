"""The places between the points at which candidates are compared, and at which the model is taught and tested."""

import numpy as np

from cauchynet.runtime.arrays import Floats, Mask
from cauchynet.train import tuning
from cauchynet.train.data.scaling import Scaling, scaled, unscaled


def places_between(scaling: Scaling, x: Floats, rng: np.random.Generator) -> tuple[Floats, Mask]:
    """Raw rows between the points ``x (n, m)`` and all over the box, and which of them are beside a point."""
    if not len(scaling.active):
        return x[:0], np.zeros(0, bool)
    if len(scaling.active) == 1:
        places = _along_curve(scaling, x)
        return places, np.ones(len(places), bool)
    from scipy.spatial import KDTree  # slow to import

    z, inputs = scaled(scaling.inputs, x), len(scaling.active)
    count = int(np.clip(max(100 * inputs, 8 * len(x)), *tuning.SURFACE_PROBES))
    base, other = rng.integers(len(z), size=(2, count))
    is_near = np.arange(count) < count // 2
    around = KDTree(z[:, scaling.active]).query(z[base[is_near]][:, scaling.active], min(len(z), 2 * inputs + 1))[1]
    other[is_near] = around[np.arange(len(around)), rng.integers(1, around.shape[1], len(around))]
    # The far ones take some inputs from another point altogether.
    shares = rng.random((count, z.shape[1]))
    shares = np.where(is_near[:, None], shares, np.where(rng.random(shares.shape) < 0.4, 1, shares / 5))
    anywhere = rng.uniform(-1.2, 1.2, (count // 6, z.shape[1])).clip(-1, 1)
    anywhere[: 2 ** min(inputs + 2, 6)] = np.sign(anywhere[: 2 ** min(inputs + 2, 6)])  # corners
    places = unscaled(scaling.inputs, np.vstack([z[base] + (z[other] - z[base]) * shares, anywhere]))
    low, high = np.array([(column.low, column.high) for column in scaling.inputs]).T
    return places.clip(low, high), np.r_[is_near, np.zeros(len(anywhere), bool)]


def _along_curve(scaling: Scaling, x: Floats) -> Floats:
    """Some in each gap, by equal steps and by equal ratios, and Chebyshev nodes, which crowd where polynomials ring."""
    i = int(scaling.active[0])
    column, knots = scaling.inputs[i], np.unique(x[:, i])
    each = max(1, tuning.CURVE_PROBES // len(knots))
    shares = np.arange(1, each + 1)[:, None] / (each + 1)
    is_wide = (knots[0] >= 0) & (knots[:-1] > 0) & (knots[1:] > 2 * knots[:-1])
    low, high = knots[:-1][is_wide], knots[1:][is_wide]
    nodes = column.from_unit(np.cos(np.linspace(0, np.pi, tuning.CURVE_PROBES // 2)))
    along = np.r_[(knots[:-1] + np.diff(knots) * shares).ravel(), (low * (high / low) ** shares).ravel(), nodes]
    places = np.tile(x[0], (len(along), 1))
    places[:, i] = np.sort(along).clip(column.low, column.high)
    return places
