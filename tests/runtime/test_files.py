"""Model files: they round-trip, and a bad one gets one error that names the cause."""

import json
import os
import pickle
import stat
from pathlib import Path

import numpy as np
import pytest
import torch

import cauchynet
from cauchynet.runtime import CauchyNetError
from cauchynet.runtime.io.atomic import atomic_path, write_files
from cauchynet.runtime.loading import read
from support.models import random_model, random_rows

each_format = pytest.mark.parametrize("name", ["model.pt", "model.npz"])


@each_format
def test_round_trip(tmp_path, name):
    model = random_model(5, 3, 2, warp=True, max_error=0.1, error_bound=0.09, relative=True, notes={"a": [np.int8(1)]})
    model.save(tmp_path / name)
    loaded, x = cauchynet.load(tmp_path / name, backend="numpy"), random_rows(model, 9)
    assert loaded.to_record().meta == model.to_record().meta
    np.testing.assert_array_equal(loaded.predict(x), model.evaluate(x))


def rewritten(path, change):
    is_torch = path.suffix == ".pt"
    content = torch.load(path, weights_only=True) if is_torch else dict(np.load(path))
    meta = json.loads(content["meta"] if is_torch else content["meta"].tobytes())
    change(meta, content)
    if is_torch:
        torch.save({**content, "meta": json.dumps(meta)}, path)
    else:
        np.savez(path, **{**content, "meta": np.frombuffer(json.dumps(meta).encode(), np.uint8)})


@each_format
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda meta, arrays: meta.update(version=3), "format version 3"),
        (lambda meta, arrays: meta.update(kind="os"), "kind 'os' is unknown"),
        (lambda meta, arrays: meta.update(format="other"), "not a cauchynet model"),
        (lambda meta, arrays: meta["inputs"].pop(), "names 1 inputs and has weights for 2"),
        (lambda meta, arrays: meta["inputs"][0].update(low=99), "not a finite interval"),
        (lambda meta, arrays: arrays["c_real"].__setitem__(0, np.nan), "non-finite weights"),
        (lambda meta, arrays: arrays["w_imag"].__setitem__(0, np.inf), "non-finite weights"),
        (
            lambda meta, arrays: (arrays["w_real"].__setitem__(0, 2), arrays["w_imag"].__setitem__(0, 0)),
            "pole on the range",
        ),
        (lambda meta, arrays: arrays.pop("bias"), "damaged"),
    ],
)
def test_wrong_content(cli, name, change, cause):
    random_model(3, 2).save(name)
    rewritten(Path(name), change)
    error = cli("info", name, fails=True).err
    assert cause in error and name in error and error.count("\n") == 1


@each_format
def test_truncated_and_flipped(tmp_path, name):
    path, model = tmp_path / name, random_model(3, 2)
    model.save(path)
    content = bytearray(path.read_bytes())
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(CauchyNetError, match="truncated"):
        read(path)
    content[content.index(model.core.bias.tobytes())] ^= 1
    path.write_bytes(content)
    with pytest.raises(CauchyNetError, match="checksum"):
        read(path)


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda file: None, "empty"),
        (lambda file: file.write(b"x,y\n1,2\n"), "not a cauchynet model"),
        (lambda file: np.savez(file, a=[1]), "not a cauchynet model"),
        (lambda file: torch.save(torch.nn.Linear(1, 1).state_dict(), file), "it holds: bias, weight"),
        (lambda file: pickle.dump(MakesAFolder(), file), "could run code"),
        (lambda file: torch.save({"meta": MakesAFolder()}, file), "could run code"),
        (lambda file: np.savez(file, meta=np.array([MakesAFolder()])), "could run code"),
        (lambda file: torch.save({"meta": "", "w_real": torch.zeros(1).expand(10**6, 10**6)}, file), "claims"),
    ],
)
def test_foreign_files(cli, write, cause):
    with Path("model.pt").open("wb") as file:
        write(file)
    assert cause in cli("export", "model.pt", "--to", "npz", fails=True).err
    assert [path.name for path in Path().iterdir()] == ["model.pt"]


def test_a_networks_state_dict_predicts_as_the_network_does(tmp_path):
    torch.manual_seed(0)
    network, x = cauchynet.CauchyNet(2, 6, 3), 3 * torch.randn(20, 2)
    torch.save(network.state_dict(), tmp_path / "net.pt")
    y = cauchynet.load(tmp_path / "net.pt", backend="numpy").predict(x.double())
    np.testing.assert_allclose(y, network(x).detach(), rtol=1e-4, atol=1e-5)


def test_info_describes_the_model(cli):
    random_model(3, 2, warp=True, max_error=0.1, error_bound=0.09).save("model.npz")
    said = cli("info", "model.npz", "--poles").out
    assert all(
        part in said for part in ("3 hidden units", "18 parameters", "72 bytes", "in1: -1 to 9", "0.09", "Poles")
    )


def test_a_failed_write_keeps_the_old_file_and_a_good_one_keeps_its_link_and_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to(real)
    with pytest.raises(KeyboardInterrupt), atomic_path(link) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert real.read_text() == "old" and len(list(tmp_path.iterdir())) == 2
    write_files(tmp_path, {"link": "new"})
    assert link.is_symlink() and real.read_text() == "new" and stat.S_IMODE(real.stat().st_mode) == 0o600


def test_several_files_appear_together_or_not_at_all(tmp_path):
    (tmp_path / "b").mkdir()
    with pytest.raises(CauchyNetError, match="folder"):
        write_files(tmp_path, {"new/a": "text", "b": "text"})
    assert [path.name for path in tmp_path.iterdir()] == ["b"]
