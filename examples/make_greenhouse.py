"""Write greenhouse.csv: four simulated weeks of an hourly logger, with empty cells, error codes and absent rows."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

HOURS = 28 * 24


def table() -> pd.DataFrame:
    rng, hours = np.random.default_rng(0), np.arange(HOURS)
    weather = lfilter([1], [1, -0.97], rng.normal(0, 0.45, HOURS))
    sun = np.maximum(np.sin(2 * np.pi * (hours - 7) / 24), 0)
    outside = 11 + weather + 4 * np.sin(2 * np.pi * (hours - 9) / 24)
    inside = 12 + 0.6 * outside + 7 * sun + rng.normal(0, 0.15, HOURS)
    times = pd.date_range("2024-04-01", periods=HOURS, freq="h")
    frame = pd.DataFrame({"timestamp": times, "inside_c": inside.round(1), "outside_c": outside.round(1)})
    frame.loc[150:185, "inside_c"] = np.nan  # a loose cable
    frame.loc[400:411, "outside_c"] = -127  # what a DS18B20 driver returns when the sensor does not answer
    return frame.drop(range(530, 548))  # a flat battery


if __name__ == "__main__":
    table().to_csv(Path(__file__).with_name("greenhouse.csv"), index=False)
