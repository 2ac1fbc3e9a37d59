"""Undecided rows are predicted as usual, and flagged by the runtime, the file and the commands."""

import dataclasses
import pickle
import warnings

import numpy as np
import pytest

import cauchynet
from cauchynet.cli.main import main
from cauchynet.runtime import CauchyNetError, OutOfRangeWarning
from cauchynet.runtime.region import Region
from support import file_reference
from support.models import random_model, random_rows
from support.regions import CROSS, SHAPES, with_region


@pytest.mark.parametrize("shape", SHAPES)
def test_the_file_defines_it(shape, tmp_path):
    model = with_region(shape)
    model.save(tmp_path / "m.npz")
    x, (meta, arrays) = random_rows(model, 300), file_reference.opened(tmp_path / "m.npz")
    expected = [not file_reference.is_undecided(meta, arrays, row) for row in x]
    assert 0 < sum(expected) < len(x)
    for copy in (model, cauchynet.load(tmp_path / "m.npz", backend="numpy"), pickle.loads(pickle.dumps(model))):
        assert copy.in_range(x).tolist() == expected
    assert np.array_equal(model.evaluate(x), model.replace(region=None).evaluate(x))


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [None, 3, 7, 70])
@pytest.mark.parametrize("shape", ["cross", "warped"])
def test_predict_warns_once_and_only_for_an_undecided_row(shape, count, dtype, backend):
    model = with_region(shape, backend=backend)
    x = random_rows(model, 4000, dtype=dtype)
    decided, undecided = x[model.in_range(x)][: count or 1], x[~model.in_range(x)][:1]
    good, bad = (rows if count else rows[0] for rows in (decided, np.vstack([decided[1:], undecided])))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(good)
        assert np.isnan(model.predict(good * np.nan)).all()
        with pytest.warns(OutOfRangeWarning, match="each input is in its range.*undecided"):
            first = model.predict(bad)
        assert np.array_equal(model.predict(bad), first)
    assert np.allclose(np.ravel(first), model.evaluate(bad).ravel(), atol=1e-2)


def test_a_row_beyond_an_edge_is_still_called_that():
    with pytest.warns(OutOfRangeWarning, match="held at the edge"):
        with_region("cross", backend="numpy").predict([99.0, 99.0])


def test_it_follows_new_ranges_and_a_conversion():
    model = with_region("cross")
    narrower = model.with_columns([dataclasses.replace(column, low=0.5, high=6) for column in model.inputs])
    x = random_rows(narrower, 2000)
    assert 0 < model.in_range(x).mean() < 1
    assert np.array_equal(narrower.in_range(x), model.in_range(x))
    assert np.array_equal(cauchynet.convert(model, 0.1).in_range(x), model.in_range(x))


def test_weights_below_the_diagonal_count():
    z = np.random.default_rng(0).uniform(-1, 1, (20, 2))
    assert np.allclose(Region(CROSS.swapaxes(1, 2)).evaluate(z)[:, 0], 20 * z[:, 0] * z[:, 1])


@pytest.mark.parametrize(
    "weights", [np.ones((5, 3, 3)), np.ones((1, 3, 4)), np.ones((1, 4, 4)), np.ones((3, 3)), CROSS * np.nan]
)
def test_wrong_weights_are_refused(weights):
    with pytest.raises(CauchyNetError, match="region"):
        random_model(2, 2, region=Region(weights))


def test_the_commands_tell_of_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with_region("cross").save("m.npz")
    (tmp_path / "t.csv").write_text("in0,in1\n2.5,0\n6,8\n-1,8\n50,8\n,8\n")
    main(["predict", "m.npz", "t.csv"])
    main(["info", "m.npz"])
    said = capsys.readouterr()
    assert "2 rows have a combination of inputs" in said.err and "far off; the first is on line 3" in said.err
    assert "1 row has an input outside" in said.err
    assert "only some combinations of in0, in1" in said.out
