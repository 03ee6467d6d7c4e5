"""The branch-and-bound loop over both signs of the error."""

import math

import numpy as np

from corebound.adversaries._worst_query import WorstQuery
from corebound.adversaries.chain import knots
from corebound.adversaries.chain.cover import reach
from corebound.adversaries.chain.inequality import Claim
from corebound.adversaries.chain.mesh import Mesh
from corebound.adversaries.chain.open_intervals import Front
from corebound.adversaries.chain.witness import improve, survey
from corebound.certificate import Budget, Finding, Stop
from corebound.checks import Floats
from corebound.numerics import clock
from corebound.numerics.threads import at_most_threads, in_chunks, thread_count
from corebound.points import Points
from corebound.problem import Problem

_LEAST_GAP, _LEAST_LEVEL, _MOST_LEVEL = 1e-11, 2.0**-56, 2.0**100
_CROWD, _EFFORT = 2000, 16_000  # Pairs.
_GRACE = 0.5  # Seconds past the deadline, for proving a wider bound.


class ChainSearch(WorstQuery):
    """The worst query found, and the queries still open. The error of any other is at most `proved`."""

    def __init__(self, problem: Problem, summary: Points, budget: Budget) -> None:
        super().__init__(problem, summary)
        self.k, self.budget = problem.k, budget
        self.offer(_quantiles(self.duel.summary.x, self.k))
        cuts = self._first_cuts()
        self.mesh = Mesh(self.duel, np.append(cuts, knots.peaks_after(self.duel, np.unique(self.duel.summary.x))))
        self.coarse = np.zeros(self.mesh.x.size, bool)  # By vertex.
        self.fronts = {sign: Front(self.duel, cuts, self.k) for sign in (-1.0, 1.0)}

    def prune(self, level: float) -> bool:
        """Drop the queries whose error is proved to be at most `level`, and look for a worse one among the rest.

        False if rounding or overflow leaves no hope of a proof.
        """
        self.proved = max(self.proved, level)
        claims = [Claim(self.duel, sign, level) for sign in self.fronts]
        sizes = [(len(front.cover.pairs), len(front) * self.k + len(self.coarse)) for front in self.fronts.values()]
        self.work += sum(5e-4 + 2e-7 * pairs + 5e-8 * states for pairs, states in sizes)
        # In a small round the second sign starts from the first's query. A large one would leave cores idle.
        paths = self._side_by_side(claims) if min(sizes)[0] > _CROWD else map(self._prune, claims)
        for claim, path in zip(claims, paths, strict=True):
            front = self.fronts[claim.sign]
            if path is None or (len(front) and not self.offer(path)):
                return False
            if not len(front):
                del self.fronts[claim.sign]
            elif len(front.cover.pairs) > max(_CROWD, len(front) ** 2 / 8):
                self._survey(claim, front)
        return True

    def _side_by_side(self, claims: list[Claim]) -> list[Floats | None]:
        threads = thread_count()

        def job(one: slice) -> Floats | None:
            with at_most_threads(threads):
                return self._prune(claims[one.start])

        return list(in_chunks(job, len(claims), math.inf))

    def _prune(self, claim: Claim) -> Floats | None:
        """Prune one sign, and return a query near its highest bound. None on overflow."""
        front = self.fronts[claim.sign]
        path = front.prune(claim, self.mesh.polygons(claim), self.coarse)
        if path is None or not len(front):
            return path
        ends, pairs, _ = front.cover
        # To put one midpoint on a cusp, its neighbours must be free to leave their intervals.
        widths = 8 * np.diff(ends[np.searchsorted(ends[:, 1], path).clip(max=len(ends) - 1)])
        return improve(claim._replace(level=self.lower), path, widths, min(len(pairs), _EFFORT))

    def _survey(self, claim: Claim, front: Front) -> None:
        """Where little falls, the claim may be false far from its highest bound. This is Dinkelbach's iteration."""
        ends, pairs, _ = front.cover
        for _ in range(30):
            lower = self.lower
            self.offer(survey(claim._replace(level=lower), ends, front.live, min(len(pairs), _EFFORT)))
            if self.lower <= 1.01 * lower:
                break

    def refine(self) -> bool:
        """Split the loosest intervals of each sign. False if a sign could make no progress."""
        split = [front.refine() for front in self.fronts.values()]
        finer = knots.refine(self.mesh, self.coarse)
        self.coarse = np.zeros(self.mesh.x.size, bool)
        return finer or all(split)

    def finish(self) -> Finding:
        """Close the search at the budget's level. Where that is out of reach, raise the level until it closes."""
        budget, margin, growth, lap = self.budget, 0.0, 2.0, 0.0
        stopped: Stop = "gap"
        while self.fronts:
            if budget.settled(self.lower, math.inf):
                return self.finding(math.inf, "decided")
            started, work, lower = clock.now(), self.work, self.lower
            level = max(self._level(), self.proved, lower + margin)
            left = self.left(budget)
            if level > _MOST_LEVEL or (left + _GRACE < 0 and lap > 0.02):
                return self.finding(math.inf, "time_limit" if left < 0 else "rounding")
            if not self.prune(level):
                return self.finding(math.inf, "rounding")
            lap = self.work - work
            budget.report(self.lower, math.inf)
            late = budget.remaining < 3 * (clock.now() - started) or budget.work - self.work < 3 * lap
            stuck = not self.refine() and self._level() <= level
            if self.fronts and (late or stuck):
                stopped = "time_limit" if late else "exhausted" if lap > 0.1 else "rounding"
                margin, growth = growth * max(level - lower, _LEAST_LEVEL), growth * (1.25 if stuck else 1)
        return self.finding(self.proved, stopped)

    def _level(self) -> float:
        return max(self.budget.level(self.lower), self.lower * (1 + _LEAST_GAP), _LEAST_LEVEL)

    def _first_cuts(self) -> Floats:
        """A coarse partition of the range that holds every centre that matters."""
        duel = self.duel
        width = duel.high - duel.low
        widths, self.proved = reach(duel, self.proved, self._level() - self.proved)
        outside = width * np.geomspace(widths, 1, math.ceil(2 * math.log2(widths)) + 3 if duel.full.z == 2 else 1)
        count = min(2 * self.k + 4, 48)
        inside = [_quantiles(duel.summary.x, count), _quantiles(duel.full.x, 4)]
        marks = np.array([duel.low, duel.full.anchor, duel.high])
        return np.unique(np.concatenate([*inside, marks, duel.low - outside, duel.high + outside]))


def _quantiles(values: Floats, count: int) -> Floats:
    picked: Floats = values[(2 * np.arange(count) + 1) * len(values) // (2 * count)]
    return picked
