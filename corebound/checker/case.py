"""The two sets and the proof file, read with no trust in either, and what the parts share."""

import hashlib
import json
import math
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]
_GRACE = 3  # Seconds past the deadline in which a wider bound may still be sought.


class BadInput(ValueError):
    """The file is damaged or is about other sets, or a set is not one."""


class Refuted(Exception):
    """The claim is proved to be false."""


class Set(NamedTuple):
    x: Array  # Of shape (n, d).
    w: Array  # Of shape (n,), and never zero.

    @classmethod
    def of(cls, name: str, given: Any, claimed_hash: object) -> "Set":
        """From coordinates, or from a tuple of coordinates and weights. A hash of None fits any set."""
        coords, weights = given if isinstance(given, tuple) else (given, np.ones(len(given)))
        x, w = np.asarray(coords, "<f8"), np.asarray(weights, "<f8")
        if not (x.size and w.shape == x.shape[:1] and np.isfinite(x).all() and np.isfinite(w).all()):
            raise BadInput(f"the {name} must be finite points, each with one finite weight")
        rows = w != 0 if w.any() else w == 0
        x, w = x.reshape(len(w), -1)[rows], w[rows]
        content = f"{len(x)} {x.shape[1]}".encode() + x.tobytes() + (b"" if (w == 1).all() else w.tobytes())
        if claimed_hash not in (None, hashlib.sha256(content).hexdigest()):
            raise BadInput(f"the proof is not about this {name}: its rows, their order, its columns or weights differ")
        return cls(x, w)


@dataclass(frozen=True)
class Case:
    """The claim that the weights sign * (summary - data) - upper * data give no k centres a positive cost."""

    data: Set  # Its weights are positive.
    summary: Set
    k: int
    z: float
    upper: float
    evidence: dict[str, Array]
    deadline: float  # As told by `time.monotonic`.

    def array(self, name: str, *shape: int | None, below: int | None = None) -> Array:
        """Evidence of this shape, where None is any length: finite floats, or else indices under `below`."""
        found = self.evidence.get(name, np.array(None))
        fits = found.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, found.shape, strict=True))
        require(fits and found.dtype.kind in ("iuf" if below is None else "iu"), name)
        require((np.isfinite(found.astype(float)) if below is None else (found >= 0) & (found < below)).all(), name)
        return found.astype(float if below is None else np.int64)

    def batches(self, rows: Array, size: int) -> Iterator[Array]:
        """The rows, a few at a time. Raises TimeoutError past the deadline."""
        for start in range(0, len(rows), size):
            if time.monotonic() > self.deadline:
                raise TimeoutError
            yield rows[start : start + size]

    def least_level(self, holds: Callable[["Case"], bool]) -> float:
        """`upper` if that holds, or else the first of some wider levels that does. Each leaves time for the next."""
        powers = [10.0**power for power in (-7, -5, -3, -2, -1, 0, 2, 6) if 10.0**power > 2 * self.upper]
        for level in dict.fromkeys([self.upper, 1.1 * self.upper, 2 * self.upper, *powers]):
            left = self.deadline - (now := time.monotonic())
            deadline = now + max(0.9 * left, 0.3) if level > self.upper else now + 0.9 * left
            with suppress(TimeoutError):
                if level < math.inf and left > -_GRACE and holds(replace(self, upper=level, deadline=deadline)):
                    return level
        return math.inf


def require(condition: object, name: str) -> None:
    if not condition:
        raise BadInput(f"the proof is damaged: its {name} is missing, out of range or of the wrong shape")


def read(path: str | Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """A proof file's facts, and its arrays: the evidence and the witness."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 2**27 + 20 * Path(path).stat().st_size:
                raise ValueError("it unpacks to far more than its own size")
            facts = json.loads(archive.read("proof.json"))
            if facts["format"] != 1:
                raise ValueError(f"its format is {facts['format']!r:.20}, and this checker reads format 1")
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name[:-4]: np.lib.format.read_array(archive.open(name)) for name in names}
            return facts, arrays | {"witness": np.array(facts.get("witness"))}
    except Exception as error:  # zipfile, json and numpy have many ways to fail. Pickles are refused.
        raise BadInput(f"{path} cannot be read as a proof file: {error!s:.200}") from None


def grain(*arrays: Array) -> int:
    """An exponent e such that all these floats are whole multiples of 2**e, with 24 bits to spare."""
    return min(int(np.frexp(array)[1].min(initial=1024)) for array in arrays) - 53 - 24


def integers(array: Array, exponent: int) -> Array:
    """Floats as exact Python integers, in units of 2**exponent."""
    mantissas, exponents = np.frexp(array)
    return np.asarray(np.ldexp(mantissas, 53).astype(np.int64).astype(object) << (exponents - 53 - exponent))
