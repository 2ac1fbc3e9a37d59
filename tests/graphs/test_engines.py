"""Every engine against the paper's formula in complex128."""

import numpy as np
import pytest

from cauchynet.runtime import Column, Model, RationalCore
from support.models import paper_formula, random_core, random_model, random_rows

pytestmark = pytest.mark.system


def assert_agree(results, model, x):
    expected = paper_formula(model, x)
    spans = np.array([column.high - column.low for column in model.outputs])
    low, high = np.array([(c.low, c.high) if c.hold else (-np.inf, np.inf) for c in model.inputs], np.float32).T
    known = ~np.isnan(x).any(axis=1)
    for engine, (y, flag) in results.items():
        assert y.dtype == np.float32 and y.shape == expected.shape and flag.shape == (len(x), 1), engine
        assert np.isnan(y[~known]).all(), engine
        assert (np.abs(y - expected)[known] <= 1e-5 * spans).all(), (engine, np.abs(y - expected)[known].max())
        assert np.array_equal(flag[known, 0], ((x < low) | (x > high)).any(axis=1)[known]), engine


def with_bad_rows(model, x):
    """The first rows go beyond each end of the range, to both infinities and to NaN."""
    x, last = x.copy(), model.n_inputs - 1
    x[0, 0], x[1, last] = model.inputs[0].low - 1, model.inputs[last].high + 1e30
    x[2, last], x[3, 0], x[4, 0], x[5, last] = np.inf, -np.inf, np.nan, np.nan
    x[6], x[7] = [c.low for c in model.inputs], [c.high for c in model.inputs]
    return x


SHAPES = [
    (1, 1),
    (7, 1),
    (128, 1),
    (1024, 1),
    (1, 2),
    (9, 3),
    (32, 5),
    (64, 11),
    (1024, 8),
    (16, 32),
    (1, 64),
    (1024, 64),
]


@pytest.mark.parametrize(
    ("style", "hidden", "inputs"),
    [(style, *shape) for style in ("lm", "elliptical") for shape in SHAPES]
    + [("xavier", *shape) for shape in [(1, 1), (16, 1), (16, 2), (128, 4), (32, 16)]],
)
def test_shapes_and_weights(on_every_engine, style, hidden, inputs):
    model = random_model(hidden, inputs, style=style)
    x = with_bad_rows(model, random_rows(model, 40, dtype=np.float32))
    assert model.fits_float32
    assert_agree(on_every_engine(model, x), model, x)


@pytest.mark.parametrize("warp", [False, True])
@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (1, 3), (3, 2), (12, 12)])
def test_several_outputs_and_warps(on_every_engine, inputs, outputs, warp):
    model = random_model(6, inputs, outputs, warp=warp)
    x = with_bad_rows(model, random_rows(model, 40, dtype=np.float32))
    assert_agree(on_every_engine(model, x), model, x)


@pytest.mark.parametrize(("low", "high"), [(1.7e9 + 3, 1.7e9 + 86_400), (6.072151875, 6.07236), (-1e5 - 0.3, -1e5 + 2)])
def test_offset_inputs_lose_nothing_beyond_their_own_rounding(on_every_engine, low, high):
    model = Model([Column("t", low, high)], random_core(6, 1), [Column("y", 0, 1)])
    x = np.linspace(low, high, 40, dtype=np.float32)[:, None]
    assert_agree(on_every_engine(model, x), model, x)


def test_ignored_constant_and_real_pole_inputs(on_every_engine):
    core = random_core(5, 3)
    w = core.w.copy()
    w[:, 0], w[0, 1], w[1, 2] = 1e-30, 0.7, -0.4
    inputs = [Column("ignored", 0, 1), Column("b", -3, 3), Column("constant", 5, 5)]
    model = Model(inputs, RationalCore(w, core.c / 4, core.bias), [Column("y", 0, 1)])
    x = with_bad_rows(model, np.c_[random_rows(model, 40)[:, :2], np.full(40, 5)].astype(np.float32))
    assert_agree(on_every_engine(model, x), model, x)


def test_a_model_of_no_units(on_every_engine):
    model = Model([Column("x", 0, 1)], RationalCore(np.zeros((0, 1)), np.zeros((0, 1)), [0.5]), [Column("y", 2, 6)])
    for engine, (y, _) in on_every_engine(model, np.array([[0.3], [np.nan]], np.float32)).items():
        assert y[0, 0] == 5 and np.isnan(y[1, 0]), engine


def test_a_bare_network_holds_nothing(on_every_engine):
    core = random_core(8, 2, style="elliptical")
    model = Model([Column(name, -1, 1, hold=False) for name in "ab"], core, [Column("y", -1, 1, hold=False)])
    x = np.array([[0.2, -0.5], [1.5, -1.2], [np.nan, 0]], np.float32)
    assert_agree(on_every_engine(model, x), model, x)
