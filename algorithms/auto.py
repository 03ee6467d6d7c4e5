"""The default construction."""

from dataclasses import dataclass

from corebound.methods import Construction
from corebound.points import Points
from corebound.problem import Problem
from corebound.registry import CONSTRUCTIONS
from corebound.tuning import Job


@dataclass(frozen=True)
class Auto(Construction):
    """The best construction for the problem at hand."""

    def construct(self, job: Job, size: int | None, eps: float | None) -> Points:
        return _best(job.problem).construct(job, size, eps)

    def sized(self, job: Job, size: int) -> Points:
        return self.construct(job, size, None)


def _best(problem: Problem) -> Construction:
    if problem.d == 1 and problem.z == 1:
        return CONSTRUCTIONS.create("minimum_link" if problem.k == 1 else "buckets")
    return CONSTRUCTIONS.create("centroids")
