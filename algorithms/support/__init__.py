"""Support points, after Mak and Joseph (2018), with weights and in blocks."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from corebound import checks
from corebound.algorithms._blocks import Part, each_block, joined, stopgap
from corebound.algorithms._cells import Cells, Partition
from corebound.algorithms.support.block import Block
from corebound.algorithms.support.subset import best_rows
from corebound.checks import Floats
from corebound.methods import Construction
from corebound.numerics import clock
from corebound.points import Points
from corebound.problem import Problem
from corebound.size_search import Job

_BLOCK = 50  # Points fitted together, for each centre. The errors of separate blocks cannot cancel.
_CONTRAST = 1e3  # The most variance between a block's cells, over that within them, that single precision resolves.
_FINE = 16  # Cells of the stand-in for each point of the summary.
_NEGLIGIBLE = 1e-200  # A variance, in the frame, that is too small to divide by.


@dataclass(frozen=True)
class Support(Construction):
    """Means of cells, moved to minimise the energy distance to the input: small errors for any k, in little time.

    Weights are positive and keep their total. With `subset`, every point is a row of the input. It trains against no
    query and has no guarantee. Time is linear in n, d and the size. It is also linear in `block`, the number of points
    that are fitted together: by default 50k, but from 512 to 2,560.
    """

    subset: bool = False
    block: int | None = None

    def __post_init__(self) -> None:
        if self.block is not None:
            checks.whole("block", self.block, least=2, most=4096)

    def strength(self, problem: Problem, size: int | None) -> float:
        return 5 if size is None else 30

    def sized(self, job: Job, size: int) -> Points:
        points, partition = job.problem.points, Partition(job.problem.points, job.problem.z)
        worth = partial(_worth, partition.root)
        if sample := stopgap(job, partition.grown(size, worth, job.deadline), size):
            return sample
        blocks = partition.blocks(self.block or min(max(_BLOCK * job.problem.k, 512), 2560), resolved)
        fine = partition.grown(_FINE * size, worth, job.deadline) if points.n > 3 * _FINE * size else None
        return joined(job, partition, supported(job, partition, blocks, fine, self.subset), self.subset)


def supported(job: Job, partition: Partition, blocks: list[Cells], fine: Cells | None, subset: bool) -> list[Part]:
    """Each block's fit to the stand-in of its fine cells, or without those to its own points."""

    size = sum(map(len, blocks))

    def fit(cells: Cells, rng: np.random.Generator) -> Part:
        if len(cells) == 1 or cells.masses @ cells.variances < _NEGLIGIBLE or clock.now() >= job.deadline:
            return partition.central(cells) if subset else cells.means, cells.masses
        if fine is None:
            rows = np.arange(cells.spans[0, 0], cells.spans[-1, 1])
            target = partition.coords[rows], partition.weights[rows]
        else:
            rows, target = fine.within(cells).spread(2), partition.stand_in(fine.within(cells), rng)
        block = Block(*target, cells.means, partition.z, rng, job.deadline)
        if not subset:
            return block.places(size), block.masses
        chosen, weights = best_rows(block, partition.coords[rows])
        return rows[chosen], weights * cells.masses.sum()

    return each_block(job, fit, blocks)


def _worth(root: Cells, cells: Cells) -> Floats:
    """Outlying cells count for more: the few centres that serve them leave their errors nothing to cancel against.

    So do heavy ones, a little: a border that runs through a point errs by its weight.
    """
    squares = np.square(cells.means - root.means).sum(axis=1) + cells.variances
    outlying, heavy = squares / (3 * root.variances + 1e-300), (cells.masses * len(cells)) ** 0.25
    worth: Floats = cells.costs * np.maximum(np.maximum(outlying, heavy), 1)
    return worth


def resolved(cells: Cells) -> bool:
    """Whether these cells can be one block."""
    offsets = cells.means - np.average(cells.means, axis=0, weights=cells.masses)
    return bool(cells.masses @ np.square(offsets).sum(axis=1) <= _CONTRAST * (cells.masses @ cells.variances))
