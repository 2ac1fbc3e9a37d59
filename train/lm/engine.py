"""Levenberg-Marquardt steps on a batch of candidates at once.

Each step moves the poles, then solves for the coefficients exactly. Every few steps MacKay's evidence updates retune
the noise level and the Gaussian priors. Candidates share each torch call, because on small tables the calls cost more
than the arithmetic; for the same reason the few numbers that steer each candidate are kept in NumPy.
"""

import math
import os
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from cauchynet.train.lm.candidate import (
    Candidate,
    Complexes,
    Flags,
    Floats,
    Rows,
    slope_derivatives,
    slopes,
    unit_scales,
    scale_derivatives,
)
from cauchynet.train.lm.design import Models, design_blocks, gram


def K(name, default):
    return float(os.environ.get(name, default))


NOISE_FLOOR = 2e-7**2  # float32 cannot show a closer fit
MOST_CANCELLATION = 20.0  # of sum_k |c_k unit_k|, so that float32 keeps about six digits of the sum
BIAS_PRECISION = 0.05
STUDENT_DEGREES = 4.0
WARM_UP_STEPS, STEPS_PER_TUNING = 6, 3
POLE_SHARING, C_SHARING = K("PS", 4), K("CS", 4)
SINGLE_PRECISION_NOISE = 1e-4


class Batch:
    """Candidates padded to one width. ``theta`` holds each output's bias, Re c and Im c, and then Re v and Im v."""

    def __init__(
        self, rows: Rows, candidates: Sequence[Candidate], most_cancellation: float = MOST_CANCELLATION
    ) -> None:
        self.rows, self.most_cancellation = rows, most_cancellation
        self.widths = np.array([candidate.hidden for candidate in candidates])
        self.size, self.hidden = len(candidates), int(self.widths.max())
        self.per_output = 1 + 2 * self.hidden
        self.linear_count = rows.outputs * self.per_output
        self.present = (np.arange(self.hidden) < self.widths[:, None]).astype(float)
        self.theta = np.zeros((self.size, self.linear_count + 2 * self.hidden * rows.inputs))
        self.prior = np.full_like(self.theta, BIAS_PRECISION)
        for i, candidate in enumerate(candidates):
            h = candidate.hidden
            self.linear(self.theta)[i, :, 0] = candidate.bias
            self.coefficients(self.theta)[i, :, :, :h] = np.stack(
                [candidate.c.real.T, candidate.c.imag.T], axis=1
            ) / unit_scales(candidate.v)
            self.poles(self.theta)[i, :, :h] = candidate.v.real, candidate.v.imag
            self.coefficients(self.prior)[i, :, :, :h] = candidate.c_precision
            self.poles(self.prior)[i, :, :h] = candidate.pole_precision
        self.noise = np.array([candidate.noise for candidate in candidates])
        self.damping = np.minimum(
            [one.damping for one in candidates], np.minimum(K("D0", 100) * (self.noise / rows.variance).mean(1), 1)
        )
        self.steps = np.array([candidate.steps for candidate in candidates])
        self.evidence, self.gain = np.full(self.size, -np.inf), np.full(self.size, np.inf)
        self.determined = np.array([min(one.determined, 0.8 * rows.y.size) for one in candidates])
        self.root = np.sqrt(rows.weight)[None]
        self.dtype = torch.float64
        self._load_rows()

    def linear(self, packed: Floats) -> Floats:
        return packed[:, : self.linear_count].reshape(self.size, -1, self.per_output)

    def coefficients(self, packed: Floats) -> Floats:
        return self.linear(packed)[:, :, 1:].reshape(self.size, -1, 2, self.hidden)

    def poles(self, packed: Floats) -> Floats:
        return packed[:, self.linear_count :].reshape(self.size, 2, self.hidden, -1)

    def reweight(self, factors: Floats) -> None:
        """Multiply the rows' own weights by ``factors (b, k, n)``."""
        self.root = np.sqrt(self.rows.weight * factors)
        self._load_rows()

    def residuals(self) -> Floats:
        """``(b, k, n)``, scaled by the root of the rows' own weights."""
        root = self._tensor(np.sqrt(self.rows.weight)[None, :, None])
        blocks = design_blocks(self._models(self.theta, with_poles=False), self.z, self.y, root)
        return np.concatenate([block[:, :, -1].numpy().astype(float) for block in blocks], axis=-1)

    def linearise(self) -> None:
        """Form the Gauss-Newton system at ``theta``, one block for each output."""
        self.gram = gram(self._blocks(self.theta, with_poles=True))
        self.squares = self.gram.numpy()[:, :, -1, -1]

    def solve_coefficients(self) -> None:
        self._solve_linear(self.theta)

    def step(self) -> None:
        """Move each candidate downhill from the latest linearisation, or raise its damping."""
        normal, downhill, diagonal = self._system()
        undamped = diagonal * (1 + self.rounding) + self.prior
        loss = (self.squares / self.noise).sum(1) + (self.prior * self.theta**2).sum(1)
        origin, moved = self.theta.copy(), np.zeros(self.size, bool)
        for _ in range(4):
            diagonal[:] = undamped
            diagonal[:, self.linear_count :] += (
                self.damping[:, None] * (self.rows.variance / self.noise).mean(1)[:, None]
            )
            trial = origin + _solve(normal, downhill)
            better = (self._solve_linear(trial) < loss) & ~moved
            self.theta[better] = trial[better]
            self.damping = np.clip(self.damping * np.where(better, 0.25, np.where(moved, 1, 6)), 1e-18, 1e8)
            moved |= better
            if 2 * moved.sum() >= self.size:
                break
        self.steps += 1

    def measure(self) -> Floats:
        """Update the evidence. Returns, for each parameter, the share of it that the rows decide."""
        factor, prior, failed = self.posterior_factor()
        identity = torch.eye(factor.shape[-1], dtype=self.dtype)
        inverse = torch.linalg.solve_triangular(factor.to(self.dtype), identity, upper=False)
        determined = np.clip(np.nan_to_num(1 - prior * inverse.square_().sum(1).numpy()), 0, 1)
        volume = np.log(factor.numpy().diagonal(axis1=1, axis2=2) ** 2 / prior).sum(1)
        misfit = (self.squares / self.noise + len(self.rows) * np.log(self.noise)).sum(1)
        evidence = -0.5 * (misfit + (self.prior * self.theta**2).sum(1) + volume)
        evidence[failed | ~np.isfinite(evidence)] = -np.inf
        self.gain, self.evidence, self.determined = evidence - self.evidence, evidence, determined.sum(1)
        return determined

    def posterior_factor(self) -> tuple[Tensor, Floats, Flags]:
        """The Cholesky factor of the posterior precision, the prior as rounding raises it, and where it failed."""
        normal, _, diagonal = self._system()
        prior = diagonal * self.rounding + self.prior
        diagonal += prior
        factor, status = torch.linalg.cholesky_ex(normal)
        return factor, prior, status.numpy() > 0

    def spread(self, z: Floats) -> Floats:
        """The posterior variance ``(b, k, n)`` of each prediction at ``z``, from the latest linearisation."""
        factor = self.posterior_factor()[0].to(self.dtype)
        ones = torch.ones(self.rows.outputs, z.shape[1], dtype=self.dtype)
        parts = []
        for block in design_blocks(
            self._models(self.theta, with_poles=True), self._tensor(z), ones, ones[None, :, None]
        ):
            gradient = block.new_zeros(*block.shape[:2], factor.shape[-1], block.shape[-1])
            gradient[:, :, self.linear_count :] = block[:, :, self.per_output : -1]
            for k, own in enumerate(gradient[:, :, : self.linear_count].split(self.per_output, dim=2)):
                own[:, k] = block[:, k, : self.per_output]
            parts.append(torch.linalg.solve_triangular(factor[:, None], gradient, upper=False).square_().sum(2))
        return torch.cat(parts, dim=-1).double().numpy()

    def tune_noise(self, noise_floor: float) -> None:
        """Follow the residuals halfway in the logarithm, so that the priors loosen no faster than the fit improves."""
        spare = np.maximum(len(self.rows) - self.determined / self.rows.outputs, 0.5)[:, None]
        noise = np.maximum(np.sqrt(self.noise * self.squares / spare), noise_floor)
        noise = np.where((self.steps >= WARM_UP_STEPS)[:, None], noise, self.noise)
        # While the units cancel too much, a lower noise level must not weaken the ridge on c.
        held = np.where(self.cancellation() > self.most_cancellation, (self.noise / noise).min(1), 1)
        self.coefficients(self.prior)[:] *= np.maximum(held, 1)[:, None, None, None]
        self.noise = noise

    def tune_priors(self, determined: Floats) -> None:
        """MacKay's updates, also taken halfway."""
        ready = self.steps >= WARM_UP_STEPS
        squares, wanted = self.theta**2, self.prior.copy()
        counts, sums = (self.poles(array).sum(1) for array in (determined, squares))
        self.poles(wanted)[:] = _precisions(counts, sums, K("H0", 1), K("H1", 0.1), POLE_SHARING)[:, None] * K("PM", 1)
        counts, sums = (self.coefficients(array).sum((1, 2)) for array in (determined, squares))
        self.coefficients(wanted)[:] = _precisions(counts, sums, 1, 0.1 * self.rows.variance.mean(), C_SHARING)[
            :, None, None
        ] * K("CM", 1)
        prior = np.sqrt(self.prior * wanted)
        # The ridge on c may fall only while the units do not cancel too much, and rises once they do.
        change = np.minimum((self.cancellation() / self.most_cancellation) ** 2, 10)
        np.maximum(
            self.coefficients(prior), self.coefficients(self.prior * change[:, None]), out=self.coefficients(prior)
        )
        self.prior = np.where(ready[:, None], prior, self.prior)

    def cancellation(self) -> Floats:
        """The largest sum over units of ``|c|`` times the unit's root mean square on the rows."""
        diagonal = self.gram.numpy().diagonal(axis1=2, axis2=3)
        power = diagonal[:, :, 1 : self.per_output].reshape(self.size, -1, 2, self.hidden).sum(2) / diagonal[:, :, :1]
        return np.asarray(np.sqrt(power * (self.coefficients(self.theta) ** 2).sum(2)).sum(2).max(1))

    def choose_precision(self) -> None:
        """Use float32, at twice the speed, while its rounding is far below every candidate's noise."""
        is_large = self.rows.inputs > 1 and self.theta.size * len(self.rows) > 50_000
        dtype = torch.float32 if is_large and self.noise.min() > SINGLE_PRECISION_NOISE else torch.float64
        if dtype != self.dtype:
            self.dtype = dtype
            self._load_rows()

    def candidates(self) -> list[Candidate]:
        v, c = self._complex(self.theta)
        return [
            Candidate(
                v=v[i, :h],
                c=(c[i, :, :h] * unit_scales(v[i, :h])).T,
                bias=self.linear(self.theta)[i, :, 0].copy(),
                noise=self.noise[i].copy(),
                pole_precision=self.poles(self.prior)[i, 0, :h].copy(),
                c_precision=self.coefficients(self.prior)[i, 0, 0, :h].copy(),
                damping=float(self.damping[i]),
                steps=int(self.steps[i]),
                evidence=float(self.evidence[i]),
                gain=float(self.gain[i]),
                determined=float(self.determined[i]),
            )
            for i, h in enumerate(self.widths)
        ]

    def _load_rows(self) -> None:
        self.z, self.y = self._tensor(self.rows.z), self._tensor(self.rows.y)
        self._root = self._tensor(self.root[:, :, None])
        # Added to the diagonal, this keeps a rounded Gram matrix positive definite.
        self.rounding = 16 * torch.finfo(self.dtype).eps

    def _tensor(self, array: Floats) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array, np.float32 if self.dtype == torch.float32 else float))

    def _complex(self, theta: Floats) -> tuple[Complexes, Complexes]:
        v, c = self.poles(theta), self.coefficients(theta)
        return v[:, 0] + 1j * v[:, 1], c[:, :, 0] + 1j * c[:, :, 1]

    def _models(self, theta: Floats, with_poles: bool) -> Models:
        v, c = self._complex(theta)
        scales = self._tensor((self.present * unit_scales(v))[:, None, :, None])
        fixed = self._planes(slopes(v)[:, None, :, :, None]), self._tensor(self.linear(theta)[:, :, None]), scales
        if not with_poles:
            return Models(*fixed)
        chain = self._planes((-c[:, :, None, :, None] * slope_derivatives(v).swapaxes(0, 1)[:, None])[..., None])
        if self.rows.inputs == 1:
            return Models(*fixed, chain)
        return Models(*fixed, chain, self._tensor(scale_derivatives(v).swapaxes(0, 1)[:, None, ..., None]))

    def _planes(self, values: Complexes) -> Tensor:
        return self._tensor(np.array([values.real, values.imag]))

    def _blocks(self, theta: Floats, with_poles: bool) -> Iterator[Tensor]:
        return design_blocks(self._models(theta, with_poles), self.z, self.y, self._root)

    def _system(self) -> tuple[Tensor, Floats, Floats]:
        """The normal matrix without the priors, the way downhill with them, and a view of the matrix's diagonal."""
        blocks = self.gram.numpy() / self.noise[:, :, None, None]
        if self.rows.outputs == 1:
            joined = blocks[:, 0]
        else:  # each output has linear parameters of its own; the poles and the residual's row are shared
            own, shared = self.per_output, self.linear_count
            joined = np.zeros((self.size, self.theta.shape[1] + 1, self.theta.shape[1] + 1))
            joined[:, shared:, shared:] = blocks[:, :, own:, own:].sum(1)
            for k, first in enumerate(range(0, shared, own)):
                joined[:, first : first + own, first : first + own] = blocks[:, k, :own, :own]
                joined[:, shared:, first : first + own] = blocks[:, k, own:, :own]
        normal = joined[:, :-1, :-1]
        return torch.from_numpy(normal), joined[:, -1, :-1] - self.prior * self.theta, np.einsum("bii->bi", normal)

    def _solve_linear(self, theta: Floats) -> Floats:
        """Set the best coefficients for the poles of ``theta``, in place. Returns the penalised loss there."""
        blocks = gram(self._blocks(theta, with_poles=False)).numpy() / self.noise[:, :, None, None]
        normal, squares, prior = blocks[:, :, :-1, :-1], blocks[:, :, -1, -1].sum(1), self.linear(self.prior)
        diagonal = np.einsum("bkii->bki", normal)
        diagonal += diagonal * self.rounding + prior
        downhill = blocks[:, :, -1, :-1] - prior * self.linear(theta)
        change = _solve(torch.from_numpy(normal), downhill)
        # The rounding term stops a wild trial from passing for a good one through cancellation.
        loss = squares * (1 + 10 * self.rounding) + (self.prior * theta**2).sum(1) - (change * downhill).sum((1, 2))
        self.linear(theta)[:] += np.nan_to_num(change, copy=False) if np.isnan(loss).any() else change
        return np.asarray(loss)


def refine(
    rows: Rows,
    candidates: Sequence[Candidate],
    steps: int,
    *,
    tolerance: float = 0.1,
    robust: bool = False,
    noise_floor: float = NOISE_FLOOR,
    most_cancellation: float = MOST_CANCELLATION,
) -> list[Candidate]:
    """Take up to ``steps`` steps; fewer once no candidate's evidence changes by ``tolerance`` between tunings."""
    batch = Batch(rows, candidates, most_cancellation)
    batch.choose_precision()
    batch.solve_coefficients()
    for step in range(steps + 1):
        is_tuning = step % STEPS_PER_TUNING == 0 and step > 0 and batch.steps.max() >= WARM_UP_STEPS
        if robust and step % STEPS_PER_TUNING == 0:
            batch.reweight(student_weights(batch.residuals()))
        batch.linearise()
        if step:
            batch.tune_noise(noise_floor)
        if is_tuning or step == steps:
            determined = batch.measure()
            if step == steps or (batch.steps.min() > 2 * WARM_UP_STEPS and not (abs(batch.gain) > tolerance).any()):
                break
            batch.tune_priors(determined)
        batch.step()
        batch.choose_precision()
    return batch.candidates()


def posterior_variance(rows: Rows, candidate: Candidate, z: Floats) -> Floats:
    """How unsure the fitted candidate is of its predictions at ``z``, as ``(k, n)``."""
    batch = Batch(rows, [candidate])
    batch.choose_precision()
    batch.linearise()
    return np.asarray(batch.spread(z)[0])


def student_weights(residuals: Floats) -> Floats:
    """Weights under which least squares follows a Student-t likelihood, scaled by the median residual."""
    scale = np.maximum(1.5 * np.median(abs(residuals), axis=-1, keepdims=True), math.sqrt(NOISE_FLOOR))
    return np.asarray((STUDENT_DEGREES + 1) / (STUDENT_DEGREES + (residuals / scale) ** 2))


def _precisions(counts: Floats, squares: Floats, prior_count: float, prior_square: float, sharing: float) -> Floats:
    """Each unit's precision, drawn towards that of all units (axis 1) with the weight of ``sharing`` observations."""
    shared = (counts.sum(1, keepdims=True) + prior_count) / (squares.sum(1, keepdims=True) + prior_square)
    return np.asarray((counts + sharing) / (squares + sharing / shared))


def _solve(normal: Tensor, right: Floats) -> Floats:
    """Solve from the lower triangle. A matrix that is not positive definite gives NaN, which no step accepts."""
    factor, status = torch.linalg.cholesky_ex(normal)
    solution: Floats = torch.cholesky_solve(torch.from_numpy(right[..., None]), factor).numpy()[..., 0]
    solution[status.numpy() > 0] = np.nan
    return solution
