"""Groups of little variance: cuts make too many cells, Ward's rule merges them, and Lloyd's steps round them off."""

import math
from functools import cached_property

import numpy as np

from corebound.algorithms._cells import Cells, Partition
from corebound.algorithms._lloyd import averaged, lloyd, totals
from corebound.checks import Floats, Ints
from corebound.numerics import clock
from corebound.numerics.jit import kernel
from corebound.numerics.products import squared_lengths
from corebound.numerics.threads import serial_blas
from corebound.points import Points
from corebound.problem import Problem
from corebound.solvers.local_search import rough_centres
from corebound.solvers.nearby import nearby

_FINE = 4  # Cells for each group, at the least.
_LLOYD_WORK, _MOST_STEPS = 2e9, 6


class Grouping:
    """It forecasts what can be proved at each size: the variance within as many cells, over the optimum.

    Every method raises `TimeoutError` past the deadline.
    """

    def __init__(self, problem: Problem, deadline: float = math.inf) -> None:
        self.partition, self.deadline = Partition(problem.points, z=2), deadline
        self.cells, self.sizes, self.variances = self.partition.root, [1], [float(self.partition.root.costs[0])]
        self.problem = problem

    @cached_property
    def optimum(self) -> float:
        """About that of k-means, in the partition's frame."""
        k, z, points = self.problem.k, self.problem.z, Points(self.partition.coords, self.partition.weights)
        cost = rough_centres(points, k, z, self.deadline)[1]
        return max(cost if z == 2 else 1.3 * cost**2, 1e-300)

    def error(self, size: int) -> float:
        self._grow(size, 0.0)
        return min(float(np.interp(size, self.sizes, self.variances)) / self.optimum, 1.0)

    def size(self, error: float) -> int:
        self._grow(math.inf, variance := error * self.optimum)
        return max(math.ceil(np.interp(-variance, np.negative(self.variances), self.sizes)), self.problem.k + 1)

    def stand_in(self, cells: int, rng: np.random.Generator) -> Points:
        return self.partition.summary(*self.partition.stand_in(self._grow(cells, 0.0), rng))

    def means(self, size: int) -> Points:
        """At most that many, with their groups' weights."""
        cells, coords, weights = self._grow(_FINE * size, 0.0), self.partition.coords, self.partition.weights
        centres, masses = np.ascontiguousarray(cells.means), cells.masses
        steps = int(
            np.clip(_LLOYD_WORK / (len(coords) * (min(size, 4096) + 200) * (1 + coords.shape[1] / 16)), 1, _MOST_STEPS)
        )
        with serial_blas:
            while len(centres) > size:
                labels = _merges(centres, masses, len(centres) - size, self.deadline)
                centres, masses = averaged(centres, masses, labels), totals(masses, labels)
            if size < len(coords) / 4:  # Groups of a few points gain nothing more.
                centres, labels = lloyd(
                    coords,
                    weights,
                    centres,
                    lambda at: nearby(coords, at, 1, self.deadline)[:, 0],
                    steps,
                    self.deadline,
                )
                masses = totals(weights, labels)
        return self.partition.summary(centres, masses)

    def _grow(self, count: float, variance: float) -> Cells:
        """The cells, once there are that many or they hold that little."""
        while self.sizes[-1] < count and self.variances[-1] > variance:
            self.cells = self.partition.grown(math.ceil(self.sizes[-1] * 1.2), deadline=self.deadline)
            if clock.now() >= self.deadline:
                raise TimeoutError
            self.sizes.append(len(self.cells))
            self.variances.append(float(self.cells.costs.sum()))
        return self.cells


def _merges(centres: Floats, masses: Floats, most: int, deadline: float) -> Ints:
    """Labels that join some of the cheapest pairs: at least one, and at most that many."""
    own, rows = np.arange(len(centres)), nearby(centres, centres, 5, deadline)
    rows = np.where(rows == own[:, None], own[:, None] - 1, rows)
    costs = np.array([squared_lengths(centres[each] - centres) / (1 / masses[each] + 1 / masses) for each in rows.T])
    order = np.argsort(costs.min(axis=0), kind="stable")[: math.ceil(0.45 * len(own))]
    return np.unique(_paired(order, rows[own, costs.argmin(axis=0)] % len(own), most), return_inverse=True)[1]


@kernel
def _paired(order: Ints, partners: Ints, most: int) -> Ints:
    """In this order, each takes its partner's label if neither is in a pair yet."""
    labels, taken = np.arange(len(partners)), np.zeros(len(partners), np.bool_)
    for own in order:
        if most > 0 and not (taken[own] or taken[partners[own]]):
            labels[own], taken[own], taken[partners[own]], most = partners[own], True, True, most - 1
    return labels
