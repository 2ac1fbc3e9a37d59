"""The options that say how to read a table."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TableOptions:
    """What the user has stated about a file. Whatever is left as None is found from the file itself."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()

    @property
    def forgives_text(self) -> bool:
        return "text" in self.missing

    @property
    def finds_codes(self) -> bool:
        return "none" not in self.missing
