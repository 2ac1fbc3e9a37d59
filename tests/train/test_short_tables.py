"""Noisy tables of a few dozen rows, where the model copies a blend of a network and a Gaussian process."""

import numpy as np
import pytest

from support.fitting import DENSE, box, fitted, noise

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("rows", "inputs"), [(20, 1), (40, 3)])
def test_units_offsets_and_row_order_change_nothing(rows, inputs):
    x, fresh = box(rows, inputs), box(200, inputs, seed=1)
    y, order = np.sin(2 * x.sum(axis=1)) + noise(rows, 0.1), np.random.default_rng(0).permutation(rows)
    moved = fitted(1.8 * x[order] + 32, 1e-3 * y[order] - 0.005)
    np.testing.assert_allclose(
        1e3 * (moved.evaluate(1.8 * fresh + 32) + 0.005), fitted(x, y).evaluate(fresh), atol=1e-6
    )


def test_a_summit_between_sparse_rows_is_followed():
    def ringing(x):
        return np.exp(-3 * x) * np.cos(22 * x)

    errors = []
    for seed in range(8):
        x = np.random.default_rng(seed).uniform(size=25)
        inside = np.linspace(x.min(), x.max(), 500)
        errors.append(np.std(fitted(x, ringing(x) + noise(25, 0.015, seed)).evaluate(inside)[:, 0] - ringing(inside)))
    assert np.mean(errors) < 0.045


def test_predictions_may_pass_the_few_targets_that_were_seen():
    x = box(400, 3)
    x = x[abs(x.sum(axis=1)) < 1.2][:25]
    model = fitted(x, x.sum(axis=1) + noise(25, 0.02))
    corners = np.outer([-0.8, 0.8], np.ones(3))
    np.testing.assert_allclose(model.evaluate(corners)[:, 0], [-2.4, 2.4], atol=0.15)


@pytest.mark.parametrize("rows", [15, 30, 50])
def test_a_noisy_step_does_not_ring(rows):
    x = np.linspace(0, 1, rows)
    for seed in range(3):
        curve = fitted(x, (x > 0.503) + noise(rows, 0.02, seed)).evaluate(DENSE)
        assert abs(curve - 0.5).max() < 0.6
