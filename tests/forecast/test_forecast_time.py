"""Origins, timestamps, and that nothing is learnt from the future."""

import numpy as np
import pandas as pd
import pytest

import cauchynet
from cauchynet.runtime import CauchyNetError
from support.forecasts import load_curve, long_form


def dated(name, start, values, freq="h", tz=None):
    times = pd.date_range(start, periods=len(values), freq=freq, tz=tz)
    return pd.DataFrame({"unique_id": name, "ds": times, "y": values})


def ragged(with_dates):
    """Three series with gaps, which start and end at different times."""
    series = [load_curve(length, seed) for seed, length in enumerate((900, 700, 520))]
    for values in series:
        values[np.random.default_rng(len(values)).integers(5, len(values), 40)] = np.nan
    if not with_dates:
        return long_form(series).reset_index(drop=True)
    starts = ("2024-01-01", "2024-01-08", "2024-01-14")
    return pd.concat([dated(f"s{i}", starts[i], y) for i, y in enumerate(series)], ignore_index=True)


@pytest.mark.slow
@pytest.mark.parametrize("with_dates", [True, False])
@pytest.mark.parametrize("later", [0, 60])
def test_changing_the_future_changes_no_earlier_forecast(with_dates, later):
    frame = ragged(with_dates)
    before = cauchynet.forecast(frame, 12)
    kept = before.origins - before.backtest.held_out + later
    position = frame.groupby("unique_id").cumcount()
    future = position >= frame["unique_id"].map(dict(zip(before.grid.names, kept, strict=True)))
    if with_dates:
        assert frame["ds"][future].min() > frame["ds"][~future].max()  # one moment for all series
    # Another sign, level and season, so that any choice made with these values would differ.
    changed = frame.assign(y=frame["y"].mask(future, 0 * frame["y"] - 1e4 * (position % 5)))
    one, other = before.backtest, cauchynet.forecast(changed, 12).backtest

    earlier = one.origins.counts <= kept[one.origins.series]
    assert earlier.any()
    for method, forecasts in one.forecasts.items():
        assert np.array_equal(forecasts[earlier], other.forecasts[method][earlier])
        assert not np.allclose(forecasts[~earlier], other.forecasts[method][~earlier])
    assert np.array_equal(one.bounds[:, earlier], other.bounds[:, earlier])


def test_the_backtest_is_what_a_user_would_have_got_at_the_time():
    series = load_curve(600)
    backtest = cauchynet.forecast(series, 12).backtest
    model = cauchynet.forecast(series[: -backtest.held_out], 12).model
    for row in (0, 50, -15):
        count = backtest.origins.counts[row]
        assert backtest.forecasts["cauchynet"][row] == pytest.approx(model.predict(series[:count]), rel=1e-9)
        assert backtest.forecasts["seasonal naive"][row] == pytest.approx(series[count - 24 : count - 12])
        assert backtest.forecasts["naive"][row] == pytest.approx(np.full(12, series[count - 1]))
        assert np.array_equal(backtest.actual[row], series[count : count + 12])


def test_dated_series_share_an_origin_and_counted_ones_keep_their_own():
    frame = ragged(with_dates=True)
    result = cauchynet.forecast(frame, 3, backtest=False)
    assert set(result.frame.groupby("unique_id")["ds"].min()) == {frame["ds"].max() + pd.Timedelta(hours=1)}
    assert any("no reading at the last step" in note for note in result.notes)
    counted = cauchynet.forecast(ragged(with_dates=False), 3, backtest=False).frame
    assert counted.groupby("unique_id")["ds"].min().tolist() == [900, 700, 520]


def test_unsorted_rows_and_absent_rows_give_the_same_forecast():
    frame = dated("a", "2024-01-01", load_curve(400))
    frame.loc[[50, 51, 390], "y"] = np.nan
    expected = cauchynet.forecast(frame, 6).frame
    pd.testing.assert_frame_equal(cauchynet.forecast(frame.dropna().sample(frac=1, random_state=0), 6).frame, expected)


def test_timestamps_run_through_a_clock_change():
    frame = dated("a", "2024-10-10", load_curve(17 * 24), tz="Europe/Berlin")
    local = frame.assign(ds=frame["ds"].dt.tz_localize(None))
    for result in (cauchynet.forecast(frame, 5), cauchynet.forecast(local, 5, timezone="Europe/Berlin")):
        assert result.frame["ds"].dt.hour.tolist() == [0, 1, 2, 2, 3]


def test_a_monthly_series_continues_by_months():
    months = np.arange(132)
    values = (100 + 2 * months) * (1 + 0.2 * np.sin(2 * np.pi * months / 12))
    result = cauchynet.forecast(pd.Series(values[:120], pd.date_range("2010-01", periods=120, freq="ME")), 12)
    assert result.model.seasons[0] == 12
    assert result.frame["ds"].iloc[1] == pd.Timestamp("2020-02-29")
    assert result.frame["forecast"].to_numpy() == pytest.approx(values[120:], rel=0.02)


def test_a_season_without_the_history_for_it_is_dropped_with_a_note():
    result = cauchynet.forecast(load_curve(200), 6, season=(24, 168))
    assert result.model.seasons == (24,)
    assert "season 168" in result.notes[0]


LONG = dated("long", "2024-01-01", load_curve(200))


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (pd.concat([LONG, dated("stub", "2024-01-09", [1.0, 2.0])]), {}, "'stub' has too little history"),
        (pd.concat([LONG, dated("old", "2023-01-01", load_curve(50))]), {}, "'old' has too little history.*ends"),
        (pd.concat([LONG, LONG[5:6].assign(y=0.0)]), {}, "'long' has conflicting duplicates"),
        (LONG.assign(y=LONG["y"] * 1e200), {}, "'long' has a value beyond"),
        (LONG.rename(columns={"y": "a"}).assign(b=1.0), {}, "target="),
        (LONG.rename(columns={"unique_id": "forecast"}), {"id": "forecast"}, "rename"),
        ([1.0, np.nan] * 20, {"horizon": 1}, "too little history"),
        (LONG, {"horizon": 0}, "horizon"),
        (LONG, {"horizon": 2.5}, "horizon"),
        (LONG, {"horizon": 10**9}, "at most"),
        (LONG, {"season": -3}, "season"),
        (LONG, {"season": (2, 4, 8, 16)}, "at most 3 seasons"),
    ],
)
def test_bad_input_names_its_cause(data, options, cause):
    with pytest.raises(CauchyNetError, match=cause):
        cauchynet.forecast(data, **{"horizon": 6, **options})
