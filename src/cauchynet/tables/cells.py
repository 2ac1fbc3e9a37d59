"""What one cell's text means: nothing, a number, a date or a time of day."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

MISSING = frozenset(
    {"", "-", "--", "---", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "nan", "-nan", "+nan", "nat", "null"}
    | {"none", "<na>", "missing", "ovf", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!", "#nv", "#wert!"}
)
LONGEST_VALUE = 400

# These patterns serve both Python's `re` and Arrow's RE2.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d{4}-w\d\d|\d{4}[-/m]\d\d?|\d\d?/\d{4}"
    rf"|\d{{4}}[- ]?q[1-4]|q[1-4][- ]\d{{4}}|\d\d?[-/. ]*{_MONTH}[-/, ]*(?:\d{{4}}|\d\d)|{_MONTH} +\d\d?,? +\d{{4}}"
    rf"|{_MONTH}[- ](?:\d{{4}}|\d\d)|\d{{4}}[- ]{_MONTH}(?:[- ]\d\d?)?"
)
# Hours from UTC. Only their differences matter to a series, so a name that two zones share does no harm.
ZONES = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
ZONES |= {
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "aest": 10,
    "aedt": 11,
}
ZONE = rf"(?P<zone>(?:utc|gmt)[+-]\d\d?(?::?\d\d)?|[+-]\d\d(?::?\d\d)?|{'|'.join(ZONES)})"


def _clock(point: str) -> str:
    """Minutes and seconds come with the mark before them. Only after a colon may they lack a leading zero."""
    return (
        rf"(?P<hour>\d\d?)(?P<minute>:[0-5]?\d|{point}[0-5]\d)"
        rf"(?P<second>(?::[0-6]?\d|{point}[0-6]\d)(?:[.,]\d+|:\d{{3}})?)? ?(?P<half>[ap]m)? ?{ZONE}?"
    )


CLOCK = _clock(r"\.")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
STAMP = rf"{_WEEKDAY}(?P<date>{DATE}|(?:19|20)\d\d[01]\d[0-3]\d)(?:(?:t|_|,? +){_clock('[.]?')})?"
_IS_STAMP = re.compile(STAMP, re.I)
_IS_CLOCK = re.compile(CLOCK, re.I)

UNIT = (
    r"[pnuµμmcdhkMG]?(?:V|A|W|Wh|Ah|Hz|Pa|bar|g|m|s|l|L|N|J|F|H|T|S|K|B|Ω|[Oo]hms?|mol|lx)|[kM]|°[CFK]?|[CF%‰$€£¥]"
    r"|(?i:deg ?[CFK]?|degrees?|celsius|kelvin|volts?|amps?|dBm?|dBi|pp[mb]|psi|rpm|rad|min|h|sec|mmHg|ft|in|lbs?)"
    r"|(?i:counts?|lsb|lux|% ?RH)"
)
_AFFIXED = re.compile(rf"([$€£¥]?) ?(.*?\d\.?) ?((?:{UNIT})[23]?(?:/(?:{UNIT})[23]?)?)?")
_EXPONENT = r"(?:[ed][+-]?\d+)?"
_DIGITS = {
    ".": re.compile(rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[, ']\d{{3}})+|\d+)(?:\.\d*)?|\.\d+){_EXPONENT}", re.I | re.A),
    ",": re.compile(rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[. ']\d{{3}})+|\d+)(?:,\d*)?|,\d+){_EXPONENT}", re.I | re.A),
}
_TO_PLAIN = {
    ".": str.maketrans({",": "", " ": "", "'": "", "d": "e", "D": "e"}),
    ",": str.maketrans({",": ".", ".": "", " ": "", "'": "", "d": "e", "D": "e"}),
}
_SIMPLE = re.compile(r"-?\d+(?:\.\d+)?", re.A)
_HEXADECIMAL = re.compile(r"0x[0-9a-f]{1,13}", re.I)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def read_number(cell: str, decimal: str) -> tuple[str, str] | None:
    """The cell's digits in plain form ("-1234.5") and the unit typed beside them, or None if it is no number."""
    if len(cell) > LONGEST_VALUE:
        return None
    if decimal == "." and _SIMPLE.fullmatch(cell):
        return cell, ""
    text = (
        unicodedata.normalize("NFKC", cell)
        .partition(" #")[0]
        .strip()
        .lstrip("'")
        .replace("\u2212", "-")
        .replace("\u2019", "'")
    )
    if _HEXADECIMAL.fullmatch(text):
        return str(int(text, 16)), ""
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    match = _AFFIXED.fullmatch(text)
    if not match or not _DIGITS[decimal].fullmatch(match[2]):
        return None
    return match[2].translate(_TO_PLAIN[decimal]), match[1] or match[3] or ""


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> str:
    """One of "missing", "number", "date", "clock" and "text"."""
    if is_missing(cell):
        return "missing"
    if len(cell) > LONGEST_VALUE:
        return "text"
    if read_number(cell, ".") or read_number(cell, ","):
        return "number"
    if _IS_CLOCK.fullmatch(cell.strip()) and not re.fullmatch(r"\d\d\.(0[1-9]|1[0-2])\.\d\d", cell.strip()):
        return "clock"
    return "date" if _IS_STAMP.fullmatch(cell.strip()) else "text"


def is_value(cell: str) -> bool:
    return kind_of(cell) in ("number", "date", "clock")
