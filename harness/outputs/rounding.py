"""Bounds as text."""

import decimal


def rounded(value: float, direction: str, digits: int = 4) -> str:
    """A bound, rounded "up" or "down" so that it stays one."""
    context = decimal.Context(prec=digits, rounding=decimal.ROUND_CEILING if direction == "up" else decimal.ROUND_FLOOR)
    return f"{float(context.create_decimal(repr(value))):.{digits}g}"
