"""Theorem 3.2 of Huang, Huang, Huang and Wu (ICML 2023): a subset for one centre, by repeated halving."""

import math
from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.algorithms._limits import Interruptible, check, one_pass
from corebound.algorithms.discrepancy.halving import halve
from corebound.algorithms.discrepancy.kernels import KERNELS
from corebound.algorithms.discrepancy.pairing import spatial_order
from corebound.algorithms.discrepancy.rings import split
from corebound.errors import InputError
from corebound.numerics.threads import serial_blas
from corebound.points import Points
from corebound.problem import Scope
from corebound.size_search import Job

_CHEAP = 256  # Walks on this many pairs take a few milliseconds.


@dataclass(frozen=True)
class Discrepancy(Interruptible):
    """Halving by the Gram-Schmidt walk, ring by ring: a subset of about sqrt(d)/eps points (Theorem 3.2).

    Each round pairs neighbours and keeps one point of a pair with the weight of both. The walk chooses which, so that
    the errors cancel in the feature space of `kernel`: "tensor" is the paper's, and "distance" suits z=1. One walk
    takes at most `block` pairs. The theorem's constants are unknown, so the error has to be measured. Time is
    near-linear in n, plus about size * min(max(4d, 256), block)^2.
    """

    kernel: str = "tensor"
    block: int = 1024

    scope = Scope(k=1)
    exponent = 1.0

    def __post_init__(self) -> None:
        if self.kernel not in tuple(KERNELS):
            raise InputError(f"kernel must be {' or '.join(KERNELS)}, not {self.kernel!r}")
        checks.whole("block", self.block, most=1024)

    def attempt(self, job: Job, size: int) -> Points:
        check(job)
        given, z, rng = job.problem.points, job.problem.z, job.rng()
        # Copies of a point must not both be kept. Merging them is slow, so one column first tells if there can be any.
        points = given.distinct() if len(np.unique(given.coords[:, 0])) < given.n else given.labelled(rows=None)
        checks.fits_memory("halving", 8 * points.n * (4 * points.d + 16))
        with serial_blas:  # The walk amplifies rounding, which must not depend on the threads.
            rings, far_rows, far_weights = split(points, z, size)
            target = size - len(far_rows)
            check(job)
            rings = rings.take(spatial_order(rings.coords))
            while (count := len(rings.rows)) > target:
                block = min(_block(count, target, points.d), int(self.block))
                job.report(f"halving {count:,} points")
                try:
                    rings = halve(job, rings, count - target, KERNELS[self.kernel], block, rng)
                except TimeoutError:  # The rounds that were finished still count.
                    drawn = one_pass(job, Points(rings.coords, rings.weights), target)
                    rings = rings.take(np.asarray(drawn.rows))._replace(weights=drawn.weights)
        rows, weights = np.append(rings.rows, far_rows), np.append(rings.weights, far_weights)
        # The rings make up the weight that the far points gave up.
        weights[: len(rings.rows)] *= (points.total - far_weights.sum()) / rings.weights.sum()
        return given.take(rows if points.rows is None else points.rows[rows], weights)


def _block(count: int, target: int, d: int) -> int:
    """The pairs in one walk. A round errs less the more points it has, so early rounds can afford small blocks.

    With this power, their squared errors and their times both sum like a geometric series. Blocks of more than a
    few times d gain little.
    """
    whole = max(target, _CHEAP)
    return min(max(round(whole * math.pow(2 * whole / count, 0.75)), 8), max(4 * d, _CHEAP))
