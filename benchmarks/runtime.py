"""The runtime beside ONNX Runtime, LiteRT and eager torch, on the same models.

python -m benchmarks.runtime [engines] [unlisted] [segments] [forms] [threads] [startup]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import torch
from ai_edge_litert.interpreter import Interpreter
from scipy.interpolate import PPoly

import cauchynet
from benchmarks.common import best_times, geometric_mean, markdown_table
from cauchynet.export.graph.building import serialize
from cauchynet.export.graph.onnx_graph import OnnxGraph
from cauchynet.export.graph.tflite_graph import TfliteGraph
from cauchynet.runtime import Model
from cauchynet.runtime.kernels.lanes import KERNEL_OPTIONS, splat, total
from tests.support.forms import model_around, random_segments
from tests.support.models import random_model, random_rows

LISTED = [(8, 1), (128, 1), (32, 4), (32, 8), (64, 16)]
UNLISTED = [(3, 1), (21, 1), (6, 2), (13, 3), (50, 6), (200, 11), (12, 40)]
PEER_BATCH = 4000  # a peer takes a million rows in pieces, so that its temporaries stay in the cache
Calls = dict[str, Callable[[], object]]


def onnx_runner(model: Model) -> Callable[[np.ndarray], np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(serialize(model, OnnxGraph), options)
    return lambda x: session.run(["y"], {"x": x})[0]


def litert_runner(model: Model, rows: int) -> Callable[[np.ndarray], np.ndarray]:
    interpreter = Interpreter(model_content=serialize(model, TfliteGraph), num_threads=1)
    source, result = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]
    interpreter.resize_tensor_input(source, (rows, model.n_inputs))
    interpreter.allocate_tensors()

    def run(x: np.ndarray) -> np.ndarray:
        interpreter.set_tensor(source, x)
        interpreter.invoke()
        return interpreter.get_tensor(result)

    return run


def torch_runner(model: Model) -> Callable[[np.ndarray], np.ndarray]:
    """The paper's module with the model's weights, between the same scalings. It has no range checks to pay for."""
    network = cauchynet.CauchyNet(model.n_inputs, model.hidden, init="ellipse")
    network.load_state_dict({"B": torch.tensor(model.B), "C": torch.tensor(model.C), "eps": torch.tensor(0.0)})
    before, after = model.stages(np.float32)
    offset, gain = torch.tensor(before.offset), torch.tensor(before.gain)
    y_gain, y_offset = float(after.gain[0]), float(after.offset[0] + after.gain[0] * model.core.bias[0])

    @torch.inference_mode()
    def run(x: np.ndarray) -> np.ndarray:
        return (network((torch.from_numpy(x) - offset) * gain) * y_gain + y_offset).numpy()

    return run


def contenders(model: Model, rows: int) -> Calls:
    x = random_rows(model, rows, dtype=np.float32)
    step = rows if rows <= 4096 else PEER_BATCH
    peers = {"onnxruntime": onnx_runner(model), "LiteRT": litert_runner(model, step), "torch": torch_runner(model)}
    for run in peers.values():
        bounded = run(x[:step]).ravel().clip(model.outputs[0].low, model.outputs[0].high)
        np.testing.assert_allclose(bounded, model.predict(x[:step]), atol=0.02)
    ours, pieces = x[0] if rows == 1 else x, np.split(x, rows // step)
    calls: Calls = {"cauchynet": lambda: model.predict(ours)}
    for name, run in peers.items():
        calls[name] = (
            (lambda run=run: run(x)) if step == rows else (lambda run=run: np.concatenate([*map(run, pieces)]))
        )
    return calls


def compare(shapes: list[tuple[int, int]], sizes: list[int]) -> None:
    table, ratios = [], {rows: [] for rows in sizes}
    for rows in sizes:
        for shape in shapes:
            times = best_times(contenders(random_model(*shape, threads=1), rows), rounds=7 if rows <= 4096 else 2)
            ratios[rows].append(min(times["onnxruntime"], times["LiteRT"]) / times["cauchynet"])
            table.append([rows, shape, *(1e6 * each for each in times.values()), f"{ratios[rows][-1]:.1f}x"])
    print(markdown_table(["rows", "(h, m)", *(f"{name}, µs" for name in times), "lead"], table), end="\n\n")
    summary = [[rows, f"{geometric_mean(each):.1f}x", f"{min(each):.1f}x"] for rows, each in ratios.items()]
    print(markdown_table(["rows", "geometric mean", "worst shape"], summary))


def segment_contenders(model: Model, rows: int) -> Calls:
    """SciPy gets the same polynomials in raw units, and has no range checks to pay for."""
    x, column, after = random_rows(model, rows, dtype=np.float32), model.inputs[0], model.stages()[1]
    powers = model.core.coefficients[..., 0] * after.gain * column.gain ** np.arange(model.degree + 1)
    powers[:, 0] += after.offset
    scipy = PPoly(powers.T[::-1], column.from_unit(model.core.knots))
    peers = {"onnxruntime": onnx_runner(model), "LiteRT": litert_runner(model, rows), "SciPy": scipy}
    for run in peers.values():
        np.testing.assert_allclose(run(x).ravel(), model.predict(x), atol=0.02)
    ours = x[0] if rows == 1 else x
    return {"cauchynet": lambda: model.predict(ours)} | {name: lambda run=run: run(x) for name, run in peers.items()}


def segments() -> None:
    table = []
    for rows in (1, 4096):
        for shape in ((4, 5), (12, 3), (64, 1), (500, 2)):
            times = best_times(segment_contenders(model_around(random_segments(*shape)).replace(threads=1), rows))
            ours, *peers = times.values()
            table.append([rows, shape, *(1e6 * each for each in times.values()), f"{min(peers) / ours:.1f}x"])
    print(markdown_table(["rows", "(segments, degree)", *(f"{name}, µs" for name in times), "lead"], table))


def input_forms(model: Model) -> Calls:
    x = random_rows(model, 4096, dtype=np.float32)
    frame, out = pd.DataFrame(x, columns=model.input_names), np.empty(4096, np.float32)
    forms = {
        "one row, float32": x[0],
        "one row, float64": x[0].astype(float),
        "one row, shape (1, m)": x[:1],
        "one row, Python float or list": x[0].tolist() if model.n_inputs > 1 else float(x[0, 0]),
        "one row, DataFrame": frame[:1],
        "4,096 rows, float32": x,
        "4,096 rows, float64": x.astype(float),
        "4,096 rows, strided": np.repeat(x, 2, axis=1)[:, ::2],
        "4,096 rows, DataFrame": frame,
        "4,096 rows, DataFrame in another order": frame.iloc[:, ::-1].assign(note=1),
        "4,096 rows, lists": x.tolist() if model.n_inputs > 1 else x[:, 0].tolist(),
    }
    plain = model.replace(backend="numpy")
    return {name: (lambda x=x: model.predict(x)) for name, x in forms.items()} | {
        "4,096 rows, out=": lambda: model.predict(x, out),
        "one row, NumPy back end": lambda: plain.predict(x[0]),
        "4,096 rows, NumPy back end": lambda: plain.predict(x),
    }


def forms() -> None:
    shapes = [(8, 1), (32, 8)]
    times = [best_times(input_forms(random_model(*shape, threads=1))) for shape in shapes]
    rows = [[name, *(1e6 * each[name] for each in times)] for name in times[0]]
    print(markdown_table(["input", *(f"{shape}, µs" for shape in shapes)], rows))


def peak_flops() -> float:
    """What one core reaches on multiply-adds that never leave its registers."""
    import numba

    @numba.njit(**KERNEL_OPTIONS)
    def spin(count: int, x: np.float32) -> float:
        a, b, c = splat(x), splat(x + x), splat(x * x * x)
        for _ in range(count):
            a, b, c = a * x + x, b * x + x, c * x + x
        return total(a + b + c)

    return 3 * 32 * 2 * 100_000 / best_times({"": lambda: spin(100_000, np.float32(0.3))})[""]


def threads() -> None:
    peak, table = peak_flops(), []
    for h, m in LISTED:
        one, two = (random_model(h, m, threads=count) for count in (1, 2))
        x = random_rows(one, 1_000_000, dtype=np.float32)
        times = best_times({"one": lambda: one.predict(x), "two": lambda: two.predict(x)}, rounds=15)  # noqa: B023
        # Per unit and row: 7.5 operations for one input, else 6 per input and 4 more.
        flops = 1e6 * h * (7.5 if m == 1 else 6 * m + 4) / times["one"]
        table.append(
            [
                (h, m),
                1e3 * times["one"],
                1e3 * times["two"],
                f"{times['one'] / times['two']:.2f}x",
                f"{flops / peak:.0%}",
            ]
        )
    print(markdown_table(["(h, m)", "one thread, ms", "two, ms", "gain", "share of peak"], table))
    print(f"\nPeak of one core: {peak / 1e9:.0f} GFLOP/s in float32")


FIRST_PREDICTION = {
    "cauchynet, NumPy": "from cauchynet import runtime; runtime.load('m.npz', backend='numpy').predict([1.0])",
    "LiteRT": "import numpy as np; from ai_edge_litert.interpreter import Interpreter; i = Interpreter('m.tflite'); "
    "i.allocate_tensors(); i.set_tensor(0, np.ones((1, 1), 'f')); i.invoke()",
    "ONNX Runtime": "import numpy as np, onnxruntime; "
    "onnxruntime.InferenceSession('m.onnx').run(None, {'x': np.ones((1, 1), 'f')})",
    "cauchynet, Numba, cached": "from cauchynet import runtime; runtime.load('m.npz').predict([1.0])",
    "cauchynet --help": "import io, sys; from cauchynet.cli.main import main; sys.stdout = io.StringIO()\n"
    "try: main(['--help'])\nexcept SystemExit: sys.stdout = sys.__stdout__",
}
# Read in the child: the figure that wait4 gives would include this large parent's memory from before the exec.
PEAK_KIB = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def start(program: str, folder: str) -> tuple[float, float]:
    began, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run(
        [sys.executable, "-c", program + PEAK_KIB], cwd=folder, env=environment, capture_output=True, check=True
    )
    return 1e3 * (time.perf_counter() - began), int(done.stdout) / 1024


def startup() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for to in ("npz", "onnx", "tflite"):
            cauchynet.export_model(random_model(8, 1), to, Path(folder, f"m.{to}"))
        cold = start(FIRST_PREDICTION["cauchynet, Numba, cached"], folder)
        rounds = [[start(program, folder) for program in FIRST_PREDICTION.values()] for _ in range(9)]
    rows = [[name, *best] for name, best in zip(FIRST_PREDICTION, np.min(rounds, axis=0).tolist(), strict=True)]
    print(markdown_table(["process", "ms", "peak MiB"], [*rows, ["cauchynet, Numba, cold", *cold]]))


PARTS = {
    "engines": lambda: compare(LISTED, [1, 64, 4096, 1_000_000]),
    "unlisted": lambda: compare(UNLISTED, [1, 4096]),
    "segments": segments,
    "forms": forms,
    "threads": threads,
    "startup": startup,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    torch.set_num_threads(1)
    for part in parser.parse_args().parts:
        print(f"\n## {part}\n")
        PARTS[part]()
