"""The search: split the boxes whose bound is highest until none is above the level to be proved.

It chooses what to split, when to stop and which queries to try. No choice can make a bound false.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor
from typing import TypeVar

import numpy as np

from corebound.adversaries._far_field import FarField
from corebound.adversaries._scaled_pair import Scene
from corebound.adversaries.branch_and_bound.cover import ESTIMATE, HINTS, LOWER, NOISE, TOLERANCE, Boxes, Cover
from corebound.adversaries.branch_and_bound.taylor.bounds import Bounder
from corebound.adversaries.branch_and_bound.taylor.steering import probe
from corebound.certificate import Budget, Finding, Stop
from corebound.checks import Floats, Ints
from corebound.numerics import clock

T = TypeVar("T")

_SEEDS = 1024
_PROBES = 2  # Queries priced closely in a round.
_MEMORY = 2**28  # Bytes of waiting boxes. Past that, the better half are left with the bound that they have.
_MOST_PARTS = 2**21  # Boxes made in a round.
_TASK_SECONDS, _BRIEF_SECONDS = 0.02, 0.001  # Brief work is done sooner than it could be shared out.
_WAVE = 16  # Tasks for each thread before their size is set again.


class BoxSearch(ABC):
    """One proof. Its steps depend on neither the clock nor the number of threads, short of the deadline."""

    def __init__(self, scene: Scene, budget: Budget, pool: Executor, threads: int) -> None:
        self.scene, self.budget, self.pool, self.threads = scene, budget, pool, threads
        self.bounder, self.far = Bounder(scene), FarField(scene, paired=scene.problem.k > 1)
        self.lower, self.witness = 0.0, scene.origin[None]
        self.shortfall: Stop = "rounding"  # Why a retired box can be above the level.
        self.work, self.pace = 0.0, 3e-8 * scene.problem.k * (scene.problem.points.n + len(scene.summary.weights))
        self._seed()

    @property
    def level(self) -> float:
        """The bound to be proved. There is no use in aiming under what is retired."""
        return max(self.budget.level(self.lower), self.cover.retired)

    @property
    @abstractmethod
    def batch(self) -> int:
        """The least number of boxes to refine in a round."""

    @property
    @abstractmethod
    def part_work(self) -> float:
        """What one part counts for against the budget's work."""

    def parts(self, hints: Floats) -> Floats:
        """The most boxes that each of these is refined into."""
        return np.full(len(hints), 2.0)

    @abstractmethod
    def refined(self, boxes: Boxes) -> Boxes:
        """Smaller boxes, with their bounds, that cover all the queries in these that are not retired."""

    def run(self) -> Finding:
        self.start()
        while True:
            self._prune()
            waiting, upper = len(self.cover.boxes.uppers), self.cover.upper
            self.budget.report(self.lower, upper)
            stopped = self.budget.settled(self.lower, upper)
            if stopped is None and (not waiting or self.budget.remaining <= 0 or self.work > self.budget.work):
                stopped = "time_limit" if waiting else self.shortfall
            if stopped:
                return self.finding(upper, stopped)
            self._round()

    def finding(self, upper: float, stopped: Stop) -> Finding:
        loose = upper >= 1 and stopped not in ("gap", "decided")
        upper = min(upper, self.far.anywhere(self.budget.deadline)) if loose else upper
        return Finding(self.scene.frame.outward(self.witness), upper, stopped)

    def _seed(self) -> None:
        """Try distant queries, and centres on the summary's points, where the error has its cusps."""
        k, places = self.scene.problem.k, self.scene.summary.axes.T
        rng, count = np.random.default_rng(self.budget.seed), min(len(places), max(_SEEDS // k**2, 1))
        picks = np.stack([rng.permutation(len(places))[:count] for _ in range(k)], axis=1)
        distant = np.repeat(self.scene.distant_queries()[:, None], k, axis=1)
        self._try(distant, 1e-12)
        queries, hints = places[picks], np.zeros((count, HINTS))
        for rows, found in self.spread(lambda rows: probe(self.bounder, queries[rows], 3e-4), count):
            hints[rows] = found
        self.improve(queries, hints, 4 * _PROBES)

    def _try(self, queries: Floats, accuracy: float) -> None:
        self._record(queries, probe(self.bounder, queries, accuracy))

    def _record(self, queries: Floats, hints: Floats) -> None:
        best = np.argmax(hints[:, LOWER])
        if hints[best, LOWER] > self.lower:
            self.lower, self.witness = float(hints[best, LOWER]), queries[best].copy()

    def offer(self, witness: Floats) -> None:
        """Raise the lower end by at most k centres, in the caller's units."""
        scene = self.scene
        query = np.resize(scene.frame.inward(witness), (1, scene.problem.k, scene.problem.d))
        self._try(np.clip(query, scene.origin - scene.horizon, scene.origin + scene.horizon), 1e-7)

    def improve(self, queries: Floats, hints: Floats, count: int = _PROBES) -> None:
        """Raise the lower end by the queries that look best."""
        if not len(queries):
            return
        self._record(queries, hints)
        estimates, gap = np.abs(hints[:, ESTIMATE]), min(self.budget.gap, 0.1)
        rows = _top(estimates, count)
        rows = rows[estimates[rows] > self.lower * (1 + gap / 16)]
        if len(rows) and self.budget.remaining > 0:
            self._try(queries[rows], gap / 16 * min(float(estimates[rows].min()), 1.0))

    def start(self) -> None:
        """Begin with one box for all queries that the far field leaves open."""
        self.cover = Cover(self.far, self.far.distance_for(self.budget.level(self.lower)))
        self.cover.boxes.hints[:, TOLERANCE] = math.inf

    def _prune(self) -> None:
        """Retire the boxes that are proved, those that only rounding keeps open, and those there is no room for."""
        boxes = self.cover.boxes
        done = boxes.uppers <= np.fmax(self.lower + 4 * boxes.hints[:, NOISE], self.level)
        if sum(array.nbytes for array in boxes) > _MEMORY:
            done |= boxes.uppers <= np.median(boxes.uppers)
            self.shortfall = "exhausted"
        self.cover.boxes = self.cover.without(boxes, done)

    def _round(self) -> None:
        """Refine the boxes with the highest bounds, and a few with the worst centres, which lead to witnesses."""
        boxes = self.cover.boxes
        chosen = np.zeros(len(boxes.uppers), bool)
        highest = _top(boxes.uppers, max(self.batch, len(chosen) // 4))
        highest = highest[np.argsort(-boxes.uppers[highest], kind="stable")]
        chosen[highest[np.cumsum(self.parts(boxes.hints[highest])) <= _MOST_PARTS]] = True
        chosen[_top(np.abs(boxes.hints[:, ESTIMATE]), 16)] = True
        self.work += self.parts(boxes.hints[chosen]).sum() * self.part_work
        kept, refined = boxes.take(np.flatnonzero(~chosen)), self.refined(boxes.take(np.flatnonzero(chosen)))
        self.cover.boxes = Boxes.joined([kept, refined])

    def spread(self, job: Callable[[slice], T], count: int) -> list[tuple[slice, T]]:
        """Do a job on `count` rows, on all threads, in short tasks. Those that the deadline cuts off are left out."""

        def task(rows: slice) -> tuple[T | None, float]:
            started = clock.now()
            return job(rows) if started < self.budget.deadline else None, clock.now() - started

        done: list[tuple[slice, T]] = []
        first = 0
        while first < count:  # Each wave of tasks is timed, and sets the pace: the seconds that a row takes.
            most = max(1, min(int(_TASK_SECONDS / self.pace), self.batch))
            wave = min(count - first, _WAVE * self.threads * most)
            brief = wave * self.pace < _BRIEF_SECONDS
            size = wave if brief else math.ceil(wave / (self.threads * math.ceil(wave / (self.threads * most))))
            parts = [slice(start, min(start + size, first + wave)) for start in range(first, first + wave, size)]
            results, times = zip(*(map if brief else self.pool.map)(task, parts), strict=True)
            self.pace = max(*times, 1e-6) / size
            done += [(rows, result) for rows, result in zip(parts, results, strict=True) if result is not None]
            first += wave
        return done


def _top(values: Floats, count: int) -> Ints:
    """Where the `count` greatest values are."""
    return np.argpartition(values, -count)[-count:] if count < len(values) else np.arange(len(values))
