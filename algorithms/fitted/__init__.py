"""Summaries fitted against an adversary."""

from contextlib import suppress
from dataclasses import dataclass

from corebound import size_search
from corebound.algorithms._cells import Partition
from corebound.algorithms.balanced import Balanced
from corebound.algorithms.fitted.moments import exact_subset, two_points
from corebound.algorithms.fitted.schedule import schedule
from corebound.algorithms.fitted.training import Trainer
from corebound.algorithms.fitted.tube import Tube
from corebound.algorithms.minimum_link import MinimumLink
from corebound.algorithms.support import Support
from corebound.errors import UnsupportedError
from corebound.methods import Construction
from corebound.points import Points
from corebound.problem import Problem
from corebound.size_search import Job

_BOXES_REACH = 1e-2  # For two medians in the plane, a proof of less takes too many boxes.
_SLACK = 0.15  # Each size tried costs a fit and a proof, so sizes this close are not told apart.


@dataclass(frozen=True)
class Fitted(Construction):
    """Places and weights optimised against an adversary's worst queries: the smallest error for the size.

    Weights are positive and keep their total. With `subset`, every point is a row of the input. For k=1, z=2 the
    summary is exact, with two points or d + 2 rows. On the line with z=1 it threads a tube around the cost. Otherwise
    it starts from `support` and, for few centres, trains that in rounds, as docs/fitted.md explains. There is no
    guarantee but the proof that `eps` asks for. Time is linear in n and in the size.
    """

    subset: bool = False

    def strength(self, problem: Problem, size: int | None) -> float:
        d, k, z = problem.d, problem.k, problem.z
        if k == 1 or (d == z == 1 and k <= 6):
            return 60
        # With more coordinates, the proof is the cost of moving the input onto the summary. Centroids make that least.
        return 40 if (k * d <= 4 if size is None else schedule(problem)) else 1

    def sized(self, job: Job, size: int) -> Points:
        problem = job.problem
        if (problem.k, problem.z) == (1, 2) and size >= (problem.d + 2 if self.subset else 2):
            return exact_subset(problem.points) if self.subset else two_points(problem.points)
        if problem.d != 1 or problem.z != 1 or size == 1:
            return self._trained(job, size)
        if problem.k == 1:
            return MinimumLink(subset=self.subset).sized(job, size)
        tube = Tube(job, self.subset)
        with suppress(UnsupportedError):  # Where some queries cost next to nothing, even the widest tube is narrow.
            return size_search.finest_within(size, lambda fineness: tube.within(1 / fineness), job.deadline)
        return self._trained(job, size)

    def proved(self, job: Job, eps: float) -> Points:
        problem, points = job.problem, job.problem.points
        if (problem.k, problem.z) == (1, 2):
            # Far from the origin two new points round too much, but rows of the input do not round at all.
            for make in (exact_subset,) if self.subset else (two_points, exact_subset):
                if (proof := job.check(summary := make(points), eps)).upper <= eps:
                    return summary.labelled(proof=proof)
            return size_search.whole_input(job, eps)
        if problem.d == problem.z == problem.k == 1:
            return MinimumLink(subset=self.subset).proved(job, eps)
        if problem.d == problem.z == 1:
            tube = Tube(job, self.subset)
            return size_search.smallest_proved(job, eps, lambda fineness: tube.within(1 / fineness), 1 / eps, 1.0)

        if (problem.k, problem.d, problem.z) == (2, 2, 1) and eps < _BOXES_REACH and not self.subset:
            return Balanced().proved(job, eps)

        def trained(fineness: float) -> Points:
            size = max(1, round(fineness))
            return self._trained(job, size) if points.exceeds(size) else points.distinct()

        exponent = problem.d / (problem.d + 1)
        # With several centres a proof is slow unless the error is well under eps, so secure one such summary first.
        start = _likely_size(problem, eps if problem.k == 1 else eps / 4, exponent)
        return size_search.smallest_proved(job, eps, trained, start, exponent, _SLACK)

    def _trained(self, job: Job, size: int) -> Points:
        if plan := schedule(job.problem):
            return Trainer(job, size, self.subset, plan).fit()
        return Support(self.subset).sized(job, size)


def _likely_size(problem: Problem, eps: float, exponent: float) -> float:
    """A fit's error is about 0.4 k^2 times the cost of one of its cells, relative to that of a single centre."""
    partition = Partition(problem.points, problem.z)
    cells = partition.grown(64)
    error = 0.4 * problem.k**2 * cells.costs.mean() / (partition.root.costs[0] + 1e-300)
    return float(max(len(cells) * (error / eps) ** exponent, 2 * problem.k))
