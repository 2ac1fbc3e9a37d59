"""Seeded damage to model files and tables gives the right answer or a clear error: never a crash or a wrong number."""

import io
import json
import random
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest

from cauchynet.runtime import CauchyNetError
from cauchynet.runtime.loading import read, read_model
from cauchynet.tables import choose_inputs, choose_time, read_table
from support.models import random_model, random_rows

MODEL = random_model(3, 2, warp=True)
X = random_rows(MODEL, 30).round(3)
FRAME = pd.DataFrame({"at": pd.date_range("2024-01-20", periods=len(X)), "in0": X[:, 0], "in1": X[:, 1], "y": X.sum(1)})
PIECES = [
    b",",
    b";",
    b"\t",
    b" ",
    b'"',
    b"\n",
    b"\r",
    b"\0",
    b"#",
    b"-",
    b".",
    b"e",
    b"\xff",
    b"\xc3",
    b"9" * 400,
    b":",
]
ODD_VALUES = [None, "", "x", -1, 0, 0.5, 10**12, 1e308, [], {}, True, [[1]]]


def damaged(content, rng, start=0, stop=None):
    at = rng.randrange(start, stop or len(content))
    piece = rng.choice([*PIECES, rng.randbytes(3), bytes([content[at] ^ 1 << rng.randrange(8)]), b""])
    return content[:at] + piece + content[at + rng.choice([0, min(len(piece), 3), 1]) :]


def repacked(content, name, change):
    """The archive with one member changed and its checksums right, so that the damage gets past them."""
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file := io.BytesIO(), "w", 8) as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member.endswith(name) else old.read(member))
    return file.getvalue()


@pytest.mark.parametrize("suffix", [".npz", ".pt"])
def test_a_damaged_model_file_is_refused_or_unharmed(tmp_path, suffix):
    MODEL.save(path := tmp_path / f"model{suffix}")
    content, rng, refused = path.read_bytes(), random.Random(0), 0
    for trial in range(240):
        path.write_bytes(damaged(content, rng) if trial % 8 else content[: rng.randrange(len(content))])
        try:
            model = read_model(path)
        except CauchyNetError as error:
            assert str(path) in str(error)
            refused += 1
        else:
            np.testing.assert_array_equal(model.evaluate(X), MODEL.evaluate(X))
    assert refused > 120


def leaves(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from leaves(value)


@pytest.mark.parametrize("kind", ["rational", "polynomial", "forecaster"])
def test_absurd_metadata_never_crashes_a_command(cli, kind):
    MODEL.save("model.npz")
    if kind == "polynomial":
        cli("approx", "exp(x)", "--on", 0, 1, "--max-error", 1e-3, "--form", "chebyshev", "-o", "model.npz")
    elif kind == "forecaster":
        pd.DataFrame({"ds": range(120), "y": np.sin(np.arange(120) * np.pi / 6)}).to_csv("series.csv", index=False)
        cli("forecast", "series.csv", "--horizon", 3, "--save", "model.npz")
    with np.load("model.npz") as archive:
        arrays = dict(archive)
    rng = random.Random(1)
    for _ in range(100):
        meta = json.loads(arrays["meta"].tobytes())
        holder, key = rng.choice(list(leaves(meta)))
        holder[key] = rng.choice(ODD_VALUES)
        np.savez("odd.npz", **{**arrays, "meta": np.frombuffer(json.dumps(meta).encode(), np.uint8)})
        try:
            read("odd.npz")
        except CauchyNetError as error:
            assert "odd.npz" in str(error)
        else:
            assert cli("info", "odd.npz").out


def array_header(shape):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": shape})
    return file.getvalue()


@pytest.mark.parametrize("member", [lambda _: array_header((10**9,)), lambda _: bytes(70 << 20)], ids=["shape", "bomb"])
def test_a_model_that_claims_a_huge_size_costs_no_memory(tmp_path, member):
    MODEL.save(path := tmp_path / "model.npz")
    path.write_bytes(repacked(path.read_bytes(), "bias.npy", member))
    tracemalloc.start()
    try:
        with pytest.raises(CauchyNetError, match=r"claims|damaged"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


def as_workbook():
    FRAME.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


def test_a_workbook_that_claims_a_huge_size(tmp_path):
    path = tmp_path / "data.xlsx"
    path.write_bytes(repacked(as_workbook(), "sheet1.xml", lambda xml: xml.replace(b"A1:D31", b"A1:XFD1048576")))
    assert len(read_table(path)) == len(FRAME)
    content = bytearray(as_workbook())
    size = content.index(b"PK\x01\x02") + 24
    content[size : size + 4] = (2**31).to_bytes(4, "little")
    path.write_bytes(content)
    with pytest.raises(CauchyNetError, match="more than 1 GiB"):
        read_table(path)


def test_a_parquet_file_with_too_many_rows_is_refused_unread(tmp_path, monkeypatch):
    FRAME.to_parquet(path := tmp_path / "data.parquet")
    monkeypatch.setattr("cauchynet.tables.table.MAX_CELLS", 50)
    monkeypatch.delattr("pyarrow.parquet.ParquetFile.iter_batches")
    with pytest.raises(CauchyNetError, match="more than 50 cells"):
        read_table(path)


def used(path):
    """All that a command asks of a table."""
    table = read_table(path)
    choose_time(table)
    choose_inputs(table, table.columns("y"))
    return table.numbers(table.columns("in0,in1,y"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "style", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}], ids=["commas", "european", "spaces"]
)
def test_damage_to_one_line_of_a_table_changes_no_other(tmp_path, style):
    content, rng, path = FRAME.to_csv(index=False, **style).encode(), random.Random(2), tmp_path / "data.csv"
    lines, expected, accepted = content.splitlines(keepends=True), FRAME[["in0", "in1", "y"]].to_numpy(), 0
    for _ in range(70):
        row = rng.choice([-1, 0, len(FRAME) - 1, rng.randrange(len(FRAME))])
        start = len(b"".join(lines[: row + 1]))
        path.write_bytes(changed := damaged(content, rng, start, start + len(lines[row + 1]) - 4))
        try:
            x = used(path)
        except CauchyNetError:
            continue
        accepted += 1
        before, after = max(row, 0), len(FRAME) - row - 1
        np.testing.assert_array_equal(x[:before], expected[:before], err_msg=str(changed))
        np.testing.assert_array_equal(x[len(x) - after :], expected[row + 1 :], err_msg=str(changed))
    assert accepted > 5


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["csv", "xlsx", "sheet", "parquet"])
def test_heavy_damage_to_a_table_never_crashes(tmp_path, kind):
    content = {"csv": FRAME[:6].to_csv().encode(), "parquet": FRAME.to_parquet()}.get(kind) or as_workbook()
    rng, path, refused = random.Random(3), tmp_path / "data", 0
    for _ in range(80):
        changed = content
        for _ in range(rng.randrange(1, 12) if kind == "csv" else 1):
            changed = damaged(changed, rng)
        path.write_bytes(repacked(content, "sheet1.xml", lambda xml: damaged(xml, rng)) if kind == "sheet" else changed)
        try:
            assert used(path).shape[1] == 3
        except CauchyNetError as error:
            assert "\n" not in str(error)
            refused += 1
    assert refused
