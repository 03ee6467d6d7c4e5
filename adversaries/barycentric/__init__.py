"""A bound of second order for any number of centres. docs/derivations/barycentric.md derives it."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from corebound.adversaries._closed_form import Bound, ClosedForm
from corebound.adversaries.barycentric.edges import joined, nearest, neighbours, wedges
from corebound.adversaries.barycentric.inequality import Targets, highest_ratio, lowest_ratio
from corebound.adversaries.barycentric.sides import Proof, Setting, effort_for, proofs
from corebound.certificate import Budget, Evidence, Finding, Stop
from corebound.checks import Ints
from corebound.methods import Turn
from corebound.numerics import clock
from corebound.numerics.rounding import UNDERFLOW
from corebound.numerics.scaling import scale_below
from corebound.numerics.threads import serial_blas
from corebound.points import Points
from corebound.problem import Problem, Scope
from corebound.solvers.floor import Floor, best_floor, named
from corebound.solvers.floor.boxes import MOST_D
from corebound.solvers.floor.corners import Corners, corners_of, levels_for
from corebound.solvers.local_search import rough_centres
from corebound.solvers.nearby import nearby
from corebound.two_sides import bound_of, weight_unit

_LIGHTEST = 2.0**-100  # Of a weight, over the heaviest. With lighter ones a quotient could magnify underflow.
_MOST_SOURCES = 1_500_000
_PASSES = 25  # No proof takes less time than so many copies of the input.
_BLUR = {1: 0.1, 2: 0.1, 3: 0.2}  # The variance that corners may add, over that about the summary's points.
_ABOVE, _BELOW = {1: 4, 2: 5, 3: 6}, {1: 2, 2: 3, 3: 4}  # Nearest summary points to join, by dimension.
_EDGES = 2_000_000  # In more dimensions, each point is joined to three to six, for about this many edges at most.


@dataclass(frozen=True)
class Barycentric(ClosedForm):
    """An upper bound for any k with z = 1 or 2, within a few times the error, from plans that share out each set.

    A point that is shared among those around it changes any cost only by the variance of its shares, and not by their
    distance. The summary can come from anywhere, but must have no negative weight. With z=1 in more than three
    dimensions the bound is of first order only.
    """

    scope = Scope(z=(1, 2))

    def turn(self, problem: Problem) -> Turn | None:
        return Turn(25, 0.85) if problem.k > 1 else None

    def attack(self, problem: Problem, summary: Points, budget: Budget) -> Finding:
        if budget.witness:
            return super().attack(problem, summary, budget)
        bound = self.prove(problem, summary, budget)
        stopped: Stop = "exhausted" if budget.remaining > 0 else "time_limit"
        return Finding(summary.coords[:1], bound.upper, stopped, evidence=bound.evidence)

    def prove(self, problem: Problem, summary: Points, budget: Budget) -> Bound:
        with serial_blas, suppress(TimeoutError):
            if (pair := _Pair.of(problem, summary, budget)) is not None:
                return pair.bound(budget.level(budget.known[0]))
        return Bound(math.inf)


@dataclass(frozen=True)
class _Pair:
    """Both sets, in units where coordinates and weights are under 1."""

    points: Points
    summary: Points
    setting: Setting
    evidence: Evidence

    @classmethod
    def of(cls, problem: Problem, summary: Points, budget: Budget) -> "_Pair | None":
        """None where the method does not apply, or would take too long."""
        sets, k, z = (problem.points, summary), problem.k, problem.z
        length = scale_below(0, *sets[0].box, *summary.box)
        weight = weight_unit(*sets)
        if min(each.weight_range[0] for each in sets) * weight < _LIGHTEST:
            return None
        if problem.d > MOST_D and sets[0].n > _MOST_SOURCES:
            return None
        started, work = clock.now(), min(budget.work / 20, 1)
        points, summary = (Points(each.coords * length, each.weights * weight) for each in sets)
        if budget.remaining < _PASSES * (clock.now() - started):  # The time is better left to a cheaper proof.
            return None
        found = best_floor(problem, budget.share(1 / 3).deadline, effort_for(work), checkable=True)
        floor = Floor(found.radius * length).cost(Problem(points, k, z))
        if not floor > UNDERFLOW**0.75:
            return None
        centres, cost = rough_centres(points, k, z, budget.deadline)
        setting = Setting(k, z, floor, centres, cost, work, budget.deadline)
        return cls(points, summary, setting, {**named("floor", found.evidence), "scale": np.array(length)})

    def bound(self, enough: float) -> Bound:
        """It stops at an error of `enough`. The side that is usually the lesser only has to come under the other."""
        points, summary = self.points, self.summary
        route = (_Shared if points.d <= MOST_D else _Direct)(points, summary, self.setting)
        over, above_evidence = self._over(route, enough)
        if over == math.inf:
            return Bound(math.inf)
        under, below_evidence = self._under(route, max(enough, over))
        evidence = {**self.evidence, **named("over", above_evidence), **named("under", below_evidence)}
        return Bound(*bound_of(points, summary, over, under, named("barycentric", evidence)))

    def _over(self, route: "_Shared | _Direct", enough: float) -> tuple[float, Evidence]:
        """By how much the summary can overstate a cost. The input, or corners around it, are the sources."""
        points, summary, setting = self.points, self.summary, self.setting
        sources, evidence = route.sources()
        if len(sources.weights) > _MOST_SOURCES:
            return math.inf, {}
        edges = route.above(sources)
        setting = replace(setting, deadline=Budget(deadline=setting.deadline).share(3 / 4).deadline)
        wanted = (1 + enough) * points.total / summary.total - 1
        found = proofs(setting, sources, _singles(summary), edges, wanted, careful=True)
        error, best = _least(found, lambda p: highest_ratio(p.t, p.deficit, setting.floor) - 1, enough, math.inf)
        return error, {**evidence, **best}

    def _under(self, route: "_Shared | _Direct", enough: float) -> tuple[float, Evidence]:
        """By how much it can understate one. The summary's points are the sources, for groups of the input's."""
        points, summary, setting = self.points, self.summary, self.setting
        if enough >= 1:
            return 1.0, {}
        labels, groups = route.groups()
        heads, tails = route.below(groups)
        wanted = summary.total / points.total / (1 - enough) - 1
        found = proofs(setting, _whole(summary), groups, (tails, heads), wanted, careful=False)
        error, best = _least(
            found, lambda p: 1 - lowest_ratio(p.t, p.deficit, setting.floor, groups, setting.z), enough, 1.0
        )
        return error, {"labels": labels.astype(np.int32), **best}


class _Shared:
    """In up to three dimensions, fewer points stand for the input: corners as sources, and groups as targets."""

    def __init__(self, points: Points, summary: Points, setting: Setting) -> None:
        self.points, self.summary, self.z, self.deadline = points, summary, setting.z, setting.deadline
        self.lengths, self.rows = nearest(points.coords, summary.coords, 2, setting.deadline)

    def sources(self) -> tuple[Corners, Evidence]:
        points, share = self.points, _BLUR[self.points.d] / (1 if self.z == 2 else 1.5)
        levels = levels_for(self.rows[:, 0], points.weights, self.lengths[:, 0], points.d, share)
        return corners_of(points.coords, points.weights, levels), {"levels": levels}

    def above(self, sources: Corners) -> tuple[Ints, Ints]:
        return joined(sources.coords, self.summary.coords, _ABOVE[self.points.d], self.points.d > 1, self.deadline)

    def groups(self) -> tuple[Ints, Targets]:
        labels = wedges(self.rows, self.lengths)
        return labels, Targets.of(self.points.coords, self.points.weights, labels)

    def below(self, groups: Targets) -> tuple[Ints, Ints]:
        return joined(groups.coords, self.summary.coords, _BELOW[self.points.d], False, self.deadline)


class _Direct:
    """In more dimensions each point stands for itself, and one search for neighbours serves both sides."""

    def __init__(self, points: Points, summary: Points, setting: Setting) -> None:
        self.points, self.summary, self.deadline = points, summary, setting.deadline
        self.rows = nearby(points.coords, summary.coords, min(max(_EDGES // points.n, 3), 6), setting.deadline)

    def sources(self) -> tuple[Corners, Evidence]:
        return _whole(self.points), {}

    def above(self, sources: Corners) -> tuple[Ints, Ints]:
        return neighbours(sources.coords, self.summary.coords, self.rows, self.deadline)

    def groups(self) -> tuple[Ints, Targets]:
        return np.arange(self.points.n), _singles(self.points)

    def below(self, groups: Targets) -> tuple[Ints, Ints]:
        return neighbours(groups.coords, self.summary.coords, self.rows[:, :3], self.deadline)


def _singles(points: Points) -> Targets:
    return Targets(points.coords, points.weights, np.zeros(points.n), np.zeros(points.n))


def _whole(points: Points) -> Corners:
    return Corners(points.coords, points.weights, np.zeros(points.n), 0)


def _least(
    found: Iterator[Proof], error: Callable[[Proof], float], enough: float, least: float
) -> tuple[float, Evidence]:
    """The least error of the proofs that come in time, until one is good enough."""
    evidence: Evidence = {}
    with suppress(TimeoutError):
        for proof in found:
            if (value := error(proof)) < least:
                least, evidence = value, proof.evidence
            if least <= 0.9999 * enough:
                break
    return least, evidence
