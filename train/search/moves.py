"""Ways to turn a fitted candidate into the start of a wider or a narrower one."""

import numpy as np
import torch

from cauchynet.runtime.arrays import Complexes, Floats, Indices
from cauchynet.train.solver.candidate import Candidate, ScaledRows
from cauchynet.train.solver.poles import free_variable, random_poles, slopes, unit_scales, unit_values
from cauchynet.train.solver.thinning import random_rows

SPOTS, HEIGHTS = 10, np.array([1.0, 3.0, 9.0])  # where the residual is largest, and in row spacings
RANDOM_OFFERS, MOST_ROWS = 24, 4096


def grown(rows: ScaledRows, parent: Candidate, count: int, rng: np.random.Generator) -> Candidate:
    """Add the ``count`` units, out of many on offer, that explain most of what the parent leaves."""
    rows = random_rows(rows, MOST_ROWS, rng)
    root = np.sqrt(rows.weight.mean(axis=0))
    residuals = (rows.y - parent.predict(rows.z)) * root / np.sqrt(parent.noise)[:, None]
    offers = _offers(rows, (residuals**2).sum(axis=0), count, rng)
    planes = torch.from_numpy(_planes(offers, rows.z) * root)  # (offers, 2, n)
    basis = np.vstack([root, (_planes(parent.v, rows.z) * root).reshape(-1, len(rows))])
    spanned, left = torch.linalg.qr(torch.from_numpy(basis).T)[0], torch.from_numpy(residuals.T)
    # The floor stands in for the prior: it keeps out units that help only through heavy cancellation.
    floor = planes.square().sum((1, 2))[:, None, None] * torch.eye(2) * min(1e-3, 10 * float(parent.noise.min()))
    chosen: list[int] = []
    for _ in range(count):
        planes = planes - planes @ spanned @ spanned.T
        pull = planes @ left
        gains = (pull * torch.linalg.solve(planes @ planes.mT + floor, pull)).sum((1, 2))
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        spanned = torch.linalg.qr(planes[chosen[-1]].T)[0]
    return parent.add(offers[chosen])


def weakest_first(rows: ScaledRows, parent: Candidate) -> Indices:
    """The units, by how much the fit suffers when the others must stand in for each."""
    columns = _planes(parent.v, rows.z).reshape(-1, len(rows))
    columns = (columns - columns.mean(axis=1, keepdims=True)) * np.sqrt(rows.weight.mean(axis=0))
    normal = columns @ columns.T
    normal += np.diag(np.repeat(parent.c_precision, 2) * parent.noise.mean() + 1e-14 * normal.trace())
    covariance = np.linalg.inv(normal).reshape(parent.hidden, 2, parent.hidden, 2)
    c = parent.c / unit_scales(parent.v)[:, None] / np.sqrt(parent.noise)
    parts = np.stack([c.real, -c.imag], axis=1)
    return np.argsort((parts * np.linalg.solve(np.einsum("kakb->kab", covariance), parts)).sum((1, 2)))


def _planes(v: Complexes, z: Floats) -> Floats:
    units = unit_values(slopes(v), z) * unit_scales(v)[:, None]
    return np.stack([units.real, units.imag], axis=1)


def _offers(rows: ScaledRows, misfit: Floats, count: int, rng: np.random.Generator) -> Complexes:
    many = RANDOM_OFFERS + 2 * count
    if rows.inputs > 1:
        broad = random_poles(many, rows.inputs, rng) * rng.uniform(0.5, 2, (many, 1))
        # The rest are narrow along one or two inputs, at a row that errs, and nearly ignore the others.
        many = int(2 * many)
        centres = rows.z.T[rng.choice(len(rows), many, p=(misfit + 1e-300) / (misfit + 1e-300).sum())]
        heights = 10 ** rng.uniform(-1.5, -0.2, centres.shape) * rng.choice([-1, 1], centres.shape)
        is_narrow = rng.random(centres.shape).argsort(axis=1) < rng.integers(1, 3, (many, 1))
        local = np.where(is_narrow, free_variable(centres + 1j * heights), 0.1 * random_poles(many, rows.inputs, rng))
        return np.vstack([broad, local])
    z = np.sort(rows.z[0])
    places = rows.z[0, rng.choice(len(rows), SPOTS + count, p=(misfit + 1e-300) ** 2 / ((misfit + 1e-300) ** 2).sum())]
    at = np.searchsorted(z, places)
    spacing = np.maximum(z[np.minimum(at + 2, len(z) - 1)] - z[np.maximum(at - 2, 0)], 4e-4) / 4
    near = (places[:, None] + 1j * spacing[:, None] * HEIGHTS).ravel()
    broad = rng.uniform(-1.1, 1.1, many) + 1j * 10 ** rng.uniform(-1.5, 0.3, many)
    beyond = np.outer([-1, 1], 1 + 10 ** rng.uniform(-3, 0, 3) * (1 + 0.3j)).ravel()
    return free_variable(np.concatenate([near, broad, beyond]))[:, None]
