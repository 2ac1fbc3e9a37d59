"""A polynomial model as a torch network of affine maps, skip connections and the activation t^2."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.forms.polynomial import PolynomialCore
from cauchynet.runtime.forms.recurrences import monomials

RULES = ("clenshaw", "horner")
MAX_HORNER_DEGREE = 500  # beyond about 800, the coefficients of z^n overflow float64

Product = tuple[int, int, float, int]  # add state[a] * state[b] * weight to the new state[target]


def _affine(weight: Floats, bias: Floats | None = None) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias is not None, device="meta")
    layer.weight = nn.Parameter(torch.tensor(weight, dtype=torch.float64))
    if bias is not None:
        layer.bias = nn.Parameter(torch.tensor(bias, dtype=torch.float64))
    return layer


class SquareLayer(nn.Module):
    """One stage: state -> skip(state) + outer(inner(state)^2) + bias, on each of several channels.

    Each product takes two units, by ab = ((a + b)^2 - (a - b)^2) / 4. The state is [rows, channels, size].
    """

    def __init__(self, skip: Floats, products: Sequence[Product], bias: Floats) -> None:
        super().__init__()
        inner, outer = np.zeros((2 * len(products), skip.shape[1])), np.zeros((len(skip), 2 * len(products)))
        for unit, (a, b, weight, target) in zip(range(0, len(inner), 2), products, strict=True):
            inner[unit : unit + 2, a] = 1
            inner[unit : unit + 2, b] = 1, -1
            outer[target, unit : unit + 2] = weight / 4, -weight / 4
        self.skip, self.inner, self.outer = _affine(skip), _affine(inner), _affine(outer)
        self.bias = nn.Parameter(torch.tensor(bias, dtype=torch.float64))
        self.units = len(inner) * len(bias)

    def forward(self, state: Tensor) -> Tensor:
        result: Tensor = self.skip(state) + self.outer(self.inner(state).square()) + self.bias
        return result


class SquareNetwork(nn.Module):
    """A polynomial model as a network whose only activation is the square: raw inputs [n, m] to raw outputs [n, k].

    A series of degree d takes d - 1 stages of two units; `units` and `depth` give the totals. Both rules are exact in
    exact arithmetic, but Horner's works on the coefficients of z^n, which grow like 2.4^d and cancel, so it loses
    accuracy at high degree. The weights are float64. As in the model, inputs and outputs are held within their ranges.
    """

    limits: Tensor
    bounds: Tensor

    def __init__(self, model: Model, rule: str = "clenshaw") -> None:
        super().__init__()
        core = _checked_core(model, rule)
        before, after = model.stages()
        self.register_buffer("limits", torch.tensor(np.array([before.low, before.high, before.offset, before.gain])))
        self.register_buffer("bounds", torch.tensor(np.array([after.low, after.high])))
        series = core.series[..., : core.degree + 1]
        series = np.stack([series.real, series.imag][: 1 + core.is_complex], axis=2)  # [h, m, parts, degree + 1]
        self.shape = series.shape[:3]
        a = series.reshape(-1, core.degree + 1)
        a = np.pad(monomials(a) if rule == "horner" else a, ((0, 0), (0, core.degree == 0)))
        # Each channel's state is (z, the running value, the value before it); the first step is affine.
        lead = 2.0 if rule == "clenshaw" and core.degree > 1 else 1.0
        self.slope = nn.Parameter(torch.tensor(np.stack([np.ones(len(a)), lead * a[:, -1], np.zeros(len(a))], 1)))
        self.start = nn.Parameter(torch.tensor(np.stack([np.zeros(len(a)), a[:, -2], a[:, -1]], 1)))
        self.steps = nn.Sequential(*(_step(a[:, n], rule, last=n == 0) for n in range(core.degree - 2, -1, -1)))
        self.products = nn.ModuleList(_product(len(series), core.is_complex) for _ in range(core.n_inputs - 1))
        c = np.stack([core.c.real, -core.c.imag][: 1 + core.is_complex], axis=1).reshape(-1, core.n_outputs)
        self.readout = _affine((c * after.gain).T, core.bias * after.gain + after.offset)

    @property
    def depth(self) -> int:
        """The number of successive activation stages."""
        return sum(isinstance(module, SquareLayer) for module in self.modules())

    @property
    def units(self) -> int:
        """The number of squares."""
        return sum(module.units for module in self.modules() if isinstance(module, SquareLayer))

    def forward(self, x: Tensor) -> Tensor:
        low, high, offset, gain = self.limits
        if x.ndim != 2 or x.shape[1] != len(low):
            raise CauchyNetError(f"expected a tensor of shape (n, {len(low)}); got {tuple(x.shape)}")
        z = (x.to(gain.dtype).clamp(low, high) - offset) * gain
        channels = z[:, None, :, None].expand(-1, *self.shape).flatten(1)
        factors = self.steps(channels[..., None] * self.slope + self.start)[..., 1].unflatten(1, self.shape)
        running = factors[:, :, 0]
        for i, layer in enumerate(self.products, 1):
            running = layer(torch.cat([running, factors[:, :, i]], dim=2))
        y: Tensor = self.readout(running.flatten(1))
        return y.clamp(*self.bounds)


def _checked_core(model: Model, rule: str) -> PolynomialCore:
    if rule not in RULES:
        raise CauchyNetError(f"unknown rule {rule!r}; choose from {', '.join(RULES)}")
    if not isinstance(model.core, PolynomialCore) or any(c.log_gain for c in (*model.inputs, *model.outputs)):
        raise CauchyNetError('a square network needs a polynomial model: use form="square", or `convert`')
    if rule == "horner" and model.degree > MAX_HORNER_DEGREE:
        raise CauchyNetError(f"Horner's rule is limited to degree {MAX_HORNER_DEGREE}; this model has {model.degree}")
    return model.core


def _step(coefficients: Floats, rule: str, last: bool) -> SquareLayer:
    """Horner: b = z b1 + a. Clenshaw: b = 2 z b1 - b2 + a, with z in place of 2 z at the last step."""
    clenshaw = rule == "clenshaw"
    skip = np.array([[1.0, 0, 0], [0, 0, -1 if clenshaw else 0], [0, 1, 0]])
    return SquareLayer(skip, [(0, 1, 2 if clenshaw and not last else 1, 1)], np.outer(coefficients, [0, 1, 0]))


def _product(channels: int, is_complex: bool) -> SquareLayer:
    """(p, q) -> pq for real numbers, or (Re p, Im p, Re q, Im q) -> (Re pq, Im pq)."""
    if not is_complex:
        return SquareLayer(np.zeros((1, 2)), [(0, 1, 1, 0)], np.zeros((channels, 1)))
    products: list[Product] = [(0, 2, 1, 0), (1, 3, -1, 0), (0, 3, 1, 1), (1, 2, 1, 1)]
    return SquareLayer(np.zeros((2, 4)), products, np.zeros((channels, 2)))
