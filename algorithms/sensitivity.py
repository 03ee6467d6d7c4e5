"""Sensitivity sampling from a bicriteria solution, after Dan Feldman's slides on bounding sensitivity."""

import math
from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.algorithms._importance import ImportanceSampling
from corebound.algorithms._rough import Rough, costs_at, seeded
from corebound.checks import Floats
from corebound.numerics.rounding import TINY, above
from corebound.points import Points
from corebound.problem import Problem
from corebound.size_search import Job
from corebound.solvers.floor import radius_floor
from corebound.solvers.seeding import Seeding


@dataclass(frozen=True)
class Sensitivity(ImportanceSampling):
    """Independent draws that favour far points and small clusters of a rough solution.

    The solution B has `beta` * k centres, seeded as in k-means++, and costs at most alpha times the optimum. With
    rho = 2^(z-1), a point's sensitivity is at most rho * alpha * (its share of B's cost) + rho^2 * (alpha + 1) * (its
    share of its cluster's weight). The error falls like size^-1/2 on any input. Time is O(n * d * beta * k).

    With `published` it takes the form that k-means papers run: the draws go by cost in B alone, and each cluster's mean
    joins them with the weight that they leave it short of, if any. `beta` is then 2 by default, and otherwise 1.
    """

    beta: int | None = None
    published: bool = False

    def __post_init__(self) -> None:
        if self.beta is not None:
            checks.whole("beta", self.beta, most=100)

    @property
    def _beta(self) -> int:
        return int(self.beta or (2 if self.published else 1))

    def sized(self, job: Job, size: int) -> Points:
        if not self.published:
            return super().sized(job, size)
        rough = Rough.of(job, self._beta, size, job.rng())
        # A cluster that lacks no weight needs no mean. The same draws then go on, for as long as the result fits.
        count = size - len(rough.seeds)
        rows, weights, lacking = rough.drawn(count, job.rng().spawn(1)[0])
        while len(rows) == count and (count := size - int((lacking > 0).sum())) > len(rows):
            more = rough.drawn(count, job.rng().spawn(1)[0])
            if len(more[0]) + (more[2] > 0).sum() <= size:
                rows, weights, lacking = more
        return rough.with_means(lacking, rows, weights)

    def bounds(self, job: Job) -> Floats:
        problem, seeding = job.problem, self._seeding(job)
        points, radius = problem.points, radius_floor(problem)
        if radius == 0:
            return np.full(points.n, np.inf)
        distances = seeding.distances + (2.0**-999 * np.abs(points.box).max() + TINY)  # What underflow may have lost.
        # Logarithms keep the range. Their sizes total less than 2^16, so they count for fewer than 2^20 roundings.
        shares = np.log(points.weights) - math.log(points.total)
        with np.errstate(over="ignore"):
            costs = np.exp(shares + problem.z * (np.log(distances) - math.log(radius)))
            return above(_bound(problem, seeding, costs + TINY), 2**20 + 4 * points.n + problem.z * (points.d + 8))

    def importances(self, job: Job) -> Floats:
        # Times alpha >= 1, the formula at alpha = 1 is at least the formula at alpha. So sampling needs no optimum.
        seeding = self._seeding(job)
        costs = costs_at(job.problem.points, seeding.distances, job.problem.z)
        return _bound(job.problem, seeding, costs / (costs.sum() or 1.0))

    def _seeding(self, job: Job) -> Seeding:
        return seeded(job, self._beta * job.problem.k, job.rng())


def _bound(problem: Problem, seeding: Seeding, costs: Floats) -> Floats:
    """The formula, given each point's cost in units of the optimum. Those sum to alpha."""
    weights, rho = problem.points.weights, 2 ** (problem.z - 1)
    shares = weights / np.bincount(seeding.labels, weights)[seeding.labels]
    bounds: Floats = rho * costs + rho**2 * (costs.sum() + 1) * np.maximum(shares, 2.0**-1022)
    return bounds
