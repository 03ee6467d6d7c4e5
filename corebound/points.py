"""Weighted point sets: the input and the summary alike."""

import copy
import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from corebound import checks
from corebound.checks import Floats, Ints
from corebound.errors import InputError, UnsupportedError

if TYPE_CHECKING:
    from corebound.certificate import Certificate

T = TypeVar("T")


class Points:
    """Read-only float64 `coords` of shape (n, d) and `weights` of shape (n,), copied from what was given.

    A summary's weights may be negative. A summary that is a subset has `rows`, the input rows it kept, and one built
    with `eps=` has `proof`. Sorted copies and trees are kept with the object, so pass the same one to each call.
    """

    rows: Ints | None = None
    proof: "Certificate | None" = None

    def __init__(self, coords: Any, weights: Any = None, *, columns: Sequence[str] | None = None) -> None:
        shape = getattr(coords, "shape", None)
        if isinstance(shape, tuple) and shape and all(isinstance(extent, int) for extent in shape):
            if shape[0] > checks.MAX_N:
                raise UnsupportedError(f"{shape[0]:,} points are past the limit of {checks.MAX_N:,}; use a Stream")
            checks.fits_memory("a copy of the points", 8 * math.prod(shape))
        array = checks.floats("coordinates", coords)
        if array.ndim not in (1, 2):
            raise InputError(f"coordinates must have shape (n,) or (n, d), not {array.shape}")
        if array.size == 0:
            raise InputError(f"the point set is empty: its coordinates have shape {array.shape}")
        self.coords: Floats = array.reshape(len(array), -1)
        self.n: int = len(array)
        self.d = checks.whole("the dimension d", self.coords.shape[1], most=checks.MAX_D)
        self.box = checks.finite_range("coordinates", self.coords)
        names = getattr(coords, "columns", None) if columns is None else columns
        self.columns = None if names is None else tuple(map(str, names))
        if self.columns is not None and len(self.columns) != self.d:
            raise InputError(f"{len(self.columns)} column names were given for {self.d} columns")
        self.weight_range = (1.0, 1.0) if weights is None else self._set_weights(weights)
        self._derived: dict[Hashable, Any] = {}

    def _set_weights(self, weights: Any) -> tuple[float, float]:
        array = checks.floats("weights", weights)
        if array.shape not in ((self.n,), (self.n, 1)):
            raise InputError(f"weights must have shape ({self.n},), one for each point, not {array.shape}")
        (low,), (high,) = checks.finite_range("weights", array.reshape(-1, 1))
        if max(-low, high) > checks.MAX_MAGNITUDE / self.n:
            raise InputError(f"weights are too large: their total could pass {checks.MAX_MAGNITUDE:g}")
        self.weights = array.reshape(-1)
        return float(low), float(high)

    @cached_property
    def weights(self) -> Floats:
        """One weight for each point; all 1 unless given."""
        ones = np.ones(self.n)
        ones.flags.writeable = False
        return ones

    @property
    def unweighted(self) -> bool:
        """Whether every weight is 1."""
        return self.weight_range == (1.0, 1.0)

    @property
    def signed(self) -> bool:
        """Whether some weight is negative."""
        return self.weight_range[0] < 0

    @cached_property
    def total(self) -> float:
        """The total weight, rounded."""
        return float(self.n if self.unweighted else self.weights.sum())

    def __len__(self) -> int:
        return self.n

    def __repr__(self) -> str:
        return f"Points(n={self.n}, d={self.d}, total={self.total:g})"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_derived": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for name in state.keys() & {"coords", "weights"}:
            state[name].flags.writeable = False

    def derived(self, make: Callable[..., T], *args: Hashable) -> T:
        """`make(self, *args)`, computed once for this object."""
        if (make, args) not in self._derived:
            self._derived[make, args] = make(self, *args)
        result: T = self._derived[make, args]
        return result

    def labelled(self, **labels: Any) -> "Points":
        """The same points with other `rows`, `proof` or `columns`."""
        twin = copy.copy(self)
        twin.__dict__.update(labels)
        return twin

    def take(self, rows: Any, weights: Any = None) -> "Points":
        """The subset at these rows of this object, with their own weights unless others are given."""
        rows = np.asarray(rows, dtype=np.int64)
        if weights is None and not self.unweighted:
            weights = self.weights[rows]
        subset = Points(self.coords.take(rows, axis=0), weights, columns=self.columns)
        subset.rows = rows
        return subset

    def support(self) -> "Points":
        """The points of non-zero weight: this object where that is all of them, or where it is none."""
        low, high = self.weight_range
        return self if low > 0 or high < 0 or low == high else self.derived(_support) or self

    def distinct(self) -> "Points":
        """Equal points merged, as a subset in lexicographic order. Merged weights are rounded sums."""
        return self.derived(_distinct)

    def exceeds(self, count: int) -> bool:
        """Whether there are more than `count` distinct points. On ordinary data this reads few rows."""
        if self.n <= count:
            return False
        sample = 2 * count + 8
        while sample < self.n:
            rows = self.coords[:: self.n // sample]
            if any(len(group_rows(rows[:, :width])[1]) > count for width in sorted({1, self.d})):
                return True
            sample *= 8
        return self.distinct().n > count


def group_rows(coords: Floats) -> tuple[Ints, Ints]:
    """The order that sorts rows lexicographically, and where in that order each run of equal rows starts."""
    order = np.argsort(coords[:, 0]) if coords.shape[1] == 1 else np.lexsort(coords.T[::-1])
    ordered = coords.take(order, axis=0)
    return order, np.flatnonzero(np.concatenate(([True], (ordered[1:] != ordered[:-1]).any(axis=1))))


def as_points(data: Any) -> Points:
    """`data` itself if it is Points, else unweighted Points made of it."""
    return data if isinstance(data, Points) else Points(data)


def _support(points: Points) -> Points | None:
    rows = np.flatnonzero(points.weights)
    return points.take(rows) if len(rows) < points.n else None


def _distinct(points: Points) -> Points:
    order, starts = group_rows(points.coords)
    return points.take(np.minimum.reduceat(order, starts), np.add.reduceat(points.weights[order], starts))
