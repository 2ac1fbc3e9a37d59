"""Which queries the rows leave undecided."""

from itertools import product

import numpy as np
import pytest

from cauchynet.runtime import Column
from cauchynet.train.data.relations import decided_region


class Finder:
    """The region of some rows, on ranges with a margin, asked in raw units."""

    def __init__(self, x, points=None, margin=0.02):
        low, high, spare = x.min(axis=0), x.max(axis=0), margin * np.ptp(x, axis=0)
        self.inputs = [Column(f"x{i}", *ends) for i, ends in enumerate(zip(low - spare, high + spare, strict=True))]
        self.region = decided_region(self.inputs, x, points)
        assert not self.flags(x[:: 1 + len(x) // 50_000]).any()

    def flags(self, x):
        x = np.asarray(x, float)
        z = np.stack([c.to_unit(np.clip(x[:, i], c.low, c.high)) for i, c in enumerate(self.inputs)], axis=1)
        return np.zeros(len(x), bool) if self.region is None else self.region.undecided(z)


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def noisy(x, rng, size=0.001):
    return x + size * np.ptp(x, axis=0) * rng.normal(size=x.shape)


def sweeps(centre, count):
    """Each input crosses [0, 1] while the others stay at `centre`."""
    lines = np.tile(np.asarray(centre, float), (len(centre), count, 1))
    for i, line in enumerate(lines):
        line[:, i] = np.linspace(0, 1, count)
    return lines.reshape(-1, len(centre))


def bridge(conditions):
    """A pressure sensor whose gain and zero move with its temperature, from conditions in [0, 1]."""
    kpa, celsius = 400 * conditions[:, 0], 105 * conditions[:, 1] - 20
    return np.c_[(1 - 0.002 * celsius) * kpa / (10 + kpa / 200) + 0.004 * celsius, celsius, conditions[:, 2:]]


def directions(count, inputs, rng):
    x = rng.normal(size=(count, inputs))
    return x / np.linalg.norm(x, axis=1, keepdims=True)


@pytest.mark.parametrize("count", [7, 25])
@pytest.mark.parametrize("centre", [(0.5, 0.5), (0, 0.4), (0, 0), (0.5, 0.5, 0.5), (0, 0.4, 1)])
def test_sweeps_of_one_input_at_a_time_leave_the_corners_undecided(centre, count, rng):
    found = Finder(noisy(bridge(sweeps(centre, count)), rng))
    assert not found.flags(noisy(bridge(sweeps(centre, 200)), rng)).any()
    grid = np.array(list(product(*({0, middle, 1} for middle in centre))))
    assert found.flags(bridge(grid[(grid != centre).sum(axis=1) > 1])).all()


def test_sweeps_at_two_levels_of_a_third_input_decide_the_levels_between(rng):
    def rows(levels, count):
        return np.vstack([np.c_[sweeps((0.5, 0.5), count), np.full(2 * count, level)] for level in levels])

    found = Finder(noisy(rows([0, 1], 15), rng))
    assert not found.flags(rows([0.25, 0.5, 0.75], 40)).any()
    assert found.flags([[0, 0, 0], [1, 0, 0.5]]).all()


@pytest.mark.parametrize(("count", "noise"), [(6, 0.001), (40, 0.01), (5000, 0.02)])
def test_inputs_that_moved_together_need_one_linear_form(count, noise, rng):
    found = Finder(noisy(np.outer(np.linspace(0, 1, count), [1, -3]), rng, noise))
    assert found.region.n_forms == 1 and not found.region.weights[:, 1:].any()
    assert found.flags([[0.2, -2.4], [0.7, -0.9]]).all()
    assert found.flags(noisy(np.outer(rng.uniform(size=2000), [1, -3]), rng, noise)).mean() < 0.01


@pytest.mark.parametrize("repeats", [1, 10])
@pytest.mark.parametrize("levels", [(2, 2), (2, 3), (2, 5), (5, 2), (2, 30), (3, 3), (6, 5), (2, 2, 5), (2, 2, 2, 2)])
def test_a_full_grid_decides_everything_between_its_rows(levels, repeats, rng):
    grid = np.array(list(product(*(np.linspace(0, 1, count) for count in levels))))
    found = Finder(noisy(bridge(np.repeat(grid, repeats, axis=0)), rng), len(grid))
    assert not found.flags(bridge(rng.uniform(size=(2000, len(levels))))).any()


@pytest.mark.parametrize("others", [1, 3, 8])
def test_an_input_with_two_levels_is_no_relation(others, rng):
    assert Finder(np.c_[rng.integers(2, size=400), rng.uniform(size=(400, others))]).region is None


@pytest.mark.parametrize("points", [6, None])
def test_six_faces_of_an_accelerometer_force_every_relation_that_they_obey(points, rng):
    gain, faces = np.eye(3) + 0.02 * rng.normal(size=(3, 3)), np.repeat(np.r_[np.eye(3), -np.eye(3)], 20, axis=0)
    assert not Finder(noisy(faces @ gain, rng), points).flags(0.97 * directions(2000, 3, rng) @ gain).any()


def test_the_count_of_set_points_is_believed(rng):
    x = noisy(sweeps((0.5, 0.5), 25), rng)
    assert Finder(x, 6).region is None and Finder(x, 49).region is not None


@pytest.mark.parametrize("margin", [0, 0.05])
@pytest.mark.parametrize("inputs", [2, 3])
def test_a_ring_or_a_sphere_allows_radii_near_its_own(inputs, margin, rng):
    found, fresh = Finder(directions(500, inputs, rng), margin=margin), directions(2000, inputs, rng)
    assert not found.flags(np.vstack([0.97 * fresh, 1.03 * fresh])).any()
    assert found.flags(0.5 * fresh).all()


def test_constant_inputs_are_ignored(rng):
    line = np.linspace(0, 1, 30)
    assert Finder(np.c_[line, np.full(30, 7.0)]).region is None
    assert Finder(np.c_[line, np.full(30, 7.0), line]).region.used_inputs.tolist() == [True, False, True]
    inputs = [Column("a", 0, 1), Column("b", 0, 10)]
    assert decided_region(inputs, np.c_[line, np.full(30, 7.0)]) is None
    assert decided_region(inputs, np.c_[line, line][:1]) is None


def test_relations_are_sought_on_the_models_own_scales():
    ohms = np.geomspace(1, 1e4, 30)
    region = decided_region([Column("ohms", 1, 1e4, origin=0), Column("b", 0, 4)], np.c_[ohms, np.log10(ohms)])
    assert region.undecided(np.array([[0.0, 0.0], [0.0, 0.3]])).tolist() == [False, True]


@pytest.mark.parametrize(("count", "inputs"), [(5, 2), (8, 2), (12, 3), (20, 4), (30, 6), (100, 12), (140, 128)])
def test_a_few_scattered_rows_make_no_relation_by_chance(count, inputs, rng):
    assert Finder(rng.uniform(size=(count, inputs))).flags(rng.uniform(size=(2000, inputs))).mean() < 0.01


def test_a_wide_table_pays_only_for_the_inputs_in_its_relation(rng):
    x = rng.uniform(size=(10_000, 128))
    x[:, 5] = x[:, 77] + 0.001 * rng.normal(size=len(x))
    first, second = Finder(x).region, Finder(x).region
    assert np.flatnonzero(first.used_inputs).tolist() == [5, 77]
    assert np.array_equal(first.weights, second.weights)


def test_a_short_sweep_beside_a_long_log_counts(rng):
    log = np.c_[rng.uniform(size=1_000_000), rng.normal(0.5, 0.001, 1_000_000)]
    short = np.c_[np.full(20, 0.5), np.linspace(0, 1, 20)]
    found = Finder(np.vstack([log, short]))
    assert not found.flags(short).any() and found.flags([[0, 0], [1, 1]]).all()
