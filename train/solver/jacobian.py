"""The work that grows with the rows: the Jacobian of a batch of models, and its Gram matrix."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

BLOCK_ELEMENTS = 2**18  # a block of the Jacobian stays in cache, and memory does not grow with the rows
LEAST_BLOCK_ROWS = 512
PANEL = 96  # larger Gram matrices are built in panels, to skip the upper triangle


@dataclass(frozen=True)
class Models:
    """``b`` models of ``h`` units, ``m`` inputs and ``k`` outputs. Complex values are pairs on the first axis."""

    slopes: Tensor  # (2, b, 1, h, m, 1)
    linear: Tensor  # (b, k, 1, 1 + 2h): the bias, Re c, Im c
    scales: Tensor  # (b, 1, h, 1): 0 for the units that only pad a narrow model
    chain: Tensor | None = None  # (2, b, k, 2, h, m, 1): -c dw/dv for both parts of v; None to hold the poles
    rescaling: Tensor | None = None  # (b, 1, 2, h, m, 1): d log(scales) / dv; None where the scales are constant


def design(models: Models, z: Tensor, y: Tensor, root: Tensor) -> Tensor:
    """Return ``(b, k, columns, n)``: the derivatives by ``linear``, then by ``v`` if it is free, then the residual.

    ``z`` is ``(m, n)``, ``y`` is ``(k, n)``, and every column is scaled by the root weights ``(b or 1, k, 1, n)``.
    Complex arithmetic is spelled out on real planes, since torch does not vectorise complex division.
    """
    batch, outputs, _, linear = models.linear.shape
    hidden, (inputs, count) = linear // 2, z.shape
    columns = z.new_empty(batch, outputs, linear + (0 if models.chain is None else 2 * hidden * inputs) + 1, count)
    ones, a, b, by_poles, residual = columns.split([1, hidden, hidden, columns.shape[2] - linear - 1, 1], dim=2)

    factor_re, factor_im = (models.slopes * z).unbind()
    factor_re.add_(1)
    (re, *other_re), (im, *other_im) = factor_re.unbind(3), factor_im.unbind(3)
    for next_re, next_im in zip(other_re, other_im, strict=True):
        re, im = (re * next_re).addcmul_(im, next_im, value=-1), (re * next_im).addcmul_(im, next_re)
    scale = (models.scales * root).div_((re * re).addcmul_(im, im))
    ones.copy_(root)
    torch.mul(re, scale, out=a)  # a unit is a - ib
    torch.mul(im, scale, out=b)
    torch.sub(y.unsqueeze(1) * root, models.linear @ columns[:, :, :linear], out=residual)

    if models.chain is not None:  # Re(chain * unit * z / factor)
        ratio = z / (factor_re * factor_re).addcmul_(factor_im, factor_im)
        wide_a, wide_b = a.unsqueeze(3), b.unsqueeze(3)
        term_re = (wide_a * factor_re).addcmul_(wide_b, factor_im, value=-1).mul_(ratio).unsqueeze(2)
        minus_im = (wide_a * factor_im).addcmul_(wide_b, factor_re).mul_(ratio).unsqueeze(2)
        by_poles = by_poles.view(batch, outputs, 2, hidden, inputs, count)
        torch.mul(models.chain[0], term_re, out=by_poles).addcmul_(models.chain[1], minus_im)
        if models.rescaling is not None:
            c_re, c_im = models.linear[:, :, 0, 1:, None].chunk(2, dim=2)
            by_poles.addcmul_(models.rescaling, (a * c_re).addcmul_(b, c_im)[:, :, None, :, None])
    return columns


def design_blocks(models: Models, z: Tensor, y: Tensor, root: Tensor) -> Iterator[Tensor]:
    size = max(LEAST_BLOCK_ROWS, BLOCK_ELEMENTS // (models.slopes.numel() * len(y) + 2 * models.linear.numel()))
    if size >= z.shape[1]:
        yield design(models, z, y, root)
        return
    for first in range(0, z.shape[1], size):
        yield design(models, *(tensor[..., first : first + size] for tensor in (z, y, root)))


def gram(blocks: Iterator[Tensor]) -> Tensor:
    """The sum of ``block @ block.mT`` in float64. Only the lower triangle is sure to be filled."""
    total = _lower_product(next(blocks)).double()
    for block in blocks:
        total += _lower_product(block)
    return total


def _lower_product(columns: Tensor) -> Tensor:
    size = columns.shape[2]
    if size < 3 * PANEL // 2:
        return columns @ columns.mT
    product = columns.new_zeros(*columns.shape[:3], size)
    for first in range(0, size, PANEL):
        last = first + PANEL
        product[:, :, first:last, :last] = columns[:, :, first:last] @ columns[:, :, :last].mT
    return product
