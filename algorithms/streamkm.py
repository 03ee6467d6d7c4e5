"""The coreset of Ackermann, Märtens, Raupach, Swierkot, Lammersen and Sohler, StreamKM++ (2012)."""

from dataclasses import dataclass

import numpy as np

from corebound.algorithms._limits import Interruptible, check
from corebound.algorithms._rough import seeded
from corebound.points import Points
from corebound.size_search import Job


@dataclass(frozen=True)
class StreamKM(Interruptible):
    """`size` points seeded as in k-means++, each with the weight of the points nearest to it.

    The seeding is exact, where the paper's coreset tree approximates it, and a tie goes to the earlier seed. A `Stream`
    adds the paper's merging and reducing. The size that its theorem needs is exponential in d. Time is O(n * d * size).
    """

    def attempt(self, job: Job, size: int) -> Points:
        points = job.problem.points
        rows, labels, _ = seeded(job, size, job.rng())
        if 2 * len(rows) < size:  # A full sample is better than so few.
            check(job)
        return points.take(rows, np.bincount(labels, points.weights, len(rows)))
