import numpy as np
import pandas as pd
import pytest

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.data import grid as gridding
from cauchynet.train.data.readings import as_frame, readings_of
from cauchynet.train.data.series_columns import frame_columns


def to_grid(data, timezone=None):
    frame = as_frame(data)
    columns = frame_columns(frame)
    return gridding.to_grid(readings_of(frame, columns, columns.measures, timezone))


def table(times):
    return pd.DataFrame({"when": times, "level": np.arange(len(times), dtype=float)})


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize(
    "frequency", ["250us", "10ms", "s", "5min", "h", "D", "B", "W", "28D", "30D", "MS", "ME", "QS", "QE", "YS", "YE"]
)
def test_absent_and_following_times_match_the_calendar(frequency, zone):
    times = pd.date_range("2021-03-13", periods=66, freq=frequency, tz=zone)
    absent = [3, 4, 5, 30]
    grid = to_grid(table(times[:60]).drop(absent).sample(frac=1, random_state=0))
    expected = np.arange(60.0)
    expected[absent] = np.nan
    np.testing.assert_array_equal(grid.series[0], expected)
    assert list(grid.times(0, np.arange(60))) == list(times[:60])
    assert list(grid.following(6)["when"]) == list(times[60:])


@pytest.mark.parametrize("day", [15, 28, 30])
def test_months_keep_their_day(day):
    times = [pd.Timestamp(2020, 1, day) + pd.DateOffset(months=months) for months in range(30)]
    assert list(to_grid(table(times[:14])).following(16)["when"]) == times[14:]


def test_six_hourly_local_readings_keep_their_hours_over_a_clock_change():
    times = pd.date_range("2023-10-20", periods=80, freq="6h").tz_localize("Europe/Berlin")
    assert list(to_grid(table(times[:70])).following(10)["when"]) == list(times[70:])


@pytest.mark.parametrize("order", [1, -1])
def test_a_repeated_local_hour_needs_its_zone(order):
    times = pd.date_range("2023-10-28", periods=200, freq="15min", tz="Europe/Berlin")
    local = table(times.tz_localize(None))[::order]
    with pytest.raises(CauchyNetError, match=r"conflicting duplicates.*--timezone"):
        to_grid(local)
    np.testing.assert_array_equal(to_grid(local, timezone="Europe/Berlin").series[0], np.arange(200))


def test_text_with_changing_offsets_is_read_as_instants():
    times = pd.date_range("2023-10-28", periods=60, freq="h", tz="Europe/Berlin")
    grid = to_grid(pd.DataFrame({"ds": times.astype(str), "y": np.arange(60)}))
    np.testing.assert_array_equal(grid.series[0], np.arange(60))


@pytest.mark.parametrize("late", [(-9, 9), (0, 3)])
def test_jitter_is_removed(late):
    times = pd.date_range("2024-01-01", periods=503, freq="min")
    jitter = pd.to_timedelta(np.random.default_rng(0).uniform(*late, 500), unit="s")
    grid = to_grid(table(times[:500] + jitter).drop(range(100, 300)))
    assert str(grid.step) == "1 minute"
    assert grid.series[0][300] == 300
    assert list(grid.following(3)["when"]) == list(times[500:])


def test_a_slow_clock_leaves_no_false_gaps():
    seconds = np.cumsum(np.random.default_rng(0).normal(60.4, 0.1, 900))
    grid = to_grid(table(pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, unit="s")))
    np.testing.assert_array_equal(grid.series[0], np.arange(900))
    assert grid.step.seconds == pytest.approx(60.4, abs=0.02)


def test_the_step_is_found_when_most_steps_are_absent():
    kept = np.flatnonzero(np.random.default_rng(0).random(600) < 0.3)
    grid = to_grid(pd.DataFrame({"ds": kept * 5, "y": kept}))
    assert grid.step.size == 5
    np.testing.assert_array_equal(grid.slots, kept - kept[0])


def test_fractional_counts():
    grid = to_grid(pd.DataFrame({"time": [0.0, 0.1, 0.2, 0.4, 0.5, 0.6], "y": 1.0}))
    assert list(grid.times(0, np.array([3, 7]))) == [0.3, 0.7]


def test_long_form_keeps_series_apart_on_one_clock():
    frame = pd.DataFrame({"unique_id": list("babab"), "ds": [7, 2, 4, 1, 5], "y": [1.0, 2, 3, 4, 5]})
    grid = to_grid(frame)
    np.testing.assert_array_equal(grid.series[0], [3, 5, np.nan, 1])
    np.testing.assert_array_equal(grid.series[1], [4, 2])
    assert list(grid.starts) == [3, 0]
    assert grid.following(1).to_dict("list") == {"unique_id": ["b", "a"], "ds": [8, 3]}


def test_arrays_and_series():
    assert list(to_grid([1, 2, np.nan, 4]).following(2)["ds"]) == [4, 5]
    monthly = pd.Series([1.0, 2, 3], pd.period_range("2020-06", periods=3, freq="M"))
    assert list(to_grid(monthly).following(1)["ds"]) == [pd.Timestamp("2020-09-01")]


def test_duplicates_that_agree_are_merged():
    grid = to_grid(pd.DataFrame({"ds": [1, 1, 2, 2, 3], "y": [5, 5, np.nan, 6, 7]}))
    np.testing.assert_array_equal(grid.series[0], [5, 6, 7])


HOURS = list(pd.date_range("2024-01-01", periods=50, freq="h"))


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ([*HOURS, HOURS[9]], "conflicting duplicates: at time 2024-01-01 09:00"),
        ([*HOURS, HOURS[9] + pd.Timedelta("17min")], "no regular step.*09:17"),
        ([*HOURS, pd.Timestamp("1970-01-01")], "1970-01-01.*stray"),
        ([*HOURS, pd.Timestamp("2204-01-01")], "2204-01-01.*stray"),
        (list(pd.date_range("2024-01-01", periods=9, freq="D")), "does not have the step"),
    ],
)
def test_errors_name_the_series_and_the_cause(times, cause):
    frame = pd.concat([table(HOURS).assign(unique_id="good"), table(times).assign(unique_id="pump")])
    with pytest.raises(CauchyNetError, match=f"series 'pump'.*{cause}"):
        to_grid(frame)


def test_other_refusals():
    with pytest.raises(CauchyNetError, match="no regular step"):
        to_grid(pd.DataFrame({"ds": np.random.default_rng(0).random(300), "y": 1.0}))
    with pytest.raises(CauchyNetError, match="row 2 has a value but no time"):
        to_grid(table([HOURS[0], pd.NaT, HOURS[2]]))
    with pytest.raises(CauchyNetError, match="'01/02/2024' is neither"):
        to_grid(pd.DataFrame({"ds": ["01/02/2024", "02/02/2024"], "y": 1.0}))
    with pytest.raises(CauchyNetError, match="infinite in row 2"):
        to_grid([1, np.inf, 3])
    with pytest.raises(CauchyNetError, match="unknown time zone"):
        to_grid(table(HOURS), timezone="Mars/Olympus")
    with pytest.raises(CauchyNetError, match="series 'y' has too little history: 2 known values"):
        to_grid([1, np.nan, 3]).require_history(3, "a forecast")
