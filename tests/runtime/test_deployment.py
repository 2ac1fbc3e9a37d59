"""The runtime as it is deployed: copied alone, with old NumPy and no Numba, or with nowhere to write."""

import shutil
import subprocess
import sys

import pytest

from support.models import paper_formula, random_model
from support.old_engines import old_python

PROGRAM = """
import sys, numpy as np
{imports}
model = runtime.load("model.npz")
assert "torch" not in sys.modules and ("numba" in sys.modules) == {numba}
print(model.predict([1.0, 2.0]), model.predict(np.full((40, 2), [1, 2], np.float32))[39])
"""


@pytest.fixture
def run_copy(tmp_path, repository):
    model = random_model(5, 2, warp=True)
    model.save(tmp_path / "model.npz")
    shutil.copytree(repository / "runtime", tmp_path / "runtime", ignore=shutil.ignore_patterns("__pycache__"))

    def run(python, imports="import runtime", numba=True, **environment):
        program = PROGRAM.format(imports=imports, numba=numba)
        done = subprocess.run([python, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0 and not done.stderr, done.stderr
        *log, result = done.stdout.splitlines()
        assert [*map(float, result.split())] == pytest.approx([paper_formula(model, [[1, 2]])[0, 0]] * 2, abs=1e-3)
        return "\n".join(log)

    return run


@pytest.mark.system
def test_old_numpy_without_numba(run_copy):
    run_copy(old_python(), numba=False)


@pytest.mark.slow
def test_one_folder_serves_two_import_names_from_its_cache(run_copy, tmp_path):
    renamed = "sys.path.remove(''); import types; p = sys.modules['p'] = types.ModuleType('p'); p.__path__ = ['.']"
    run_copy(sys.executable)
    run_copy(sys.executable, f"{renamed}; from p import runtime")
    log = run_copy(sys.executable, NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in log and "saved" not in log


@pytest.mark.slow
def test_nowhere_to_write(run_copy, tmp_path):
    # A file in the cache folder's place stops root too, which permissions would not.
    (tmp_path / "runtime/kernels/__pycache__").touch()
    run_copy(sys.executable, HOME="/dev/null/none")
    assert not list(tmp_path.rglob("*.nbi"))
