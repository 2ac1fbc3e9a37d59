"""Each example is built by its own Makefile, as a user builds it, and its readings are checked against physics."""

import json
import math
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from support.arm_python import arm_python

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def examples(tmp_path_factory, repository):
    root = tmp_path_factory.mktemp("checkout")
    shutil.copytree(
        repository / "firmware_examples", root / "firmware_examples", ignore=shutil.ignore_patterns("build")
    )
    for name in ("device_tests", "examples", "runtime"):
        shutil.copytree(repository / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    return root / "firmware_examples"


def make(folder, *arguments):
    done = subprocess.run(["make", "-s", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def readings(output):
    """The lines after the self-test: a number for a temperature, and text for a fault."""
    lines = output.partition("self-test passed\n")[2].splitlines()
    return [float(line[:-2]) if re.fullmatch(r"-?\d+\.\d\d C", line) else line for line in lines]


def thermistor_celsius(share):
    ohms = 10_000 * share / (1 - share)
    return 3380 / math.log(ohms / (10_000 * math.exp(-3380 / 298.15))) - 273.15


def test_cortex_m_thermocouple(examples):
    folder = examples / "cortex_m"
    *shipped, fault = readings(make(folder, "run"))
    assert shipped == pytest.approx([-196, 0, 100, 232, 660, 1085], abs=0.3)  # one ADC code is 0.5 C at the cold end
    assert "open" in fault

    emf, celsius = np.loadtxt(examples.parent / "examples/type_k.csv", delimiter=",", skiprows=1).T
    codes = [(voltage, junction) for voltage in range(-500, 6200, 97) for junction in (-640, 0, 800, 3200)]
    lines = [f"{voltage} {junction}" for voltage, junction in [*codes, (0, 4800)]]
    (folder / "readings.txt").write_text("\r\n".join(lines))
    expected = [np.interp(v / 128 + np.interp(j / 32, celsius, emf), emf, celsius) for v, j in codes]
    for board in ("cortex-m0", "cortex-m4", "cortex-m7", "cortex-m33"):
        *measured, fault = readings(make(folder, "run", f"BOARD={board}"))
        assert measured == pytest.approx(expected, abs=0.06 + 0.015 + 0.005)  # both models, and the printing
        assert "terminals" in fault


def test_arduino_uno_thermistor(examples):
    millivolts = [4700, 3700, 3680, 2500, 1000, 300]
    output = make(examples / "arduino_uno", "run", "MILLIVOLTS=" + " ".join(map(str, [*millivolts, 0, 5000])))
    *measured, shorted, is_open = readings(output)
    codes = [voltage * 1023 // 5000 for voltage in millivolts]  # simavr's ADC
    assert measured == pytest.approx([thermistor_celsius((code + 0.5) / 1024) for code in codes], abs=0.04)
    assert ("shorted" in shorted, "open" in is_open) == (True, True)
    symbols = subprocess.check_output(["avr-nm", examples / "arduino_uno/build/uno/thermometer.ino.elf"], text=True)
    assert "sf3" not in symbols  # no float routine was linked


def test_micropython_thermistor(examples):
    millivolts = [3100, 1650, 200]
    output = make(examples / "micropython", "run", "MILLIVOLTS=" + " ".join(map(str, [*millivolts, 0, 3300])))
    *measured, shorted, is_open = readings(output)
    assert measured == pytest.approx([thermistor_celsius(voltage / 3300) for voltage in millivolts], abs=0.03)
    assert ("shorted" in shorted, "open" in is_open) == (True, True)


def test_raspberry_pi_service(examples, tmp_path):
    folder = examples / "raspberry_pi"
    expected = pytest.approx(thermistor_celsius(12000 / 26400), abs=0.03)
    assert json.loads(make(folder, "run").splitlines()[-1])["celsius"] == expected

    loop = [folder / "build/thermometer/thermometer.py", "--device", folder / "build/adc"]
    on_pi = subprocess.check_output([arm_python("armhf", tmp_path), *loop, "--count", "1"])
    assert json.loads(on_pi)["celsius"] == expected

    with subprocess.Popen([sys.executable, *loop, "--period", "0.02"], stdout=subprocess.PIPE, text=True) as service:
        try:
            for channel, raw, wanted in [
                (0, "x", "cannot read"),
                (0, 26400, "open"),
                (0, 9000, "celsius"),
                (1, 0, "supply"),
            ]:
                (folder / f"build/adc/in_voltage{channel}_raw").write_text(f"{raw}\n")
                assert any(wanted in service.stdout.readline() for _ in range(500))
        finally:
            service.send_signal(signal.SIGTERM)
        assert service.wait() == 0


def test_the_systemd_unit_is_valid(examples):
    unit = examples / "raspberry_pi/thermometer.service"
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert unit.name not in done.stderr  # an unknown key is only a warning
