"""A rough clustering, from which several samplers start, and the means of groups of points."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from corebound.algorithms._importance import sample
from corebound.checks import Floats, Ints
from corebound.numerics import clock
from corebound.points import Points
from corebound.size_search import Job
from corebound.solvers.seeding import Seeding, seedings


@dataclass(frozen=True)
class Rough:
    """The rows seeded as centres, each point's cluster, and its cost there in some unit."""

    points: Points
    seeds: Ints
    labels: Ints
    costs: Floats

    @classmethod
    def of(cls, job: Job, beta: int, size: int, rng: np.random.Generator) -> "Rough":
        """With `beta` * k centres, or as many as half a summary of this size."""
        problem = job.problem
        seeds, labels, distances = seeded(job, min(beta * problem.k, max(size // 2, 1)), rng)
        return cls(problem.points, seeds, labels, costs_at(problem.points, distances, problem.z))

    def masses(self, rows: Ints | slice, weights: Floats) -> Floats:
        """Each cluster's total of these rows' weights."""
        return np.bincount(self.labels[rows], weights, len(self.seeds)).astype(float)

    def drawn(self, count: int, rng: np.random.Generator) -> tuple[Ints, Floats, Floats]:
        """So many rows drawn by cost, their weights, and the weight that each cluster then lacks."""
        rows, weights = sample(self.points, self.costs, count, rng)
        return rows, weights, self.masses(slice(None), self.points.weights) - self.masses(rows, weights)

    def with_means(self, masses: Floats, rows: Ints, weights: Floats) -> Points:
        """The clusters' means with these masses, where positive, and these rows with these weights."""
        means = centroids(self.points, self.labels).coords[masses > 0]
        return Points(np.vstack([means, self.points.coords[rows]]), np.append(masses[masses > 0], weights))


def seeded(job: Job, count: int, rng: np.random.Generator) -> Seeding:
    """So many centres seeded as in k-means++, or as many as there is time for. The first takes one pass."""
    passes = seedings(job.problem.points, count, job.problem.z, rng, job.deadline)
    seeding = next(passes)
    with suppress(TimeoutError):
        while clock.now() < job.deadline and len(seeding.rows) < count and (more := next(passes, None)):
            seeding = more
            job.report(f"{len(seeding.rows):,} of {count:,} centres")
    return seeding


def costs_at(points: Points, distances: Floats, z: float) -> Floats:
    """Each point's weight times its distance to the power z, in units of the greatest distance."""
    costs: Floats = points.weights * (distances / (distances.max() or 1.0)) ** z
    return costs


def centroids(points: Points, labels: Ints) -> Points:
    """The mean and the weight of each group. The labels run from 0 without a gap."""
    from scipy.sparse import csc_array

    masses = np.bincount(labels, points.weights)
    shares = csc_array((points.weights / masses[labels], labels, np.arange(points.n + 1)))
    return Points(np.clip(shares @ points.coords, *points.box), masses)
