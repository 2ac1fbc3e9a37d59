"""A fleet's folder: the models, and the journal that lets an interrupted run resume."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cauchynet.runtime import CauchyNetError, Model
from cauchynet.runtime.io.atomic import atomic_path
from cauchynet.workflows.fleet.naming import DeviceId, is_safe_stem

JOURNAL, SUMMARY, STALE = ".journal.jsonl", "summary.csv", "stale"
SUFFIXES = (".pt", ".npz")
OK, UNVERIFIED, FAILED = "ok", "unverified", "failed"


@dataclass(frozen=True)
class Outcome:
    """What came of one device. `fingerprint` covers its rows and the options; it is empty if a rerun may differ."""

    device: DeviceId
    stem: str
    fingerprint: str
    rows: int
    status: str = OK
    message: str = ""
    figures: dict[str, float] | None = None
    file: str = ""
    checksum: str = ""


class FleetFolder:
    def __init__(self, path: Path, suffix: str) -> None:
        if path.suffix.lower() in SUFFIXES or (path.exists() and not path.is_dir()):
            raise CauchyNetError(f"with --by, -o names a folder for the models, and {path} is the name of a file")
        self.path, self.suffix = path, suffix
        self.outcomes = {outcome.device: outcome for outcome in _read_journal(path / JOURNAL)}

    def open(self) -> None:
        """Make the folder, and rewrite the journal without superseded entries or a half-written last line."""
        self.path.mkdir(parents=True, exist_ok=True)
        with atomic_path(self.path / JOURNAL) as temporary:
            temporary.write_text("".join(map(_line, self.outcomes.values())))

    def is_done(self, device: DeviceId, fingerprint: str) -> bool:
        outcome = self.outcomes.get(device)
        if outcome is None or outcome.fingerprint != fingerprint:
            return False
        return not outcome.file or _checksum(self.path / (outcome.stem + self.suffix)) == outcome.checksum

    def record(self, outcome: Outcome, model: Model | None) -> None:
        """Save the model, then the journal's line: a crash between the two costs one refit."""
        (self.path / SUMMARY).unlink(missing_ok=True)  # It would vouch for a model that is about to change.
        earlier = self.outcomes.get(outcome.device)
        if model is not None:
            path = self.path / (outcome.stem + self.suffix)
            model.save(path)
            outcome = replace(outcome, file=path.name, checksum=_checksum(path))
        for suffix in SUFFIXES:
            if earlier and outcome.stem + suffix != outcome.file:
                self._set_aside(outcome.stem + suffix)
        with (self.path / JOURNAL).open("a") as journal:
            journal.write(_line(outcome))
        self.outcomes[outcome.device] = outcome

    def _set_aside(self, name: str) -> None:
        """An earlier model that no longer matches its device's data must not be flashed, and must not be lost."""
        if (self.path / name).is_file():
            (self.path / STALE).mkdir(exist_ok=True)
            (self.path / name).replace(self.path / STALE / name)


def _line(outcome: Outcome) -> str:
    return json.dumps(asdict(outcome)) + "\n"


def _read_journal(path: Path) -> list[Outcome]:
    outcomes = []
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(ValueError, TypeError, KeyError):  # A damaged line means only that its device is fitted again.
            entry = json.loads(line)
            if is_safe_stem(entry["stem"]):
                outcomes.append(Outcome(**{**entry, "device": tuple(map(str, entry["device"]))}))
    return outcomes


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
