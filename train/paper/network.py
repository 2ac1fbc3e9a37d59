"""The network of the CauchyNet paper as a torch module, and the paper's loss."""

import math
from typing import Literal

import torch
from torch import Tensor, nn

from cauchynet.runtime.errors import CauchyNetError

Init = Literal["xavier", "ellipse"]
DEFAULT_RADII = (1.5, 0.5)


class CauchyNet(nn.Module):
    """One layer of Cauchy units: ``o = sum_k C_k / prod_i (x_i + B_ki + eps)``.

    ``B`` is ``(hidden, in_features)`` and ``C`` is ``(hidden, out_features)``, both complex. Calling the module on
    ``(..., in_features)`` gives ``Re o``, so it composes with other layers; ``complex_output`` gives ``o`` itself.

    Inputs should lie in about [-1, 1]. ``init="xavier"`` draws the poles near zero, some of them almost on the real
    axis; ``init="ellipse"`` spaces them on an ellipse with the given real and imaginary ``radii``. Either start is
    refused if its products over the inputs could overflow ``dtype``, as happens from about 32 inputs in complex64.
    """

    eps: Tensor

    def __init__(
        self,
        in_features: int,
        hidden: int,
        out_features: int = 1,
        *,
        eps: float = 1e-8,
        init: Init = "xavier",
        radii: tuple[float, float] = DEFAULT_RADII,
        generator: torch.Generator | None = None,
        device: torch.device | str | None = None,
        dtype: torch.dtype = torch.complex64,
    ) -> None:
        super().__init__()
        if min(in_features, hidden, out_features) < 1:
            raise CauchyNetError("in_features, hidden and out_features must each be at least 1")
        dtype = torch.promote_types(dtype, torch.complex64)
        spread = math.sqrt(2 / (in_features + hidden))
        if init == "xavier":
            shifts = complex_normal((hidden, in_features), spread, generator)
        elif init == "ellipse":
            shifts = _on_ellipse(hidden, in_features, radii, generator)
        else:
            raise CauchyNetError(f"init must be 'xavier' or 'ellipse', not {init!r}")
        _refuse_overflow(shifts + eps, dtype)
        self.B = nn.Parameter(shifts.to(device, dtype))
        self.C = nn.Parameter(complex_normal((hidden, out_features), spread, generator).to(device, dtype))
        self.register_buffer("eps", torch.tensor(eps, device=device, dtype=dtype.to_real()))

    def complex_output(self, x: Tensor) -> Tensor:
        """Return ``o``: its real part is the prediction, and the paper's loss drives its imaginary part to zero."""
        if x.shape[-1:] != self.B.shape[1:]:
            raise CauchyNetError(f"expected inputs of shape (..., {self.B.shape[1]}), got {tuple(x.shape)}")
        factors = x.to(self.B.dtype).unsqueeze(-2) + (self.B + self.eps)
        return reciprocal_product(factors) @ self.C

    def forward(self, x: Tensor) -> Tensor:
        return self.complex_output(x).real

    def loss(self, x: Tensor, target: Tensor, imaginary_penalty: float = 0.1) -> Tensor:
        """The paper's loss: the mean of ``(Re o - target)^2 + imaginary_penalty * (Im o)^2``."""
        output = self.complex_output(x)
        return ((output.real - target.reshape(output.shape)) ** 2 + imaginary_penalty * output.imag**2).mean()

    def extra_repr(self) -> str:
        return f"in_features={self.B.shape[1]}, hidden={self.B.shape[0]}, out_features={self.C.shape[1]}"


def reciprocal_product(factors: Tensor) -> Tensor:
    """``1 / prod`` over the last axis, by plain multiplications, which every device has for complex numbers."""
    product, *others = factors.unbind(-1)
    for factor in others:
        product = product * factor
    return product.reciprocal()


def complex_normal(shape: tuple[int, int], spread: float, generator: torch.Generator | None) -> Tensor:
    """Complex numbers whose real and imaginary parts each have the standard deviation ``spread``."""
    return torch.view_as_complex(spread * torch.randn(*shape, 2, generator=generator, dtype=torch.float64))


def _on_ellipse(hidden: int, inputs: int, radii: tuple[float, float], generator: torch.Generator | None) -> Tensor:
    if min(radii) <= 0:
        raise CauchyNetError(f"both radii must be positive, not {radii}")
    # Each further input takes the angles in another order, so that the units cover the torus, not its diagonal.
    orders = [torch.arange(hidden)] + [torch.randperm(hidden, generator=generator) for _ in range(inputs - 1)]
    angles = (torch.stack(orders, dim=1).double() + 0.25) * (2 * math.pi / hidden)
    return torch.complex(radii[0] * angles.cos(), radii[1] * angles.sin())


def _refuse_overflow(shifts: Tensor, dtype: torch.dtype) -> None:
    """Bound ``|prod_i (x_i + shift_i)|`` from both sides over the cube [-1, 1]^m."""
    nearest = torch.hypot((shifts.real.abs() - 1).clamp(min=0), shifts.imag)
    farthest = torch.hypot(shifts.real.abs() + 1, shifts.imag)
    decades = float(torch.maximum(-nearest.log10().sum(1), farthest.log10().sum(1)).max())
    if decades > math.log10(torch.finfo(dtype).max):
        raise CauchyNetError(
            f"with {shifts.shape[1]} inputs this start gives products of up to 1e{decades:.0f}, which overflow "
            f"{dtype}; pass dtype=torch.complex128, or use cauchynet.fit, which keeps the products near 1"
        )
