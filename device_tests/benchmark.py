"""Measure a model on this machine, with each back end that is installed.

This one file runs wherever the `runtime` folder is beside it or above it, and needs only NumPy:

    python3 benchmark.py model.npz --json > pi.json
    python3 benchmark.py --merge pi.json mac.json
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

FORMAT = "cauchynet-bench-1"
BATCH_ROWS, BATCH_CELLS = 4096, 500_000
SINGLE_ROWS = 64  # are also checked one at a time, which takes another path
MAX_CALLS = 1_000_000
WRONG = 1e-3  # of an output's range: far more than float32 rounding, so the back end runs some other model

Json = dict[str, Any]
Predict = Callable[[Any], Any]


def runtime_module(name: str) -> Any:
    """Imported only when needed, so that the other back ends do not pay for it."""
    return import_module(f"cauchynet.runtime.{name}" if __package__ else f"runtime.{name}")


def open_runtime(path: str, module: str) -> Predict:
    predict: Predict = runtime_module("loading").load(path, backend=module, threads=1).predict
    return predict


def open_onnx(path: str, module: str) -> Predict:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    source, results = session.get_inputs()[0].name, [session.get_outputs()[0].name]
    return lambda x: session.run(results, {source: x})[0]


def open_tflite(path: str, module: str) -> Predict:
    interpreter = import_module(f"{module}.interpreter").Interpreter(model_path=path, num_threads=1)
    source, result = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]
    rows = 0

    def predict(x: Any) -> Any:
        nonlocal rows
        if len(x) != rows:
            rows = len(x)
            interpreter.resize_tensor_input(source, x.shape)
            interpreter.allocate_tensors()
        interpreter.set_tensor(source, x)
        interpreter.invoke()
        return interpreter.get_tensor(result)

    return predict


class Backend(NamedTuple):
    module: str
    suffix: str
    open: Callable[[str, str], Predict]


BACKENDS = {
    "numba": Backend("numba", ".npz", open_runtime),
    "numpy": Backend("numpy", ".npz", open_runtime),
    "onnxruntime": Backend("onnxruntime", ".onnx", open_onnx),
    "litert": Backend("ai_edge_litert", ".tflite", open_tflite),
    "tflite-runtime": Backend("tflite_runtime", ".tflite", open_tflite),
}


def work(name: str, path: str, folder: str, seconds: str, started: str) -> Json:
    """Measure one back end. It has this process to itself, so that start-up time and memory are its own."""
    backend = BACKENDS[name]
    x = np.load(Path(folder, "x.npy"))
    predict = backend.open(path, backend.module)
    rows = x if backend.suffix == ".npz" else x[:, None]  # a graph takes one row as a batch of one
    predict(rows[0])
    result = {"version": sys.modules[backend.module].__version__, "start_s": time.time() - float(started)}
    if float(seconds) == 0:
        return result
    singly = np.reshape([predict(row) for row in rows[:SINGLE_ROWS]], (SINGLE_ROWS, -1))
    np.save(Path(folder, "y.npy"), np.vstack([np.reshape(predict(x), (len(x), -1)), singly]))
    result["peak_mib"] = peak_memory() / 2**20  # before the timings, whose lists are not the back end's
    batches = time_calls(predict, [x], float(seconds) / 2)
    calls = time_calls(predict, list(rows), float(seconds) / 2)
    p50, p99, worst = np.percentile(calls, [50, 99, 100]) * 1e6
    speed = len(x) / np.median(batches)
    return {**result, "p50_us": p50, "p99_us": p99, "worst_us": worst, "calls": len(calls), "rows_per_s": speed}


def time_calls(predict: Predict, inputs: Sequence[Any], seconds: float) -> Any:
    """The seconds that each call took, after one call that may allocate."""
    predict(inputs[0])
    clock, times = time.perf_counter_ns, list[int]()
    deadline = clock() + seconds * 1e9
    for call in range(MAX_CALLS):
        x = inputs[call % len(inputs)]
        start = clock()
        predict(x)
        end = clock()
        times.append(end - start)
        if end > deadline:
            break
    return np.array(times) / 1e9


def peak_memory() -> int:
    """This process's largest resident size, in bytes."""
    if platform.system() == "Linux":
        # Linux carries ru_maxrss across exec, so there it would report the parent's size.
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return int(import_module("resource").getrusage(0).ru_maxrss)  # bytes on macOS


def hardware_name() -> str:
    if platform.system() == "Darwin":
        return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    if (board := Path("/proc/device-tree/model")).exists():
        return board.read_text().rstrip("\0\n")
    # /proc/cpuinfo names no model on 64-bit Arm; lscpu looks it up.
    listing = subprocess.getoutput("LC_ALL=C lscpu; cat /proc/cpuinfo")
    return str([*re.findall(r"(?i)model name\s*:\s*(\w.*)", listing), platform.machine()][0])


def describe_device(label: str | None, emulated: bool) -> Json:
    hardware, machine = hardware_name(), platform.machine()
    emulated = emulated or (machine.startswith(("arm", "aarch")) and bool(re.search("Intel|AMD", hardware)))
    return {
        "name": label or (f"{machine} on {hardware}" if emulated else hardware),
        "hardware": hardware,
        "emulated": emulated,
        "machine": machine,
        "system": f"{platform.system()} {platform.release()}",
        "python": platform.python_version(),
        "cores": os.cpu_count(),
    }


def run_worker(name: str, path: Path, folder: str, seconds: float) -> Json:
    program = ["-m", f"{__package__}.benchmark"] if __package__ else [str(Path(__file__).resolve())]
    arguments = ["--worker", name, str(path.resolve()), folder, str(seconds), str(time.time())]
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, *program, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        return {"failed": (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]}
    return dict(json.loads(done.stdout.splitlines()[-1]))


def measure_backend(name: str, path: Path, x: Any, reference: Any, spans: Any, seconds: float) -> Json:
    if find_spec(BACKENDS[name].module) is None:
        return {"absent": "not installed"}
    if not path.exists():
        return {"absent": f"there is no {path.name}"}
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "x.npy"), x)
        first = run_worker(name, path, folder, 0)  # fills Numba's cache and the disk's
        result = first if "failed" in first else run_worker(name, path, folder, seconds)
        if "failed" in result:
            return result
        y, expected = np.load(Path(folder, "y.npy")), np.vstack([reference, reference[:SINGLE_ROWS]])
    error = float((np.abs(y - expected) / spans).max()) if y.shape == expected.shape else np.inf
    if not error <= WRONG:
        return {"failed": f"{path.name} differs from the float64 model by {error:.2g} of its range"}
    return {**result, "first_start_s": first["start_s"], "error_share": error}


def sample_rows(model: Any) -> tuple[Any, Any, Any]:
    """float32 rows in the valid range, the float64 results, and the outputs' ranges. A forecaster's row is a window."""
    count = max(SINGLE_ROWS, min(BATCH_ROWS, BATCH_CELLS // (model.n_inputs + model.n_outputs)))
    z = np.random.default_rng(0).uniform(-0.999, 0.999, (count, model.n_inputs))
    if model.kind == "forecaster":
        x, columns, evaluate = model.column.from_unit(z).astype(np.float32), [model.column], model.predict
    else:
        x = np.stack([column.from_unit(z[:, i]) for i, column in enumerate(model.inputs)], axis=1).astype(np.float32)
        columns, evaluate = model.outputs, model.evaluate
    return x, evaluate(x), np.array([column.high - column.low or abs(column.high) or 1.0 for column in columns])


class BenchOptions(NamedTuple):
    backends: Sequence[str] = ()  # these must run; with none named, each that is installed does
    seconds: float = 1.0
    label: str | None = None
    emulated: bool = False


def benchmark(path: Path, options: BenchOptions) -> Json:
    """Measure the model at `path`, and the .onnx and .tflite files of the same name."""
    model = runtime_module("loading").read(path)
    x, reference, spans = sample_rows(model)
    results = {}
    for name in options.backends or BACKENDS:
        file = path if BACKENDS[name].suffix == ".npz" else path.with_suffix(BACKENDS[name].suffix)
        if (name, model.kind) == ("numba", "forecaster"):
            results[name] = {"absent": "a forecaster runs in NumPy"}
        else:
            results[name] = measure_backend(name, file, x, reference, spans, options.seconds)
        if options.backends and "absent" in results[name]:
            results[name] = {"failed": results[name]["absent"]}
    weights = b"".join(array.tobytes() for _, array in sorted(model.to_record().arrays.items()))
    identity = {"name": path.stem, "id": hashlib.sha256(weights).hexdigest()[:8], "parameters": model.n_params}
    device = describe_device(options.label, options.emulated)
    return {"format": FORMAT, "device": device, "model": identity, "backends": results}


COLUMNS = {
    "p50_us": ("p50 us", ",.2f"),
    "p99_us": ("p99 us", ",.2f"),
    "worst_us": ("worst us", ",.0f"),
    "rows_per_s": ("rows/s", ",.0f"),
    "start_s": ("start s", ".2f"),
    "peak_mib": ("peak MiB", ".0f"),
    "error_share": ("error/range", ".1e"),
}


def as_table(reports: Sequence[Json]) -> str:
    """One Markdown table for each model, with a line for each back end that gave no figures."""
    sections = []
    for model_id in dict.fromkeys(report["model"]["id"] for report in reports):
        rows, notes = [["device", "back end", *(title for title, _ in COLUMNS.values())]], []
        same_model = [report for report in reports if report["model"]["id"] == model_id]
        for report in same_model:
            device = as_text(report["device"]["name"]) + " (emulated)" * report["device"]["emulated"]
            for name, result in report["backends"].items():
                if reason := result.get("failed") or result.get("absent"):
                    notes.append(f"- {device}, {as_text(name)}: {'FAILED: ' * ('failed' in result)}{as_text(reason)}")
                else:
                    rows.append([device, as_text(name), *(format(result[k], s) for k, (_, s) in COLUMNS.items())])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
        model = same_model[0]["model"]
        title = f"Model {as_text(model['name'])} ({as_text(model_id)}), {model['parameters']:,} parameters"
        sections += [f"{title}, float32 input, one thread", "\n".join(lines), "\n".join(notes)]
    return "\n\n".join(filter(None, sections))


def as_text(text: str) -> str:
    """A name from a file, kept inert in a terminal and in Markdown."""
    return re.sub(r"[\\|<\[`*]", r"\\\g<0>", "".join(c if c.isprintable() else " " for c in text))


def read_reports(path: Path) -> list[Json]:
    """One device's result, or an earlier merge."""
    try:
        content = json.loads(path.read_bytes())
        reports = content if isinstance(content, list) else [content]
        if as_table(reports) and all(report["format"] == FORMAT for report in reports):
            return reports
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    raise runtime_module("errors").CauchyNetError(f"{path} is not a result of this benchmark with --json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("model", nargs="?", type=Path, help="the model file")
    subject.add_argument("--merge", nargs="+", type=Path, metavar="JSON", help="join several devices' results")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--backend", action="append", choices=BACKENDS, help="measure only this one; may be repeated")
    parser.add_argument("--seconds", type=duration, default=1.0, help="the timing for each back end (default: 1)")
    parser.add_argument("--label", help="this device's name in the results (default: the hardware's name)")
    parser.add_argument("--emulated", action="store_true", help="mark the results as coming from an emulator")


def duration(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise argparse.ArgumentTypeError("must be above 0 and at most 3600")
    return float(text)


def run(args: argparse.Namespace, measure: Callable[[Path, BenchOptions], Json] = benchmark) -> int:
    if args.merge:
        reports = [report for path in args.merge for report in read_reports(path)]
        print(json.dumps(reports, indent=2) if args.json else as_table(reports))
        return 0
    report = measure(args.model, BenchOptions(args.backend or (), args.seconds, args.label, args.emulated))
    print(json.dumps(report, indent=2) if args.json else as_table([report]))
    return int(any("failed" in result for result in report["backends"].values()))


def main() -> int:
    if not __package__:
        sys.path.insert(1, str(Path(__file__).resolve().parents[1]))
    if sys.argv[1:2] == ["--worker"]:
        print(json.dumps(work(*sys.argv[2:])))
        return 0
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_arguments(parser)
    args = parser.parse_args()
    try:
        return run(args)
    except KeyboardInterrupt:
        parser.exit(130, f"{parser.prog}: interrupted\n")
    except (runtime_module("errors").CauchyNetError, runtime_module("errors").MissingExtraError, OSError) as error:
        parser.exit(1, f"{parser.prog}: error: {error}\n")


if __name__ == "__main__":
    sys.exit(main())
