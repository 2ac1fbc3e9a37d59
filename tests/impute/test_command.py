from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cauchynet.report.style import saved_figure


def write_log(name="log.csv", column="level"):
    times = pd.date_range("2024-01-01", periods=240, freq="h")
    truth = 20 + 5 * np.sin(np.arange(240) * np.pi / 12)
    frame = pd.DataFrame({"timestamp": times, column: [f"{value:.3f}" for value in truth], "note": "ok"})
    frame.loc[50:57, column], frame.loc[90, column] = "", "-200"
    frame.drop(range(140, 150)).to_csv(name, index=False)
    return truth


def test_known_text_survives_and_fills_are_marked(cli):
    truth = write_log()
    result = cli("impute", "log.csv", "--missing=-200", "-o", "out.csv")
    assert "Filled 19 cells, adding 10 rows" in result.out
    out, given = pd.read_csv("out.csv", dtype=str), pd.read_csv("log.csv", dtype=str)
    marked = out.pop("level_filled") == "1"
    assert list(np.flatnonzero(marked)) == [*range(50, 58), 90, *range(140, 150)]
    assert out[~marked].to_numpy().tolist() == given.dropna().query("level != '-200'").to_numpy().tolist()
    assert list(out.timestamp) == list(pd.date_range("2024-01-01", periods=240, freq="h").astype(str))
    np.testing.assert_allclose(out.level.astype(float), truth, atol=0.01)


def test_parquet_keeps_numbers_and_times(cli):
    truth = write_log()
    cli("impute", "log.csv", "--missing=-200", "-o", "out.parquet")
    out = pd.read_parquet("out.parquet")
    assert list(out.timestamp) == list(pd.date_range("2024-01-01", periods=240, freq="h"))
    np.testing.assert_allclose(out.level, truth, atol=0.01)


def test_its_own_output_has_nothing_to_fill(cli):
    write_log()
    cli("impute", "log.csv", "-o", "out.csv")
    assert "Nothing to fill" in cli("impute", "out.csv", "-o", "again.csv", "--plot", "none.png").out
    once = pd.read_csv("out.csv", dtype=str)
    pd.testing.assert_frame_equal(pd.read_csv("again.csv", dtype=str)[once.columns], once)


def test_semicolons_decimal_commas_and_ids_keep_their_spelling(cli):
    rows = [f"{unit};{step};{step + 0.5:.2f}".replace(".", ",") for step in (5, 1, 2, 4, 6) for unit in ("007", "7")]
    Path("long.csv").write_text("\n".join(["unique_id;ds;y", *rows]))
    lines = cli("impute", "long.csv").out.splitlines()
    assert lines[:5] == ["unique_id;ds;y;y_filled", "007;1;1,50;0", "007;2;2,50;0", "007;3;3,5;1", "007;4;4,50;0"]
    assert lines[9] == "7;3;3,5;1"


def test_a_night_when_the_clocks_go_back(cli):
    times = pd.date_range("2023-10-28 20:00", periods=14, freq="h", tz="Europe/Berlin").tz_localize(None)
    pd.DataFrame({"time": times, "kw": np.arange(14.0) + 0.5}).drop(10).to_csv("night.csv", index=False)
    assert "--timezone" in cli("impute", "night.csv", fails=True).err
    cli("impute", "night.csv", "--timezone", "Europe/Berlin", "-o", "out.csv")
    out = pd.read_csv("out.csv")
    assert list(out.time) == list(times.astype(str))
    np.testing.assert_allclose(out.kw, np.arange(14) + 0.5)


def test_the_plot_shows_a_name_as_it_is(cli):
    write_log(column=r"$\cost_{$")
    cli("impute", "log.csv", "--missing=-200", "-o", "out.csv", "--plot", "fills.svg")
    assert r"$\cost_{$: 19 filled" in Path("fills.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "log.csv"], "would overwrite"),
        (["-o", "out.csv", "--plot", "fills.doc"], "picture format"),
        (["-o", "out.svg", "--plot", "out.svg"], "same file"),
        (["-o", "out.csv", "--columns", "note"], "not numbers"),
    ],
)
def test_a_refusal_writes_nothing(cli, options, message):
    write_log()
    before = Path("log.csv").read_bytes()
    assert message in cli("impute", "log.csv", *options, fails=True).err
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("log.csv", before)]


def test_a_failed_figure_leaves_the_earlier_one(tmp_path):
    (tmp_path / "old.png").write_bytes(b"earlier")
    with pytest.raises(ZeroDivisionError), saved_figure(tmp_path / "old.png", 1, 1):
        raise ZeroDivisionError
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]
