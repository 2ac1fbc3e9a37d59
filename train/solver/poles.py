"""The free variable of a pole, and what follows from it. Arrays of ``v`` or ``w`` end in the axes (units, inputs).

    unit_k = 1 / prod_i (1 + w_ki z_i),    w = 2u / (1 + u^2),    u = v / sqrt(1 + |v|^2)

The pole -1/w lies on the Bernstein ellipse 1/|u|. Since |u| < 1, no v puts it on the input range [-1, 1].
"""

import numpy as np

from cauchynet.runtime.arrays import Complexes, Floats

# A unit's peak grows about as the square of its root mean square; beyond that, tall peaks cost more than flat units.
SCALE_POWER = 3


def slopes(v: Complexes) -> Complexes:
    u = v / np.sqrt(1 + v.real**2 + v.imag**2)
    return np.asarray(2 * u / (1 + u * u))


def slope_derivatives(v: Complexes) -> Complexes:
    """The derivatives of ``slopes(v)`` by the real and by the imaginary part of ``v``, stacked on a new first axis."""
    square = 1 + v.real**2 + v.imag**2
    u2 = v * v / square
    by_u = 2 * (1 - u2) / ((1 + u2) ** 2 * square**1.5)
    return np.array([by_u * (square - v * v.real), by_u * (1j * square - v * v.imag)])


def unit_scales(v: Complexes) -> Floats:
    """The scale of the prior on each unit's coefficient: small for a unit that is tall anywhere in the box.

    With several inputs, the rows leave most of the box empty, and a product of poles could tower there unseen. The
    scale is a power of the unit's root mean square on the box, under the Chebyshev measure. Curves need none.
    """
    if v.shape[-1] == 1:
        return np.ones(v.shape[:-1])
    size = v.real**2 + v.imag**2
    u2 = v * v / (1 + size)
    return np.asarray((abs((1 - u2) / (1 + u2)) / np.sqrt(1 + 2 * size)).prod(axis=-1) ** SCALE_POWER)


def scale_derivatives(v: Complexes) -> Floats:
    """The derivatives of ``log(unit_scales(v))`` for several inputs, stacked like ``slope_derivatives``."""
    x, y = v.real, v.imag
    plus, minus = 1 + 2 * x * v, 1 - 2j * y * v  # (1 + |v|^2) (1 +- u^2)
    total = 1 + 2 * (x * x + y * y)
    by_x = (-2j * y / minus - (4 * x + 2j * y) / plus).real - 2 * x / total
    by_y = ((4 * y - 2j * x) / minus - 2j * x / plus).real - 2 * y / total
    return np.array([by_x * SCALE_POWER, by_y * SCALE_POWER])


def free_variable(poles: Complexes) -> Complexes:
    """The ``v`` that puts the poles at these points of the complex plane, which must lie off [-1, 1]."""
    u = -1 / (poles + np.sqrt(poles - 1) * np.sqrt(poles + 1))
    return np.asarray(u / np.sqrt(1 - abs(u) ** 2))


def random_poles(hidden: int, inputs: int, rng: np.random.Generator) -> Complexes:
    """One input: along a Bernstein ellipse. Several: far away, where the network is nearly linear."""
    if inputs > 1:
        spread = 0.5 / np.sqrt(inputs)
        return np.asarray(spread * (rng.normal(size=(hidden, inputs)) + 1j * rng.normal(size=(hidden, inputs))))
    angles = np.pi * (np.arange(hidden) + rng.uniform(0.2, 0.8, hidden)) / hidden
    u = np.exp(1j * angles) / (1 + rng.uniform(1, 5) / hidden)
    return np.asarray(u / np.sqrt(1 - abs(u) ** 2))[:, None]


def unit_values(w: Complexes, z: Floats) -> Complexes:
    """The units at ``z (m, n)``, as ``(h, n)``."""
    product = np.ones((len(w), z.shape[1]), complex)
    for i in range(len(z)):
        product *= 1 + w[:, i : i + 1] * z[i]
    return np.asarray(1 / product)
