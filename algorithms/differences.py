"""Centres plus sampled differences, after Dan Feldman's slides on bounding sensitivity."""

from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.algorithms._rough import Rough
from corebound.methods import Construction
from corebound.points import Points
from corebound.problem import Scope
from corebound.size_search import Job


@dataclass(frozen=True)
class Differences(Construction):
    """The centres of a rough solution, corrected by a sample of the points' differences from them. Signed weights.

    Each of `beta` * k centres, or half the size if that is fewer, carries its cluster's weight. Points are drawn in
    proportion to their cost, and the weight that one gets is taken from its centre, which may go negative. The total
    weight is kept, estimates are unbiased, and the error falls like size^-1/2. Time is O(n * d * beta * k).
    """

    beta: int = 4

    scope = Scope(z=(1.0,))
    exponent = 2.0
    signed = True

    def __post_init__(self) -> None:
        checks.whole("beta", self.beta, most=100)

    def sized(self, job: Job, size: int) -> Points:
        rng = job.rng()
        rough = Rough.of(job, int(self.beta), size, rng)
        rows, weights, lacking = rough.drawn(size - len(rough.seeds), rng)
        return rough.points.take(np.append(rough.seeds, rows), np.append(lacking, weights))
