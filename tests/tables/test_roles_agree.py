"""A command and its Python function take each column of a table for the same thing, and give the same numbers."""

import numpy as np
import pandas as pd
import pytest

import cauchynet
from cauchynet.runtime import CauchyNetError
from cauchynet.tables import choose_series, read_table
from cauchynet.train.data.series_columns import frame_columns

STEPS = np.arange(72)
HOURS = pd.Series(pd.date_range("2024-03-01", periods=72, freq="h"))
MONTHS = pd.Series(pd.date_range("2018-01-01", periods=72, freq="MS"))
WAVE = (10 + np.sin(STEPS * np.pi / 6) + STEPS / 50).round(4)
ABSENT = [30, 31, 32]


def series(**columns):
    return pd.DataFrame({**columns, "y": WAVE}).drop(ABSENT)


def two(id, names, **columns):
    return pd.concat(
        series(**{id: name}, **columns).assign(y=lambda one, i=i: one.y + i) for i, name in enumerate(names)
    )


# Each table, with its id and its time columns.
TABLES = {
    "seconds": (series(time_s=STEPS * 0.5), None, ["time_s"]),
    "a unit in brackets": (series(**{"Time (ms)": STEPS * 250}), None, ["Time (ms)"]),
    "t": (series(t=STEPS / 10), None, ["t"]),
    "dates under any name": (series(when=HOURS.astype(str)), None, ["when"]),
    "Unix time": (series(timestamp=1_700_000_000 + 3600 * STEPS), None, ["timestamp"]),
    "packed dates": (series(date=MONTHS.dt.strftime("%Y%m%d").astype(int)), None, ["date"]),
    "date and clock": (
        series(Date=HOURS.dt.strftime("%Y-%m-%d"), Time=HOURS.dt.strftime("%H:%M")),
        None,
        ["Date", "Time"],
    ),
    "date and hour": (series(date=HOURS.dt.strftime("%Y-%m-%d"), hour=HOURS.dt.hour), None, ["date", "hour"]),
    "year and month": (series(year=MONTHS.dt.year, month=MONTHS.dt.month), None, ["year", "month"]),
    "a clock past midnight": (series(time=HOURS.dt.strftime("%H:%M:%S")), None, ["time"]),
    "a counter": (series(k=STEPS), None, ["k"]),
    "numbered samples": (series(sample=STEPS + 1), None, ["sample"]),
    "an id and a note beside the time": (series(record=STEPS * 7 % 73, time=STEPS, note="ok"), None, ["time"]),
    "an hour that only labels the rows": (series(hour=HOURS.dt.hour), None, []),
    "ids in no order": (series(id=STEPS * 7 % 73), None, []),
    "devices by name": (two("device", "ab", time_s=STEPS * 2), "device", ["time_s"]),
    "serial numbers": (two("serial", (1001, 1002), ds=STEPS), "serial", ["ds"]),
    "ids that only the repeats show": (two("room", ("hall", "attic"), at=HOURS.astype(str)), "room", ["at"]),
    "weeks of two shops": (two("shop", "ab", week=STEPS), "shop", ["week"]),
}
each_table = pytest.mark.parametrize("name", TABLES)


@pytest.fixture
def frame(cli, name):
    TABLES[name][0].to_csv("data.csv", index=False)
    return pd.read_csv("data.csv")


@each_table
def test_the_same_columns_are_chosen(frame, name):
    from_file, from_frame = choose_series(read_table("data.csv")), frame_columns(frame)
    assert from_file.roles == from_frame.roles == read_table(frame).roles
    for columns in (from_file, from_frame):
        assert (columns.id, columns.time.columns if columns.time else [], columns.measures) == (
            *TABLES[name][1:],
            ["y"],
        )


@each_table
def test_the_same_cells_are_filled(cli, frame, name):
    cli("impute", "data.csv", "-o", "out.csv")
    written, result = pd.read_csv("out.csv"), cauchynet.impute(frame)
    assert written.pop("y_filled").tolist() == result.filled["y"].tolist()
    assert result.filled["y"].sum() == len(ABSENT) * (len(frame) // 69) * bool(TABLES[name][2])
    pd.testing.assert_frame_equal(result.data.reset_index(drop=True), written, check_dtype=False, atol=0.01)


@each_table
def test_the_same_forecast_is_made(cli, frame):
    cli("forecast", "data.csv", "--horizon", 3, "--no-backtest", "-o", "out.csv")
    written, result = pd.read_csv("out.csv"), cauchynet.forecast(frame, 3, backtest=False).frame
    assert list(written) == list(result)
    for column, values in result.items():
        if values.dtype.kind == "M":
            assert pd.to_datetime(written[column]).tolist() == values.tolist()
        elif values.dtype.kind == "m":
            assert (pd.to_datetime(written[column], format="mixed").dt.hour == values.dt.components.hours).all()
        else:
            pd.testing.assert_series_equal(written[column], values, check_dtype=False, rtol=1e-12)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (series(at=HOURS.dt.strftime("%Y-%m-%d um %H:%M Uhr")), "unknown spelling"),
        (series(time_s=np.random.default_rng(0).uniform(1, 9, 72).cumsum()), "no regular step"),
        (two("shop", "ab", week=STEPS).assign(floor=["x"] * 69 + ["y"] * 69), "conflicting duplicates"),
    ],
)
def test_the_same_tables_are_refused(cli, table, cause):
    table.to_csv("data.csv", index=False)
    assert cause in cli("impute", "data.csv", fails=True).err
    with pytest.raises(CauchyNetError, match=cause):
        cauchynet.impute(table)


def test_a_named_column_is_a_measurement_whatever_its_role():
    table = series(time=STEPS, uptime=STEPS * 2.0)
    assert cauchynet.impute(table).data["uptime"].isna().sum() == 3
    np.testing.assert_allclose(cauchynet.impute(table, columns="uptime").data["uptime"], STEPS * 2.0)
    assert cauchynet.forecast(pd.Series(WAVE, name="time"), 1).model.column.name == "time"


@pytest.mark.parametrize("index", [pd.DatetimeIndex(HOURS), pd.Index(STEPS * 0.5, name="time_s")])
def test_an_index_of_times_comes_before_a_calendar_column(index):
    table = pd.DataFrame({"month": 3 + STEPS // 40, "y": WAVE}, index).drop(index[ABSENT])
    assert cauchynet.impute(table).data.index.tolist() == index.tolist()
