"""Changes of units by powers of two, which round nothing short of underflow."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from corebound.checks import Floats
from corebound.points import Points

_FEW = 32  # Entries that Python compares sooner than numpy does.


def exponent_of(*values: ArrayLike) -> int:
    """The least e such that every entry is under 2**e in size, or 0 if all are zero."""
    most = 0.0
    for array in map(np.asarray, values):
        ends = array.ravel().tolist() if array.size <= _FEW else (array.min(), array.max())
        most = max(most, -min(ends), max(ends))
    return math.frexp(most)[1]


def scale_below(exponent: int, *values: ArrayLike) -> float:
    """A power of two that brings every entry under 2**exponent in size, and the largest close to it if it can."""
    return 2.0 ** min(exponent - exponent_of(*values), 1000)


@dataclass(frozen=True)
class ExactUnits:
    """An exact change of units, after which the input spans less than 2 on each axis and no weight of it passes 1."""

    shift: tuple[float, ...]
    length: int  # The exponent of the unit of length.
    mass: int  # The exponent of the unit of weight.

    @classmethod
    def of(cls, points: Points, summary: Points) -> "ExactUnits":
        low, high = points.box
        with np.errstate(all="ignore"):
            ratios = np.array([high, *summary.box]) / low
        # A difference of two numbers within a factor of 2 is exact. Axes with any other numbers are near 0 already.
        shift = np.where(((ratios > 0.5) & (ratios < 2)).all(axis=0), low, 0.0)
        length = exponent_of(high - low) - 1
        return cls(tuple(shift.tolist()), length, exponent_of(points.weight_range))

    def inward(self, coords: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(np.ldexp(coords - np.array(self.shift), -self.length))

    def outward(self, coords: Floats) -> Floats:
        """The nearest finite point in the caller's units."""
        with np.errstate(over="ignore"):
            return np.asarray(np.clip(np.ldexp(coords, self.length) + np.array(self.shift), -1e308, 1e308))
