"""A clustering problem, and the scope of problems that a method handles."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from corebound import checks
from corebound.errors import InputError
from corebound.points import Points, as_points


@dataclass(frozen=True)
class Problem:
    """Serve `points`, whose weights are all positive, by k centres at a cost of weight * distance ** z."""

    points: Points
    k: int = 1
    z: float = 1.0

    @classmethod
    def checked(cls, data: Any, k: object, z: object) -> "Problem":
        """The problem that a caller's input describes, without its rows of weight zero."""
        centres, power = checks.whole("k", k, most=checks.MAX_K), checks.real("z", z, 1, checks.MAX_Z)
        points = as_points(data)
        if points.signed:
            row = int(np.argmax(points.weights < 0))
            raise InputError(f"input weights must not be negative: row {row} has weight {points.weights[row]:g}")
        if points.weight_range[1] == 0:
            raise InputError("all input weights are zero")
        return cls(points.support(), centres, power)

    @property
    def d(self) -> int:
        return self.points.d


@dataclass(frozen=True)
class Scope:
    """The largest d and k, and the values of z, that a method handles. None means any."""

    d: int | None = None
    k: int | None = None
    z: tuple[float, ...] | None = None

    def refusal(self, problem: Problem) -> str | None:
        """Why the problem is out of scope, or None."""
        for symbol, most, value in (("d", self.d, problem.d), ("k", self.k, problem.k)):
            if most is not None and value > most:
                return f"needs {_at_most(symbol, most)}, not {symbol}={value}"
        if self.z is not None and problem.z not in self.z:
            return f"needs {_powers(self.z)}, not z={problem.z:g}"
        return None

    def __str__(self) -> str:
        return f"{_at_most('d', self.d)}, {_at_most('k', self.k)}, {_powers(self.z)}"


def _at_most(symbol: str, most: int | None) -> str:
    return f"any {symbol}" if most is None else f"{symbol}=1" if most == 1 else f"{symbol}<={most}"


def _powers(values: tuple[float, ...] | None) -> str:
    return "any z" if values is None else " or ".join(f"z={z:g}" for z in values)
