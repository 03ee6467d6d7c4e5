"""Har-Peled and Kushal, Smaller Coresets for k-Median and k-Means Clustering (2007), with random rays."""

from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.algorithms._limits import Interruptible, check
from corebound.algorithms._rough import Rough, centroids
from corebound.checks import Floats, Ints
from corebound.numerics.scaling import scale_below
from corebound.points import Points
from corebound.size_search import Job
from corebound.solvers.seeding import assign


@dataclass(frozen=True)
class RayMaker(Interruptible):
    """The means of runs of points along random rays from the centres of a rough solution.

    Each of `beta` * k centres has an equal share of the size, and up to `rays` rays. Points join the nearest ray, rays
    divide the share by weight, and the points of each are clustered exactly along it. The theorem needs a number of
    rays that is exponential in d, so there is no guarantee. Time is O(n * (d * (beta * k + rays) + log n)).
    """

    beta: int = 2
    rays: int = 20

    def __post_init__(self) -> None:
        checks.whole("beta", self.beta, most=100)
        checks.whole("rays", self.rays, most=10_000)

    def attempt(self, job: Job, size: int) -> Points:
        points, rng = job.problem.points, job.rng()
        rough = Rough.of(job, int(self.beta), size, rng)
        labels, used = np.empty(points.n, np.int64), 0
        # Small clusters go first, and leave what they cannot use to the rest.
        for done, rows in enumerate(sorted(_members(rough.labels), key=len)):
            check(job)
            job.report(f"{done:,} of {len(rough.seeds):,} clusters")
            room = (size - used) // (len(rough.seeds) - done)
            offsets = points.coords[rows] - points.coords[rough.seeds[rough.labels[rows[0]]]]
            offsets *= scale_below(0, offsets)
            directions = rng.standard_normal((min(int(self.rays), room), points.d))
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
            labels[rows] = used + _runs(offsets, points.weights[rows], directions, room, job.deadline)
            used = int(labels[rows].max()) + 1
        return centroids(points, labels)


def _runs(offsets: Floats, weights: Floats, directions: Floats, room: int, deadline: float) -> Ints:
    """Labels from 0, without a gap, for at most `room` runs along the rays."""
    from corebound.solvers.line import solve_line

    nearest = assign(offsets, directions, deadline)[0]
    lengths, rays = np.einsum("ij,ij->i", offsets, directions[nearest]), _members(nearest)
    running = np.cumsum([weights[rows].sum() for rows in rays])
    counts = 1 + np.diff(np.rint(running / running[-1] * (room - len(rays))), prepend=0).astype(int)
    labels = np.empty(len(offsets), np.int64)
    for rows, count, first in zip(rays, counts, counts.cumsum() - counts, strict=True):
        along = Points(lengths[rows], weights[rows])
        centres = solve_line(along, int(count), 2.0, deadline)[:, 0] if count > 1 else lengths[:1]
        labels[rows] = first + np.searchsorted((centres[1:] + centres[:-1]) / 2, lengths[rows])
    return np.unique(labels, return_inverse=True)[1]


def _members(labels: Ints) -> list[Ints]:
    """The rows of each label that occurs."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, 1 + np.flatnonzero(np.diff(labels[order])))
