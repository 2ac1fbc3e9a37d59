"""A saved forecaster in the runtime."""

import pickle

import numpy as np
import pytest

from cauchynet import runtime
from cauchynet.runtime.forecast.lags import Lags, LagTables, Profile, Trend
from cauchynet.runtime.io.files import write_record
from cauchynet.runtime.ops import NumpyOps
from support.forecasts import KINDS, trained


def test_the_terms_are_what_their_description_says():
    lags = Lags(11, 2, 4, (Profile(3, 3, True, (1, 2)),), (2,), (Trend(2, 6), Trend(1, 3, 3, median=True)), ((0, 1),))
    window = np.array([[1.0, 5, 2, 4, 9, 3, 6, 7, 8, 10, 20]])
    terms = LagTables(lags, np.array([1, 4])).trace(NumpyOps(), window).terms[0]
    # The median of 8, 3, 2; the misses 20 - 7 and 10 - 4; the mean of 20 and 10; a slope; the median of 13, -2, 4.
    fixed = [3 - 20, 13, 9.5, -5]
    assert terms == pytest.approx(np.array([[*fixed, 8.5 / 6, 0], [*fixed, 4 * 8.5 / 6, 4]]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("missed", [0.01, 0.1])
def test_a_stream_agrees_with_the_desk_at_every_stage(kind, missed):
    model, series = trained(kind)
    readings = np.resize(series, 3 * model.window + 20)
    readings[np.random.default_rng(0).uniform(size=len(readings)) < missed] = np.nan
    readings[:3], readings[-15:-2] = [np.nan, np.inf, series[0]], np.nan
    stream = model.stream(readings[:2])
    for count, reading in enumerate(readings[2:], 3):
        stream.push(reading)
        if count < 40 or count % 53 == 0 or count > len(readings) - 6:
            assert np.array(stream.forecast()) == pytest.approx(np.array(model.forecast(readings[:count])), rel=1e-9)
            assert stream.ready == (count - 2 >= model.window)
    assert model.predict(stream.window) == pytest.approx(stream.predict())


def test_a_stream_keeps_its_size():
    model, series = trained("seasonal")
    stream = model.stream(series[:300])
    stream.forecast()
    size = len(pickle.dumps(stream))
    for reading in np.tile(series, 10):
        stream.push(reading)
    assert len(pickle.dumps(stream)) <= size + 4


def test_missed_readings_widen_the_intervals_and_then_leave_no_trace():
    model, series = trained("seasonal")
    whole, gappy = model.stream(series[:100]), model.stream(series[:100])
    for reading in series[100:130]:
        whole.push(reading)
        gappy.push(None)
    sure, unsure = whole.forecast(1), gappy.forecast(1)
    assert unsure.forecast == pytest.approx(sure.forecast, rel=0.4)
    assert unsure.upper_80 - unsure.lower_80 > 1.5 * (sure.upper_80 - sure.lower_80)
    for reading in series[130:]:
        whole.push(reading)
        gappy.push(reading)
    assert np.array_equal(whole.forecast(), gappy.forecast())


def test_the_first_readings_after_a_long_gap_do_not_narrow_the_intervals():
    model, series = trained("seasonal")
    readings = series[:403].copy()
    readings[300:400] = np.nan
    before, after = model.forecast(readings[:300]), model.stream(readings).forecast()
    assert after.upper_80[0] / after.lower_80[0] - 1 > 0.7 * (before.upper_80[0] / before.lower_80[0] - 1)
    assert np.array(after) == pytest.approx(np.array(model.forecast(readings)))


def test_misuse_names_its_cause():
    model, series = trained("seasonal")
    with pytest.raises(runtime.CauchyNetError, match="no reading yet"):
        model.stream([np.nan]).predict()
    with pytest.raises(runtime.CauchyNetError, match="1 to 12 steps"):
        model.stream(series).predict(13)
    with pytest.raises(runtime.CauchyNetError, match="shape"):
        model.predict(series[:, None])
    assert np.isnan(model.predict([np.nan, np.nan])).all()


@pytest.mark.parametrize("suffix", [".npz", ".pt"])
def test_a_saved_forecaster_gives_the_same_numbers(tmp_path, suffix):
    model, series = trained("layer")
    model.save(tmp_path / f"model{suffix}")
    loaded = runtime.load(tmp_path / f"model{suffix}")
    assert np.array_equal(loaded.forecast(series), model.forecast(series))
    assert np.array_equal(runtime.predict(loaded, [series, series])[1], loaded.predict([series, series])[0])
    assert loaded.describe() == model.describe()


@pytest.mark.parametrize("change", [{"window": 5}, {"window": 10**9}, {"recent": 2.5}, {"contrasts": [[99]]}])
def test_a_damaged_description_is_refused(tmp_path, change):
    record = trained("seasonal")[0].to_record()
    record.meta["lags"].update(change)
    write_record(record, tmp_path / "model.npz")
    with pytest.raises(runtime.CauchyNetError, match="inconsistent"):
        runtime.load(tmp_path / "model.npz")
