"""Numbers as messages show them."""

from decimal import ROUND_CEILING, Context


def rounded_up(value: float, digits: int = 3) -> str:
    """An upper limit to a few digits, never shown as less than it is."""
    return f"{float(Context(digits, ROUND_CEILING).create_decimal(repr(float(value)))):.{digits}g}"
