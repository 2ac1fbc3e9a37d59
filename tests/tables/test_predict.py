import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cauchynet.tables import delimited
from cauchynet.workflows import predict as predicting
from support.models import paper_formula, random_model, random_rows

MODEL = random_model(4, 2, outputs=2)
X = random_rows(MODEL, 500).round(4)
FRAME = pd.DataFrame({"label": [f"{i:03}" for i in range(len(X))], "in1": X[:, 1], "in0": X[:, 0]})
PREDICTED = ["predicted_out0", "predicted_out1"]


@pytest.fixture
def predict(cli):
    MODEL.save("model.npz")

    def run(content, *args, **options):
        Path("data.csv").write_text(content)
        return cli("predict", "model.npz", "data.csv", *args, **options)

    return run


def table_in(text):
    return pd.read_csv(io.StringIO(text), dtype={"label": str})


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_columns_are_matched_by_name_and_kept(predict, backend):
    result = table_in(predict(FRAME.rename(columns={"in0": "IN0"}).to_csv(index=False), "--backend", backend).out)
    assert list(result) == ["label", "in1", "IN0", *PREDICTED]
    assert result["label"].tolist() == FRAME["label"].tolist()
    np.testing.assert_allclose(result[PREDICTED], paper_formula(MODEL, X), atol=1e-9)


def test_no_row_is_dropped_or_shifted_across_blocks(predict, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 2000)
    frame = FRAME.copy()
    frame.loc[[0, 250, 499], "in0"] = np.nan
    frame.loc[[100, 400], "in1"] = [12.5, -30]
    frame.loc[300] = None
    result = predict(frame.to_csv(index=False))
    expected = paper_formula(MODEL, frame[["in0", "in1"]])
    np.testing.assert_allclose(table_in(result.out)[PREDICTED], expected, atol=1e-9)
    assert "4 rows have a missing input" in result.err
    assert "2 rows have an input outside" in result.err
    assert "line 102" in result.err


def test_a_european_file_gives_the_clean_result(predict):
    clean = table_in(predict(FRAME.to_csv(index=False)).out)
    european = predict("Title\n" + FRAME.to_csv(index=False, sep=";", decimal=",").replace("\n", ";\n"))
    pd.testing.assert_frame_equal(table_in(european.out), clean)


def test_a_code_gives_no_prediction(predict):
    frame = FRAME.copy()
    frame.loc[[3, 4], "in0"] = -200
    result = predict(frame.to_csv(index=False))
    assert np.flatnonzero(table_in(result.out)["predicted_out0"].isna()).tolist() == [3, 4]
    assert "-200 in in0" in result.err


def test_other_names_need_saying(predict):
    content = FRAME.rename(columns={"in0": "volts"}).to_csv(index=False)
    assert "needs in0, and the columns are label, in1, volts" in predict(content, fails=True).err
    named = table_in(predict(content, "--inputs", "volts,in1").out)
    bare = table_in(predict(FRAME[["in0", "in1"]].to_csv(index=False, header=False)).out)
    for result in (named, bare):
        np.testing.assert_allclose(result[PREDICTED], paper_formula(MODEL, X), atol=1e-9)


def test_a_late_bad_cell_leaves_the_earlier_output(predict, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 2000)
    Path("out.csv").write_text("earlier")
    assert "line 502: 'x1'" in predict(FRAME.to_csv(index=False) + "z,x1,1\n", "-o", "out.csv", fails=True).err
    assert Path("out.csv").read_text() == "earlier"


def test_parquet_in_and_out(cli):
    MODEL.save("model.npz")
    FRAME.to_parquet("data.parquet")
    cli("predict", "model.npz", "data.parquet", "-o", "out.parquet")
    result = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(result[list(FRAME)], FRAME)
    np.testing.assert_allclose(result[PREDICTED], paper_formula(MODEL, X), atol=1e-9)


def test_a_long_job_moves_to_numba(predict, monkeypatch):
    backends = []
    replace = type(MODEL).replace
    monkeypatch.setattr(type(MODEL), "replace", lambda m, **new: backends.append(new["backend"]) or replace(m, **new))
    monkeypatch.setattr(predicting, "NUMBA_PAYS_FROM", 100 * MODEL.core.row_cost)
    predict(FRAME[:50].to_csv(index=False))
    assert backends == ["numpy"]
    predict(FRAME.to_csv(index=False))
    assert backends[-1] == "auto"


MEASURED = """
import sys
from pathlib import Path
from cauchynet.cli.main import main
assert main(["predict", "model.npz", "-", "-o", "out.csv", "--backend", "numpy"]) == 0
assert not {"pandas", "numba", "torch"} & set(sys.modules)
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.system
def test_memory_is_bounded_and_nothing_heavy_is_imported(tmp_path):
    MODEL.save(tmp_path / "model.npz")

    def peak_kilobytes(rows):
        content = b"in0,in1,note\n" + (b"1.5,2.5," + b"n" * 200 + b"\n") * rows
        done = subprocess.run([sys.executable, "-c", MEASURED], input=content, cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr
        return int(done.stdout)

    assert peak_kilobytes(1_000_000) < peak_kilobytes(200_000) + 50_000  # The input grows by 167,000.
