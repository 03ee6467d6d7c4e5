"""What the commands print."""

import sys

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from corebound.harness.outputs import tables, wording
from corebound.harness.outputs.findings import late_builds
from corebound.harness.outputs.series import Series
from corebound.harness.sweep.plan import Plan

_MOST_ROWS = 100  # Of a table of results; the files have them all.


def print_table(title: str, rows: list[tables.Row], most: int | None = _MOST_ROWS) -> None:
    """Nothing if there are no rows. Cells are text, never markup, and no line is wrapped in a file or a pipe."""
    if not (cells := wording.worded(rows[:most])):
        return
    if len(cells) < len(rows):
        title += f" (the first {len(cells)} of {len(rows)} rows)"
    # What every row of a long table has in common is said once, so that the rest fits a narrow terminal.
    same = {key: text for key, text in cells[0].items() if len(cells) > 3 and all(row[key] == text for row in cells)}
    notes = ["; ".join(f"{key}: {text}" for key, text in same.items() if text)]
    cells = [{key: text for key, text in row.items() if key not in same} for row in cells]
    columns = [Column(heading, overflow="fold") for heading in cells[0]]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in cells:
        table.add_row(*map(Text, row.values()))
    console = Console(width=None if sys.stdout.isatty() else 1000)
    console.print(Text(title, style="bold"), *map(Text, filter(None, notes)), table, "", sep="\n")


def print_results(plan: Plan, found: list[Series]) -> None:
    """The exponents, or where adversaries were compared the ranking and what each found; then what is missing."""
    compared = tables.adversaries(found)
    if compared and (ranking := tables.ranking(found)):
        print_table(plan.title, ranking)
    elif all(len(series.rungs) <= 1 for series in found):
        shown = ("curve", "seed", "size", "lower", "upper", "interval")
        rows = {row["record"]: row for row in tables.measurements(found)}  # Curves may share a measurement.
        print_table(plan.title, [{key: row[key] for key in shown} for row in rows.values()])
    else:
        print_table(plan.title, wording.exponents(found))
    print_table("The share of the worst known error that each adversary found", compared)
    for warning in late_builds(found):
        print(warning, file=sys.stderr)
    print_table("Not measured", tables.reasons(tables.unmeasured(plan, found)))
