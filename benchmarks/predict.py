"""`cauchynet predict` beside pandas and ONNX Runtime, from process start to a finished CSV file.

python -m benchmarks.predict [--rows 1000,10000000] [--shapes 8x1,32x4] [--peers pandas,pandas-arrow]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.common import markdown_table

PREPARE = """
import sys
import numpy as np, pyarrow as pa
from cauchynet.export.script import export_model
from cauchynet.runtime import Column, Model, RationalCore
from cauchynet.tables.writing import table_writer
hidden, inputs, rows = map(int, sys.argv[1:])
rng = np.random.default_rng(0)
w = rng.uniform(-0.5, 0.5, (hidden, inputs)) + 1j * rng.uniform(0.1, 0.5, (hidden, inputs))
core = RationalCore(w, (rng.normal(size=(hidden, 1)) + 0j) / (4 * hidden), np.zeros(1))
model = Model([Column(f"in{i}", 0, 50) for i in range(inputs)], core, [Column("y", -200, 1300)])
model.save("model.npz")
model.prepare()  # fills Numba's disk cache, as any earlier run would
export_model(model, "onnx", "model.onnx")
with table_writer("data.csv", model.input_names) as write:
    for start in range(0, rows, 100_000):
        write([pa.array(x) for x in rng.uniform(0, 50, (inputs, min(100_000, rows - start))).round(4)])
"""
PEER = """
import numpy as np, onnxruntime, pandas as pd
session = onnxruntime.InferenceSession("model.onnx")
frame = pd.read_csv("data.csv", engine="{engine}")
x, name = frame.to_numpy(np.float32), session.get_inputs()[0].name
parts = [session.run(None, {{name: x[i : i + 4096]}})[0] for i in range(0, len(x), 4096)]
frame["predicted_y"] = np.concatenate(parts)[:, 0]
{write}
"""
PEERS = {
    "pandas": PEER.format(engine="c", write='frame.to_csv("peer.csv", index=False)'),
    "pandas-arrow": PEER.format(
        engine="pyarrow", write='import pyarrow.csv; pyarrow.csv.write_csv(pyarrow.table(frame), "peer.csv")'
    ),
}
# pip compiles the peers' bytecode when it installs them; a checkout gets its own only if it may be written.
ENVIRONMENT = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
OURS = ["-m", "cauchynet", "predict", "model.npz", "data.csv", "-o", "ours.csv"]


def measure(arguments: Sequence[str], folder: Path) -> tuple[float, int]:
    """Wall seconds and peak memory in MiB of one Python process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, env=ENVIRONMENT, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: python {' '.join(arguments)}")
    return time.perf_counter() - start, usage.ru_maxrss // 1024


def last_prediction(path: Path) -> float:
    with path.open("rb") as file:
        file.seek(-30, os.SEEK_END)
        return float(file.read().rsplit(b",", 1)[1])


def compare(shape: str, rows: int, peers: Sequence[str]) -> list[object]:
    with tempfile.TemporaryDirectory() as name:
        folder, repeats = Path(name), range(3 if rows < 1_000_000 else 1)
        measure(["-c", PREPARE, *shape.split("x"), str(rows)], folder)
        seconds, memory = min(measure(OURS, folder) for _ in repeats)
        line: list[object] = [shape, rows, seconds, memory]
        for peer in peers:
            peer_seconds, peer_memory = min(measure(["-c", PEERS[peer]], folder) for _ in repeats)
            if abs(last_prediction(folder / "peer.csv") - last_prediction(folder / "ours.csv")) > 0.015:
                raise SystemExit(f"{peer} predicts something else")
            line += [peer_seconds, peer_memory, f"{peer_seconds / seconds:.1f}x"]
        return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", default="1000,10000000")
    parser.add_argument("--shapes", default="8x1,32x4", help="units x inputs")
    parser.add_argument("--peers", default=",".join(PEERS))
    args = parser.parse_args()
    peers = args.peers.split(",")
    header = ["units x inputs", "rows", "cauchynet s", "MiB"]
    header += [title for peer in peers for title in (f"{peer} s", "MiB", "ratio")]
    lines = [compare(shape, int(rows), peers) for shape in args.shapes.split(",") for rows in args.rows.split(",")]
    print(markdown_table(header, lines))


if __name__ == "__main__":
    main()
