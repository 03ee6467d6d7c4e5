"""A bound for one centre from eigenvalues on a sphere. docs/derivations/sphere.md derives it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from corebound import checks
from corebound.adversaries._closed_form import Bound, ClosedForm
from corebound.certificate import Budget
from corebound.methods import Turn
from corebound.points import Points
from corebound.problem import Problem
from corebound.sphere import SCOPE, refusal_of
from corebound.sphere.rungs import WORTHWHILE, Pair, Rung, climb, linear_algebra

_HURRY = 8  # A rung is proved at once if no more than so many times its nominal seconds are left.


@dataclass(frozen=True)
class Sphere(ClosedForm):
    """An upper bound for one centre in any dimension, mostly within twice the error.

    Both sets are lifted to a sphere, where a distance is a cubic less squares of kernels, and each part of the
    difference of costs is bounded by an eigenvalue. A large input is dealt into blocks, so time is linear in n. Blocks
    grow, and kernels are added, only as far as the gap or `eps` needs and as is worth the work, which `effort` scales.
    """

    effort: float = 1.0
    scope = SCOPE

    def __post_init__(self) -> None:
        checks.real("effort", self.effort, 0, 1e6)

    def refusal(self, problem: Problem) -> str | None:
        return refusal_of(problem)

    def turn(self, problem: Problem) -> Turn | None:
        return Turn(25, 0.9)

    def prove(self, problem: Problem, summary: Points, budget: Budget) -> Bound:
        best, level = Bound(math.inf), budget.level(budget.known[0])
        if budget.remaining <= 0:
            return best
        with suppress(TimeoutError, OverflowError), linear_algebra():
            pair = Pair(problem.points, summary, problem.z, budget.deadline)
            for rung in _to_prove(climb(pair, budget, self.effort * WORTHWHILE), budget, level):
                if rung.estimate < best.upper:
                    best = min(best, Bound(*rung.proof()), key=lambda bound: bound.upper)
                    budget.report(budget.known[0], best.upper)
                if best.upper <= level:
                    break
        return best


def _to_prove(rungs: Iterator[Rung], budget: Budget, level: float) -> Iterator[Rung]:
    """At once those that may settle the question, or be the last for which there is time. Then the best of the rest."""
    waiting = []
    for rung in rungs:
        if rung.estimate <= level or budget.remaining < _HURRY * max(rung.seconds, 1):
            yield rung
        else:
            waiting.append(rung)
    yield from waiting[::-1]
