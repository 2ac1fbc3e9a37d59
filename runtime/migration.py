"""Records of earlier format versions, brought up to the current one.

The numbers here are those that the earlier release used. They never follow a change of today's defaults.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .errors import CauchyNetError
from .io.files import FORMAT_VERSION
from .io.record import Record
from .provenance import provenance_from_json

_FIT_NOTES = ("method", "rows", "incomplete_rows", "outlier_count", "outliers", "fitted")
_OPTIONAL_FIT_NOTES = ("sizes", "ignored_inputs", "needed_hidden", "losses", "budget_is_measured", "validation")


def migrated(version: int, record: Record) -> Record:
    for earlier in range(version, FORMAT_VERSION):
        record = _STEP_FROM[earlier](record)
    return record


def _from_version_1(record: Record) -> Record:
    """Version 1 kept a model's provenance among its notes, and a forecaster's constants in the code."""
    meta = record.meta
    if record.kind != "forecaster":
        provenance = _provenance_in(dict(meta.get("notes", {})))
        return record._replace(meta={**meta, "provenance": provenance, "field_error": None})
    meta = {
        **{key: value for key, value in meta.items() if key not in ("roots", "nonnegative", "breaks")},
        "levels": [80, 95],
        "lags": {**meta["lags"], "spread_share": 0.02, "gate_width": 2.0, "tiny": 1e-30},
        "conditioning": {
            "roots": meta["roots"],
            "nonnegative": meta["nonnegative"],
            "breaks": {"ratio": 2.0, "least_steps": 20, "tiny": 1e-30} if meta["breaks"] else None,
            "carry": 0.9,
            "tiny": 1e-30,
        },
    }
    return record._replace(meta=meta).nested("network", _from_version_1(record.inner("network")))


def _provenance_in(notes: dict[str, Any]) -> dict[str, Any]:
    """Notes were free JSON, so one that is not as cauchynet wrote it is the user's, and stays just a note."""
    if isinstance(network := notes.get("converted_from"), dict):
        found = {**network, "source": "conversion"}
    elif all(key in notes for key in _FIT_NOTES):
        found = {"source": "fit", **{key: notes[key] for key in _FIT_NOTES}}
        found |= {key: notes[key] for key in _OPTIONAL_FIT_NOTES if key in notes and _reads({**found, key: notes[key]})}
        found["validated"] = "validation" in found
    else:
        found = {"source": "formula", "formula": notes.get("formula")}
    return found if _reads(found) else {"source": "unknown"}


def _reads(provenance: dict[str, Any]) -> bool:
    try:
        provenance_from_json(provenance)
    except (CauchyNetError, TypeError, KeyError, OverflowError):
        return False
    return True


_STEP_FROM: dict[int, Callable[[Record], Record]] = {1: _from_version_1}
