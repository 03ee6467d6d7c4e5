"""Delimited text, in one pass. Its first and last rows are looked at one by one; pyarrow reads plain runs between."""

import csv
import gzip
import io
import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, BinaryIO, TextIO

import chardet
import numpy as np

from corebound.checks import Floats
from corebound.errors import InputError
from corebound.readers.cells import CellTable, Run
from corebound.readers.layout import Row
from corebound.readers.separator import find_separator, split
from corebound.readers.table import Reading, Table, option, parsing

FIRST_CHARACTERS, RUN_CHARACTERS = 2**18, 2**21
_LAST_LINES = 64
_THREADS = min(8, os.cpu_count() or 1)


def open_text(file: BinaryIO, reading: Reading, compressed: bool) -> Table:
    """The table in a stream of bytes."""
    with parsing("text"):
        raw: Any = io.BufferedReader(_Filled(gzip.GzipFile(fileobj=file) if compressed else file), 2**16)
        encoding = reading.encoding or chardet.detect(raw.peek())["encoding"]
        if encoding is None:
            raise InputError(
                f"this is not text; name it .parquet, .npy, .npz, .xlsx or .gz, or {option('encoding', 'NAME')}"
            )
        return _TextTable(io.TextIOWrapper(raw, encoding, errors="replace"), reading)


class _Filled(io.RawIOBase):
    """A stream whose reads are whole even from a pipe, so that a peek sees all that it asks for."""

    def __init__(self, file: Any) -> None:
        self.readinto = file.readinto  # type: ignore[method-assign]

    def readable(self) -> bool:
        return True


class _TextTable(CellTable):
    def __init__(self, stream: TextIO, reading: Reading) -> None:
        self._stream = stream
        text = self._more(FIRST_CHARACTERS, lines=20)
        separator = find_separator(text.split("\n"), reading)
        self._next_row = 1 + text.count("\n")
        super().__init__(_rows(text, 1, separator), reading, separator)

    def runs(self, positions: list[int]) -> Iterator[Run]:
        waiting: deque[_TextRun] = deque()
        with parsing("text"), ThreadPoolExecutor(_THREADS) as pool:
            text = self._more(RUN_CHARACTERS)
            while text:
                following = self._more(RUN_CHARACTERS)
                if not following and (cut := _last_lines(text)):
                    text, following = text[:cut], text[cut:]
                waiting.append(
                    _TextRun(self, text, pool.submit(self._plain, text, positions, self.decimal, bool(following)))
                )
                text = following
                while len(waiting) > (2 * _THREADS if text else 0):
                    run = waiting.popleft()
                    run.first = self._next_row
                    self._next_row += run.reading.result()[0]
                    yield run

    def _more(self, size: int, lines: int = 1) -> str:
        """About that many characters, up to the end of a record."""
        text = self._stream.read(size) + "".join(self._stream.readline() for _ in range(lines))
        if (
            '"' in text and text.count('"') % 2
        ):  # A quoted cell goes on. A lone inch mark never closes, so give up soon.
            for _ in range(1000):
                text += (line := self._stream.readline())
                if line.count('"') % 2:
                    break
        return text

    def _plain(
        self, text: str, positions: list[int], decimal: str | None, inner: bool
    ) -> tuple[int, list[Floats] | None]:
        """The number of lines, and their values if each is a whole row of plain, finite numbers and no total."""
        data = text.encode()
        lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        labelled = len(self.numeric) < len(self.names) and ("otal" in text or "OTAL" in text)
        if not inner or labelled or (decimal is None and "." in text):
            return lines, None
        import pyarrow.csv

        names = [str(position) for position in range(len(self.names))]
        wanted = {names[position]: pyarrow.float64() for position in positions}
        try:
            table = pyarrow.csv.read_csv(
                pyarrow.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self.separator.replace("\0", "\x01")),
                pyarrow.csv.ConvertOptions(
                    column_types=wanted, include_columns=list(wanted), null_values=[], decimal_point=decimal or "."
                ),
            )
        except pyarrow.ArrowInvalid:
            return lines, None
        # Through DLPack, since to_numpy imports pandas.
        columns = [np.concatenate([np.from_dlpack(part) for part in table[names[p]].chunks] or [[]]) for p in positions]
        return lines, columns if all(np.isfinite(column).all() for column in columns) else None


@dataclass
class _TextRun:
    table: _TextTable
    text: str
    reading: "Future[tuple[int, list[Floats] | None]]"
    first: int = 0

    def rows(self) -> list[Row]:
        return _rows(self.text, self.first, self.table.separator)

    def plain(self) -> Sequence[Floats] | None:
        return self.reading.result()[1]


def _last_lines(text: str) -> int:
    """Where the last few records start, or 0 if there are no others."""
    cut = len(text.rstrip("\n\t ,;|"))
    for _ in range(_LAST_LINES):
        cut = max(0, text.rfind("\n", 0, cut))
    return 0 if cut == 0 or text.count("\n") <= 2 * _LAST_LINES or text.count('"', cut) % 2 else cut + 1


def _rows(text: str, first: int, separator: str) -> list[Row]:
    """The records that are not empty lines, each with the number of the line on which it starts."""
    reader: Any = split(io.StringIO(text), separator)
    rows: list[Row] = []
    line = first
    try:
        for cells in reader:
            if cells:
                rows.append((line, cells))
            if first + reader.line_num > line + 1:
                _check_quote(cells, line, separator)
            line = first + reader.line_num
    except csv.Error:
        raise InputError(f"row {line} has a cell that never ends; is a closing quote missing?") from None
    return rows


def _check_quote(cells: list[str], line: int, separator: str) -> None:
    """Refuse a quoted cell that has swallowed rows of the table."""
    for cell in cells:
        if any(
            later.count(separator) >= max(1, len(cells) - 1) and later[-1:].isdigit() for later in cell.split("\n")[1:]
        ):
            raise InputError(f"row {line} has a quoted cell that runs over the rows below; is a closing quote missing?")
