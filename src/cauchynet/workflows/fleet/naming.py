"""Device ids as file names that are safe, and different, on every common file system."""

from __future__ import annotations

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

DeviceId = tuple[str, ...]
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.I)
_LONGEST = 64


def file_stems(ids: Iterable[DeviceId], earlier: Mapping[DeviceId, str]) -> dict[DeviceId, str]:
    """A plain id is its own name. Any other, or one that differs from another only in case, gets a hash of itself.

    A device keeps the name that it had `earlier`, and no new device takes it.
    """
    readable = {device: _readable(device) for device in ids if device not in earlier}
    uses = Counter(stem.lower() for stem in (*readable.values(), *earlier.values()))
    stems = dict(earlier)
    for device, stem in readable.items():
        is_plain = stem == "_".join(device) and uses[stem.lower()] == 1 and not _RESERVED_ON_WINDOWS.fullmatch(stem)
        # No plain name has a plus sign, so the two kinds cannot meet.
        stems[device] = stem if is_plain else f"{stem}+{hashlib.sha256(json.dumps(device).encode()).hexdigest()[:16]}"
    return stems


def is_safe_stem(stem: str) -> bool:
    return bool(re.fullmatch(r"\w[\w+-]*", stem, re.A))


def _readable(device: DeviceId) -> str:
    letters = unicodedata.normalize("NFKD", "_".join(device)).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "_", letters).strip("-_")[:_LONGEST] or "device"
