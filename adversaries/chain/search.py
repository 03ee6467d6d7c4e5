"""The branch-and-bound loop over both signs of the error."""

import math
import time

import numpy as np

from corebound.adversaries._duel import FAR, as_witness, duel_of, error_at_infinity, far_query
from corebound.adversaries.chain.claim import Claim, claim_of, skeleton_of
from corebound.adversaries.chain.front import Front
from corebound.adversaries.chain.polish import error_of, improve
from corebound.certificate import Budget, Finding, Stop
from corebound.checks import Floats
from corebound.points import Points
from corebound.problem import Problem

_LEAST_GAP, _LEAST_LEVEL, _MOST_LEVEL = 1e-11, 2.0**-56, 2.0**100
_GRACE = 0.5  # Seconds past the deadline, for proving a wider bound.


class Search:
    """The worst query found, and the queries still open. The error of any other is at most `proved`."""

    def __init__(self, problem: Problem, summary: Points, budget: Budget) -> None:
        self.duel, self.units = duel_of(problem, summary)
        self.k, self.budget = problem.k, budget
        self.skeleton = skeleton_of(self.duel)
        self.lower, self.proved = error_at_infinity(self.duel)
        self.witness = far_query(self.duel)
        self.spread = _quantiles(self.duel.summary.x, self.k)
        for sign in (-1.0, 1.0):
            self._climb(claim_of(self.duel, self.skeleton, sign, self.lower), self.spread, None)
        cuts = self._first_cuts()
        self.fronts = {sign: Front(self.duel, cuts, self.k) for sign in (-1.0, 1.0)}

    def prune(self, level: float) -> None:
        """Drop the queries whose error is proved to be at most `level`, and look for a worse one among the rest."""
        self.proved = max(self.proved, level)
        for sign, front in list(self.fronts.items()):
            claim = claim_of(self.duel, self.skeleton, sign, level)
            path = front.prune(claim)
            if len(front):
                holders = front.ends[np.searchsorted(front.ends[:, 1], path).clip(max=len(front) - 1)]
                self._climb(claim, path, (holders[:, 1] - holders[:, 0]) / 2)
            else:
                del self.fronts[sign]

    def refine(self) -> bool:
        """Split the loosest intervals of each sign. False if a sign could make no progress."""
        return all([front.refine() for front in self.fronts.values()])  # noqa: C419  Each must run.

    def finish(self) -> Finding:
        """Close the search at the budget's level. Where that is out of reach, raise the level until it closes."""
        budget, stopped, margin, growth, lap = self.budget, "gap", 0.0, 2.0, 0.0
        while self.fronts:
            if budget.settled(self.lower, math.inf):
                return self.finding(math.inf, "decided")
            started, lower = time.monotonic(), self.lower
            level = max(self._level(), self.proved, lower + margin)
            if level > _MOST_LEVEL or (budget.remaining + _GRACE < 0 and lap > 0.02):
                return self.finding(math.inf, "time_limit" if budget.remaining < 0 else "rounding")
            try:
                self.prune(level)
            except OverflowError:
                return self.finding(math.inf, "rounding")
            lap = time.monotonic() - started
            budget.report(self.lower, math.inf)
            late = budget.remaining < 3 * lap
            stuck = not self.refine() and self._level() <= level
            if self.fronts and (late or stuck):
                stopped = "time_limit" if late else "exhausted" if lap > 0.1 else "rounding"
                margin, growth = growth * max(level - lower, _LEAST_LEVEL), growth * (1.25 if stuck else 1)
        return self.finding(self.proved, stopped)

    def finding(self, upper: float, stopped: Stop) -> Finding:
        return Finding(as_witness(self.witness, self.units), upper, stopped)

    def offer(self, centres: Floats) -> float:
        """Keep these sorted centres if they are the worst so far. Returns their signed error."""
        error = error_of(self.duel, centres)
        if abs(error) > self.lower:
            self.lower, self.witness = abs(error), centres
        return error

    def _level(self) -> float:
        return max(self.budget.level(self.lower), self.lower * (1 + _LEAST_GAP), _LEAST_LEVEL)

    def _climb(self, claim: Claim, centres: Floats, steps: Floats | None) -> None:
        """Move the centres for as long as that raises the worst error found."""
        if steps is None:
            steps = np.gradient(centres) / 8 if self.k > 1 else np.zeros(1)
        self.offer(centres)
        for _ in range(8):
            lower = self.lower
            centres, steps = improve(claim._replace(level=lower), centres, steps), steps / 2
            self.offer(centres)
            if self.lower <= lower * (1 + self.budget.gap / 8):
                break

    def _first_cuts(self) -> Floats:
        """A coarse partition of the range that holds every centre that matters."""
        duel = self.duel
        width = duel.high - duel.low
        reach = [3 * width]
        if duel.full.z == 2:
            # With the nearest centre t away, every squared distance is t^2 times a factor in [1, 1 + 3 * width / t].
            masses = 4 * duel.mass_noise / duel.precision / float(duel.full.magnitudes[0])
            spare = max(self._level() - self.proved, 2 * masses / FAR)
            far = max(2 * masses / spare, 2.0)
            self.proved = (self.proved + masses / far) * (1 + 2.0**-50)
            reach = list(width * np.geomspace(1, 2 * (far + 1), math.ceil(math.log(far, 8)) + 2))
        count = min(2 * self.k + 4, 48)
        inside = [_quantiles(duel.summary.x, count), _quantiles(duel.full.x, 4), [duel.full.anchor]]
        outside = [[duel.low, duel.high], duel.low - np.array(reach), duel.high + np.array(reach)]
        return np.unique(np.concatenate(inside + outside))


def _quantiles(values: Floats, count: int) -> Floats:
    picked: Floats = values[(2 * np.arange(count) + 1) * len(values) // (2 * count)]
    return picked
