"""Results are typed, and `notes` and an export's lines only show them."""

import json
import pickle

import numpy as np
import pytest

import cauchynet
from cauchynet.runtime.ops import NumpyOps
from cauchynet.runtime.provenance import FromFormula
from support.models import random_model, random_rows


@pytest.fixture(scope="module")
def fitted():
    x = np.linspace(0, 1, 40)
    return cauchynet.fit(x, np.where(x == x[7], np.nan, np.exp(x)), max_error=1e-3)


def test_a_fits_notes_show_its_provenance(fitted):
    fit, notes = fitted.provenance, json.loads(json.dumps(fitted.notes))
    assert (fit.rows, fit.incomplete_rows, fit.fitted.max_error) == (39, 1, (fitted.error_bound,))
    assert (notes["rows"], notes["validation"]["rmse"]) == (39, list(fit.validation.rmse))
    assert [rival["name"] for rival in notes["validation"]["baselines"]] == [b.name for b in fit.validation.baselines]
    assert "validation" not in cauchynet.fit([0, 1, 2], [0, 1, 4], validate=False).notes


def test_a_users_own_notes_are_saved_and_change_nothing(fitted, tmp_path):
    model = fitted.replace()
    model.notes.update(serial="007", rows="mine", budget_is_measured=True, converted_from={})
    model.save(tmp_path / "model.npz")
    loaded = cauchynet.load(tmp_path / "model.npz", backend="numpy")
    assert loaded.notes == model.notes != fitted.notes
    assert (loaded.provenance, loaded.budget) == (fitted.provenance, 1e-3)
    assert "of fresh readings" in cauchynet.export_model(loaded, "onnx", tmp_path / "model.onnx")[2]


def test_notes_follow_a_new_provenance(fitted):
    assert fitted.replace(notes={"a": 1}).replace(provenance=FromFormula("x")).notes == {"formula": "x", "a": 1}


def test_a_proven_bound_does_not_depend_on_notes():
    """This network leaves its output's bounds, where it is held and its polynomial in a product is not."""
    network = random_model(2, 1, style="elliptical")
    network = network.with_columns(outputs=[type(network.outputs[0])("out0", 0, 50)])
    factor, x = cauchynet.convert(network, 1e-3), random_rows(network, 500)
    for each in (factor, factor.replace(notes={"formula": "mine"})):
        square = cauchynet.product(each, each)
        assert 100 < np.abs(square.evaluate(x) - network.evaluate(x) ** 2).max() <= square.error_bound


def test_a_trace_has_named_outputs():
    model = random_model(2, 1)
    traced = model.trace(NumpyOps(), np.array([[1.0], [99.0]]))
    np.testing.assert_array_equal(traced.y, model.evaluate([1.0, 99.0]))
    assert traced.out_of_range.tolist() == [[False], [True]]


@pytest.mark.compiler
def test_an_export_gives_its_facts_and_the_commands_lines(cli, tmp_path):
    model = random_model(4, 1, max_error=0.05)
    model.save("model.npz")
    result = cauchynet.export_model(model, "c", "out", name="probe")
    assert result == cli("export", "model.npz", "--to", "c", "--name", "probe", "-o", "out").out.splitlines()
    assert [file.name for file in result.files] == ["probe.h", "probe.c"]
    assert 0 < result.checked.deviation[0] < result.checked.allowed[0] == 0.05
    assert (result.cost.method, result.cost.operations["divide"]) == ("4 rational units", 2)
    assert json.loads(json.dumps(result)) == result == pickle.loads(pickle.dumps(result))


def test_only_a_model_is_exported(tmp_path):
    with pytest.raises(cauchynet.CauchyNetError, match="not a str"):
        cauchynet.export_model("model.pt", "onnx", tmp_path / "model.onnx")
