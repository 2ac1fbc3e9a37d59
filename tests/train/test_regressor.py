import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import cauchynet
from cauchynet.runtime.loading import read_model
from support.fitting import wave


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    results = check_estimator(cauchynet.CauchyRegressor(hidden=2), on_fail=None)
    assert len(results) > 40
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []


def test_it_keeps_the_names_and_saves_like_any_model(tmp_path):
    frame = pd.DataFrame({"volts": np.linspace(0, 1, 50)})
    regressor = cauchynet.CauchyRegressor(max_error=1e-3).fit(frame, wave(frame["volts"]).rename("temp"))
    regressor.save(tmp_path / "model.pt")
    model = read_model(tmp_path / "model.pt")
    assert (model.input_names, model.output_names, model.max_error) == (["volts"], ["temp"], 1e-3)
    np.testing.assert_allclose(model.evaluate(frame)[:, 0], regressor.predict(frame))
