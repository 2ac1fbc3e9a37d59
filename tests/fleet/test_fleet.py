import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cauchynet
from cauchynet.runtime.loading import read_model
from cauchynet.workflows.fit import FitJob

X = np.linspace(0, 1, 12)
QUICK = ("--by", "serial", "--target", "y", "--hidden", "1", "--no-validate", "--no-warp", "--save-as", "npz")


def curve(gain, x=X):
    return gain / (x + 2)


def save(gains):
    frames = [pd.DataFrame({"serial": serial, "x": X, "y": curve(gain)}) for serial, gain in gains.items()]
    pd.concat(frames).sort_values("x", kind="stable").to_csv("data.csv", index=False)


def summary():
    return pd.read_csv("fleet/summary.csv", dtype=str, keep_default_na=False).set_index("serial")


def assert_fitted(gains):
    for serial, gain in gains.items():
        model = read_model(Path("fleet", summary().loc[serial, "file"]))
        assert model.input_names == ["x"]
        np.testing.assert_allclose(model.evaluate([0.33])[0, 0], curve(gain, 0.33), rtol=1e-3)


@pytest.fixture
def fitted(monkeypatch):
    """The gain of each device that is fitted in this process. A gain of 13 is Ctrl-C."""
    gains, fit = [], FitJob.fit

    def counted(job, table):
        gain = round(2 * table.frame["y"][0])
        if gain == 13 and 13 not in gains:
            gains.append(13)
            raise KeyboardInterrupt
        gains.append(gain)
        return fit(job, table)

    monkeypatch.setattr(FitJob, "fit", counted)
    return gains


@pytest.mark.slow
def test_each_device_gets_its_own_model_in_parallel(cli):
    gains = {"007": 1, "7": 2, "a/b": 3, "A/B": 4}
    save(gains)
    assert "4 ok" in cli("fit", "data.csv", *QUICK, "--jobs", 2).out
    assert_fitted(gains)


@pytest.mark.slow
def test_a_dask_cluster_does_the_same(cli):
    from distributed import LocalCluster

    gains = {"a": 1, "b": 2, "c": 3}
    save(gains)
    with LocalCluster(host="127.0.0.1", n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster:
        cli("fit", "data.csv", *QUICK, "--cluster", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= len(gains)
    assert_fitted(gains)


def test_a_scheduler_that_does_not_answer_is_named(cli, monkeypatch):
    monkeypatch.setattr("cauchynet.workflows.fleet.workers.CONNECT_SECONDS", 0.2)
    save({"a": 1})
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        error = cli("fit", "data.csv", *QUICK, "--cluster", address, fails=True).err
    assert f"no Dask scheduler answers at {address}" in error
    assert error.count("\n") == 1


def test_bad_devices_are_marked_and_stop_no_other(cli):
    save({"good": 1, "=1+1": 2})
    noise = np.random.default_rng(0).normal(size=2 * len(X))
    with Path("data.csv").open("a") as file:
        file.writelines(f"noisy,{x},{y}\n" for x, y in zip(np.repeat(X, 2), noise, strict=True))
        file.write("short,1,1\ngarbled,1,2\ngarbled,2,x9\n,1,2\n")
    args = ("fit", "data.csv", "--by", "serial", "--max-error", 0.001, "--jobs", 1, "--no-validate")
    assert cli(*args, fails=True).status == 3
    table = summary()
    failed = dict.fromkeys(("short", "garbled", ""), "failed")
    assert table["status"].to_dict() == {"good": "ok", "'=1+1": "ok", "noisy": "failed", **failed}
    assert "line 52: 'x9'" in table.loc["garbled", "message"]
    assert float(table.loc["good", "max_error"]) <= 0.001 < float(table.loc["noisy", "max_error"])
    assert len(list(Path("fleet").glob("*.pt"))) == 2


def test_an_interrupted_run_resumes(cli, fitted):
    gains = {"a": 1, "b": 13, "c": 3}
    save(gains)
    assert cli("fit", "data.csv", *QUICK, "--jobs", 1, fails=True).status == 130
    with Path("fleet/.journal.jsonl").open("a") as journal:
        journal.write('{"device": ["c"], "st')
    cli("fit", "data.csv", *QUICK, "--jobs", 1)
    assert fitted == [1, 13, 13, 3]
    assert_fitted(gains)


def test_only_what_changed_is_fitted_again(cli, fitted):
    def refitted(*args):
        fitted.clear()
        cli("fit", "data.csv", *QUICK, "--jobs", 1, *args)
        return fitted

    save({"a": 1, "b": 2})
    assert refitted() == [1, 2]
    assert refitted() == []
    save({"c": 3, "a": 1, "b": 5})
    assert refitted() == [3, 5]
    Path("fleet/a.npz").write_bytes(b"damaged")
    assert refitted() == [1]
    assert_fitted({"a": 1, "b": 5, "c": 3})
    assert refitted("--seed", 1) == [3, 1, 5]


def test_a_model_that_no_longer_holds_is_set_aside(cli):
    save({"a": 1, "b": 2})
    cli("fit", "data.csv", *QUICK, "--jobs", 1)
    earlier = Path("fleet/b.npz").read_bytes()
    with Path("data.csv").open("a") as file:
        file.write("b,0.5,oops\n")
    cli("fit", "data.csv", *QUICK, "--jobs", 1, fails=True)
    assert not Path("fleet/b.npz").exists()
    assert Path("fleet/stale/b.npz").read_bytes() == earlier


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("--by", "lot"), "serial, x, y"),
        (("--by", "y", "--target", "x", "--inputs", "y"), "several rows"),
        (("--by", "serial", "-o", "model.pt"), "folder"),
        (("--by", "serial", "--hidden", "0"), "hidden"),
    ],
)
def test_a_wrong_request_writes_nothing(cli, args, message):
    save({"a": 1, "b": 7})
    assert message in cli("fit", "data.csv", *args, fails=True).err
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_the_summary_never_replaces_the_data(cli):
    save({"a": 1})
    Path("data.csv").rename("summary.csv")
    assert "overwrite" in cli("fit", "summary.csv", *QUICK, "-o", ".", fails=True).err


OPTIONS = {"target": "y", "hidden": 1, "validate": False, "warp": False, "jobs": 1}


def test_python_fits_a_dataframe_and_writes_nothing(cli, capsys):
    gains = {"007": 1, "7": 2, "short": 3}
    frame = pd.concat(pd.DataFrame({"serial": id, "x": X, "y": curve(gain)}) for id, gain in gains.items())[:-11]
    fleet = cauchynet.fit_fleet(frame, by="serial", **OPTIONS)
    assert not fleet.ok and fleet.summary["status"].tolist() == ["ok", "ok", "failed"]
    assert "too few rows" in fleet.outcomes[-1].message
    assert {id: model.evaluate(0.33)[0, 0] for id, model in fleet.models.items()} == pytest.approx(
        {"007": curve(1, 0.33), "7": curve(2, 0.33)}, rel=1e-3
    )
    assert not list(Path().iterdir()) and capsys.readouterr() == ("", "")


def test_python_and_the_command_share_a_folder(cli, fitted):
    save({"a": 1, "b": 2})
    fleet = cauchynet.fit_fleet("data.csv", "serial", output="fleet", save_as="npz", **OPTIONS)
    pd.testing.assert_frame_equal(
        pd.read_csv("fleet/summary.csv").iloc[:, :-1], fleet.summary.iloc[:, :-1], check_dtype=False
    )
    assert "2 done in an earlier run" in cli("fit", "data.csv", *QUICK).out
    again = cauchynet.fit_fleet("data.csv", "serial", output="fleet", save_as="npz", **OPTIONS)
    assert again.ok and fitted == [1, 2]
    assert again.models["b"].evaluate(0.33)[0, 0] == pytest.approx(curve(2, 0.33), rel=1e-3)


def test_ids_may_be_numbers_in_several_levels_of_the_index():
    parts = {(lot, 1): pd.DataFrame({"x": X, "y": curve(lot)}) for lot in (1, 2)}
    fleet = cauchynet.fit_fleet(pd.concat(parts, names=["lot", "channel"]), ["lot", "channel"], **OPTIONS)
    assert fleet.models["2", "1"].evaluate(0.33)[0, 0] == pytest.approx(curve(2, 0.33), rel=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "lot"}, "no column 'lot'"),
        ({"jobs": 0}, "jobs"),
        ({"save_as": "c"}, "save_as"),
        ({"hidden": 0}, "hidden"),
        ({"data": [1, 2]}, "DataFrame"),
    ],
)
def test_python_refuses_a_wrong_request(options, cause):
    frame = pd.DataFrame({"serial": "a", "x": X, "y": curve(1)})
    with pytest.raises(cauchynet.CauchyNetError, match=cause):
        cauchynet.fit_fleet(**{"data": frame, "by": "serial", **options})


@pytest.mark.parametrize("max_error", [None, 0.002])
def test_a_device_is_ok_only_if_its_error_is_shown_and_its_readings_explain_it(max_error):
    dense, rng = np.linspace(0, 1, 40), np.random.default_rng(0)
    runs = {"good": dense, "three": dense[::19], "stuck": dense, "noisy": dense}
    readings = {"good": dense, "three": dense[::19], "stuck": np.full(40, 0.3), "noisy": rng.uniform(size=40)}
    frame = pd.concat(pd.DataFrame({"serial": id, "x": readings[id], "y": np.exp(x)}) for id, x in runs.items())
    fleet = cauchynet.fit_fleet(frame, by="serial", max_error=max_error, jobs=1)
    table = fleet.summary.set_index("serial")
    assert table["status"].tolist() == ["ok", "unverified", "failed", "failed"]
    assert table["field_error"]["good"] <= 0.002 and np.isnan(table["field_error"]["three"])
    assert "stuck" in table["message"]["stuck"] and "do not explain y" in table["message"]["noisy"]
    assert list(fleet.models) == (["good"] if max_error else ["good", "three"])
