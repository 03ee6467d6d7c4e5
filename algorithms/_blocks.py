"""Summaries that are fitted block by block, each block to its own part of the input."""

import math
from collections.abc import Callable, Sequence
from importlib import import_module

import numpy as np

from corebound.algorithms._cells import Cells, Partition
from corebound.algorithms._limits import one_pass
from corebound.checks import Floats, Ints
from corebound.numerics import clock
from corebound.numerics.threads import in_chunks, serial_blas
from corebound.points import Points
from corebound.size_search import Job

Part = tuple[Floats | Ints, Floats]  # Coordinates in the frame, or for a subset indices into the partition; and masses.


def stopgap(job: Job, cells: Cells, size: int) -> Points | None:
    """A sample that takes one pass, if the time ran out before there were enough cells."""
    if len(cells) == size or clock.now() < job.deadline:
        return None
    return one_pass(job, job.problem.points, size)


def each_block(job: Job, fit: Callable[[Cells, np.random.Generator], Part], blocks: Sequence[Cells]) -> list[Part]:
    """The fits of all blocks, on all cores. They do not depend on the number of threads."""
    rngs, parts = job.rng().spawn(len(blocks)), []
    import_module("scipy.linalg")  # The limit holds only for libraries that are loaded.
    with serial_blas:
        for part in in_chunks(lambda one: fit(blocks[one.start], rngs[one.start]), len(blocks), math.inf):
            parts.append(part)
            job.report(f"{len(parts)} of {len(blocks)} blocks")
    return parts


def joined(job: Job, partition: Partition, parts: Sequence[Part], subset: bool) -> Points:
    """The summary that these parts make up."""
    places, masses = map(np.concatenate, zip(*parts, strict=True))
    if not subset:
        return partition.summary(places, masses)
    weights = masses / masses.sum() * partition.total
    return job.problem.points.take(partition.rows[places[weights > 0]], weights[weights > 0])
