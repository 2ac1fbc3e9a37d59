"""Column names: finding one as a user types it, and the unit written into it."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.runtime.formatting import listed, shown

_BRACKETED = re.compile(r"(.*\S)\s*\[([^\[\]]+)\]|(.*\S)\s+\(([^()]+)\)")


def split_unit(name: str) -> tuple[str, str]:
    """("emf", "mV") for "emf (mV)" or "emf[mV]". In "CO(GT)" the bracket is part of the name."""
    match = _BRACKETED.fullmatch(name)
    return (match[1] or match[3], match[2] or match[4]) if match else (name, "")


def words_of(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+|[#%]", spaced.casefold())


def matching_columns(wanted: str, labels: Sequence[Hashable]) -> list[str]:
    """The names that match under the strictest rule that any does: exact, then ignoring case, punctuation and unit."""
    key, names = _letters(wanted), [label for label in labels if isinstance(label, str)]
    rules: tuple[Callable[[str], bool], ...] = (
        lambda name: name == wanted,
        lambda name: name.casefold() == wanted.strip().casefold(),
        lambda name: bool(key) and _letters(name) == key,
        lambda name: bool(key) and _letters(split_unit(name)[0]) == key,
    )
    return next((found for rule in rules if (found := list(filter(rule, names)))), [])


def find_column(wanted: str, names: Sequence[str]) -> str:
    """The column that a user means by a name or by a position, counted from 1."""
    found = matching_columns(wanted, names)
    if len(found) == 1:
        return found[0]
    if found:
        raise CauchyNetError(f"{shown(wanted)} could mean any of the columns {listed(found)}; give the exact name")
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    close = difflib.get_close_matches(wanted, names, 1)
    hint = f" (did you mean {shown(close[0])}?)" if close else ""
    raise CauchyNetError(f"there is no column {shown(wanted)}{hint}. The columns are {listed(names)}")


def find_columns(wanted: str | Sequence[str], names: Sequence[str]) -> list[str]:
    """Likewise for a list, or for one text such as "a,b" unless that is itself a column's name."""
    if isinstance(wanted, str):
        wanted = [wanted] if wanted.casefold() in map(str.casefold, names) else wanted.split(",")
    return list(dict.fromkeys(find_column(name.strip(), names) for name in wanted))


def unique_names(names: Sequence[str]) -> list[str]:
    """Tidy header cells. An unnamed column becomes "column3", and a second "x" becomes "x_2"."""
    taken: dict[str, None] = {}
    for position, cell in enumerate(names, 1):
        words = unicodedata.normalize("NFC", re.sub(r"^'(?=[-=+@])|[\x00-\x08\x0e-\x1b\x7f\ufeff]", "", cell)).split()
        name = " ".join(words) or f"column{position}"
        copy = 2
        while name in taken and (f"{name}_{copy}" in taken or f"{name}_{copy}" in names):
            copy += 1
        taken[f"{name}_{copy}" if name in taken else name] = None
    return list(taken)


def _letters(name: str) -> str:
    return "".join(words_of(name))


def series_label(name: object) -> str:
    """An id as the file has it: the reader holds the number 7 as 7.0."""
    return f"{name:.15g}" if isinstance(name, float) else str(name)
