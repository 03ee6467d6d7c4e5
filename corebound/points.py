"""Weighted point sets: the input and the summary alike."""

import copy
import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from corebound import checks, inputs
from corebound.checks import Floats, Ints
from corebound.errors import InputError, UnsupportedError

if TYPE_CHECKING:
    from corebound.certificate import Certificate

T = TypeVar("T")


class Points:
    """Float64 `coords` of shape (n, d) and `weights` of shape (n,), copied from what was given. It never changes.

    A summary's weights may be negative. A built one remembers its `k` and `z`, a subset has `rows`, the input rows it
    kept, and one built with `eps=` has `proof`. Sorted copies and trees are kept with the object, so pass the same one
    to each call.
    """

    coords: Floats
    n: int
    d: int
    box: tuple[Floats, Floats]  # The least and the greatest value on each axis.
    weight_range: tuple[float, float] = (1.0, 1.0)
    columns: tuple[str, ...] | None
    rows: Ints | None = None
    proof: "Certificate | None" = None
    k: int | None = None
    z: float | None = None
    _derived: dict[Hashable, Any]

    def __init__(self, coords: Any, weights: Any = None, *, columns: Sequence[str] | None = None) -> None:
        shape = getattr(coords, "shape", None)
        if isinstance(shape, tuple) and shape and all(isinstance(extent, int) for extent in shape):
            if shape[0] > checks.MAX_N:
                raise UnsupportedError(f"{shape[0]:,} points are past the limit of {checks.MAX_N:,}; use a Stream")
            checks.fits_memory(f"a dense copy of points of shape {shape}", 8 * math.prod(shape))
        array, own_names = inputs.coordinates(coords)
        if array.ndim not in (1, 2):
            raise InputError(f"coordinates must have shape (n,) or (n, d), not {array.shape}")
        if array.size == 0:
            raise InputError(f"the point set is empty: its coordinates have shape {array.shape}")
        array = array.reshape(len(array), -1)
        n, d = len(array), checks.whole("the dimension d", array.shape[1], most=checks.MAX_D)
        names = own_names if columns is None else columns
        names = None if names is None else tuple(map(str, names))
        if names is not None and len(names) != d:
            raise InputError(f"{len(names)} column names were given for {d} columns")
        box = checks.finite_range("coordinates", array, names)
        state = {"coords": array, "n": n, "d": d, "box": box, "columns": names, "_derived": {}}
        self.__setstate__(state if weights is None else state | _weighted(weights, n))

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"Points never change, so {name} cannot be set; make new ones: Points(coords, weights)")

    __delattr__ = __setattr__

    @cached_property
    def weights(self) -> Floats:
        """One weight for each point; all 1 unless given."""
        return _frozen(np.ones(self.n))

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
        vars(self).update(state)
        vars(self).update({name: _frozen(value) for name, value in state.items() if isinstance(value, np.ndarray)})
        vars(self)["box"] = tuple(map(_frozen, self.box))

    def derived(self, make: Callable[..., T], *args: Hashable) -> T:
        """`make(self, *args)`, computed once for this object."""
        if (make, args) not in self._derived:
            self._derived[make, args] = make(self, *args)
        result: T = self._derived[make, args]
        return result

    def labelled(self, **labels: Any) -> "Points":
        """The same points with other `rows`, `proof`, `columns`, `k` or `z`."""
        if others := labels.keys() - {"rows", "proof", "columns", "k", "z"}:
            raise TypeError(f"{min(others)} is not a label")
        twin = copy.copy(self)
        twin.__setstate__(labels)
        return twin

    def take(self, rows: Any, weights: Any = None) -> "Points":
        """The subset at these rows of this object, with their own weights unless others are given."""
        rows = np.array(rows, dtype=np.int64)
        if weights is None and not self.unweighted:
            weights = self.weights[rows]
        return Points(self.coords.take(rows, axis=0), weights, columns=self.columns).labelled(rows=rows)

    def question(self, k: Any, z: Any) -> tuple[Any, Any]:
        """The k and z given, or where one is None the summary's own, or else 1."""
        return (self.k or 1) if k is None else k, (self.z or 1) if z is None else z

    def in_order(self, columns: Sequence[str] | None) -> "Points":
        """The points with their columns in this order, if these are their names. A name elsewhere is an error."""
        own, wanted = ([name.strip().casefold() for name in names or ()] for names in (self.columns, columns))
        if len(own) != len(wanted) or all(a == b or a not in wanted for a, b in zip(own, wanted, strict=True)):
            return self
        if len(set(own)) < self.d or set(own) != set(wanted):
            raise InputError(f"the columns {list(self.columns or ())} cannot be matched with {list(columns or ())}")
        coords = self.coords[:, [own.index(name) for name in wanted]]
        return Points(coords, self.weights, columns=columns).labelled(k=self.k, z=self.z)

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
        if sample <= 64 and len(set(self.coords[:sample, 0].tolist())) > count:
            return True
        while sample < self.n:
            rows = self.coords[:: self.n // sample]
            if any(len(group_rows(rows[:, :width])[1]) > count for width in sorted({1, self.d})):
                return True
            sample *= 8
        return self.distinct().n > count


def group_rows(coords: Floats) -> tuple[Ints, Ints]:
    """The order that sorts rows lexicographically, and where in that order each run of equal rows starts."""
    if coords.shape[1] > 1 and not _is_tied(coords[:, 0]):
        return np.argsort(coords[:, 0]), np.arange(len(coords))
    order = np.argsort(coords[:, 0]) if coords.shape[1] == 1 else np.lexsort(coords.T[::-1])
    ordered = coords.take(order, axis=0)
    return order, np.flatnonzero(np.concatenate(([True], (ordered[1:] != ordered[:-1]).any(axis=1))))


def _is_tied(values: Floats) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] == ordered[:-1]).any())


def as_points(data: Any) -> Points:
    """`data` itself if it is Points, else unweighted Points made of it."""
    return data if isinstance(data, Points) else Points(data)


def _weighted(weights: Any, n: int) -> dict[str, Any]:
    array = checks.floats("weights", weights)
    if array.shape not in ((n,), (n, 1)):
        raise InputError(f"weights must have shape ({n},), one for each point, not {array.shape}")
    (low,), (high,) = checks.finite_range("weights", array.reshape(-1, 1))
    if max(-low, high) > checks.MAX_MAGNITUDE / n:
        raise InputError(f"weights are too large: their total could pass {checks.MAX_MAGNITUDE:g}")
    return {"weights": array.reshape(-1), "weight_range": (float(low), float(high))}


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A view of the array made read-only, which numpy refuses to make writeable again."""
    array.setflags(write=False)
    return array.view()


def _support(points: Points) -> Points | None:
    rows = np.flatnonzero(points.weights)
    return points.take(rows) if len(rows) < points.n else None


def _distinct(points: Points) -> Points:
    order, starts = group_rows(points.coords)
    return points.take(np.minimum.reduceat(order, starts), np.add.reduceat(points.weights[order], starts))
