import numpy as np
import pandas as pd
import pytest

from cauchynet.runtime import CauchyNetError
from cauchynet.tables import choose_series, choose_time, spell_cells

HOURS = pd.Series(pd.date_range("2024-01-30 06:00", periods=80, freq="6h"))
MONTHS = pd.Series(pd.date_range("2021-01-01", periods=30, freq="MS"))


def table_of(header, cells):
    return f"{header};y\n" + "".join(f"{cell};{i}.5\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("header", "pattern", "moments"),
    [
        ("at", "%Y-%m-%d %H:%M:%S", HOURS),
        ("at", "%Y-%m-%dT%H:%M:%S.000", HOURS),
        ("at", "%d/%m/%Y %H:%M", HOURS),
        ("at", "%m/%d/%Y %I:%M %p", HOURS),
        ("at", "%d.%m.%y %H:%M", HOURS),
        ("at", "%Y/%m/%d %H:%M", HOURS),
        ("at", "%d-%b-%Y %H:%M", HOURS),
        ("at", "%a, %d %B %Y %H:%M:%S", HOURS),
        ("Date;Time", "%d/%m/%Y;%H.%M.%S", HOURS),
        ("Date;Time", "%d.%m.%y;%H:%M", HOURS),
        ("date", "%Y%m%d%H%M", HOURS),
        ("date;time", "%Y%m%d;%H:%M", HOURS),
        ("at", "%Y%m%d%H", HOURS),
        ("at", "%Y%m%d_%H%M%S", HOURS),
        ("at", "%Y-%m-%d %H:%M:%S:000", HOURS),
        ("at", "%Y/%-m/%-d %-H:%-M:%-S", HOURS),
        ("date;hour", "%Y-%m-%d;%H%M", HOURS),
        ("at", "%Y-%m", MONTHS),
        ("at", "%b %Y", MONTHS),
        ("at", "%m/%d/%Y", MONTHS),
        ("at", "%d/%m/%Y", MONTHS),
        ("date", "%Y%m%d", MONTHS),
        ("at", "%G-W%V", pd.Series(pd.date_range("2024-01-01", periods=60, freq="7D"))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_spellings_are_read_and_written_back(read, header, pattern, moments):
    cells = moments.dt.strftime(pattern)
    timeline = choose_time(read(table_of(header, cells[:-3])))
    assert timeline.values.tolist() == moments[:-3].tolist()
    spelled = timeline.spell(moments[-3:])
    assert [";".join(row) for row in zip(*spelled.values(), strict=True)] == cells[-3:].tolist()


@pytest.mark.parametrize(
    ("header", "cells", "last"),
    [
        ("time", [1700000000, 1700000060], "2023-11-14 22:14:20+00:00"),
        ("time", [1700000000000, 1700000000250], "2023-11-14 22:13:20.250+00:00"),
        ("date", [45292, 45292.25], "2024-01-01 06:00"),
        ("year;month", ["2023;12", "2024;1"], "2024-01-01"),
        ("date;hour", ["2024-01-31;22", "2024-01-31;23"], "2024-01-31 23:00"),
        ("at", ["2023-Q4", "2024-Q1", "2024-Q2"], "2024-04-01"),
        ("at", ["2024-01-01T00:00:00Z", "2024-01-01T01:00:00Z"], "2024-01-01 01:00+00:00"),
        ("at", ["1/9/2024 9:05", "1/13/2024 9:05"], "2024-01-13 09:05"),
    ],
)
def test_dates_in_other_forms(read, header, cells, last):
    timeline = choose_time(read(table_of(header, cells)))
    assert timeline.values.iloc[-1] == pd.Timestamp(last)
    spelled = timeline.spell(timeline.values[-1:])
    assert ";".join(spell_cells(part)[0] for part in spelled.values()) == str(cells[-1])


def test_counts_and_times_of_day_are_numbers(read):
    assert choose_time(read(table_of("ds", [30000, 30001]))).values.tolist() == [30000, 30001]
    assert choose_time(read(table_of("at", ["23:59:59", "00:00:00"]))).values.tolist() == [86399, 86400]
    assert choose_time(read(table_of("x", [1, 2]))) is None


def test_a_clock_change_keeps_instants_and_offsets(read):
    moments = pd.Series(pd.date_range("2024-10-27", periods=6, freq="h", tz="Europe/Berlin"))
    cells = [moment.isoformat() for moment in moments]
    timeline = choose_time(read(table_of("at", cells)))
    assert timeline.values.tolist() == moments.tolist()
    assert (timeline.offsets.dt.total_seconds() / 3600).tolist() == [2, 2, 2, 1, 1, 1]
    assert timeline.spell(timeline.values, like=np.arange(6))["at"].tolist() == cells


@pytest.mark.parametrize("zones", [("CEST", "CET"), ("GMT+2", "GMT+1"), ("UTC+02:00", "UTC+01:00")])
def test_named_zones_in_a_comma_table(read, zones):
    cells = [f"2024-10-27 02:00:00 {zone}" for zone in zones]
    timeline = choose_time(read(table_of("at", cells).replace(";", ",")))
    assert timeline.values.tolist() == list(pd.date_range("2024-10-27", periods=2, freq="h", tz="UTC"))
    assert timeline.spell(timeline.values, like=np.arange(2))["at"].tolist() == cells


@pytest.mark.parametrize("pattern", ["{}", "{:02}:00"])
def test_days_that_end_with_hour_24(read, pattern):
    cells = [f"2024-01-0{day};{pattern.format(hour)}" for day in (1, 2) for hour in (8, 16, 24)]
    timeline = choose_time(read(table_of("date;hour", cells[:4])))
    spelled = timeline.spell(pd.Series(pd.to_datetime(["2024-01-02 16:00", "2024-01-03 00:00"])))
    assert [";".join(row) for row in zip(*spelled.values(), strict=True)] == cells[4:]


@pytest.mark.parametrize("pattern", ["Mon Jan {} 00:00:00 2024", "{} févr. 2024", "2024年1月{}日", "58:0{}.0"])
def test_a_series_does_not_pass_over_times_that_it_cannot_read(read, pattern):
    table = read(table_of("at", map(pattern.format, range(1, 9))).replace(";", ","))
    assert table.frame["y"].tolist() == [i + 0.5 for i in range(8)]
    with pytest.raises(CauchyNetError, match="column 'at' seems to be a time"):
        choose_series(table)
    assert choose_series(read(table_of("at", ["lot 2024", "probe 7", "ok"]))).time is None


def test_a_spaced_table_joins_date_and_time(read):
    table = read("when y\n2024-01-01 10:00 1.5\n2024-01-01 11:00 2.5\n")
    assert choose_time(table).values.iloc[1] == pd.Timestamp("2024-01-01 11:00")
    assert table.frame["y"].tolist() == [1.5, 2.5]


def test_an_ambiguous_order_is_asked_for_only_when_time_is_used(read):
    content = table_of("at", ["01/02/2024", "01/03/2024", "01/04/2024"])
    assert read(content).numbers(["y"]).shape == (3, 1)
    with pytest.raises(CauchyNetError, match=r"'01/02/2024'.*--date-order dmy or mdy"):
        choose_time(read(content))
    assert choose_time(read(content, date_order="mdy")).values.iloc[2] == pd.Timestamp("2024-01-04")


@pytest.mark.parametrize("cell", ["2024-02-30", "soon", "2024-01-03 25:00", "2024-01-03 10:00+01:00"])
def test_an_impossible_date_names_its_line(read, cell):
    with pytest.raises(CauchyNetError, match=r"line \d: '.*is not a date"):
        choose_time(read(table_of("at", ["2024-01-01", "2024-01-02", cell, "2024-01-04"])))
