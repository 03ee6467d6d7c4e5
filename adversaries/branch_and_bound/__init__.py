"""Branch and bound over boxes of queries. docs/derivations/boxes.md derives every bound."""

import math
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace

from corebound import checks
from corebound.adversaries._far_field import FarField
from corebound.adversaries._scaled_pair import Scene
from corebound.adversaries.branch_and_bound.bisectors.search import BisectorSearch
from corebound.adversaries.branch_and_bound.taylor.search import HalvingSearch
from corebound.adversaries.branch_and_bound.two_centres.search import PairSearch
from corebound.adversaries.gradient import Gradient
from corebound.certificate import Budget, Finding
from corebound.methods import Adversary, Turn
from corebound.numerics.threads import thread_count
from corebound.points import Points
from corebound.problem import Problem
from corebound.solvers.floor import radius_floor

_CLOSING, _MOST_COORDINATES = 4, 4096  # Values of k * d.
_MOST_BISECTED = 6  # Dimensions. A cell of bisectors has 2**d corners.
_POINTS_IN_A_SECOND = 2e5  # With less time than this allows, boxes may not get under 1.


@dataclass(frozen=True)
class BranchAndBound(Adversary):
    """Proves the error over boxes of centres: tight for k=1 in low dimension and for k=2 in the plane.

    It encloses both costs in each box by polynomials, from a tree of moments, so that the summary cancels the input. It
    can be stopped at any time, and takes any d, k and z, but the number of boxes grows exponentially with k * d.
    `threads` defaults to one for each core, and does not change the result.
    """

    threads: int | None = None

    def __post_init__(self) -> None:
        if self.threads is not None:
            checks.whole("threads", self.threads, most=1024)

    def refusal(self, problem: Problem) -> str | None:
        coordinates = problem.k * problem.d
        return f"needs k*d<={_MOST_COORDINATES}, not {coordinates}" if coordinates > _MOST_COORDINATES else None

    def turn(self, problem: Problem) -> Turn | None:
        if problem.k * problem.d <= _CLOSING:
            # Cut short, it may be looser than the closed forms. Those for several centres take some seconds.
            return Turn(3, 0.9 if problem.k == 1 else 0.75)
        # Boxes still close here, slowly. With more coordinates, minutes of them rarely match the closed forms.
        return Turn(40) if (problem.k, problem.d) == ((2, 3) if problem.z == 2 else (1, 5)) else None

    def attack(self, problem: Problem, summary: Points, budget: Budget) -> Finding:
        scene = Scene(problem, summary, budget.deadline)
        if not scene.tame:
            return Finding(problem.points.coords[:1])
        if problem.k * problem.d > _CLOSING or budget.remaining * _POINTS_IN_A_SECOND < problem.points.n:
            radius_floor(problem, budget.share(1 / 3).deadline)  # Open boxes fall back on it, when no time is left.
        threads = int(self.threads or thread_count())
        with ThreadPoolExecutor(threads) as pool:
            try:
                return self.search(scene, summary, budget, pool, threads)
            except TimeoutError:
                upper = FarField(scene, paired=False).anywhere(budget.deadline)
                return Finding(summary.coords[:1], upper, "time_limit")
            finally:
                scene.deadline = -math.inf  # After Ctrl-C, that ends the tasks that are still running.

    def search(self, scene: Scene, summary: Points, budget: Budget, pool: Executor, threads: int) -> Finding:
        problem, known = scene.problem, Finding(summary.coords[:1])
        if problem.k == problem.z == 2 and problem.d <= _MOST_BISECTED:
            bisected = BisectorSearch(scene, budget, pool, threads)
            known = bisected.run()
            # Its costs are differences of moments, which cancel where clusters or outliers lie very far apart.
            if known.stopped != "rounding" or known.upper <= 1.001 * bisected.lower:
                return known
        paired = problem.k == problem.d == 2 and problem.z in (1, 2)
        search = (PairSearch if paired else HalvingSearch)(scene, budget, pool, threads)
        if problem.k > 1:  # The boxes' own centres would come upon a good witness only late.
            search.offer(known.witness)
            search.offer(Gradient(effort=0.15).attack(problem, summary, budget.share(1 / 4)).witness)
        found = search.run()
        return replace(found, upper=min(found.upper, known.upper))
