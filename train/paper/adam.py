"""The paper's training recipe: Adam on mini-batches, with a penalty on the imaginary output."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from cauchynet.runtime.arrays import Floats
from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.forms.rational import RationalCore
from cauchynet.runtime.provenance import Losses
from cauchynet.train.paper.network import DEFAULT_RADII, CauchyNet, complex_normal, reciprocal_product

DEFAULT_HIDDEN = 128
MOST_INPUTS_ON_ELLIPSE = 3
MOMENTUM, SQUARE_MOMENTUM, TINY = 0.9, 0.999, 1e-8  # as in torch.optim.Adam


@dataclass(frozen=True)
class AdamRecipe:
    """Settings of ``fit(method="adam")``. The defaults are the paper's.

    Inputs are scaled into [-1, 1], where ``radii`` applies, and the target into [0, 1], where the losses are measured.
    ``init="auto"`` is the ellipse up to three inputs. Beyond that the paper's products span too many decades to train,
    so it is ``"distant"``: the same network, trained as ``c / prod(1 + w z)`` from small ``w``.
    ``pole_spread`` and ``coefficient_spread`` replace the Xavier start's standard deviation; ``average_units`` divides
    the output by the width, and ``max_gradient_norm`` clips each step's gradient, both as the authors' code does.
    ``validation`` is a pair ``(X, y)``; with it, the epoch with the lowest validation loss is the one returned.
    """

    epochs: int = 200
    learning_rate: float = 0.01
    decay: float = 0.5
    decay_every: int = 100
    batch_size: int = 32
    weight_decay: float = 1e-4
    imaginary_penalty: float = 0.1
    init: Literal["auto", "xavier", "ellipse", "distant"] = "auto"
    radii: tuple[float, float] = DEFAULT_RADII
    pole_spread: float | None = None
    coefficient_spread: float | None = None
    average_units: bool = False
    max_gradient_norm: float | None = None
    freeze_poles: bool = False
    device: str = "cpu"
    validation: tuple[object, object] | None = None

    def __post_init__(self) -> None:
        for name in ("epochs", "learning_rate", "decay", "decay_every", "batch_size"):
            if not getattr(self, name) > 0:
                raise CauchyNetError(f"{name} must be positive, not {getattr(self, name)}")


class Weights:
    """The poles and coefficients as views of one real vector, so that an Adam step is a handful of operations."""

    def __init__(self, poles: Tensor, coefficients: Tensor, distant: bool, gain: float) -> None:
        self.distant, self.gain = distant, gain
        packed = torch.cat([poles.flatten(), coefficients.flatten()])
        gradient = torch.zeros_like(packed)
        self.vector, self.gradient = torch.view_as_real(packed), torch.view_as_real(gradient)
        count = poles.numel()
        self.poles, self.coefficients = packed[:count].view_as(poles), packed[count:].view_as(coefficients)
        self.by_poles, self.by_coefficients = gradient[:count].view_as(poles), gradient[count:].view_as(coefficients)
        # A slope acts on the product of all inputs, so its steps shrink as the inputs grow in number.
        self.slope_scale = poles.shape[1] ** -0.5

    def factors(self, z: Tensor) -> Tensor:
        """``z`` is complex, of shape ``(n, 1, m)``."""
        return (z * (self.poles * self.slope_scale)).add_(1) if self.distant else z + self.poles

    def squared_error(self, z: Tensor, y: Tensor) -> float:
        rows = max(1, 2**20 // self.poles.numel())
        outputs = [reciprocal_product(self.factors(block)) @ self.coefficients for block in z.split(rows)]
        return float((torch.cat(outputs).real * self.gain - y.real).square().mean())

    def differentiate(self, z: Tensor, y: Tensor, emphasis: Tensor, with_poles: bool) -> None:
        """Fill in the gradient of ``mean(emphasis * parts(o - y)^2)``, the parts being the real and imaginary ones.

        With ``g = dL/dy + i dL/de`` and units ``h``: ``dL/dC = conj(h) g`` and ``dL/dB = conj(-C h / (H + eps)) g``.
        """
        factors = self.factors(z)
        units = reciprocal_product(factors)
        scale = 2 * self.gain / y.numel()
        g = torch.addmm(y, units, self.coefficients, beta=-scale, alpha=scale * self.gain)
        torch.view_as_real(g).mul_(emphasis)
        torch.mm(units.mH, g, out=self.by_coefficients)
        if with_poles:
            terms = (g.conj() @ self.coefficients.T).mul_(units).unsqueeze(2)
            terms = terms * units.unsqueeze(2) if factors.shape[2] == 1 else terms / factors
            if self.distant:
                terms.mul_(z * self.slope_scale)
            torch.neg(terms.sum(0).conj(), out=self.by_poles)

    def core(self) -> RationalCore:
        """The same function in the stored form, with the target moved from [0, 1] to [-1, 1]."""
        poles, c = (tensor.cpu().numpy().astype(np.complex128) for tensor in (self.poles, self.coefficients))
        w = poles * self.slope_scale if self.distant else 1 / poles
        c = c if self.distant else c * w.prod(axis=1, keepdims=True)
        return RationalCore(w, 2 * self.gain * c, np.full(c.shape[1], -1.0))


def train_adam(
    z: Floats,
    y: Floats,
    row_weights: Floats,
    validation: tuple[Floats, Floats] | None,
    hidden: int,
    recipe: AdamRecipe,
    seed: int,
    report: Callable[[str], None],
) -> tuple[RationalCore, Losses]:
    """Fit ``y (n, k)`` on ``z (n, m)``, both in [-1, 1]. Returns the core and each epoch's mean squared errors."""
    generator = torch.Generator().manual_seed(seed)
    weights = _starting_weights(z.shape[1], hidden, y.shape[1], recipe, generator)
    inputs, targets = _on_device(z, y, recipe.device)
    held_out = _on_device(*validation, recipe.device) if validation else None
    emphasis = (row_weights / row_weights.mean())[..., None] * [1.0, recipe.imaginary_penalty]
    rows = (inputs, targets, torch.tensor(emphasis, dtype=torch.float32, device=recipe.device))
    optimizer = _Adam(weights, recipe)
    losses: dict[str, list[float]] = {"train": [], "validation": []}
    lowest, best = math.inf, weights.vector.clone()
    with torch.inference_mode():
        for epoch in range(recipe.epochs):
            order = torch.randperm(len(z), generator=generator).to(recipe.device)
            for inputs_, targets_, emphasis_ in zip(*(t[order].split(recipe.batch_size) for t in rows), strict=True):
                weights.differentiate(inputs_, targets_, emphasis_, with_poles=not recipe.freeze_poles)
                optimizer.step(recipe.learning_rate * recipe.decay ** (epoch // recipe.decay_every))
            loss = weights.squared_error(inputs, targets)
            if not math.isfinite(loss):
                raise CauchyNetError(f"Adam diverged in epoch {epoch + 1}; lower the learning rate or use method 'lm'")
            losses["train"].append(loss)
            if held_out:
                loss = weights.squared_error(*held_out)
                losses["validation"].append(loss)
            if loss < lowest:
                lowest, best = loss, weights.vector.clone()
            report(f"epoch {epoch + 1} of {recipe.epochs}")
        weights.vector.copy_(best)
    return weights.core(), Losses(tuple(losses["train"]), tuple(losses["validation"]))


class _Adam:
    """``torch.optim.Adam`` on one vector, without the bookkeeping that costs more than a small network's step."""

    def __init__(self, weights: Weights, recipe: AdamRecipe) -> None:
        first = weights.poles.numel() if recipe.freeze_poles else 0
        self.vector, self.gradient = weights.vector[first:], weights.gradient[first:]
        self.mean, self.mean_square = torch.zeros_like(self.vector), torch.zeros_like(self.vector)
        self.weight_decay, self.max_norm = recipe.weight_decay, recipe.max_gradient_norm
        self.steps = 0

    def step(self, learning_rate: float) -> None:
        self.steps += 1
        if self.max_norm is not None and (norm := float(torch.linalg.vector_norm(self.gradient))) > self.max_norm:
            self.gradient.mul_(self.max_norm / norm)
        gradient = self.gradient.add(self.vector, alpha=self.weight_decay)
        self.mean.lerp_(gradient, 1 - MOMENTUM)
        self.mean_square.lerp_(gradient.square_(), 1 - SQUARE_MOMENTUM)
        correction = math.sqrt(1 - SQUARE_MOMENTUM**self.steps)
        size = learning_rate * correction / (1 - MOMENTUM**self.steps)
        self.vector.addcdiv_(self.mean, self.mean_square.sqrt().add_(TINY * correction), value=-size)


def _starting_weights(
    inputs: int, hidden: int, outputs: int, recipe: AdamRecipe, generator: torch.Generator
) -> Weights:
    init = recipe.init
    if init == "auto":
        init = "ellipse" if inputs <= MOST_INPUTS_ON_ELLIPSE else "distant"
    if init == "distant":
        poles = complex_normal((hidden, inputs), 0.3, generator)
        coefficients = complex_normal((hidden, outputs), 0.5 / hidden, generator)
    else:
        network = CauchyNet(inputs, hidden, outputs, init=init, radii=recipe.radii, generator=generator)
        poles, coefficients = network.B.detach() + network.eps, network.C.detach()
    if recipe.pole_spread is not None:
        poles = complex_normal((hidden, inputs), recipe.pole_spread, generator)
    if recipe.coefficient_spread is not None:
        coefficients = complex_normal((hidden, outputs), recipe.coefficient_spread, generator)
    try:
        poles, coefficients = (tensor.to(recipe.device, torch.complex64) for tensor in (poles, coefficients))
    except (RuntimeError, AssertionError) as error:  # torch asserts when it was built without the device
        raise CauchyNetError(f"cannot train on device {recipe.device!r}: {str(error).splitlines()[0]}") from error
    return Weights(poles, coefficients, distant=init == "distant", gain=1 / hidden if recipe.average_units else 1.0)


def _on_device(z: Floats, y: Floats, device: str) -> tuple[Tensor, Tensor]:
    inputs = torch.tensor(z[:, None, :], dtype=torch.complex64, device=device)
    return inputs, torch.tensor((y + 1) / 2, dtype=torch.complex64, device=device)
