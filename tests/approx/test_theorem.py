"""The geometric rate, and the two ways to misread it."""

import math

import numpy as np
import pytest
import torch

from cauchynet import CauchyNetError, approximate
from cauchynet.train.approx.expression import Formula
from cauchynet.train.approx.proven import FormulaTarget
from cauchynet.train.approx.square import SquareNetwork


def runge_rho(a):
    """For 1 / (1 + (a x)^2), whose poles are at +-i / a."""
    return 1 / a + math.sqrt(1 + 1 / a**2)


@pytest.mark.parametrize("a", [1, 5, 20])
def test_the_ellipse_is_true_and_nearly_the_widest(a):
    ellipse = FormulaTarget(Formula(f"1/(1 + ({a}*x)^2)"), -1, 1, 1e-9).ellipse(1e-9)
    assert 0.85 * math.log(runge_rho(a)) < math.log(ellipse.rho) < math.log(runge_rho(a))
    z = np.cosh(math.log(ellipse.rho) + 1j * np.linspace(0, 2 * np.pi, 4001))
    assert ellipse.bound >= float(np.abs(1 / (1 + (a * z) ** 2)).max())
    for degree in (4, 10, 20):  # the truncation's exact error, at x = 0
        rho = runge_rho(a)
        assert ellipse.truncation_error(degree) >= 2 / math.sqrt(1 + a * a) * rho ** -(degree + 2) / (1 - rho**-2)


def test_an_entire_function_gets_a_wider_ellipse_for_a_smaller_error():
    target = FormulaTarget(Formula("exp(x)"), -1, 1, 1e-3)
    assert 4 < target.ellipse(1e-2).rho < target.ellipse(1e-14).rho < 100


def test_runge_converges_at_its_known_rate():
    errors = np.geomspace(1e-3, 1e-11, 5)
    degrees = [approximate("1/(1 + 25*x^2)", (-1, 1), error, "chebyshev").degree for error in errors]
    assert np.polyfit(degrees, -np.log(errors), 1)[0] == pytest.approx(math.log(runge_rho(5)), rel=0.03)


def test_first_pitfall_the_rate_belongs_to_the_square_activation():
    """Units grow like log(1 / error) with squares. Under another activation the same weights are useless."""
    x = torch.linspace(-1, 1, 2001, dtype=torch.float64)[:, None]
    networks = [SquareNetwork(approximate("1/(2 + x)", (-1, 1), error, "square")) for error in (1e-4, 1e-8, 1e-12)]
    few, more, most = (network.units for network in networks)
    assert abs((most - more) - (more - few)) <= 2
    assert (networks[-1](x) - 1 / (2 + x)).abs().max() < 1e-12
    for step in networks[-1].steps:  # the square of sqrt(relu(t)) is relu(t)
        step.inner.register_forward_hook(lambda module, inputs, output: output.relu().sqrt())
    assert (networks[-1](x) - 1 / (2 + x)).abs().max() > 1e-2
    # Straight pieces, which is all that a ReLU layer can make, need 1 / sqrt(error) of them.
    knots = np.linspace(-1, 1, most + 2)
    assert np.abs(np.interp(x[:, 0], knots, 1 / (2 + knots)) - 1 / (2 + x[:, 0].numpy())).max() > 1e-4


def test_second_pitfall_smooth_on_the_line_is_not_enough():
    with pytest.raises(CauchyNetError, match=r"pole (at|near) x = 0"):
        approximate("exp(-1/x^2)", (-1, 1), 1e-6, "chebyshev")  # every real derivative exists at 0
    far, near = (approximate(f"1/(1 + ({a}*x)^2)", (-1, 1), 1e-6, "chebyshev").degree for a in (2, 20))
    assert near / far == pytest.approx(math.log(runge_rho(2)) / math.log(runge_rho(20)), rel=0.1)
