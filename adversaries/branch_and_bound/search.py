"""The search: split the boxes whose bound is highest until none is above the level to be proved."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corebound import clock
from corebound.adversaries._space import FarField, Scene
from corebound.adversaries.branch_and_bound.bounds import ESTIMATE, LOWER, NOISE, SIDE, TOLERANCE, UPPER, Bounder
from corebound.certificate import Budget, Finding, Stop
from corebound.checks import Floats, Ints
from corebound.jit import ROUNDOFF

_BATCH = 4096  # Boxes split in a round, unless a quarter of all is more.
_SEEDS = 1024
_PROBES = 2  # Queries priced closely in a round.
_MEMORY = 2**28  # Bytes of waiting boxes. Past that, the better half are left with the bound that they have.
_TASK_SECONDS = 0.02


class Boxes(NamedTuple):
    """Boxes of queries as `enclosure` describes them, with their verdicts."""

    centres: Floats
    halves: Floats
    verdicts: Floats

    def take(self, rows: Ints) -> "Boxes":
        return Boxes(*(array.take(rows, axis=0) for array in self))


class Search:
    """One proof. Its steps depend on neither the clock nor the number of threads, short of the deadline."""

    def __init__(self, scene: Scene, budget: Budget, pool: Executor, threads: int) -> None:
        self.scene, self.budget, self.pool, self.threads = scene, budget, pool, threads
        self.bounder, self.far = Bounder(scene), FarField(scene, paired=scene.problem.k > 1)
        self.lower, self.witness = 0.0, scene.origin[None]
        self.retired = 0.0  # The highest bound of any query that is in no waiting box.
        self.shortfall: Stop = "rounding"  # Why that can be above the level.
        self.task_size = 4
        self._seed()

    def run(self) -> Finding:
        boxes = self.root()
        while True:
            boxes = self._prune(boxes)
            upper = float(boxes.verdicts[:, UPPER].max(initial=self.retired))
            self.budget.report(self.lower, upper)
            stopped = self.budget.settled(self.lower, upper)
            if stopped is None and (not len(boxes.centres) or self.budget.remaining <= 0):
                stopped = "time_limit" if len(boxes.centres) else self.shortfall
            if stopped:
                return self.finding(upper, stopped)
            boxes = self._round(boxes)

    def finding(self, upper: float, stopped: Stop) -> Finding:
        loose = upper >= 1 and stopped not in ("gap", "decided")
        return Finding(
            self.scene.frame.outward(self.witness), min(upper, self.far.anywhere()) if loose else upper, stopped
        )

    def _seed(self) -> None:
        """Try distant queries, and centres on the summary's points, where the error has its cusps."""
        k, places = self.scene.problem.k, self.scene.summary.axes.T
        rng, count = np.random.default_rng(self.budget.seed), min(len(places), max(_SEEDS // k**2, 1))
        picks = np.stack([rng.permutation(len(places))[:count] for _ in range(k)], axis=1)
        distant = np.repeat(self.scene.distant_queries()[:, None], k, axis=1)
        self._try(distant, 1e-12)
        queries, verdicts = places[picks], np.zeros((count, 6))
        self._spread(lambda rows: self.bounder.probe(queries[rows], 3e-4), verdicts)
        self._improve(queries, verdicts, 4 * _PROBES)

    def _try(self, queries: Floats, accuracy: float) -> None:
        self._record(queries, self.bounder.probe(queries, accuracy))

    def _record(self, queries: Floats, verdicts: Floats) -> None:
        best = np.argmax(verdicts[:, LOWER])
        if verdicts[best, LOWER] > self.lower:
            self.lower, self.witness = float(verdicts[best, LOWER]), queries[best].copy()

    def _improve(self, queries: Floats, verdicts: Floats, count: int) -> None:
        """Raise the lower end by the queries that look best."""
        self._record(queries, verdicts)
        estimates, gap = np.abs(verdicts[:, ESTIMATE]), min(self.budget.gap, 0.1)
        rows = _top(estimates, count)
        rows = rows[estimates[rows] > self.lower * (1 + gap / 16)]
        if len(rows):
            self._try(queries[rows], gap / 16 * min(float(estimates[rows].min()), 1.0))

    def root(self) -> Boxes:
        """One box for all queries that the far field leaves open, with centre 0 the nearest to the origin."""
        scene = self.scene
        distance = self.far.distance_for(self.budget.level(self.lower))
        self.retired = float(self.far.beyond(np.array(distance)))
        # A centre more than twice the radius farther out than centre 0 serves nothing, and may as well be on it.
        halves = np.full((1, scene.problem.k, scene.problem.d), 2 * (distance + scene.radius) * (1 + scene.fuzz))
        halves[0, 0] = distance
        verdicts = np.zeros((1, 6))
        verdicts[0, [UPPER, TOLERANCE]] = math.inf
        return Boxes(np.broadcast_to(scene.origin, halves.shape).copy(), halves, verdicts)

    def _prune(self, boxes: Boxes) -> Boxes:
        """Retire the boxes that are proved, those that only rounding keeps open, and those there is no room for."""
        uppers, level = boxes.verdicts[:, UPPER], max(self.budget.level(self.lower), self.retired)
        done = (uppers <= level) | (uppers <= self.lower + 4 * boxes.verdicts[:, NOISE]) | (boxes.verdicts[:, SIDE] < 0)
        if sum(array.nbytes for array in boxes) > _MEMORY:
            done |= uppers <= np.median(uppers)
            self.shortfall = "exhausted"
        self.retired = float(uppers[done].max(initial=self.retired))
        return boxes.take(np.flatnonzero(~done))

    def _round(self, boxes: Boxes) -> Boxes:
        """Split the boxes with the highest bounds, and a few with the worst centres, which lead to witnesses."""
        count = len(boxes.centres)
        chosen = np.zeros(count, bool)
        batch = max(4 * _BATCH // max(boxes.centres[0].size, 4), count // 4)
        chosen[_top(boxes.verdicts[:, UPPER], batch)] = True
        chosen[_top(np.abs(boxes.verdicts[:, ESTIMATE]), 16)] = True
        children = self._split(boxes.take(np.flatnonzero(chosen)))
        self.judge(children)
        return Boxes(*map(np.concatenate, zip(boxes.take(np.flatnonzero(~chosen)), children, strict=True)))

    def judge(self, boxes: Boxes, accuracy: float = 0.0) -> None:
        """Tighten these boxes' verdicts in place, and look among their centres for a witness."""
        centres, halves, verdicts = boxes
        level, tolerances = self.budget.level(self.lower), verdicts[:, TOLERANCE].copy()

        def part(rows: slice) -> Floats:
            fresh = self.bounder.judge(centres[rows], halves[rows], tolerances[rows], level, accuracy)
            fresh[:, UPPER] = np.minimum(fresh[:, UPPER], verdicts[rows, UPPER])
            return fresh

        if len(centres):
            self._spread(part, verdicts)
            self._improve(centres, verdicts, _PROBES)

    def _split(self, boxes: Boxes) -> Boxes:
        """Both halves of each box, with its verdict, screened."""
        centres, halves, verdicts = (np.repeat(array, 2, axis=0) for array in boxes)
        rows = np.arange(len(centres))
        j, axis = np.divmod(verdicts[:, SIDE].astype(np.int64), centres.shape[2])
        halves[rows, j, axis] /= 2
        step = halves[rows, j, axis] * (1 - 2 * (rows % 2))
        moved = (j[:, None] == 0) | (j[:, None] == np.arange(centres.shape[1]))
        centres[rows, :, axis] += moved * step[:, None]
        # Widen by what the new centres were rounded by. A side that this keeps from shrinking ends the box.
        rounding = 4 * ROUNDOFF * (np.abs(centres[rows, :, axis]) + halves[rows, :, axis])
        rounding[:, 1:] += rounding[:, :1]
        halves[rows, :, axis] += rounding
        stuck = np.abs(step) <= np.maximum(4 * rounding[rows, j], 2.0**-100)
        return self.screen(Boxes(centres, halves, verdicts), stuck)

    def screen(self, boxes: Boxes, stuck: NDArray[np.bool_] | bool = False) -> Boxes:
        """Those that neither symmetry nor the far field settles. Boxes that are `stuck` retire with their bound."""
        centres, halves, verdicts = boxes
        offsets = centres[:, 0] - self.scene.origin
        clear = np.maximum(np.abs(offsets) * (1 - self.scene.fuzz) - halves[:, 0], 0)
        distances = np.sqrt(np.einsum("ij,ij->i", clear, clear)) * (1 - self.scene.fuzz)
        uppers = verdicts[:, UPPER] = np.minimum(verdicts[:, UPPER], self.far.beyond(distances))
        wanted = _ordered(offsets, centres, halves)
        done = wanted & (stuck | (uppers <= self.budget.level(self.lower)))
        self.retired = float(uppers[done].max(initial=self.retired))
        return boxes.take(np.flatnonzero(wanted & ~done))

    def _spread(self, judge: Callable[[slice], Floats], verdicts: Floats) -> None:
        """Fill in verdicts on all threads, in short tasks. Those that the deadline cuts off stay as they are."""
        count = len(verdicts)
        tasks = self.threads * math.ceil(count / (self.threads * self.task_size))
        size = math.ceil(count / tasks)

        def task(start: int) -> float:
            started = clock.now()
            if started < self.budget.deadline:
                verdicts[start : start + size] = judge(slice(start, start + size))
            return clock.now() - started

        brief = count * 100 < self.task_size  # Waking the threads would take longer.
        size = count if brief else size
        slowest = max((map if brief else self.pool.map)(task, range(0, count, size)))
        self.task_size = max(1, min(int(size * _TASK_SECONDS / max(slowest, 1e-6)), 4096))


def _top(values: Floats, count: int) -> Ints:
    """Where the `count` greatest values are."""
    return np.argpartition(values, -count)[-count:] if count < len(values) else np.arange(len(values))


def _ordered(offsets: Floats, centres: Floats, halves: Floats) -> NDArray[np.bool_]:
    """Whether each box may hold a query whose centre 0, at `offsets` from the origin, is the nearest to it."""
    apart, first, shared, alone = centres[:, 1:] - centres[:, :1], offsets[:, None], halves[:, :1], halves[:, 1:]
    # On each axis, (c + e)**2 - c**2 is convex in e and linear in c, so it is greatest at a corner.
    gains = [e * (2 * first + e) + 2 * np.abs(e) * shared for e in (apart - alone, apart + alone)]
    rounding = 2.0**-36 * (np.abs(apart) + alone) * (np.abs(apart) + alone + np.abs(first) + shared)
    ordered: NDArray[np.bool_] = ((np.maximum(*gains) + rounding).sum(axis=2) >= -(2.0**-1000)).all(axis=1)
    return ordered
