"""The default construction."""

from dataclasses import dataclass

from corebound.methods import Construction
from corebound.points import Points
from corebound.problem import Problem
from corebound.registry import CONSTRUCTIONS
from corebound.tuning import Job


@dataclass(frozen=True)
class Auto(Construction):
    """The best construction for the problem at hand. Its weights are positive.

    docs/fitted.md lists the choices, and benchmarks/fitted.py measures them. With `subset`, every point is a row of the
    input.
    """

    subset: bool = False

    def construct(self, job: Job, size: int | None, eps: float | None) -> Points:
        options = {"subset": True} if self.subset else {}
        return CONSTRUCTIONS.create(self._choice(job.problem, size), **options).construct(job, size, eps)

    def sized(self, job: Job, size: int) -> Points:
        return self.construct(job, size, None)

    def _choice(self, problem: Problem, size: int | None) -> str:
        d, k, z = problem.d, problem.k, problem.z
        if d == k == z == 1 and not (self.subset and size == 1):
            return "minimum_link"
        if self.subset or k == 1 or (d == z == 1 and k <= 6):
            return "fitted"
        if d == 1 and z in (1, 2):
            return "buckets"
        if size is None:
            # Past this, the proof is the cost of moving the input onto the summary, and centroids make that least.
            return "fitted" if k * d <= 4 else "centroids"
        return "fitted" if size >= 3 * k else "centroids"
