import dataclasses

import numpy as np
import pytest
from flint import ctx

from cauchynet import CauchyNetError, runtime
from cauchynet.runtime import Column, Model, RationalCore
from cauchynet.train.approx.conversion import convert
from cauchynet.train.approx.factors import Factor
from support.models import paper_formula, random_model, random_rows


@pytest.mark.parametrize("w", [0.3, -0.9, 5j, 1.5 + 0.2j, -40 - 3j, 0])
@pytest.mark.parametrize("piece", [(-1.0, 1.0), (0.25, 0.5)])
def test_a_factor_has_its_closed_form(w, piece):
    z = np.linspace(-1, 1, 501)
    with ctx.workprec(128):
        factor = Factor.of(w, *piece)
        coefficients, tail = [complex(ball) for ball in factor.coefficients(60)], float(factor.tail(60))
    exact = 1 / (1 + w * np.interp(z, [-1, 1], piece))
    assert np.abs(np.polynomial.chebyshev.chebval(z, coefficients) - exact).max() <= tail + 1e-13


@pytest.mark.slow
@pytest.mark.parametrize("form", ["chebyshev", "square"])
@pytest.mark.parametrize(
    ("hidden", "inputs", "outputs"), [(1, 1, 1), (6, 1, 1), (4, 1, 3), (3, 2, 1), (8, 4, 2), (4, 32, 1)]
)
@pytest.mark.parametrize("max_error", [1.0, 1e-6])
def test_the_distance_from_the_network_is_within_the_bound(hidden, inputs, outputs, form, max_error):
    source = random_model(hidden, inputs, outputs, seed=hidden)
    model = convert(source, max_error, form)
    x = random_rows(source, 1000)
    x[:300] = np.where(x[:300] > 3, 1e3, -1e3)  # corners
    expected = paper_formula(source, x)
    with pytest.warns(runtime.errors.OutOfRangeWarning):
        batch = model.predict(x).reshape(expected.shape)
    assert model.proven
    assert np.abs(batch - expected).max() <= model.error_bound <= max_error
    assert np.abs(model.evaluate(x) - expected).max() <= model.error_bound
    assert np.allclose(model.predict(x[-1]), batch[-1], rtol=0, atol=1e-10)
    assert np.isnan(model.predict(np.r_[x[-1, 1:], np.nan])).all()


def test_by_default_the_models_own_tolerance_still_holds():
    assert convert(random_model(4, 2, max_error=0.05, error_bound=0.04)).max_error == pytest.approx(0.01)
    assert convert(random_model(4, 2)).error_bound <= 1e-5 * 165


@pytest.mark.parametrize("inputs", [1, 2])
def test_constant_models_and_ignored_inputs(inputs):
    columns = [Column(f"x{i}", 0, 1) for i in range(inputs)]
    for hidden, output in ((0, Column("y", 0, 8)), (1, Column("y", 0, 8)), (1, Column("y", 6, 6))):
        core = RationalCore(np.zeros((hidden, inputs)), np.zeros((hidden, 1)), np.array([0.5]))
        model = convert(Model(columns, core, [output]))
        assert (model.degree, model.predict([0.5] * inputs)) == (0, 6)
        assert np.isnan(model.predict([np.nan] * inputs))


def test_a_network_with_no_stored_range_is_held_within_the_range_of_the_proof():
    source = random_model(3, 2)
    source = source.replace(inputs=[dataclasses.replace(column, hold=False) for column in source.inputs])
    assert not convert(source).in_range([100.0, 0.0])


@pytest.mark.parametrize("inputs", [1, 3])
def test_an_absurd_degree_names_the_pole(inputs):
    source = random_model(2, inputs)
    w = source.core.w.copy()
    w[1, -1] = -1 / (0.5 + 1e-5j)
    source = source.replace(core=RationalCore(w, source.core.c * 1e-4, source.core.bias))
    with pytest.raises(CauchyNetError, match=rf"absurdly large: the pole at in{inputs - 1} .*rho = 1\.00001"):
        convert(source)


def test_what_cannot_be_converted():
    with pytest.raises(CauchyNetError, match=r"'in0' is warped.*--no-warp"):
        convert(random_model(2, 1, warp=True))
    with pytest.raises(CauchyNetError, match="segments follow one input"):
        convert(convert(random_model(2, 2)), form="segments")
    with pytest.raises(CauchyNetError, match="below the precision"):
        convert(random_model(2, 2), 1e-15)


@pytest.mark.parametrize("shape", [(3, 1, 2), (3, 2, 2)])
def test_files_and_new_ranges_keep_the_function(shape, tmp_path):
    model = convert(random_model(*shape), form="square")
    narrower = model.with_columns(
        [dataclasses.replace(column, low=0.5, high=4) for column in model.inputs],
        [dataclasses.replace(column, low=-100) for column in model.outputs],
    )
    x = random_rows(narrower, 100)
    assert np.allclose(narrower.evaluate(x), np.maximum(model.evaluate(x), -100), rtol=0, atol=1e-9)
    for name in ("model.pt", "model.npz"):
        model.save(tmp_path / name)
        loaded = runtime.load(tmp_path / name)
        assert (loaded.core.squares, loaded.error_bound, loaded.proven) == (True, model.error_bound, True)
        assert np.array_equal(loaded.predict(x), model.predict(x))
