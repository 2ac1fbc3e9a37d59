"""Numbers, names and lists as messages show them."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, Context


def rounded_up(value: float, digits: int = 3) -> str:
    """An upper limit to a few digits, never shown as less than it is."""
    return f"{float(Context(digits, ROUND_CEILING).create_decimal(repr(float(value)))):.{digits}g}"


def counted(count: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def shown(text: str, limit: int = 40) -> str:
    """A cell or name quoted for a message: short, on one line and free of terminal codes."""
    return repr(text if len(text) <= limit else text[: limit - 3] + "...")


def listed(names: Sequence[str], limit: int = 60) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(name if len(name) <= 60 else shown(name) for name in names[:limit]) + more
