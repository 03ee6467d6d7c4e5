"""Rounds of ascents, which keep the highest peaks that they meet."""

from collections.abc import Callable
from typing import Any

import numpy as np

from corebound.adversaries._error_surface import Errors, far_query
from corebound.adversaries.gradient.starts import Starts
from corebound.certificate import Budget
from corebound.checks import Floats
from corebound.numerics.batch_costs import Frame, Landscape
from corebound.numerics.products import RoughLandscape
from corebound.points import Points
from corebound.problem import Problem
from corebound.solvers import stand_in
from corebound.solvers.ascent import Ascents, leaders
from corebound.solvers.seeding import seed_centres

# Differences of coordinates in a round, about a tenth of a second, and in all rounds.
_ROUND_WORK, _SEARCH_WORK = 1e9, 8e9
_CELL_WORK = 2e9  # Of finding the cells of a stand-in.
_TRUST = 0.05  # A stand-in that is off by more than this share of the error gives way to a larger one.
_ELITE = 8
_BLURS = 0.3, 0.01  # The first and the last. With more, the centres fall together.
_BEHIND = 0.8  # A kind of round whose fresh starts reach less than this share of the best error is not repeated.


class Search:
    """The best queries so far, highest first, and the steps that improve them."""

    def __init__(self, problem: Problem, summary: Points, budget: Budget, effort: float) -> None:
        self.problem, self.summary, self.budget, self.effort = problem, summary, budget, effort
        self.thrift = min(effort / 0.3, 1)  # Below one round, the round itself shrinks.
        self.frame = Frame.around(problem.points, summary)
        self.rng = np.random.default_rng([budget.seed, 0x6AD])
        self.peaks, self.heights, self.signs = np.empty((0, problem.k, problem.d)), np.empty(0), np.empty(0)

    def witness(self) -> Floats:
        at_infinity = abs(self.summary.total / self.problem.points.total - 1)
        if len(self.peaks) and self.heights[0] > 1.00001 * at_infinity:  # Heights may be rough.
            return self.frame.outward(self.peaks[0])
        return far_query(self.frame) if at_infinity > 1e-9 else self.summary.coords[: self.problem.k]

    def run(self) -> None:
        points, summary, k, z = self.problem.points, self.summary, self.problem.k, self.problem.z
        setting = summary, z, self.frame, self.budget.deadline
        size = min(max(32 * summary.n, 256 * k, 4096), 2**17)
        for attempt in (size, 8 * size):
            proxy = self._stand_in(attempt)
            self.exact, self.rough = Errors(Landscape, proxy, *setting), Errors(RoughLandscape, proxy, *setting)
            self.starts = Starts(proxy, summary, z, self.frame, self.rng)
            enough = (self.budget.eps or np.inf) * (1.001 if proxy is points else 1.5)
            self._explore(enough)
            errors = self._quickest()
            if proxy is not points:
                errors = Errors(type(errors.full), points, *setting)
            trusted = self._polish(errors) <= _TRUST * self.heights[0]
            if trusted or self.heights[0] > enough or 100 * errors.work(k) > self.effort * _SEARCH_WORK:
                break

    def _stand_in(self, size: int) -> Points:
        """About `size` points: far fewer than the input's, and far more accurate than the summary."""
        points, z = self.problem.points, self.problem.z
        if points.n <= 2 * size:
            return points
        if not points.exceeds(size):
            return points.distinct()
        cells = int(np.clip(_CELL_WORK / (points.n * (points.d + 2)), 16, size // 32))
        seeding = seed_centres(points, cells, z, self.rng, self.budget.deadline)
        return stand_in.matched(points, seeding, stand_in.sample(points, seeding, z, size, self.rng), self.frame)

    def _explore(self, enough: float) -> None:
        """A fresh round of each kind. Then more of those that kept up, until they idle or their work is spent."""
        k, kinds = self.problem.k, [self._raced, self._annealed][: self.problem.k]
        firsts = {}
        for kind in reversed(kinds):
            firsts[kind] = kind(False)
            self.budget.report(self.heights[0], np.inf)
            if self.heights[0] > enough:
                return
        kinds = [kind for kind in kinds if firsts[kind][0] >= _BEHIND * self.heights[0]] or kinds[:1]
        work = _SEARCH_WORK / np.mean([firsts[kind][1] for kind in kinds])
        rounds, idle = round(self.effort * np.clip(work, min(k, 2), 4 * k)), 0
        for index in range(2 * rounds - 1):
            before = self.heights[0]
            if index >= rounds - 1 and (idle >= len(kinds) or k == 1):  # Overtime lasts while there are gains.
                break
            kinds[index % len(kinds)](k > 1)
            idle = 0 if self.heights[0] > 1.005 * before else idle + 1
            self.budget.report(self.heights[0], np.inf)
            if idle >= self.effort * (1 + k) or self.heights[0] > enough:
                break

    def _raced(self, swapping: bool) -> tuple[float, float]:
        """Short ascents from many starts. Returns the height that they reached, and their work."""
        k, errors = self.problem.k, self._quickest()
        width = int(np.clip(_ROUND_WORK / (32 * errors.work(k)), 8, max(64 * self.thrift, 8)))
        fresh = width // 2 if swapping else width
        screened = self.starts.queries(fresh * (4 if k > 1 else 16), k)
        values = errors.at(screened)
        groups = [(_promising(screened, sign * values, fresh // 2, self.rng), sign) for sign in (1.0, -1.0)]
        if swapping:
            groups += [self._swaps(errors, 4 * width) for _ in range(max(width // 4, 4))]
        elif k > 1:
            groups += self._clusterings(max(width // 8, 2), steps=0)
        ascents = self._ascents(errors, groups)
        height = self._climbed(ascents, lambda: ascents.race(8, max(width // 8, 2), 20 if k > 1 else 10))
        return height, 32 * width * errors.work(k)

    def _annealed(self, swapping: bool) -> tuple[float, float]:
        """Long ascents on a surface whose ridges, where points change their centre, are smoothed less and less."""
        k, errors = self.problem.k, self.rough
        blurs = np.geomspace(*_BLURS, int(max(self.thrift * min(6 * k * self.problem.d, 120), 12)))
        work = len(blurs) * errors.work(k)
        width = 2 * int(np.clip(self.thrift * _ROUND_WORK / work, 2, min(k, 8)))
        swaps = [self._swaps(self._quickest(), 32) for _ in range(width // 4 * swapping)]
        ascents = self._ascents(errors, swaps + self._clusterings(width - 2 * len(swaps), steps=3))

        def anneal() -> None:
            live = np.arange(width)
            try:
                for step, blur in enumerate(blurs):
                    if step == len(blurs) * 2 // 3:
                        live = leaders(ascents.heights, ascents.signs, width // 2)
                    errors.full.blur = errors.summarised.blur = blur
                    ascents.climb(live, 1)
            finally:
                errors.full.blur = errors.summarised.blur = 0.0

        return self._climbed(ascents, anneal), width * work

    def _quickest(self) -> Errors[Any]:
        """The rough surface if it is the faster, and has the peaks so far at their right heights."""
        if len(self.peaks) and self.rough.work(self.problem.k) < self.exact.work(self.problem.k):
            off = np.abs(self.signs * self.rough.at(self.peaks) - self.heights).max()
            return self.rough if off < 1e-3 * self.heights[0] else self.exact
        return self.exact

    def _clusterings(self, count: int, steps: int) -> list[tuple[Floats, float]]:
        queries = self.starts.clusterings(count, self.problem.k, steps, self.budget.deadline)
        return [(queries[::2], 1.0), (queries[1::2], -1.0)]

    def _swaps(self, errors: Errors[Any], candidates: int) -> tuple[Floats, float]:
        """One of the best queries, with the best replacement and a runner-up for one of its centres."""
        parent, k = int(len(self.peaks) * self.rng.random() ** 2), self.problem.k
        kept = np.delete(self.peaks[parent], self.rng.integers(k), axis=0)
        pool = self.starts.centres(candidates * min(k, 4) // 2)
        best = np.argsort(-self.signs[parent] * errors.at(pool[:, None], kept))[[0, int(self.rng.integers(1, 8))]]
        return np.array([[*kept, centre] for centre in pool[best]]), self.signs[parent]

    def _ascents(self, errors: Errors[Any], groups: list[tuple[Floats, float]]) -> Ascents:
        queries = np.concatenate([group for group, _ in groups])
        signs = np.concatenate([np.full(len(group), sign) for group, sign in groups])
        return Ascents(errors.slopes, queries, signs, _radii(errors, queries) * self.rng.uniform(0.05, 0.4, len(signs)))

    def _climbed(self, ascents: Ascents, climb: Callable[[], None]) -> float:
        """Admit the best ascents at their exact heights, and return the greatest."""
        try:
            climb()
            best = leaders(ascents.heights, ascents.signs, _ELITE)
            heights = ascents.signs[best] * self.exact.at(ascents.peaks[best])
        except TimeoutError:
            if not len(self.peaks):
                self._admit(ascents.peaks, ascents.heights, ascents.signs)
            raise
        self._admit(ascents.peaks[best], heights, ascents.signs[best])
        return float(heights.max())

    def _polish(self, errors: Errors[Any]) -> float:
        """Climb on the whole input, in short strides. Returns how far the stand-in was off at the peaks."""
        passes = self.effort * _SEARCH_WORK / errors.work(self.problem.k)
        kept = slice(int(np.clip(passes / 8, 2, _ELITE)))
        self.peaks, self.heights, self.signs = self.peaks[kept], self.heights[kept], self.signs[kept]
        ascents = Ascents(errors.slopes, self.peaks, self.signs, 0.02 * _radii(errors, self.peaks))
        ascents.climb(np.arange(len(self.peaks)), 1)
        misled = float(np.abs(ascents.heights - self.heights).max())
        self.heights[:] = -np.inf
        try:
            ascents.race(steps=4, finalists=1, final_steps=int(np.clip(passes, 6, 30 if self.problem.k > 1 else 12)))
        finally:
            self._admit(ascents.peaks, ascents.heights, ascents.signs)
        return misled

    def _admit(self, peaks: Floats, heights: Floats, signs: Floats) -> None:
        """Keep the highest peaks, counting as one those of nearly the same height."""
        peaks, signs = np.concatenate([self.peaks, peaks]), np.concatenate([self.signs, signs])
        heights = np.concatenate([self.heights, heights])
        order = np.argsort(-heights, kind="stable")
        order = order[np.append(True, ~np.isclose(heights[order[1:]], heights[order[:-1]], rtol=2e-3, atol=0))]
        order = order[leaders(heights[order], signs[order], _ELITE)]
        self.peaks, self.heights, self.signs = peaks[order], heights[order], signs[order]


def _promising(queries: Floats, heights: Floats, count: int, rng: np.random.Generator) -> Floats:
    """The highest, and as many others from the upper half, since the highest tend to share one hill."""
    order = np.argsort(-heights)
    top = -(-count // 2)
    others = rng.choice(order[top : len(order) // 2], count - top, replace=False)
    return queries.take(np.concatenate([order[:top], others]), axis=0)


def _radii(errors: Errors[Any], queries: Floats) -> Floats:
    """The typical distance from a point to each query."""
    radii: Floats = np.fmin(errors.full.costs(queries) ** (1 / errors.full.z), 1e3)
    return radii
