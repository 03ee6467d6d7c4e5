"""A table of cells, from text or a workbook: each row is a point, is left out with a warning, or is an error."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from corebound.errors import InputError
from corebound.files.readers.layout import Row, cell_at, filled, find_layout, is_comment
from corebound.files.readers.numbers import decimal_mark, fault, is_name, is_number, number
from corebound.files.readers.table import Block, Reading, Table, option

_TOTALS = "tota(?:ls?|le|al|ux)|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|итого|合[计計]"
_FIGURES = "sum|somme|suma|average|avg|mean|mittelwert|moyenne"
LABEL_WORDS = f"{_TOTALS}|{_FIGURES}"  # Every label holds one of these.
LABEL_BYTES = "mMoOvVоО合".encode()  # And each of those holds one of these.
# Any cell of a row may call it a total. Its first may also say of what, or name another figure.
_ANY_LABEL = re.compile(rf"\W*(?:sub-?|grand |overall )?(?:{_TOTALS})\W*", re.IGNORECASE)
FIRST_LABEL = re.compile(rf"{_ANY_LABEL.pattern}( .*)?|.* (?:{_TOTALS})\W*|\W*(?:{_FIGURES})\W*", re.IGNORECASE)
# These count only below a total, since Max and Min are also people.
_LATER_LABEL = re.compile(r"\W*(median|min|max|minimum|maximum|count|std)\W*", re.IGNORECASE)
INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?$")  # What pandas calls an index that it has read back as a column.
_RULE = re.compile(r"[-=_+ ]{3,}|\x1a|EOF")


class CellTable(Table):
    """Rows of cells. `separator` is what stood between them, if they were text."""

    def __init__(self, rows: list[Row], reading: Reading, separator: str = "") -> None:
        self.header, self.names, self.numbers, self.start = find_layout(rows, reading, separator)
        self.reading, self.separator, self.decimal, self.totals = reading, separator, reading.decimal, reading.totals
        # The index that pandas and R write is no coordinate.
        first = next((position for position, name in enumerate(self.names) if name), 0)
        self.numeric = [p for p in self.numbers if p >= first and not INDEX_NAME.match(self.names[p])] or self.numbers
        self.texts = sorted(set(range(len(self.names))) - set(self.numbers))
        self.since: dict[str, int] = {}  # The kinds of row that have come since the last point, and where.
        self._first, self._left_out, self._count_left_out = rows, list[str](), 0

    def rest(self, positions: list[int]) -> Iterable[Block]:
        """The table after its first rows."""
        return ()

    def blocks(self, positions: list[int]) -> Iterator[Block]:
        header, start = self.header, self.start
        for row in self._first:
            if row[0] < start and row is not header and (filled(row[1]) or (header and row[0] > header[0])):
                self._leave_out(row, "above the table" if filled(row[1]) else "empty")
        self.since.clear()
        rows, count = [row for row in self._first if row[0] >= start], -1
        for block in chain([self.read(rows, positions)], self.rest(positions)):
            count += len(block[0])
            yield block
        size = [str(count), str(len(self.names))][: len(self.names)]  # As "n d" on the first row would give it.
        telling = count > (1 if size[1:] else 9) and not header and self.reading.header is None
        if telling and [cell.strip() for cell in rows[0][1][:2]] == size:
            choices = f"to leave it out, {option('skip', start)}, or if it is a point, {option('header', 0)}"
            raise InputError(f"row {start} may give the size of the table; {choices}")
        if self._left_out:
            more = f"; and {self._count_left_out - 5:,} more rows" if self._count_left_out > 5 else ""
            self.warn(f"left out {'; '.join(self._left_out)}{more}")

    def read(self, rows: list[Row], positions: list[int]) -> Block:
        """The points among these rows."""
        if not self.decimal:
            data = [cells for _, cells in rows if not is_comment(cells)]
            chosen = [[cell_at(cells, position) for cells in data] for position in positions]
            others = (cell_at(cells, position) for cells in data[:1000] for position in self.numeric)
            self.decimal = decimal_mark(chosen, others, self.separator)
        decimal = self.decimal or "."
        columns: list[Any] = [
            [number(cell_at(cells, position), decimal) for _, cells in rows] for position in positions
        ]
        if self._are_ordinary(rows, positions, columns):
            self.since.clear()
        else:
            columns = list(zip(*self._sifted(rows, positions, columns), strict=True)) or [()] * len(positions)
        return [np.array(column, float if float in map(type, column) else object) for column in columns]

    def _are_ordinary(self, rows: list[Row], positions: list[int], columns: list[Any]) -> bool:
        """Whether `_sifted` would keep them all, as far as a look at whole columns can tell."""
        width = len(self.names)
        if self.since.keys() - {"empty"} or {len(cells) for _, cells in rows} != {width}:
            return False
        if any(None in column or not all(map(math.isfinite, column)) for column in columns):
            return False
        others = {cells[position] for position in set(range(width)) - set(positions) for _, cells in rows}
        return not any(FIRST_LABEL.fullmatch(cell) or is_comment([cell]) for cell in others)

    def _sifted(self, rows: list[Row], positions: list[int], columns: list[Any]) -> Iterator[Sequence[float | None]]:
        """The values of the rows that are points."""
        for row, values in zip(rows, zip(*columns, strict=True), strict=True):
            if kind := self._aside(row, complete=None not in values):
                self._leave_out(row, kind)
            else:
                self._require_point(row, positions, values)
                self.since.clear()
                yield values

    def _aside(self, row: Row, complete: bool) -> str | None:
        """What a row is if it is no part of the data. A `complete` one has a number in each chosen column."""
        index, cells = row
        if not (used := filled(cells)):
            return "empty"
        if is_comment(cells) and (0 not in self.texts or not any(map(is_number, cells))):
            return "a comment"
        labelled = FIRST_LABEL.fullmatch(used[0]) or any(_ANY_LABEL.fullmatch(cell_at(cells, p)) for p in self.texts)
        if self.totals != "keep" and (labelled or ("totals" in self.since and _LATER_LABEL.fullmatch(used[0]))):
            if labelled and complete and self.totals is None:
                raise InputError(f"row {index} may be a total: {_excerpt(cells)}; {option('totals', 'drop', 'keep')}")
            return "totals"
        if complete:
            return None
        if self.header and [cell.strip("\ufeff") for cell in cells] == self.header[1]:
            return "the header again"
        if _RULE.fullmatch(text := " ".join(used).strip()):
            return "a rule"
        prose = self.since or (len(used) == 1 and (":" in text or len(text.split()) > 2))
        return "a note" if prose and all(map(is_name, used)) else None

    def _require_point(self, row: Row, positions: list[int], values: Sequence[float | None]) -> None:
        (index, cells), width = row, len(self.names)
        if note := self.since.get("a note"):
            raise InputError(f"row {note} seems to start another table; to read that one, {option('skip', note - 1)}")
        problem = ""
        if (self.separator and filled(cells[width:])) or (self.separator == " " and len(cells) < width):
            problem = f" has {len(cells)} cells, but the table has {width} columns: {_excerpt(cells)}"
        for position, value in zip(positions, values, strict=True):
            if not problem and (value is None or not math.isfinite(value)):
                problem = f", column {self.labels([position])}: {fault(cell_at(cells, position), self.decimal)}"
        if problem and not self.header and index < self.start + 9:
            problem += f"; if it is no point, {option('skip', index)}, or for a row of names {option('header', index)}"
        if problem:
            raise InputError(f"row {index}{problem}")

    def _leave_out(self, row: Row, kind: str) -> None:
        self.since.setdefault(kind, row[0])
        if kind != "empty" or len(self.names) == 1:  # In a lone column, an empty row may be a missing value.
            self._count_left_out += 1
            if len(self._left_out) < 5:
                self._left_out.append(f"row {row[0]} ({kind if kind == 'empty' else f'{kind}: {_excerpt(row[1])}'})")


def _excerpt(cells: list[str]) -> str:
    return repr(", ".join(map(str.strip, filled(cells)[:20]))[:60])
