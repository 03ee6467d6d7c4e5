"""Bachem, Lucic and Krause, Scalable k-Means Clustering via Lightweight Coresets (KDD 2018)."""

from dataclasses import dataclass

import numpy as np

from corebound.algorithms._importance import sample
from corebound.algorithms._rough import centroids, costs_at
from corebound.checks import Floats
from corebound.methods import Construction
from corebound.points import Points
from corebound.size_search import Job
from corebound.solvers.seeding import assign


@dataclass(frozen=True)
class Lightweight(Construction):
    """Independent draws, half by weight and half by cost at the mean.

    Estimates are unbiased. The paper is for z=2, and allows an error in proportion to the cost of one mean, so there is
    no guarantee on the relative error. Time is O(n * d), whatever k is.
    """

    exponent = 2.0

    def sized(self, job: Job, size: int) -> Points:
        points = job.problem.points
        return points.take(*sample(points, chances(points, job.problem.z), size, job.rng()))


def chances(points: Points, z: float) -> Floats:
    """Each row's chance in one draw."""
    mean = centroids(points, np.zeros(points.n, np.int64)).coords
    costs = costs_at(points, assign(points.coords, mean)[1], z)
    halves: Floats = points.weights / points.total + costs / (costs.sum() or 1.0)
    return halves / 2
