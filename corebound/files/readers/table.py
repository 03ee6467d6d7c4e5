"""What every format has in common: the options of a read, and the choice of columns."""

import logging
import os
import re
import shlex
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from corebound import checks, inputs
from corebound.checks import Floats
from corebound.errors import InputError
from corebound.points import Points

Column = str | int
Block = Sequence[Any]  # Some rows, as an array for each column. Whole numbers are not yet floats.

WEIGHT_NAMES = ("weight", "sample_weight", "weights", "sample_weights")
SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "none": "\0"}
LOG = logging.getLogger("corebound.readers")
_CHOICES = {"decimal": (".", ","), "totals": ("keep", "drop"), "quotes": ("on", "off")}
_TAG = re.compile(r"(?i:(.*[ _.-])?(u?id|labels?)|id[ _.-].*|index|idx|class|cluster|target)|.*[a-z]I[Dd]")
_PLAINLY_COUNTS = 10**6  # A stream is not read to its end for a doubt that has lasted so many rows.


@dataclass(frozen=True)
class Reading:
    """Which columns to read, and the options that settle an ambiguous file. None means: tell from the file."""

    columns: tuple[Column, ...] | None = None
    weights: Column | None = None
    exclude: tuple[Column, ...] | None = None
    skip: int | None = None
    separator: str | None = None
    quotes: str | None = None
    decimal: str | None = None
    header: int | None = None  # The row of names, counted from 1 as in a spreadsheet; 0 if there is none.
    totals: str | None = None
    sheet: Column | None = None
    encoding: str | None = None

    @classmethod
    def checked(cls, columns: Any, weights: Any, options: dict[str, Any]) -> "Reading":
        """The reading that a caller's arguments describe."""
        known = [field.name for field in fields(cls)][2:]
        if unknown := sorted(options.keys() - set(known)):
            raise InputError(f"there is no option {unknown[0]!r}; the options are {', '.join(known)}")
        given: dict[str, Any] = options | {"exclude": _columns(options.get("exclude"))}
        if isinstance(given.get("quotes"), bool):  # As YAML reads on and off.
            given["quotes"] = "on" if given["quotes"] else "off"
        return cls(_columns(columns), None if weights is None else _column(weights), **given)

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"{name} must be {choices[0]!r} or {choices[1]!r}, not {getattr(self, name)!r}")
        mark = SEPARATORS.get(str(self.separator), str(self.separator))
        if self.separator is not None and (len(mark) != 1 or mark in '"\r\n' or not mark.isascii()):
            raise InputError(f"separator must be one character, 'tab', 'space' or 'none', not {self.separator!r}")
        checks.whole("header", int(self.header) if isinstance(self.header, bool) else self.header or 0, least=0)
        checks.whole("skip", self.skip or 0, least=0)

    @property
    def wanted(self) -> list[Column]:
        """Every column asked for."""
        return [*(self.columns or ()), *([] if self.weights is None else [self.weights])]

    @property
    def skipped(self) -> int:
        """How many rows at the top are not looked at."""
        return int(max(self.skip or 0, (self.header or 0) - 1))


class Selection(NamedTuple):
    """The positions of the coordinates and of the weights."""

    coords: list[int]
    weights: int | None = None
    assumed: bool = False  # Whether the coordinates were taken only for being numbers.

    @property
    def positions(self) -> list[int]:
        return self.coords if self.weights is None else [*self.coords, self.weights]


class Table(ABC):
    """Columns in a file. `names` holds "" for a column that has none, and `numeric` the ones read by default."""

    source = ""
    quiet = False  # Whether another table has already said what these columns are.
    is_summary = False  # Whether a proof file beside it shows that corebound wrote it.
    names: list[str]
    numeric: list[int]
    totals: str | None = "keep"  # What becomes of a last row that is a sum. Only people add one.
    offset = length = 0  # How many rows come before those to be read, and how many those are, where the format tells.

    @abstractmethod
    def blocks(self, positions: list[int]) -> Iterator[Block]:
        """These columns, a run of rows at a time."""

    def find(self, column: Column) -> int:
        """The position of a column. An exact name comes first, then one in another case or spacing, then a position."""
        found = self.matches(column) if isinstance(column, str) else []
        if len(found) > 1:
            raise InputError(f"columns {found[0]} and {found[1]} are both named {column!r}; give a position")
        if found or (re.fullmatch(r" *-?\d{1,9} *", str(column)) and -len(self.names) <= int(column) < len(self.names)):
            return found[0] if found else int(column) % len(self.names)
        hint = f"the columns are {self.labels(range(len(self.names)))}, at positions from 0 to {len(self.names) - 1}"
        if not "".join(self.names).isascii():
            hint += f"; if the names look garbled, {option('encoding', 'cp1252')}, or whichever the file has"
        raise InputError(f"there is no column {column!r}; {hint}")

    def find_all(self, columns: Iterable[Column]) -> list[int]:
        """The positions of these columns. The name of a column of vectors stands for all their entries."""
        vectors: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            if found := re.fullmatch(r"(.+)\[\d+\]", name):
                vectors.setdefault(fold(found[1]), []).append(position)
        return [position for column in columns for position in vectors.get(fold(str(column))) or [self.find(column)]]

    def matches(self, name: str) -> list[int]:
        """The columns with exactly this name, or else those with it in another case or spacing."""
        exact = [position for position, own in enumerate(self.names) if own and own == name]
        return exact or [position for position, own in enumerate(self.names) if own and fold(own) == fold(name)]

    def is_weight(self, position: int) -> bool:
        return fold(self.names[position]) in WEIGHT_NAMES

    def select(self, reading: Reading) -> Selection:
        """The columns that a reading asks for, or the default ones."""
        weights = None if reading.weights is None else self.find(reading.weights)
        excluded, assumed = set(self.find_all(reading.exclude or ())), reading.columns is None
        named = [p for p in range(len(self.names)) if weights is None and self.is_weight(p) and p not in excluded]
        if assumed and named and set(self.numeric) - {*excluded, named[-1]}:
            weights, hint = named[-1], option("columns", "NAMES")
            if not self.is_summary:
                self.warn(f"took {self.labels([weights])} for the weights; if it is a coordinate, {hint}")
        coords = [p for p in self.numeric if p != weights] if assumed else self.find_all(reading.columns or ())
        if not (coords := [position for position in coords if position not in excluded]):
            raise InputError("no column of numbers is left for the coordinates")
        if len(set(coords)) < len(coords):
            raise InputError("a column is listed twice")
        if not assumed and (unused := sorted(set(named) - set(coords))):
            self.warn(f"all weights are 1; to use {self.labels(unused)}, {option('weights', 'NAME')}")
        return Selection(coords, weights, assumed)

    def points(self, selection: Selection) -> Points:
        """All the rows."""
        parts, count = [], 0
        for part in self._settled(selection):
            parts.append(part)
            count += part.shape[1]
            checks.fits_memory("the table", 24 * len(part) * (self.length or count))
        return self._as_points(parts, selection)

    def chunks(self, selection: Selection) -> Iterator[Points]:
        """The rows, a run at a time. Some doubts can only be raised after the last."""
        return (self._as_points([part], selection) for part in self._settled(selection))

    def labels(self, positions: Iterable[int]) -> str:
        """These columns as a message names them."""
        labels = [repr(self.names[position][:60]) if self.names[position] else str(position) for position in positions]
        return ", ".join(labels if len(labels) <= 12 else [*labels[:10], f"and {len(labels) - 10:,} more"])

    def describe(self, selection: Selection) -> str:
        """What each column is taken for."""
        weights = "" if selection.weights is None else f", weighted by {self.labels([selection.weights])}"
        others = sorted(set(range(len(self.names))) - set(selection.positions))
        unused = f"; not used: {self.labels(others)}" if others else ""
        return f"columns {self.labels(selection.coords)}{weights}{unused}"

    def warn(self, message: str) -> None:
        if not self.quiet:
            LOG.warning("%s: %s", self.source, message)

    def _settled(self, selection: Selection) -> Iterator[Floats]:
        """The values, with a row for each column, unless some may be no part of the points."""
        blocks = (block for block in self.blocks(selection.positions) if len(block[0]))
        if (first := next(blocks, None)) is None:
            raise InputError("there are no rows of numbers")
        parts, count = self._floats(chain([first], blocks), selection), 0
        # Floats with the weights last are what `save` writes, and all of that is points.
        if not (self.is_weight(-1) and all(column.dtype.kind == "f" for column in first)):
            if selection.assumed and len(selection.coords) > 1:
                parts = _without_tags(parts, [self.names[position] or str(position) for position in selection.coords])
            if self.totals != "keep":
                parts = _without_sum(parts, self.totals == "drop", self.warn)
        for part in parts:
            count += part.shape[1]
            yield part
        if self.length not in (0, count):
            raise InputError(f"it declares {self.length:,} rows, but holds {count:,}")
        if not self.quiet:
            LOG.info("%s: read %s points from %s", self.source, f"{count:,}", self.describe(selection))

    def _floats(self, blocks: Iterable[Block], selection: Selection) -> Iterator[Floats]:
        """The blocks as finite floats, provided that these can stand for any whole numbers."""
        start, rounded = self.offset, {position: list[int]() for position in selection.coords}
        for block in blocks:
            values = np.array(block, dtype=np.float64)
            if not np.isfinite(values).all():
                row, column = np.argwhere(~np.isfinite(values.T))[0]
                place = f"row {start + row} (counting from 0), column {self.labels([selection.positions[column]])}"
                raise InputError(f"{place}: the value is {'missing' if np.isnan(values[column, row]) else 'infinite'}")
            for sample, column in zip(rounded.values(), block, strict=False):
                sample += inputs.rounded_sample(column)
            start += values.shape[1]
            yield values
        for position, sample in rounded.items():
            inputs.require_held(f"column {self.labels([position])}", sample)

    def _as_points(self, parts: list[Floats], selection: Selection) -> Points:
        names, d = [self.names[position] for position in selection.coords], len(selection.coords)
        weights = None if selection.weights is None else np.concatenate([part[d] for part in parts])
        return Points(inputs.Stacked([part[:d].T for part in parts]), weights, columns=names if all(names) else None)


def _without_tags(parts: Iterable[Floats], names: list[str]) -> Iterator[Floats]:
    """The parts, unless one of their first columns, which have these names, may be an id or a label."""
    named = {place for place, name in enumerate(names) if _TAG.fullmatch(name)}
    counting, count = [(place, start) for place in range(len(names)) for start in (0, 1)], 0
    for part in parts:
        count, before = count + part.shape[1], count
        counting = [(p, start) for p, start in counting if (part[p] == np.arange(before + start, count + start)).all()]
        if named or (counting and count > _PLAINLY_COUNTS):
            break
        yield part
    if doubtful := sorted(named | {place for place, _ in counting if count > 2}):
        listed = shlex.quote(",".join(names[place] for place in doubtful))
        choices = f"to leave it out, {option('exclude', listed)}, or to keep it, {option('columns', 'NAMES')}"
        raise InputError(f"column {listed} may number or label the rows; {choices}")


def _without_sum(parts: Iterator[Floats], drop: bool, warn: Callable[[str], None]) -> Iterator[Floats]:
    """The parts, unless the last row is the sum of others that are too many for chance, and do not merely double."""
    held = next(parts)
    count, sums, tail = held.shape[1], held.sum(axis=1), held[:, -2:]
    for part in parts:
        yield held
        held, count, sums = part, count + part.shape[1], sums + part.sum(axis=1)
        tail = np.hstack([tail, part[:, -2:]])[:, -2:]
    adds_up = np.allclose(sums - tail[:, -1], tail[:, -1], rtol=1e-3, atol=0)
    if adds_up and count > max(3, 6 / len(held)) and (0.4 * abs(tail[:, -1]) > abs(tail[:, 0])).any():
        if not drop:
            raise InputError(f"the last row is the sum of the rows above it; {option('totals', 'drop', 'keep')}")
        warn("left out the last row, which is the sum of the others")
        held = held[:, :-1]
    yield held


def fold(name: str) -> str:
    """A name without its case, spacing, choice of Unicode form and mark of a comment."""
    plain = unicodedata.normalize("NFKC", name).casefold().removeprefix("#")
    return "_".join(plain.replace("-", " ").replace("_", " ").split()) or name


def expanded(path: str | os.PathLike[str]) -> Path:
    """The path with its home folder spelt out. `Path.expanduser` would refuse a file named `~old.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def option(name: str, *values: object) -> str:
    """How to give an option, for users of the command line and of Python alike."""
    return f"give {' or '.join(f'--{name} {value}' for value in values)} ({name}= in Python)"


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Reports a library's failure as a damaged file. Each library has many exceptions of its own for that."""
    try:
        yield
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in Rust is no Exception.
        raise InputError(f"cannot be read as {kind}: {error}") from None


def _columns(given: Any) -> tuple[Column, ...] | None:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return None if given is None else tuple(map(_column, given if several else [given]))


def _column(column: object) -> Column:
    if isinstance(column, bool) or not isinstance(column, str | Integral):
        raise InputError(f"a column is a name or a position, not {column!r:.60}")
    return column if isinstance(column, str) else int(column)
