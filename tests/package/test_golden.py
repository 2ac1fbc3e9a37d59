"""Model files that a release wrote must open, whole, in every later one. Never rewrite the files in tests/golden."""

import json
from pathlib import Path

import numpy as np
import pytest

import cauchynet

GOLDEN = Path(__file__).parents[1] / "golden"
MODELS = sorted(path for path in GOLDEN.glob("*/*") if path.suffix != ".json")


def test_every_kind_is_kept_in_both_containers():
    kept = {(cauchynet.load(path, backend="numpy").kind, path.suffix) for path in MODELS}
    assert kept == {(kind, suffix) for kind in ("rational", "polynomial", "forecaster") for suffix in (".pt", ".npz")}


@pytest.mark.filterwarnings("ignore:an input is outside")
@pytest.mark.parametrize("backend", ["numba", "numpy"])
@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_released_file_gives_its_predictions(path, backend):
    model, expected = cauchynet.load(path, backend=backend), json.loads(path.with_suffix(".json").read_text())
    x = np.array(expected["x"], float)
    y = model.forecast(x) if model.kind == "forecaster" else model.predict(x)
    np.testing.assert_allclose(y, np.array(expected["y"], float), rtol=1e-9)
    assert {name: json.loads(json.dumps(getattr(model, name))) for name in expected["members"]} == expected["members"]
