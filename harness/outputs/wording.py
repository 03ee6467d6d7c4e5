"""Tables as the report and the terminal show them."""

import math
from typing import Any

from corebound.harness.outputs.rounding import rounded
from corebound.harness.outputs.series import Series, tightest
from corebound.harness.outputs.tables import Row, fits


def cell(column: str, value: Any) -> str:
    """Bounds are rounded outwards, so that they stay bounds."""
    if value is None or (column == "upper" and math.isinf(value)):
        return "unproved" if column == "upper" else ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if column in ("lower", "upper"):
        return rounded(value, "down" if column == "lower" else "up")
    if "share" in column:
        return f"{value:.1%}"
    if column == "size":
        return f"{value:,.0f}"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def worded(rows: list[Row]) -> list[dict[str, str]]:
    return [{column.replace("_", " "): cell(column, value) for column, value in row.items()} for row in rows]


def exponents(found: list[Series]) -> list[Row]:
    """The columns of the fits that a reader wants first, for the curves as the plots have them."""
    return [
        {
            "curve": row["curve"],
            "law": row["law"],
            "a": None if row["exponent"] is None else f"{row['exponent']:.2f}",
            "95% interval": None if row["low"] is None else f"{row['low']:.2f} to {row['high']:.2f}",
            "predicted": row["predicted"],
            "eps is": row["intervals"],
        }
        for row in fits(tightest(found))
    ]
