import json
import platform
import resource
import shutil
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from cauchynet.device_tests import benchmark
from cauchynet.export.exporting import export_model
from cauchynet.runtime.errors import MissingExtraError
from support.arm_python import arm_python
from support.forecasts import trained
from support.models import random_model
from support.old_engines import old_python

FIGURES = ("p50_us", "p99_us", "worst_us", "rows_per_s", "start_s", "first_start_s", "peak_mib")
QUICK = ("--seconds", "0.05")


@pytest.fixture
def device(tmp_path, repository):
    """A folder with what a user copies to a board."""
    shutil.copytree(repository / "runtime", tmp_path / "runtime", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(repository / "device_tests/benchmark.py", tmp_path)
    random_model(4, 1).save(tmp_path / "model.npz")
    return tmp_path


def run_script(python, folder, *arguments, status=0):
    done = subprocess.run([python, "benchmark.py", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def assert_measured(result):
    assert all(result[figure] > 0 for figure in FIGURES), result
    assert result["p50_us"] <= result["p99_us"] <= result["worst_us"]
    assert result["error_share"] < 1e-5


@pytest.mark.slow
def test_the_command_measures_every_installed_back_end(cli):
    random_model(4, 3, outputs=2).save("sensor.pt")
    ballast = np.ones(2**25)  # 256 MiB in the parent, which ru_maxrss would pass on to each worker
    report = json.loads(cli("bench", "sensor.pt", "--json", *QUICK).out)
    for name in ("numba", "numpy", "onnxruntime", "litert"):
        assert_measured(report["backends"][name])
    assert report["backends"]["tflite-runtime"] == {"absent": "not installed"}
    assert 10 < report["backends"]["numpy"]["peak_mib"] < ballast.nbytes / 2**21
    assert (report["model"]["name"], report["model"]["parameters"]) == ("sensor", 40)
    assert report["device"]["machine"] == platform.machine()
    assert not report["device"]["emulated"]


@pytest.mark.system
@pytest.mark.parametrize(
    ("architecture", "machine", "options", "measured"),
    [("arm64", "aarch64", ["--backend", "numba"], "numba"), ("armhf", "armv7l", [], "numpy")],
)
def test_the_script_runs_on_an_emulated_raspberry_pi(device, architecture, machine, options, measured):
    report = json.loads(run_script(arm_python(architecture, device), device, "model.npz", "--json", *QUICK, *options))
    assert (report["device"]["machine"], report["device"]["emulated"]) == (machine, True)
    assert [name for name, result in report["backends"].items() if "absent" not in result] == [measured]
    assert_measured(report["backends"][measured])


@pytest.mark.slow
def test_a_forecaster_is_measured_on_windows(cli):
    trained("counts")[0].save("f.npz")
    results = json.loads(cli("bench", "f.npz", "--json", *QUICK).out)["backends"]
    for name in ("numpy", "onnxruntime", "litert"):
        assert_measured(results[name])
    assert "absent" in results["numba"]


@pytest.mark.system
def test_the_script_finds_the_old_engines(device):
    for target in ("onnx", "tflite"):
        export_model(random_model(4, 1), target, device / f"model.{target}")
    results = json.loads(run_script(old_python(), device, "model.npz", "--json", *QUICK))["backends"]
    for name in ("numpy", "onnxruntime", "tflite-runtime"):
        assert_measured(results[name])
    assert results["numba"] == results["litert"] == {"absent": "not installed"}


def test_without_the_exporter_the_file_beside_the_model_is_measured(cli, monkeypatch):
    random_model(4, 1).save("m.npz")
    cli("export", "m.npz", "--to", "onnx")
    monkeypatch.setattr("cauchynet.workflows.bench.export_model", Mock(side_effect=MissingExtraError("no onnx")))
    report = json.loads(cli("bench", "m.npz", "--backend", "onnxruntime", "--json", *QUICK).out)
    assert_measured(report["backends"]["onnxruntime"])


def test_a_stale_graph_fails_and_gives_no_figures(device):
    export_model(random_model(4, 1, seed=5), "onnx", device / "model.onnx")
    table = run_script(sys.executable, device, "model.npz", "--backend", "onnxruntime", *QUICK, status=1)
    assert "FAILED: model.onnx differs from the float64 model" in table
    assert "| onnxruntime" not in table


def test_a_back_end_that_was_asked_for_must_run(device):
    (device / "model.tflite").write_text("not a flatbuffer")
    options = ["--backend", "litert", "--backend", "onnxruntime", "--json"]
    results = json.loads(run_script(sys.executable, device, "model.npz", *options, status=1))["backends"]
    assert results["onnxruntime"] == {"failed": "there is no model.onnx"}
    assert "ValueError" in results["litert"]["failed"]


def test_merge_groups_devices_by_model(cli, tmp_path):
    random_model(4, 1).save("a.npz")
    report = json.loads(cli("bench", "a.npz", "--backend", "numpy", "--label", "bench|top", "--json", *QUICK).out)
    (tmp_path / "one.json").write_text(json.dumps(report))
    report["device"].update(name="Pi\n4", emulated=True)
    (tmp_path / "two.json").write_text(json.dumps(report), encoding="utf-16")  # as PowerShell redirects
    report["model"].update(name="b", id="0")
    (tmp_path / "three.json").write_text(json.dumps(report))
    (tmp_path / "both.json").write_text(cli("bench", "--merge", "one.json", "two.json", "--json").out)

    first, second = cli("bench", "--merge", "both.json", "three.json").out.split("Model ")[1:]
    assert r"| bench\|top" in first
    assert "| Pi 4 (emulated) | numpy" in first
    assert f"{report['backends']['numpy']['p50_us']:,.2f}" in first
    assert second.startswith("b (0)")
    assert "bench" not in second


@pytest.mark.parametrize("content", ["", "[]", "3", "{}", '{"board": "cortex-m4"}', '[{"model": {"id": []}}]'])
def test_merge_names_a_file_that_is_no_result(cli, tmp_path, content):
    (tmp_path / "bad.json").write_text(content)
    assert "bad.json is not a result" in cli("bench", "--merge", "bad.json", fails=True).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "required"),
        (["missing.pt"], "missing.pt"),
        (["m.npz", "--seconds", "nan"], "above 0"),
        (["m.npz", "--fixed-point"], "needs --board"),
        (["m.npz", "--board", "z80"], "cortex-m4"),
        (["--merge", "a.json", "--board", "cortex-m4"], "do not go with --board"),
    ],
)
def test_bad_arguments(cli, arguments, message):
    assert message in cli("bench", *arguments, fails=True).err


def test_macos_names_its_chip_and_counts_memory_in_bytes(monkeypatch, tmp_path):
    (tmp_path / "sysctl").write_text('#!/bin/sh\n[ "$2" = machdep.cpu.brand_string ] && echo Apple M2\n')
    (tmp_path / "sysctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(resource, "getrusage", lambda who: SimpleNamespace(ru_maxrss=50 << 20))
    assert benchmark.hardware_name() == "Apple M2"
    assert benchmark.peak_memory() == 50 << 20
