"""The means of a fine clustering."""

from dataclasses import dataclass

import numpy as np

from corebound.algorithms._blocks import Part, each_block, joined, stopgap
from corebound.algorithms._cells import Cells, Partition
from corebound.algorithms._energy import best_weights
from corebound.algorithms._lloyd import lloyd, totals
from corebound.checks import Floats
from corebound.methods import Construction
from corebound.numerics import clock
from corebound.numerics.batch_costs import Landscape
from corebound.points import Points
from corebound.problem import Problem
from corebound.size_search import Job
from corebound.solvers.seeding import assign

_BLOCK = 1024  # Centroids that are found together. Time is linear in the number of blocks.
_FINE = 32  # Small cells for each centroid.
_STEPS = 30


@dataclass(frozen=True)
class Centroids(Construction):
    """The means of a clustering into `size` groups, each with its group's weight.

    The input is cut into `size` cells, the costliest first, and Lloyd's method rounds them off by moving much smaller
    cells between them. For k=1 the summary never overstates a cost. With `refit`, the weights are instead the
    non-negative ones of the same total that minimise the energy distance to the input. There is no guarantee.
    """

    refit: bool = False

    exponent = 1.0

    def strength(self, problem: Problem, size: int | None) -> float:
        return 10

    def sized(self, job: Job, size: int) -> Points:
        partition = Partition(job.problem.points, z=2)
        if sample := stopgap(job, partition.grown(size, deadline=job.deadline), size):
            return sample
        blocks = partition.blocks(_BLOCK)
        fine = partition.grown(_FINE * size, deadline=job.deadline)

        def fit(block: Cells, rng: np.random.Generator) -> Part:
            if clock.now() >= job.deadline:
                return block.means, block.masses
            cells = fine.within(block)
            means = np.ascontiguousarray(cells.means)
            centres, labels = lloyd(
                means, cells.masses, block.means, lambda at: assign(means, at)[0], _STEPS, job.deadline
            )
            masses = totals(cells.masses, labels)
            if self.refit and len(masses) > 1 and clock.now() < job.deadline:
                masses = _refitted(centres, masses, *partition.pairs(cells, rng))
            return centres, masses

        return joined(job, partition, each_block(job, fit, blocks), subset=False)


def _refitted(centres: Floats, masses: Floats, coords: Floats, weights: Floats) -> Floats:
    """The weights on `centres` that are nearest, in energy distance, to the weighted `coords`."""
    from scipy.spatial.distance import cdist

    mass = float(weights.sum())
    pulls = Landscape(coords, weights / mass, 1).costs(centres[:, None])
    # The ridge keeps the old masses where rounding would rule.
    return mass * best_weights(cdist(centres, centres), pulls, masses / mass, 1e-8 * pulls.max())
