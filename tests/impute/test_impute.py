import numpy as np
import pandas as pd
import pytest

import cauchynet
from cauchynet.runtime.errors import CauchyNetError


def traffic(length, seed=0):
    rng, hours = np.random.default_rng(seed), np.arange(length)
    day = 1.5 + np.sin(2 * np.pi * hours / 24) + 0.4 * np.sin(2 * np.pi * hours / 8)
    return 100 * day * np.where(hours // 24 % 7 < 5, 1, 0.6) * np.exp(rng.normal(0, 0.04, length)) + 0.02 * hours


def walk(length, seed=0):
    return np.cumsum(np.random.default_rng(seed).normal(size=length))


def with_gaps(values, seed=0, every=200, lengths=(6, 49)):
    rng, holed = np.random.default_rng(seed), np.array(values, dtype=float)
    for start in range(every // 2, len(values) - lengths[1], every):
        start += rng.integers(every // 4)
        holed[start : start + rng.integers(*lengths)] = np.nan
    return holed


def error(filled, truth, holed):
    return np.abs(filled - truth)[np.isnan(holed)].mean()


def against_line(filled, truth, holed):
    return error(filled, truth, holed) / error(pd.Series(holed).interpolate(limit_direction="both"), truth, holed)


def test_seasonal_gaps_have_a_fraction_of_the_linear_error_and_the_estimate_is_honest():
    truth = traffic(4000)
    holed = with_gaps(truth)
    result = cauchynet.impute(holed)
    assert against_line(result.data, truth, holed) < 0.1
    assert result.summary.expected_error[0] == pytest.approx(error(result.data, truth, holed), rel=0.25)
    assert "season 24,168" in result.summary.method[0]
    np.testing.assert_array_equal(result.filled, np.isnan(holed))
    np.testing.assert_array_equal(result.data[~result.filled], truth[~result.filled])


@pytest.mark.parametrize(
    "make",
    [
        walk,
        lambda n, seed: np.exp(walk(n, seed) / 10),
        lambda n, seed: np.random.default_rng(seed).standard_t(2, n),
        lambda n, seed: np.cumsum(np.random.default_rng(seed).random(n) < 0.01),
        lambda n, seed: np.maximum(np.sin(walk(n, seed) / 5) - 0.5, 0),
    ],
)
def test_never_much_worse_than_a_straight_line(make):
    truth = make(8000, 1)
    holed = with_gaps(truth)
    assert against_line(cauchynet.impute(holed).data, truth, holed) < 1.05


@pytest.mark.parametrize("gap", [slice(0, 60), slice(-60, None), slice(600, 1200)])
def test_gaps_at_the_ends_and_gaps_of_many_cycles(gap):
    truth = traffic(2000)
    holed = truth.copy()
    holed[gap] = np.nan
    assert against_line(cauchynet.impute(holed).data, truth, holed) < 0.2


def test_half_of_the_cells_missing_at_random():
    truth = traffic(3000)
    holed = np.where(np.random.default_rng(0).random(3000) < 0.5, np.nan, truth)
    assert against_line(cauchynet.impute(holed).data, truth, holed) < 0.45


def test_smooth_signals_are_continued():
    time = np.arange(1500)
    truth = np.sin(time / 7.3) + np.sin(time / 11.9)
    holed = with_gaps(truth)
    assert against_line(cauchynet.impute(holed).data, truth, holed) < 0.02


def test_the_fill_follows_scale_and_shift():
    holed = with_gaps(traffic(1000) - 200)
    np.testing.assert_allclose(cauchynet.impute(holed * 1e-12).data, cauchynet.impute(holed).data * 1e-12, rtol=1e-5)
    far = cauchynet.impute(holed - 1e9).data
    np.testing.assert_allclose(far + 1e9, cauchynet.impute(holed).data, atol=1e-2)


def test_no_negative_value_is_invented():
    sun = np.maximum(np.sin(np.arange(2000) * np.pi / 12), 0) * (1 + 0.3 * np.sin(walk(2000) / 4))
    assert cauchynet.impute(with_gaps(sun)).data.min() == 0


def test_other_columns_help_only_where_they_are_known():
    truth = walk(6000)
    twin = 3 - 2 * truth + np.random.default_rng(5).normal(0, 0.1, 6000)
    holed = with_gaps(truth)
    twin[3000:][np.isnan(holed[3000:])] = np.nan
    frame = pd.DataFrame({"a": holed, "twin": twin, "stranger": walk(6000, 7)}, pd.date_range("2024", periods=6000))
    result = cauchynet.impute(frame, columns="a")
    filled = result.data["a"].to_numpy()
    assert against_line(filled[:3000], truth[:3000], holed[:3000]) < 0.05
    assert against_line(filled[3000:], truth[3000:], holed[3000:]) < 1.05
    assert result.summary.expected_error[0] == pytest.approx(error(filled, truth, holed), rel=0.35)
    assert result.data["twin"].isna().sum() == np.isnan(twin).sum()


def test_a_curved_relation_between_columns_is_learned():
    celsius = 25 + 30 * np.sin(walk(3000) / 6)
    ohms = 1e4 * np.exp(3380 * (1 / (celsius + 273.15) - 1 / 298.15))
    holed = with_gaps(celsius)
    frame = pd.DataFrame({"celsius": holed, "ohms": ohms}, pd.date_range("2024", periods=3000, freq="min"))
    assert error(cauchynet.impute(frame).data["celsius"].to_numpy(), celsius, holed) < 0.01


def test_series_of_one_table_keep_their_own_seasons_and_scales():
    truths = {"road": traffic(1500), "road 2": traffic(1500, 1), "walk": walk(1500) * 1e6}
    truths["saw"] = np.arange(1500) % 77 * 1e-3
    holed = {name: with_gaps(truth) for name, truth in truths.items()}
    frame = pd.concat(pd.DataFrame({"unique_id": name, "ds": range(1500), "y": y}) for name, y in holed.items())
    result = cauchynet.impute(frame.dropna().sample(frac=1, random_state=0))
    for name, limit in {"road": 0.15, "walk": 1.05, "saw": 0.05}.items():
        part = result.data[result.data.unique_id == name]
        assert list(part.ds) == list(range(1500))
        assert against_line(part.y.to_numpy(), truths[name], holed[name]) < limit


def test_alike_series_share_trials_but_no_values():
    truths = [traffic(700, seed) * 10.0 ** (seed % 5) for seed in range(30)] + [walk(700, seed) for seed in range(10)]
    holed = [with_gaps(truth, seed) for seed, truth in enumerate(truths)]
    holed[1][:20] = holed[2][-20:] = np.nan
    frame = pd.concat(pd.DataFrame({"unique_id": i, "ds": range(700), "y": y}) for i, y in enumerate(holed))
    result = cauchynet.impute(frame)
    cases = list(zip(result.data.y.to_numpy().reshape(40, 700), truths, holed, strict=True))
    assert max(against_line(*case) for case in cases[:30]) < 0.25
    assert np.mean([against_line(*case) for case in cases[30:]]) < 1.05
    honesty = result.summary.expected_error[:30] / [error(*case) for case in cases[:30]]
    assert 0.5 < honesty.min() < honesty.max() < 2


@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize("code", [-200, -9999, -999.9])
def test_a_code_is_found_without_being_named(code, kind):
    truth = traffic(500).astype(kind)
    coded = truth.copy()
    coded[100:104] = coded[300] = code
    result = cauchynet.impute(pd.Series(coded))
    np.testing.assert_allclose(result.data, truth, rtol=0.15)
    assert list(np.flatnonzero(result.filled)) == [100, 101, 102, 103, 300]
    assert f"{code:g} in y was taken as a missing-value code" in result.notes[0]
    np.testing.assert_array_equal(cauchynet.impute(coded, find_codes=False).data, coded)


def test_a_thermocouples_lowest_reading_is_no_code():
    celsius = np.r_[-200, -200, np.arange(-200.0, 100), np.nan, 101]
    np.testing.assert_allclose(cauchynet.impute(celsius).data, np.r_[celsius[:-2], 100, 101], atol=1e-6)


def test_a_fill_stays_possible():
    load = traffic(1500)
    truth = pd.DataFrame({"humidity": np.minimum(load, 100), "meter": np.cumsum(np.maximum(load - 150, 0)).round()})
    truth = truth.assign(pump=1.0 * (load > 150), tank=-truth.meter)
    filled = {name: cauchynet.impute(with_gaps(truth[name])).data for name in truth}
    assert filled["humidity"].max() == 100
    assert np.diff(filled["meter"]).min() == 0 == np.diff(filled["tank"]).max()
    assert set(filled["pump"]) == {0, 1}
    assert all(against_line(filled[name], truth[name], with_gaps(truth[name])) < 0.5 for name in truth)


def test_hours_that_are_never_logged_get_no_seasonal_fill():
    holed = np.where(np.arange(1000) % 24 < 10, traffic(1000), np.nan)
    assert "season" not in cauchynet.impute(holed, season=24).summary.method[0]


@pytest.mark.parametrize("step", ["h", "10min"])
@pytest.mark.parametrize(("zone", "start"), [("Europe/Paris", "2024-03-30"), ("America/Denver", "2024-03-09")])
def test_the_hour_that_the_clocks_skip_is_not_made_up(zone, start, step):
    times = pd.date_range(start, periods=300, freq=step, tz=zone).tz_localize(None)
    whole = pd.Series(np.arange(300.0), times)
    result = cauchynet.impute(whole.drop(times[200:203]))
    pd.testing.assert_series_equal(result.data, whole, check_freq=False, check_index_type=False)
    assert len(cauchynet.impute(whole, timezone="UTC").data) > 300


@pytest.mark.parametrize("direction", [1, -1])
def test_a_reading_of_the_repeated_hour_whose_twin_is_absent(direction):
    times = pd.date_range("2024-10-27", periods=40, freq="10min", tz="Europe/Berlin").tz_localize(None)
    frame = pd.DataFrame({"time": times, "y": np.arange(40.0)}).drop([12, 13, 22])[::direction]
    result = cauchynet.impute(frame, timezone="Europe/Berlin")
    np.testing.assert_allclose(result.data.y, np.arange(40), atol=1e-9)
    assert list(result.data.time) == list(times)


def test_numbered_devices_are_told_apart():
    frame = pd.DataFrame({"time": np.repeat(range(20), 3), "node": [1, 2, 3] * 20}).eval("y = time * node")
    result = cauchynet.impute(frame.drop(31))
    assert result.id == "node"
    assert result.data[result.filled.y].to_numpy().tolist() == [[10, 2, pytest.approx(20)]]


def test_codes_empty_cells_and_absent_rows_with_known_cells_untouched():
    times = pd.date_range("2024-03-30", periods=48, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame(
        {
            "when": times,
            "level": np.linspace(0.1, 4.8, 48, dtype=np.float32),
            "count": np.arange(48) * 2,
            "serial": 2**60 + np.arange(48),
            "note": "ok",
        }
    )
    frame.loc[5, "level"], frame.loc[6, "level"], frame.loc[9, "count"] = np.nan, -99.9, -200
    given = frame.drop([20, 26]).iloc[::-1]
    before = given.copy()
    result = cauchynet.impute(given, missing=[-200, -99.9], columns=["level", "count"])
    pd.testing.assert_frame_equal(given, before)
    assert list(result.data["when"]) == list(times)
    assert list(np.flatnonzero(result.filled["level"])) == [5, 6, 20, 26]
    assert list(np.flatnonzero(result.filled["count"])) == [9, 20, 26]
    assert result.data["level"].dtype == np.float32
    np.testing.assert_allclose(result.data["level"], np.linspace(0.1, 4.8, 48), rtol=1e-5)
    np.testing.assert_allclose(result.data["count"], np.arange(48) * 2, atol=1e-6)
    for name in frame:
        kept = (result.rows >= 0) & ~result.filled[name]
        assert list(result.data[name][kept]) == list(given[name].iloc[result.rows[kept]])


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024", periods=9, freq="MS", name="month"),
        pd.period_range("2024", periods=9, freq="Q"),
        pd.timedelta_range(0, periods=9, freq="250ms"),
        pd.Index([f"2024-01-0{day}" for day in range(1, 10)]),
        pd.MultiIndex.from_product([["a"], range(9)], names=["unique_id", "ds"]),
    ],
)
def test_a_series_comes_back_as_a_series_on_its_own_kind_of_index(index):
    whole = pd.Series(np.arange(9.0), index)
    pd.testing.assert_series_equal(
        cauchynet.impute(whole.drop(index[4])).data, whole, check_freq=False, check_index_type=False
    )


def test_none_among_numbers_is_a_gap():
    assert list(cauchynet.impute(pd.Series([1, None, 3, 4], dtype=object)).data) == pytest.approx([1, 2, 3, 4])


def test_nothing_to_fill():
    result = cauchynet.impute([1.0, 2, 4, 8])
    assert list(result.data) == [1, 2, 4, 8]
    assert result.summary.empty


@pytest.mark.slow
def test_any_pattern_of_gaps_in_a_short_table_gives_finite_values():
    rng = np.random.default_rng(0)
    for _ in range(60):
        length = rng.integers(4, 80)
        values = rng.choice([0, 1, 5.5], (length, 2)) if rng.random() < 0.5 else rng.normal(size=(length, 2))
        holed = np.where(rng.random(values.shape) < rng.random(), np.nan, values)
        known = rng.choice(length, 3, replace=False)
        holed[known] = values[known]
        frame = pd.DataFrame(holed, pd.date_range("2020", periods=length, freq="MS"))
        result = cauchynet.impute(frame, season=rng.choice([None, 2, 12]))
        assert np.isfinite(result.data.to_numpy()).all()
        assert np.isfinite(result.summary.expected_error.to_numpy(float)).all()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.DataFrame({"unique_id": "pump", "ds": range(5), "y": [1, 2] + [np.nan] * 3}), {}, "'pump'.*too little"),
        (pd.DataFrame({"ds": np.r_[500:90_000:1000, 700:50_000:1000], "y": 1.0}), {}, "89500 to 700 in row 91"),
        ([np.nan] * 5, {}, "no known value"),
        ([1, np.nan, 3, 4], {"columns": "z"}, "no column 'z'"),
        ([1, np.nan, 3, 4], {"season": 2.5}, "whole, positive"),
        (pd.DataFrame({"y": [1, np.nan, 3, 4], "note": "ok"}), {"columns": "note"}, "'note' must hold numbers"),
        (pd.DataFrame({"x": [1, np.nan], "z": 1.0}), {"coordinates": "x"}, "row 2 has no 'x'"),
    ],
)
def test_bad_input_names_the_cause(data, options, message):
    with pytest.raises(CauchyNetError, match=message):
        cauchynet.impute(data, **options)
