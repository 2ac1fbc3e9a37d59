"""Writes probes.csv: simulated calibration runs of four thermistor probes, one of them with a noisy contact."""

from pathlib import Path

import numpy as np

rng = np.random.default_rng(0)
celsius = np.arange(-20, 101, 10)
lines = ["serial,adc,temp_c"]
for serial, noise in (("P-001", 0.2), ("P-002", 0.2), ("P-003", 40), ("P-004", 0.2)):
    # A 10k thermistor under a 10k resistor, read by a 12-bit converter. Its two constants vary by 1%.
    ratio = rng.normal(1, 0.01) * np.exp(rng.normal(3380, 34) * (1 / (celsius + 273.15) - 1 / 298.15))
    for _ in range(2):
        counts = 4095 * ratio / (1 + ratio) + rng.normal(0, noise, len(celsius))
        lines += [f"{serial},{count:.1f},{degrees}" for count, degrees in zip(counts, celsius, strict=True)]
Path(__file__).with_name("probes.csv").write_text("\n".join(lines) + "\n")
