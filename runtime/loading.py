"""Opening a model file as what it holds: a model of any form, a forecaster, or a bare network."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from .columns import Column
from .errors import CauchyNetError, MissingExtraError
from .forms.rational import RationalCore
from .forms.registry import FORMS
from .io.atomic import PathLike
from .io.files import read_content
from .io.record import StateDict
from .migration import migrated
from .model import Model
from .rows import default_names

if TYPE_CHECKING:
    from .forecast.forecaster import Forecaster


def load(path: PathLike, backend: str = "auto", threads: int | None = None) -> Any:
    """Open a model or a forecaster and get it ready, so that no call has to compile.

    `backend` is "numba", "numpy", or "auto" for Numba where it is installed. `threads` caps the threads
    of a large batch; the default is every core.
    """
    return read(path, backend, threads).prepare()


def read(path: PathLike, backend: str = "numpy", threads: int | None = None) -> Model | Forecaster:
    """Open a model or a forecaster, compiling nothing."""
    try:
        content = read_content(Path(path))
        if isinstance(content, StateDict):
            return _bare_network(content).replace(backend=backend, threads=threads)
        record = migrated(*content)
        if record.kind in FORMS:
            return Model.from_record(record, backend, threads)
        if record.kind == "forecaster":
            from .forecast.forecaster import Forecaster

            return Forecaster.from_record(record, backend, threads)
        raise CauchyNetError(f"the model kind {record.kind!r} is unknown; a newer cauchynet may read it")
    except CauchyNetError as error:
        raise CauchyNetError(f"{path}: {error}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError, MissingExtraError):
        raise
    except Exception as error:  # zip, NumPy, torch and JSON each fail in their own ways on a damaged file
        cause = str(error).partition("\n")[0]
        raise CauchyNetError(f"{path}: the model file is damaged ({type(error).__name__}: {cause})") from None


def read_model(path: PathLike, backend: str = "numpy", threads: int | None = None) -> Model:
    """`read`, for a job that a forecaster cannot do."""
    model = read(path, backend, threads)
    if not isinstance(model, Model):
        raise CauchyNetError(f"{path} is a forecaster, and this needs a model from fit or approx")
    return model


def _bare_network(network: StateDict) -> Model:
    """A network from the user's own loop has no scaling and no known range, so it holds nothing at an edge."""
    # Added in the network's own precision, which is where it had its poles.
    core = RationalCore.from_paper(network.B + float(network.eps), network.C)
    inputs, outputs = (
        [Column(name, -1, 1, hold=False) for name in default_names(letter, count)]
        for letter, count in (("x", core.n_inputs), ("y", core.n_outputs))
    )
    return Model(inputs, core, outputs)
