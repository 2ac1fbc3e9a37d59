"""Write power.csv: ten weeks of a made-up office's hourly power draw, with a few missed readings."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal

rng = np.random.default_rng(7)
times = pd.date_range("2024-04-01", periods=10 * 168, freq="h")
hour, workday = times.hour.to_numpy(), times.day_of_week.to_numpy() < 5

occupied = workday / (1 + np.exp(7.5 - hour)) / (1 + np.exp((hour - 17.5) / 1.3))
weather = signal.lfilter([0.12], [1, -0.985], rng.normal(size=len(times))) + np.linspace(-0.3, 0.8, len(times))
cooling = np.logaddexp(0, 1.5 * weather + np.cos(2 * np.pi * (hour - 15) / 24))
power = (18 + 42 * occupied + (2 + 7 * occupied) * cooling) * (1 + 0.02 * rng.normal(size=len(times)))
power[[200, 201, 202, 913, 1400, 1401]] = np.nan

table = pd.DataFrame({"time": times.strftime("%Y-%m-%d %H:%M"), "power_kw": power})
table.to_csv(Path(__file__).with_name("power.csv"), index=False, float_format="%.2f", lineterminator="\n")
