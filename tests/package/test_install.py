"""The built package: it is whole, and it works away from the checkout."""

import shutil
import subprocess
import sys

import pytest

from support.old_engines import old_python

pytestmark = pytest.mark.system

FOLDERS = {
    "src/cauchynet": "",
    "runtime": "runtime/",
    "train": "train/",
    "export": "export/",
    "device_tests": "device_tests/",
}


@pytest.fixture(scope="module")
def installed(repository, tmp_path_factory):
    """A folder that holds the package alone, installed by pip from a git URL, through a wheel."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for folder in FOLDERS:
        shutil.copytree(repository / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(repository / name, source)
    for step in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "t"]):
        subprocess.run(["git", *step], cwd=source, check=True, capture_output=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-compile"]
    subprocess.run([*pip, "--target", target, f"git+{source.as_uri()}"], check=True)
    return source, target


def run(python, site, folder, *arguments):
    environment = {"PYTHONPATH": str(site), "PATH": "/usr/bin:/bin", "OMP_NUM_THREADS": "1"}
    return subprocess.run([python, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


def test_the_package_works_away_from_the_checkout(installed, tmp_path, repository):
    source, site = installed
    expected = {
        f"cauchynet/{inside}{path.relative_to(source / folder)}"
        for folder, inside in FOLDERS.items()
        for path in (source / folder).rglob("*")
        if path.is_file() and path.suffix != ".md"
    }
    assert {str(path.relative_to(site)) for path in (site / "cauchynet").rglob("*") if path.is_file()} == expected
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"cauchynet", "bin"}

    fit = ["-m", "cauchynet", "fit", repository / "examples/type_k.csv", "--target", "temp_c", "--hidden", "5"]
    for step in (
        [*fit, "-o", "m.npz"],
        *([site / f"cauchynet/export/to_{to}.py", "m.npz"] for to in ("onnx", "tflite")),
    ):
        done = run(sys.executable, site, tmp_path, *step)
        assert done.returncode == 0, done.stderr

    # The old environment has none of the extras.
    program = "from cauchynet import runtime; print(runtime.predict(runtime.load('m.npz'), 20.644), runtime.__file__)"
    value, place = run(old_python(), site, tmp_path, "-c", program).stdout.split()
    assert float(value) == pytest.approx(500, abs=0.5) and place.startswith(str(site))
    for step, extra in [
        ([*fit, "-o", "n.npz"], "train"),
        (["-m", "cauchynet", "export", "m.npz", "--to", "onnx"], "onnx"),
        (["-m", "cauchynet", "predict", "m.npz", repository / "examples/type_k.csv"], "tables"),
    ]:
        done = run(old_python(), site, tmp_path, *step)
        assert done.returncode == 1 and done.stderr.count("\n") == 1 and f"cauchynet[{extra}]" in done.stderr
