"""Which columns become inputs, and which numbers are codes."""

import numpy as np
import pandas as pd
import pytest

from cauchynet.runtime import CauchyNetError
from cauchynet.tables import choose_inputs, choose_series, choose_targets

N = 60
COUNT = np.arange(N)
NOISE = np.random.default_rng(0).uniform(10, 30, (3, N)).round(2)


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", COUNT * 7 % 61),
        ("SensorID", COUNT % 3),
        ("serial_number", COUNT % 3 + 1000),
        ("Unnamed: 0", COUNT),
        ("sample", COUNT),
        ("time_s", COUNT * 0.1),
        ("t", COUNT * 0.1),
        ("timestamp", 1.7e9 + COUNT),
        ("month", COUNT % 12 + 1),
        ("when", pd.date_range("2024", periods=N)),
        ("operator", ["a", "b"] * (N // 2)),
        ("spare", [""] * N),
        ("rare", np.where(COUNT < 9, NOISE[2], np.nan)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_id_and_time_columns_are_left_out_with_a_note(read, name, values):
    table = read(csv(**{name: values}, x=NOISE[0], y=NOISE[1]))
    assert choose_inputs(table, ["y"]) == ["x"]
    assert name in table.notes[-1]
    assert choose_inputs(table, ["y"], f"{name},x") == [name, "x"]


@pytest.mark.parametrize(
    ("name", "values"), [("T", COUNT), ("t", NOISE[2]), ("age_days", COUNT), ("cure_time", NOISE[2]), ("Id", NOISE[2])]
)
def test_measurements_with_such_names_are_inputs(read, name, values):
    assert choose_inputs(read(csv(**{name: values}, x=NOISE[0], y=NOISE[1])), ["y"]) == [name, "x"]


@pytest.mark.parametrize("name", ["t", "month", "time", "index"])
def test_a_sole_numeric_column_is_the_input(read, name):
    assert choose_inputs(read(csv(**{name: COUNT}, label="a", y=NOISE[0])), ["y"]) == [name]


def test_no_input_is_guessed_among_ids_and_times(read):
    with pytest.raises(CauchyNetError, match=r"id \(id\), time \(time\).*--inputs"):
        choose_inputs(read(csv(id=COUNT, time=COUNT, y=NOISE[0])), ["y"])


def test_names_are_found_as_people_type_them(read):
    table = read(csv(**{"Temp C": NOISE[0], "a,b": NOISE[1], "y": COUNT, "v": COUNT, "V": COUNT}))
    assert [table.column(name) for name in ("temp_c", "TEMP C", "2", "V")] == ["Temp C", "Temp C", "a,b", "V"]
    assert table.columns("a,b") == ["a,b"]
    assert choose_targets(table) == ["y"]
    with pytest.raises(CauchyNetError, match=r"did you mean 'Temp C'.*Temp C, a,b, y, v, V"):
        table.column("Tmp C")
    with pytest.raises(CauchyNetError, match="both an input and a target"):
        choose_inputs(table, ["y"], "Y")


def test_ids_keep_their_text(read):
    table = read("device,y\n007,1\n7,2\n 007 ,3\n7,4\n")
    assert table.labels(choose_series(table).id).tolist() == ["007", "7", "007", "7"]
    assert choose_series(read(csv(id=COUNT, y=NOISE[0]))).id is None


@pytest.mark.parametrize("codes", [[-200] * 3, [-9999], [9999, 9999], [-999.9] * 40, [-9999, -999, -999], [9.9e37] * 2])
def test_codes_are_missing_and_reported(read, codes):
    content = csv(x=NOISE[0], y=np.append(NOISE[1][len(codes) :], codes))
    table = read(content)
    assert table.frame["y"].isna().sum() == len(codes)
    assert "missing-value code" in table.notes[0]
    assert read(content, missing=("none",)).frame["y"].notna().all()


def test_a_negative_code_below_a_wide_positive_column(read):
    y = np.append(np.geomspace(2, 1500, 200).round(), [-200] * 5)
    assert read(csv(y=y)).frame["y"].isna().sum() == 5


@pytest.mark.parametrize(
    "temperatures",
    [
        np.repeat(np.arange(-200, 1370, 10), 3),
        np.repeat([-200, 0, 25, 50, 100], 5),
        np.append([-200] * 4, np.arange(0, 400, 5)),
    ],
    ids=["table", "set points", "cold reference"],
)
def test_a_thermocouple_really_reaches_minus_200(read, temperatures):
    table = read(csv(emf=(temperatures * 0.0401).round(3), temp=temperatures))
    np.testing.assert_array_equal(table.frame["temp"], temperatures)


def test_other_far_values_are_kept_but_mentioned(read):
    content = csv(y=np.append(NOISE[0], [4095, 4095]))
    assert read(content).frame["y"].notna().all()
    assert "--missing=4095" in read(content).notes[0]
    table = read(content, missing=("4095",))
    assert table.frame["y"].isna().sum() == 2
    assert table.text["y"].iloc[-1] == "4095.0"
