"""Times `cauchynet fit --by` on simulated thermistor probes, and checks each model against its true curve.

python -m benchmarks.fleet [--devices 1000] [--jobs 2] [options of fit]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.common import markdown_table
from cauchynet.runtime.loading import read_model

CELSIUS = np.linspace(-20, 100, 25)
NOISE_COUNTS = 0.3


def counts(celsius: NDArray[np.float64], gain: float, beta: float) -> NDArray[np.float64]:
    """A thermistor under a resistor of its nominal value, read by a 12-bit converter."""
    ratio = gain * np.exp(beta * (1 / (celsius + 273.15) - 1 / 298.15))
    return np.asarray(4095 * ratio / (1 + ratio))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=1000)
    args, fit_options = parser.parse_known_args()
    rng = np.random.default_rng(0)
    probes = {f"P{i:05}": (rng.normal(1, 0.01), rng.normal(3380, 34)) for i in range(args.devices)}
    frame = pd.concat(
        pd.DataFrame({"serial": serial, "adc": rng.normal(counts(CELSIUS, *probe), NOISE_COUNTS), "temp_c": CELSIUS})
        for serial, probe in probes.items()
    )
    with tempfile.TemporaryDirectory() as name:
        frame.round(2).to_csv(Path(name, "probes.csv"), index=False)
        seconds = []
        for _ in ("fit", "resume"):
            start = time.perf_counter()
            command = [sys.executable, "-m", "cauchynet", "fit", "probes.csv", "--by", "serial", *fit_options]
            subprocess.run(command, cwd=name, stdout=subprocess.DEVNULL, check=False)
            seconds.append(time.perf_counter() - start)
        summary = pd.read_csv(Path(name, "fleet/summary.csv")).query("status == 'ok'")
        dense = np.linspace(-19.9, 99.9, 500)
        errors = [
            np.abs(read_model(Path(name, "fleet", file)).evaluate(counts(dense, *probes[serial]))[:, 0] - dense).max()
            for serial, file in zip(summary["serial"], summary["file"], strict=True)
        ]
    header = ["devices", "ok", "seconds", "rerun seconds", "median bytes", "median error °C", "worst error °C"]
    figures = [int(summary["bytes"].median()), float(np.median(errors)), float(max(errors))]
    print(markdown_table(header, [[args.devices, len(summary), *seconds, *figures]]))


if __name__ == "__main__":
    main()
