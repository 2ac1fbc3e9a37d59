"""The plain alternatives that a fitted model has to beat: a straight line, a polynomial and a lookup table."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from cauchynet.runtime.arrays import Floats

MOST_DEGREE, MOST_TERMS = 24, 340
MOST_ROWS, MOST_ROWS_FOR_DEGREE = 20_000, 3000


@dataclass(frozen=True)
class Baseline:
    """``predict`` takes ``(n, m)`` and gives ``(n, k)``. Like a model, it holds its inputs at the edge of the rows."""

    name: str
    n_bytes: int
    predict: Callable[[Floats], Floats]


def baselines(x: Floats, y: Floats, n_bytes: int, weight: Floats | None = None) -> list[Baseline]:
    """The line, the polynomial with the least leave-one-out error and, for one input, a table of ``n_bytes``.

    All are least-squares fits of ``y (n, k)`` on ``x (n, m)``, with optional ``weight (n, k)``.
    """
    degree = _best_degree(*_thinned(x, y, weight, MOST_ROWS_FOR_DEGREE))
    found = [polynomial(x, y, each, weight) for each in sorted({1, degree})]
    if x.shape[1] == 1:
        found.append(lookup_table(x, y, max(2, n_bytes // (4 * y.shape[1])), weight))
    return found


def polynomial(x: Floats, y: Floats, degree: int, weight: Floats | None = None) -> Baseline:
    name = "straight line" if degree == 1 else f"polynomial of degree {degree}"
    return _fitted(name, lambda z: _chebyshev(z, degree), x, y, weight)


def lookup_table(x: Floats, y: Floats, n_values: int, weight: Floats | None = None) -> Baseline:
    """Evenly spaced float32 values, read by linear interpolation."""
    return _fitted(f"lookup table of {n_values} values", lambda z: _hats(z, np.linspace(-1, 1, n_values)), x, y, weight)


def _fitted(name: str, columns: Callable[[Floats], Floats], x: Floats, y: Floats, weight: Floats | None) -> Baseline:
    to_z, (middle, half) = _scaler(x), _extent(y)
    z, t, root = _thinned(x, y, weight, MOST_ROWS)
    design = columns(z)
    solution = np.stack([_solve(design * r[:, None], target * r) for r, target in zip(root.T, t.T, strict=True)], 1)

    def predict(rows: Floats) -> Floats:
        blocks = np.array_split(rows, 1 + len(rows) // 4096)
        return np.asarray(np.vstack([columns(to_z(block)) @ solution for block in blocks]) * half + middle)

    return Baseline(name, 4 * solution.size, predict)


def _thinned(x: Floats, y: Floats, weight: Floats | None, most: int) -> tuple[Floats, Floats, Floats]:
    """Up to ``most`` rows in [-1, 1], with their root weights."""
    every, (middle, half) = 1 + len(x) // most, _extent(y)
    root = np.ones_like(y[::every]) if weight is None else np.sqrt(weight[::every] / weight.max())
    return _scaler(x)(x[::every]), (y[::every] - middle) / half, root


def _extent(values: Floats) -> tuple[Floats, Floats]:
    low, high = values.min(axis=0) / 2, values.max(axis=0) / 2
    return low + high, np.where(high > low, high - low, 1)


def _scaler(x: Floats) -> Callable[[Floats], Floats]:
    (middle, half), varies = _extent(x), np.ptp(x, axis=0) > 0
    return lambda rows: np.clip((rows - middle) / half, -1, 1)[:, varies]


def _chebyshev(z: Floats, degree: int) -> Floats:
    """Products of Chebyshev polynomials, by rising total degree."""
    values = np.polynomial.chebyshev.chebvander(z.T, degree)
    columns = [np.ones(len(z))]
    for total in range(1, degree + 1):
        for inputs in combinations_with_replacement(range(z.shape[1]), total):
            columns.append(np.prod([values[i, :, inputs.count(i)] for i in set(inputs)], axis=0))
    return np.stack(columns, axis=1)


def _hats(z: Floats, knots: Floats) -> Floats:
    return np.asarray(np.maximum(1 - abs(z.sum(axis=1, keepdims=True) - knots) / (knots[1] - knots[0]), 0))


def _best_degree(z: Floats, t: Floats, root: Floats) -> int:
    """One QR factorisation serves every degree, since each adds columns to the one before."""
    root = root.mean(axis=1, keepdims=True)
    terms = [math.comb(z.shape[1] + degree, degree) for degree in range(MOST_DEGREE + 1)]
    degrees = [d for d in range(2, MOST_DEGREE + 1) if terms[d] <= min(MOST_TERMS, len(z) - 2)]
    if len(degrees) < 2:
        return degrees[0] if degrees else 1
    q = np.linalg.qr(_chebyshev(z, degrees[-1]) * root)[0]
    leverage, projections = np.cumsum(q * q, axis=1), q.T @ (t * root)

    def left_out(degree: int) -> float:
        count = terms[degree]
        residuals = t * root - q[:, :count] @ projections[:count]
        spare = np.maximum(1 - leverage[:, count - 1 : count], 1e-9)
        return float(((residuals / spare) ** 2).mean()) + 1e-28 * degree

    return min(degrees, key=left_out)


def _solve(design: Floats, target: Floats) -> Floats:
    """A trace of ridge settles the table entries and terms that no row decides; a second pass takes its bias out."""
    normal = design.T @ design
    normal += np.eye(len(normal)) * 1e-11 * normal.diagonal().max()
    solution = np.linalg.solve(normal, design.T @ target)
    return np.asarray(solution + np.linalg.solve(normal, design.T @ (target - design @ solution)))
