"""Each way of saving one small table gives the same names and numbers, or a message that names the cause."""

import gzip
import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cauchynet.runtime import CauchyNetError
from cauchynet.tables import TableOptions, choose_inputs, delimited, read_table

ROWS = [(-1.5, 1200.25), (0.125, 34.0), (2.0, -5.5), (3.75, 0.5), (4.5, 7.0), (6.0, 1e-3), (7.25, 9.0), (8.5, 11.5)]


def lines(pattern="{},{}"):
    return "".join(pattern.format(*row, i=i) + "\n" for i, row in enumerate(ROWS))


def with_line(text, line):
    parts = text.splitlines(keepends=True)
    return "".join([*parts[:4], line + "\n", *parts[4:]])


CLEAN = "emf,temp\n" + lines()
SPACED = lines("  {:8}   {:10}")
SAME = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": ("Étalonnage °C\n" + CLEAN).encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "emf,temp\n" + lines('"{}","{}"').replace(".", ","),
    "spaces and decimal commas": "emf temp\n" + SPACED.replace(".", ","),
    "thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "bars": "| emf | temp |\n|---|---|\n" + lines("| {} | {} |"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "padding": "emf , temp\n" + lines(" {}, {} "),
    "aligned with tabs": "emf\t\ttemp\n" + lines("{}\t\t{}").replace("\t\t", "\t", 3),
    "title": "Calibration of probe 7,\n\n" + CLEAN,
    "title with a quote": 'Probe, 5" long\n' + CLEAN,
    "comments": "# made: today, 12:00\n" + with_line(CLEAN, "#9,9") + "# end\n",
    "keys and values": "Name,NTC\nR25,10000\nB,3380\nScale, Celsius\n\n" + CLEAN,
    "small table first": "lot,count\n17,8\n\n" + CLEAN,
    "units": "emf,temp\nmV,°C\n" + lines(),
    "logger": '"TOA5","Site","CR1000"\n"emf","temp"\n"mV","Deg C"\n"Avg","Avg"\n' + lines(),
    "groups": "Measured,\n" + CLEAN,
    "header in a comment": "% VNA FILE\n% SWEEP\n% emf   temp\n" + SPACED,
    "prose first": "Data: 1 Response\n  b1 = 10 1 2.5\n\nObservations: 8\n\nData:  emf   temp\n" + SPACED,
    "ruler": "emf   temp\n----  ----\n" + SPACED,
    "pandas index": ",emf,temp\n" + lines("{i},{},{}"),
    "r index": '"emf" "temp"\n' + lines('"{i}" {} {}'),
    "empty rows and columns": "emf,,temp,,\n" + with_line(lines("{},,{},,"), "") + ",,,,\n" * 50,
    "repeated header": with_line(CLEAN, "emf,temp"),
    "message among rows": with_line(CLEAN, "sensor restarted"),
    "totals": "run,emf,temp\n" + lines("r{i},{},{}") + "Total,30.625,1257.751\n",
    "code fence": "```csv\n" + CLEAN + "```\n",
    "minus signs": CLEAN.replace("-1.5", "\u22121.5").replace("-5.5", "(5.5)"),
    "typed units": "emf,temp\n" + lines("{} mV,{}°C"),
    "fortran exponent": CLEAN.replace("0.001", "1.0D-03"),
    "lines in a cell": "emf,temp,remark\n" + lines('{},{},"a\nb, c"'),
    "unclosed quote": "emf,temp,note\n" + lines("{},{},ok").replace("0.5,ok", '0.5,"ok'),
    "remarks left off": "emf,temp,remarks\n" + lines(),
    "remarks below": CLEAN + "\nSource: NIST, ITS-90\nChecked,no\n",
    "remark in a cell": CLEAN.replace("34.0", "34.0 # twice"),
    "joined files": with_line(CLEAN, "\ufeffemf,temp"),
    "double-spaced": ("emf,temp\nraw,C\n" + lines()).replace("\n", "\r\r\n"),
    "serial monitor": "12:00:00.000 -> emf,temp\n"
    + with_line(lines("12:00:0{i}.250 -> {},{}"), "12:00:03.500 -> reset"),
    "serial monitor with tabs": "12:00:00.000 -> emf\ttemp\n" + lines("12:00:0{i}.250 -> {}\t{}"),
    "power cut": CLEAN + "\0\0\0",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_every_saved_form_gives_the_clean_numbers(read, content):
    table = read(content)
    assert choose_inputs(table, ["temp"]) == ["emf"]
    np.testing.assert_array_equal(table.numbers(["emf", "temp"]), ROWS)


@pytest.mark.parametrize("content", [lines(), SPACED, "# Source: bench\n" + SPACED, "Title\n" + lines()])
def test_no_header(read, content):
    table = read(content)
    assert not table.has_header
    np.testing.assert_array_equal(table.numbers(table.columns("1,2")), ROWS)


@pytest.mark.parametrize(
    ("header", "names"),
    [("V,A", ["V", "A"]), ("x,x", ["x", "x_2"]), ("T,100", ["T", "100"]), ("%RH,T", ["%RH", "T"]), ("#,y", ["#", "y"])],
)
def test_unusual_names_are_a_header(read, header, names):
    table = read(f"{header}\n{lines()}")
    assert table.names == names
    assert len(table) == len(ROWS)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("Air temp  Raw count\n" + SPACED, ["Air temp", "Raw count"]),
        ("Sensor,Lab\n\nT,V\n" + lines(), ["T", "V"]),
        ("Calibration\n1,9\n2,10\n3,12\n", ["column1", "column2"]),
    ],
)
def test_titles_and_names_are_told_apart(read, content, names):
    assert read(content).names == names


def test_a_last_row_called_max_is_data(read):
    assert read("case,x\nmin,1\ntypical,2\nmax,3\n").frame["x"].tolist() == [1, 2, 3]
    assert read("x,y\n1,1\n2,2\n3,3\nmax,3\n").frame["x"].tolist() == [1, 2, 3]


def test_units_come_from_a_row_a_name_or_the_cells(read):
    assert read(SAME["logger"]).units == {"emf": "mV", "temp": "Deg C"}
    assert read(SAME["typed units"]).units == {"emf": "mV", "temp": "°C"}
    table = read("Emf (mV)  Temp [K]\n" + SPACED)
    assert table.units == {"Emf (mV)": "mV", "Temp [K]": "K"}
    assert table.columns("emf,TEMP") == table.names


def test_a_stated_header_and_encoding(read):
    table = read(("1,2\n3,4\n電圧,温度\n" + lines()).encode("cp932"), header_row=3, encoding="cp932")
    np.testing.assert_array_equal(table.numbers(["電圧", "温度"]), ROWS)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("v\n\n1.5\n2\n\n3\n4\n5\n\n", [np.nan, 1.5, 2, np.nan, 3, 4, 5]),
        ('v\n1.5\n""\n3\n', [1.5, np.nan, 3]),
        ("v\r\r\n1.5\r\r\n2\r\r\n3\r\r\n", [1.5, 2, 3]),
        ("v\n1,5\n2,25\n3\n", [1.5, 2.25, 3]),
        ("v\n20,15\n20,05\n21,30\n", [20.15, 20.05, 21.3]),
        ("v\n20,5\n20,7\n21,0\n", [20.5, 20.7, 21]),
        ("v (mV)\n0,10\n1,13\n", [0.1, 1.13]),
        ("adc\n0x1F\n0x20\n", [31, 32]),
        ("1.5\n2\n", [1.5, 2]),
        ("v\nn/a\n2\n", [np.nan, 2]),
        ("v\n-\n2\n", [np.nan, 2]),
    ],
)
def test_one_column_keeps_its_gaps(read, content, values):
    table = read(content)
    np.testing.assert_array_equal(table.numbers(table.names)[:, 0], values)


@pytest.mark.parametrize("gap", ["", "NaN", "n/a", "#DIV/0!", "inf", "-", "NAN"])
def test_a_cell_without_a_reading_keeps_its_row(read, gap):
    x = read(CLEAN.replace("1200.25", gap).replace("3.75", gap)).numbers(["emf", "temp"])
    assert np.argwhere(np.isnan(x)).tolist() == [[0, 1], [3, 0]]
    assert len(x) == len(ROWS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("emf,temp\n", "no rows of numbers"),
        (CLEAN.replace("3.75", "about 3.75"), "line 5: 'about 3.75' in column 'emf'"),
        (CLEAN.replace("-1.5", "ERR"), "line 2: 'ERR'"),
        (CLEAN.replace("34.0", "4.7k"), "line 3: '4.7k'"),
        ("id,emf,temp\n" + lines(), "line 1 names 3 columns, but the rows below it have 2"),
        ("Calibration\n0,10\n1,13\n2,16\n", "'0,10' may be one number or two.*--decimal , .*--delimiter ,"),
        ("20,15\n20,05\n21,30\n", "one number or two"),
        ("Sensor,Lab\nT,V\n" + lines(), "--header-row 2 if line 1 is a title"),
        ("emf,temp\n" + "1,1013.25\n" * 12 + "2,10", "'2,10', seems cut short"),
        (CLEAN.replace("3.75", "########"), "line 5: '########'"),
        (with_line(CLEAN, "1,2,3"), "line 5 has 3 cells"),
        ("emf temp\n" + with_line(SPACED, "1.5"), "line 6 has 1 cells"),
        (CLEAN.replace(".", ",").replace("0,001", "1,5"), "--decimal"),
        (CLEAN + "\nvolts,amps\n" + lines(), "'volts'"),
        ('emf,temp\n"1,200",1\n"3,400",2\n900,3\n', "--decimal"),
        ("emf;temp\n1.200;1\n3.400;2\n900;3\n", "--decimal"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text table"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "save it as .xlsx"),
        (gzip.compress(CLEAN.encode())[:-20], "compressed file is damaged"),
        ("1," * 20_000 + "\n", "more than 10,000 columns"),
    ],
    ids=lambda value: repr(value)[-24:],
)
def test_a_bad_or_ambiguous_file_names_its_cause(read, content, message):
    with pytest.raises(CauchyNetError, match=message):
        read(content).numbers(["emf", "temp"])


def test_options_settle_what_is_ambiguous(read):
    content = "emf;temp\n1.200;1\n3.400;2\n900;3\n"
    assert read(content, decimal=",").frame["emf"].tolist() == [1200, 3400, 900]
    assert read(content, decimal=".").frame["emf"].tolist() == [1.2, 3.4, 900]
    for code in ("ERR", "text"):
        assert np.isnan(read(CLEAN.replace("3.75", "ERR"), missing=(code,)).numbers(["emf"])[3, 0])


def test_options_settle_what_a_title_is(read):
    content = "Calibration\n0,10\n1,13\n2,16\n"
    assert read(content, delimiter=",").frame.to_numpy().tolist() == [[0, 10], [1, 13], [2, 16]]
    assert read(content, decimal=",").frame["Calibration"].tolist() == [0.1, 1.13, 2.16]
    content = "Sensor,Lab\nT,V\n" + lines()
    np.testing.assert_array_equal(read(content, header_row=2).numbers(["T", "V"]), ROWS)
    assert read(content, header_row=1).units == {"Sensor": "T", "Lab": "V"}
    assert read(content.replace("Sensor,Lab", "field,hall")).units == {"field": "T", "hall": "V"}


def test_an_unused_column_cannot_stop_the_job(read):
    table = read("emf,temp,other\n" + lines("{},{},{i}").replace(",3\n", ",oops\n"))
    np.testing.assert_array_equal(table.numbers(["emf", "temp"]), ROWS)


@pytest.mark.parametrize("name", ["clean", "comments", "lines in a cell", "empty rows and columns", "totals"])
def test_block_boundaries_change_nothing(read, monkeypatch, name):
    head, _, body = SAME[name].partition("\n") if name != "comments" else ("emf,temp", "", with_line(lines(), "#1,2"))
    body, total, last = body.partition("Total")
    content = f"{head}\n{body.replace(',,,,' + chr(10), '') * 200}{total}{last}"
    whole = read(content)
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 1000)
    split = read(content)
    pd.testing.assert_frame_equal(split.text, whole.text)
    np.testing.assert_array_equal(split.lines, whole.lines)
    np.testing.assert_array_equal(split.numbers(["emf", "temp"]), ROWS * 200)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_workbook_gives_its_one_table(read):
    rows = [["Report"], [], [None, "emf", "temp"], *([None, *row] for row in ROWS)]
    table = read(workbook(Notes=[["Lot", 17]], Data=rows))
    assert table.names == ["emf", "temp"]
    np.testing.assert_array_equal(table.numbers(table.names), ROWS)
    with pytest.raises(CauchyNetError, match="A, B with --sheet"):
        read(workbook(A=rows, B=rows))
    assert len(read(workbook(A=rows, B=rows[:-1]), sheet="b")) == len(ROWS) - 1


def test_parquet_keeps_its_types(read):
    frame = pd.DataFrame(ROWS, columns=["emf", "temp"], index=range(8, 0, -1)).iloc[[0, 2, 1, 3]]
    frame = frame.assign(lot=pd.Categorical(list("abab")), at=pd.date_range("2024", periods=4, tz="Europe/Berlin"))
    table = read(frame.to_parquet())
    assert table.roles == {"emf": "measure", "temp": "measure", "lot": "text", "at": "time", "index": "id"}
    assert str(table.frame["at"].dt.tz) == "Europe/Berlin"
    np.testing.assert_array_equal(table.numbers(["emf", "temp"]), frame[["emf", "temp"]])


@pytest.mark.parametrize("content", [CLEAN.encode(), workbook(Data=[["emf", "temp"], *ROWS])], ids=["csv", "xlsx"])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    np.testing.assert_array_equal(read_table("-", TableOptions()).numbers(["emf", "temp"]), ROWS)
