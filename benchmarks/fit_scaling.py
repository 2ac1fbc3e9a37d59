"""Time and memory of the whole default fit as the rows grow: python -m benchmarks.fit_scaling"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import cauchynet
from benchmarks.common import markdown_table

NOISE = 0.1


def peak_mebibytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(rows: int, inputs: int) -> list[object]:
    rng, fit = np.random.default_rng(0), cauchynet.fit
    x = rng.uniform(-1, 1, (rows, inputs))
    y = np.sin(3 * x[:, 0] + x[:, -1]) + x.sum(axis=1) ** 2 / inputs + NOISE * rng.normal(size=rows)
    memory, start = peak_mebibytes(), time.process_time()
    model = fit(x, y)
    seconds, error = time.process_time() - start, model.notes["validation"]["rmse"][0]
    return [rows, inputs, seconds, round(peak_mebibytes() - memory), model.n_params, error / NOISE]


def main() -> None:
    lines = []
    for inputs in (1, 8):
        for rows in (10**3, 10**4, 10**5, 10**6):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:  # for a peak of its own
                lines.append(fresh.submit(measure, rows, inputs).result())
    print(markdown_table(["rows", "inputs", "CPU s", "MiB beyond the data", "parameters", "RMSE over noise"], lines))


if __name__ == "__main__":
    main()
