import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cauchynet.tables import read_table, write_table

RUNNABLE = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "\t=1", " =1", "-A1"]


@pytest.mark.parametrize("text", RUNNABLE)
def test_text_cannot_run_in_a_spreadsheet(tmp_path, text):
    write_table(pd.DataFrame({text: [text, "-1.5", "-2e-3"], "y": [-1.0, np.nan, 2.5]}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'" + text, "y"], ["'" + text, "-1"], ["-1.5", ""], ["-2e-3", "2.5"]]


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers(tmp_path):
    write_table(pd.DataFrame({"=a": ["=1+1", "007", "-1.5"], "y": [1.5, np.nan, -2]}), tmp_path / "t.xlsx")
    cells = list(openpyxl.load_workbook(tmp_path / "t.xlsx").active)
    assert [[cell.value for cell in row] for row in cells] == [["=a", "y"], ["=1+1", 1.5], ["007", None], [-1.5, -2]]
    assert cells[0][0].data_type == cells[1][0].data_type == "s"


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".csv.gz"])
def test_values_survive_a_round_trip_exactly(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "at": pd.date_range("2024", periods=4, freq="12h", unit="us"),
            "-dP": [0.1 + 0.2, -1e-300, np.nan, 1 / 3],
            "label": ['a "b"', "c,d", "e;f", "é"],
        }
    )
    write_table(frame, tmp_path / f"t{suffix}")
    pd.testing.assert_frame_equal(read_table(tmp_path / f"t{suffix}").frame, frame, check_exact=True, check_dtype=False)


def test_known_cells_go_out_as_they_came(read, capsys):
    content = "id;v\n007;1,50\n008;-200\n009;-2,0E+3\n"
    table = read(content)
    write_table(table.text, like=table)
    assert capsys.readouterr().out == content


def test_an_empty_cell_of_one_column_is_still_a_row(capsys):
    write_table(pd.DataFrame({"y": [1, np.nan]}))
    assert capsys.readouterr().out == 'y\n1\n""\n'
