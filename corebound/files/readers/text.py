"""Delimited text, in one pass. pyarrow reads the runs of rows in which `CellTable.read` would find only points."""

import io
import re
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from typing import Any, TextIO

import ftfy
import numpy as np

from corebound.errors import InputError
from corebound.files.readers.arrays import ArrayTable, read_arff
from corebound.files.readers.cells import FIRST_LABEL, LABEL_BYTES, LABEL_WORDS, CellTable
from corebound.files.readers.splitting import Splitter
from corebound.files.readers.table import Block, Reading, Table, option, parsing
from corebound.inputs import from_arrow
from corebound.numerics import machine

FIRST_CHARACTERS, RUN_CHARACTERS = 2**15, 2**21
_FIRST_ROWS, _LONGEST_LINE = 20, 2**24
_WHOLE_CHARACTERS = re.compile(rb"(?s)\A(?:(?:..)*.[\0-\x7f])?")  # Ends a sample where no encoding is in mid-letter.
_LIBSVM = re.compile(r"(?m)^[-+\d.,]+( qid:\d+)?( \d+:[-+.\deE]+){2}|^[-+\d.,]+ \d:[-+.\deE]+ *$")
_NUMBERS_IN_QUOTES = re.compile(r'(?:"\d*"[,; \t])+"\d+"\n(?:"[^"\n]*"[,; \t])?[-\d.]')  # How R names columns.


def open_text(file: Any, reading: Reading, stack: ExitStack) -> Table:
    """The table in a stream of bytes."""
    raw = io.BufferedReader(file, 2**16)
    encoding = reading.encoding or ftfy.guess_bytes(_WHOLE_CHARACTERS.findall(raw.peek())[0])[1]
    stream = stack.enter_context(io.TextIOWrapper(raw, encoding, errors="replace"))
    deque(islice(_pieces(stream, 0), reading.skipped), maxlen=0)
    head, pieces = "", _pieces(stream, FIRST_CHARACTERS)
    while head.count("\n") < _FIRST_ROWS and len(head) < _LONGEST_LINE and (text := next(pieces, "")):
        head += text if head else text.removeprefix("\ufeff")
    if "\0" in head:
        raise InputError(f"this is not text; name it for its format, such as .parquet, or {option('encoding', 'NAME')}")
    if re.search(r"(?im)^[ \t]*@relation\s", head):
        return ArrayTable(read_arff(chain([head], pieces)), reading)
    if found := re.search(r"(?m)^NODE_COORD_SECTION", head):
        skip = reading.skipped + head.count("\n", 0, found.end()) + 1
        raise InputError(f"this is a TSPLIB file; for its coordinates as they stand, give --skip {skip} --columns 1,2")
    if _LIBSVM.search(head) and not (reading.separator or reading.columns):
        raise InputError("this is a libsvm file; pass corebound the matrix from sklearn.datasets.load_svmlight_file")
    if re.match(r"(?:\s*[(\[]+[-+\d.eE]+[, ]+[-+\d.].*[)\]],?\s*){2}", head):  # Only the inner cells would be numbers.
        raise InputError("its rows are printed lists; remove the brackets")
    if reading.header is None and _NUMBERS_IN_QUOTES.match(head):
        reading = replace(reading, header=reading.skipped + 1)
    return _TextTable(head, pieces, reading)


def _pieces(stream: TextIO, size: int) -> Iterator[str]:
    """That many characters at a time, and the rest of their last line."""
    while text := stream.read(size) + (end := stream.readline(_LONGEST_LINE)):
        if len(end) == _LONGEST_LINE:
            raise InputError(f"a line is longer than the limit of {_LONGEST_LINE:,} characters")
        yield text


def _run(pieces: Iterator[str]) -> bytes:
    """The next pieces in UTF-8. Each is encoded by itself, while it is still in the processor's cache."""
    run: list[bytes] = []
    while sum(map(len, run)) < RUN_CHARACTERS and (text := next(pieces, "")):
        run.append(text.encode())
    return b"".join(run)


class _TextTable(CellTable):
    def __init__(self, head: str, pieces: Iterator[str], reading: Reading) -> None:
        self._pieces, self._splitter = pieces, Splitter(head, reading)
        rows = self._splitter.rows(head)
        while self._splitter.pending and len(rows) < _FIRST_ROWS:
            rows += self._splitter.rows(next(pieces, ""))
        super().__init__(rows, reading, self._splitter.separator)
        self._width = max(len(self.names), len(rows[-1][1]) if not any(rows[-1][1][len(self.names) :]) else 0)

    def rest(self, positions: list[int]) -> Iterator[Block]:
        threads, splitter, waiting = min(8, machine.cores()), self._splitter, deque[Any]()
        with parsing("text"), ThreadPoolExecutor(threads) as pool:
            for run in chain(iter(lambda: _run(self._pieces), b""), [b""]):
                waiting.append((run, pool.submit(self._plain, run, positions, self.decimal)))
                while len(waiting) > (2 * threads if run else 0):
                    data, job = waiting.popleft()
                    if (plain := job.result()) is None or splitter.pending or self.since.keys() - {"empty"}:
                        yield self.read(splitter.rows(data.decode()), positions)
                    else:
                        splitter.next_row += plain[1]
                        self.since = {"empty": 0} if data.endswith(b"\n\n") else {}
                        yield plain[0]

    def _plain(self, data: bytes, positions: list[int], decimal: str | None, whole: Sequence[int] = ()) -> Any:
        """The block and the number of lines, if each is a whole row of plain numbers. Otherwise None."""
        if len(data) <= (0 if "pyarrow" in sys.modules else RUN_CHARACTERS // 8):  # Too little to repay its import.
            return None
        import pyarrow.csv

        codes, names = np.frombuffer(data, np.uint8), list(map(str, range(self._width)))
        if self.separator == " " and ((blank := codes <= 32)[0] or (blank[1:] & blank[:-1]).any() or b"\t" in data):
            data = b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))
        whole = whole if decimal else positions  # The first decimal mark needs a closer look.
        if whole and any(mark in data and b"0" + mark in data for mark in (b"x", b"X")):  # pyarrow reads 0x10 as 16.
            return None
        # A total's label stands among the text, or in place of the first number. Nothing follows a last separator.
        kinds = {names[p]: "binary" for p in self.texts} | {names[p]: "float64" for p in (self.numbers[0], *positions)}
        kinds |= {names[p]: "int64" for p in whole} | dict.fromkeys(names[len(self.names) :], pyarrow.binary(0))
        has_quotes = b'"' in data
        quote, delimiter = has_quotes and self.reading.quotes != "off" and '"', self.separator.replace("\0", "\x01")
        try:
            table = pyarrow.csv.read_csv(
                pyarrow.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=quote, ignore_empty_lines=len(names) > 1),
                pyarrow.csv.ConvertOptions(
                    column_types=kinds, include_columns=list(kinds), null_values=[], decimal_point=decimal or "."
                ),
            ).combine_chunks()
        except pyarrow.ArrowInvalid:
            return None
        lines = int(np.count_nonzero(codes == ord("\n"))) + (not data.endswith(b"\n"))
        last_line = data[data.rfind(b"\n", 0, -1) + 1 :].decode().rstrip("\n")
        if not len(table) or (has_quotes and (len(table) != lines or not self._splitter.is_whole(last_line))):
            return None
        block = [from_arrow(table[names[position]].chunk(0), 1)[:, 0] for position in positions]
        peaks, texts = (
            np.array([np.maximum(-float(column.min()), column.max()) for column in block]),
            set(self.texts) - set(positions),
        )
        if not np.isfinite(peaks).all() or any(self._has_label(table[names[p]].chunk(0)) for p in texts):
            return None
        large = [] if whole else np.compress(peaks >= 2**53, positions).tolist()  # If these are whole, keep each digit.
        return (large and self._plain(data, positions, decimal, large)) or (block, lines)

    def _has_label(self, column: Any) -> bool:
        """Whether a cell may call its row a total, or has a quote after spaces, which pyarrow takes for text."""
        if not any(map(bytes(column.buffers()[2]).__contains__, LABEL_BYTES + b'"')):
            return False
        from pyarrow.compute import match_substring_regex

        found = match_substring_regex(cells := column.unique().view("string"), f'^ +"|{LABEL_WORDS}', ignore_case=True)
        cells = cells.filter(found).to_pylist()
        return any('"' in cell or (self.totals != "keep" and FIRST_LABEL.fullmatch(cell)) for cell in cells)
