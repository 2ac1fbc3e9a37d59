from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cauchynet.runtime.loading import read_model
from support.fitting import noise, wave

X = np.linspace(0, 1, 100)


def write(**columns):
    pd.DataFrame(columns).to_csv("data.csv", index=False)


def test_the_summary_tells_what_was_read_and_how_good_the_model_is(cli):
    y = wave(X) + noise(100, 0.01)
    y[20], y[50] = np.nan, 9
    write(volts=X, temp=y)
    out = cli("fit", "data.csv", "--target", "temp").out
    model = read_model("model.pt")
    assert f"{model.hidden} hidden units, {model.n_params} parameters, {model.n_bytes} bytes" in out
    for phrase in ("temp from volts", "missing values: 1", "outliers: 1 (line 52)", "held out", "lookup table of"):
        assert phrase in out


def test_it_says_when_a_line_wins(cli):
    write(volts=X, temp=3 * X + noise(100, 0.01))
    assert "The straight line wins" in cli("fit", "data.csv").out


def test_the_rivals_of_a_warped_model_get_its_warp(cli):
    x = np.logspace(0, 5, 200)
    write(lux=x, volts=np.log(x) + noise(200, 0.05))
    assert "The straight line on the log scale wins" in cli("fit", "data.csv").out


def test_it_does_not_say_so_when_none_does(cli):
    write(volts=X, temp=1 / (1 + 200 * (X - 0.4) ** 2))
    assert "wins" not in cli("fit", "data.csv").out


def test_a_time_column_makes_validation_use_the_latest_rows(cli):
    x, days = np.random.default_rng(0).uniform(size=100), np.arange(100)[::-1]
    write(
        date=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"), volts=x, temp=x + (days >= 80) + noise(100, 0.01)
    )
    assert "the latest 20 rows" in cli("fit", "data.csv").out
    assert read_model("model.pt").notes["validation"]["rmse"][0] == pytest.approx(1, abs=0.05)
    assert "latest" not in cli("fit", "data.csv", "--no-ordered").out


def test_options_reach_the_fit(cli):
    write(a=X, w=np.r_[0, np.ones(99)], p=np.exp(X), q=1 + X**2)
    cli("fit", "data.csv", "--target", "p,q", "--weights", "w", "--relative", "--max-error", 1e-3, "-o", "m.npz")
    model = read_model("m.npz")
    assert (model.input_names, model.output_names, model.relative, model.max_error) == (["a"], ["p", "q"], True, 1e-3)
    assert model.notes["rows"] == 99
    cli("fit", "data.csv", "--inputs", "a", "--method", "adam", "--epochs", 3, "--hidden", 5, "--no-validate")
    assert len(read_model("model.pt").notes["losses"]["train"]) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "pressure"], "volts"),
        (["--max-error", "1e-4"], "cannot be reached"),
        (["--hidden", "0"], "hidden must be"),
        (["--epochs", "5"], "--method adam"),
        (["-o", "model.txt"], ".npz"),
        (["--weights", "temp"], "both the weights and a target"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_no_file(cli, options, message):
    write(volts=X, temp=wave(X) + noise(100, 0.01))
    result = cli("fit", "data.csv", *options, fails=True)
    assert message in result.err
    assert result.err.count("\n") == 1
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_too_few_rows(cli):
    write(volts=[1.5, 2.5], temp=[3.5, 4.25])
    assert "too few rows" in cli("fit", "data.csv", fails=True).err
