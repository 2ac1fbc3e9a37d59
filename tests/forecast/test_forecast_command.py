import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cauchynet import runtime
from support.forecasts import load_curve, long_form

BOUNDS = ["lower_80", "upper_80", "lower_95", "upper_95"]


def test_one_series_is_forecast_saved_and_drawn(cli, repository):
    data = repository / "examples/power.csv"
    printed = cli("forecast", data, "--horizon", 24, "-o", "out.csv", "--save", "m.npz", "--plot", "p.svg").out
    for expected in ("Seasons: 24, 168", "cauchynet", "linear", "seasonal naive", "80% intervals held"):
        assert expected in printed
    table = pd.read_csv("out.csv")
    assert list(table) == ["time", "forecast", *BOUNDS]
    assert table["time"][0] == "2024-06-10 00:00"
    stream = runtime.load("m.npz").stream(pd.read_csv(data)["power_kw"])
    assert pytest.approx(np.array(stream.forecast()), rel=1e-9) == table.iloc[:, 1:].to_numpy().T
    assert "95% interval" in Path("p.svg").read_text()
    assert "horizon: 24" in cli("info", "m.npz").out


def test_the_long_form_goes_to_standard_output(cli):
    long_form([load_curve(100 + 10 * i, i) for i in range(8)]).to_csv("in.csv", index=False)
    result = cli("forecast", "in.csv", "--horizon", 2, "--season", "24", "--plot", "p.png")
    assert result.out.splitlines()[1].startswith("s0,100,")
    table = pd.read_csv(io.StringIO(result.out))
    assert list(table) == ["unique_id", "ds", "forecast", *BOUNDS]
    assert table["ds"].tolist()[-2:] == [170, 171]
    assert "Backtest" in result.err
    assert Path("p.png").stat().st_size > 10_000


def test_a_european_file_is_answered_in_its_own_spelling(cli):
    times = pd.date_range("2024-03-13", periods=240, freq="h")
    table = pd.DataFrame({"Datum": times.strftime("%d.%m.%Y"), "Zeit": times.strftime("%H:%M"), "kW": load_curve(240)})
    table.to_csv("in.csv", sep=";", decimal=",", index=False)
    lines = cli("forecast", "in.csv", "--horizon", 1).out.splitlines()
    assert lines[0].startswith("Datum;Zeit;forecast;")
    assert lines[1].startswith("23.03.2024;00:00;")
    assert "," in lines[1]


def test_times_in_an_unknown_spelling_are_refused(cli):
    times = pd.date_range("2024-03-01", periods=60, freq="h").strftime("%Y-%m-%d um %H:%M Uhr")
    pd.DataFrame({"when": times, "y": load_curve(60)}).to_csv("in.csv", index=False)
    assert "unknown spelling" in cli("forecast", "in.csv", "--horizon", 1, fails=True).err


def test_a_bare_column_counts_its_steps(cli):
    Path("in.csv").write_text("\n".join(map(str, 2.5 * np.arange(40) + 0.25)))
    table = pd.read_csv(io.StringIO(cli("forecast", "in.csv", "--horizon", 2, "--no-backtest").out))
    assert table["forecast"].tolist() == pytest.approx([100.25, 102.75], abs=0.05)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "in.csv"], "in.csv"),
        (["-o", "a.png", "--plot", "a.png"], "different files"),
        (["-o", "out.csv", "--save", "m.txt"], ".npz"),
        (["-o", "out.csv", "--plot", "p.bmp"], ".png"),
        (["-o", "out.csv", "--target", "absent"], "absent"),
        (["-o", "out.csv", "--target", "ds", "--time", "ds"], "both"),
    ],
)
def test_a_refusal_writes_nothing(cli, arguments, cause):
    long_form([load_curve(60)]).to_csv("in.csv", index=False)
    before = Path("in.csv").read_text()
    assert cause in cli("forecast", "in.csv", "--horizon", 2, *arguments, fails=True).err
    assert [path.name for path in Path().iterdir()] == ["in.csv"]
    assert Path("in.csv").read_text() == before
