import os
import signal
from pathlib import Path
from typing import NamedTuple

import pytest

# The suite runs one worker per core, so threads inside a worker would only fight each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell starts a background job with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

pytest_plugins = ["support.engines", "support.tiers"]


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run `cauchynet ARGS` in this process, in the test's own folder. It must succeed unless `fails` is set."""
    from cauchynet.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*args, fails=False):
        try:
            status = main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code
        result = Result(status, *capsys.readouterr())
        assert (status != 0) == fails, result
        return result

    return run


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[1]
