"""Summaries in levels, merged and reduced so that their proved errors compose.

A union errs by no more than its worst part, and a reduction of error e turns an error u into (1 + u)(1 + e) - 1. Level
h may err by eps/4 * h/(h + 1), so no depth passes eps/4, and one last reduction spends all that is left of eps. In
high dimension the levels get more.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise, zip_longest

import numpy as np

from corebound import checks
from corebound.algorithms._cells import Partition
from corebound.algorithms.auto import Auto
from corebound.algorithms.balanced import Balanced
from corebound.algorithms.balanced.groups import Grouping
from corebound.algorithms.buckets import Buckets
from corebound.algorithms.lifted import LEAST_D, Lifted
from corebound.algorithms.merge_reduce import cells, runs
from corebound.algorithms.minimum_link import MinimumLink
from corebound.algorithms.support import Support
from corebound.certificate import Budget, Certificate
from corebound.errors import InputError, UnprovedError, UnsupportedError
from corebound.methods import Construction
from corebound.numerics import clock
from corebound.numerics.rounding import rounded_down, rounded_up
from corebound.points import Points
from corebound.problem import Problem
from corebound.size_search import Certifier, Job

_CHUNK_VALUES, _LEAST_CHUNK = 1_000_000, 4096
_GROWTH, _PAIR_GROWTH, _CELL_GROWTH = 16, 64, 128  # Working summaries' sizes over the final one.
_PLANNED_GROWTH, _PLANNED_SIZE, _ENOUGH, _USEFUL = 8, 4096, 0.7, 0.15

Working = tuple[Points, float, str | None]  # A working summary, a bound on its error, and what proved that.


@dataclass(frozen=True)
class ReductionPlan:
    """What a tree is to deliver, and with what. `time_limit` is for each reduction, and `deadline` for them all."""

    base: Construction
    k: int
    z: float
    size: int | None
    eps: float | None
    chunk: int | None
    seed: int
    time_limit: float
    certifier: Certifier
    deadline: float = math.inf
    measured: bool = True  # Whether reductions to a size are certified.

    def __post_init__(self) -> None:
        if (self.size is None) == (self.eps is None):
            raise InputError("give exactly one of size and eps")
        if self.base.signed:
            raise UnsupportedError(f"{self.base.name} gives negative weights, so its summaries cannot be reduced again")

    def rows(self, d: int) -> int:
        """How many points a level gathers before it is reduced."""
        return max(self.chunk or max(_CHUNK_VALUES // d, _LEAST_CHUNK), 4 * (self.size or 0))

    def allowance(self, height: int, d: int) -> float:
        """The error that the level at this height may have."""
        if self.eps is None:
            return math.inf
        if d >= LEAST_D and (self.k, self.z) != (1, 2):  # Here a size or a proof grows as 1 / error**2, or faster.
            return 0.8 * self.eps * (1 - 0.5**height)
        return self.eps / 4 * height / (height + 1)

    def budget(self, gap: float, seed: int) -> Budget:
        """For measuring a reduction. Its error stays with the stream for good, so no clock may cut the proof short."""
        return Budget(gap, self.deadline, seed, work=self.time_limit)

    def job(self, points: Points, seed: int) -> Job:
        problem = Problem(points, self.k, self.z)
        self.base.require(problem)
        # A summary that the clock cut short would make a sized stream's bound depend on the machine's load.
        limit = math.inf if self.eps is None else clock.now() + self.time_limit
        return Job(problem, seed, min(limit, self.deadline), self.certifier)


@dataclass(frozen=True)
class Level:
    """Parts of positive weight, `n` points in all, whose union errs by at most `upper`."""

    parts: tuple[Points, ...] = ()
    n: int = 0
    upper: float = 0.0
    provers: frozenset[str] = frozenset()  # All that `upper` rests on.

    def __add__(self, other: "Level") -> "Level":
        upper, provers = max(self.upper, other.upper), self.provers | other.provers
        return Level(self.parts + other.parts, self.n + other.n, upper, provers)


@dataclass(frozen=True)
class Tree:
    """Level 0 holds input points, and each later one summaries of the one before.

    A tree never changes, so a reduction that fails or is interrupted loses nothing, and trees can share their parts.
    """

    plan: ReductionPlan
    levels: tuple[Level, ...] = (Level(),)

    def added(self, points: Points) -> "Tree":
        """The tree with these points of positive weight too."""
        tree, pieces = self, max(1, points.n // self.plan.rows(points.d))
        for start, stop in pairwise(points.n * piece // pieces for piece in range(pieces + 1)):
            first = tree.levels[0]
            parts = [*first.parts, points if pieces == 1 else _slice(points, start, stop)]
            while len(parts) > 1 and parts[-2].n <= min(parts[-1].n, _LEAST_CHUNK):  # Keeps tiny updates cheap.
                parts[-2:] = [union(parts[-2:])]
            tree = Tree(self.plan, (Level(tuple(parts), first.n + stop - start), *tree.levels[1:])).carried()
        return tree

    def merged(self, other: "Tree") -> "Tree":
        """The tree of both trees' points."""
        pairs = zip_longest(self.levels, other.levels, fillvalue=Level())
        return Tree(self.plan, tuple(own + theirs for own, theirs in pairs)).carried()

    def carried(self, fill: float = 1.0) -> "Tree":
        """The tree with each full level reduced into the next. For level 0, that share is full enough."""
        levels = [*self.levels, Level()]
        for height in range(len(self.levels)):
            level = levels[height]
            # A lone summary stays, however large: reducing it again with a smaller allowance would gain nothing.
            if len(level.parts) > min(height, 1) and level.n >= (1 if height else fill) * self.plan.rows(
                level.parts[0].d
            ):
                levels[height : height + 2] = Level(), levels[height + 1] + self._reduced(level, height + 1)
        return Tree(self.plan, tuple(levels if levels[-1].n else levels[:-1]))

    def finished(self) -> Points:
        """The final summary. Where errors were measured, its `proof` is against every point added."""
        plan, whole = self.plan, sum(reversed(self.levels), Level())
        if not whole.n:
            raise InputError("the stream has no points of positive weight")
        job = plan.job(union(whole.parts), plan.seed)
        summary = plan.base.construct(job, plan.size, None if plan.eps is None else left_of(plan.eps, whole.upper))
        proof = summary.proof
        if plan.eps is None and plan.measured:
            proof = job.certify(summary, plan.budget(0.02, plan.seed))
        if proof is not None:
            upper = composed(whole.upper, proof.upper)
            proved_by = " + ".join(sorted({*whole.provers, str(proof.proved_by)})) if upper < math.inf else None
            proof = replace(proof, lower=_surviving(proof.lower, whole.upper), upper=upper, proved_by=proved_by)
            if whole.provers:  # The evidence is about points that are gone.
                proof = replace(proof, stopped="exhausted", evidence={})
        return summary.labelled(rows=_traced(job.problem.points, summary), proof=proof)

    def _reduced(self, level: Level, height: int) -> Level:
        points = union(level.parts)
        # Seeded by the data, so that chunks draw independently, whichever worker takes them and whenever.
        job = self.plan.job(points, self.plan.seed + zlib.crc32(points.coords[:16].tobytes()))
        try:
            if self.plan.size is None:
                summary, error, prover = self._proved(job, left_of(self.plan.allowance(height, points.d), level.upper))
            else:
                summary, error, prover = self._sized(job, self.plan.size)
        except UnprovedError as unproved:
            raise UnprovedError(f"a stream's chunks need an error well below eps, and {unproved}") from None
        if summary.signed:
            raise UnsupportedError(f"{self.plan.base.name} gave negative weights, which cannot be reduced again")
        rows, kept = _traced(points, summary), np.flatnonzero(summary.weights)
        summary = summary.take(kept).labelled(rows=None if rows is None else rows[kept])
        return Level((summary,), summary.n, composed(level.upper, error), level.provers | {str(prover)})

    def _maker(self, problem: Problem) -> Construction:
        """The default makes only its last summary with care. Before that, any that is quick will do."""
        on_line = self.plan.base == Auto() and problem.k > 1 and not Buckets().refusal(problem)
        return Buckets() if on_line else self.plan.base

    def _proved(self, job: Job, eps: float) -> Working:
        """A working summary within eps of the job's points."""
        maker, points = self._maker(job.problem), job.problem.points
        within = cells.within if points.d > 1 else runs.within
        if maker == Auto() and cells.apply_to(job.problem) and (found := within(points, eps)):
            return *found, "means"
        if maker == Auto() and _by_plans(job.problem):
            maker = Balanced(slack=1)
        elif maker == Auto() and Auto().choice(job.problem, None) == Lifted():
            maker = Lifted(quick=True)
        summary = maker.construct(job, None, eps)
        return _working(summary, summary.proof)

    def _sized(self, job: Job, final: int) -> Working:
        """A working summary some times larger than the final one."""
        problem, points, maker = job.problem, job.problem.points, self._maker(job.problem)
        subset = maker == Auto(subset=True)
        quick = (subset or maker == Auto()) and (problem.k, problem.z) != (1, 2)  # That case is exact, and as quick.
        by_means = quick and not subset and cells.apply_to(problem)
        on_line = not subset and problem.k == problem.z == points.d == 1
        growth = _GROWTH if on_line or subset or not quick else _CELL_GROWTH if by_means else _PAIR_GROWTH
        size, enough = min(growth * final, self.plan.rows(points.d) // 4), None
        if quick and _by_plans(problem):  # A proof as good as half of the last one's will do.
            size = min(size, max(_PLANNED_GROWTH * final, _PLANNED_SIZE // (1 if points.d <= 3 else 2)))
            enough = Grouping(problem).error(final) * _ENOUGH if self.plan.measured else None
        if by_means and on_line and (found := runs.within(points, (2 / size) ** 2)):  # Makes about `size` runs.
            return *found, "means"
        if not (quick and size > 1 and points.exceeds(size)) or (subset and points.d == 1):
            summary = maker.construct(job, size, None)
        elif on_line:
            summary = MinimumLink().within(job, size**-2.0)
        elif by_means:
            return *cells.sized(points, size), "means"
        elif subset or size < _PAIR_GROWTH // 2 * final:  # So few pairs would err as much as the final summary.
            summary = Support(subset, block=256).construct(job, size, None)
        else:  # The stand-in that `fitted` would train on.
            partition = Partition(points, problem.z)
            summary = partition.summary(*partition.stand_in(partition.grown(size // 2), job.rng()))
        # In high dimension a tight floor takes most of the time, so it is spent only on a bound that can be of use.
        share = 1 / 12 if not enough else 1 / 2 if points.d > 3 and problem.z == 2 and enough < _USEFUL else 1 / 4
        budget = replace(self.plan.budget(0.5, job.seed).share(share), eps=enough, witness=False)
        if not self.plan.measured:
            return _working(summary, None)
        planned = job.certify(summary, budget, "barycentric") if _by_plans(problem) and points.d > 3 else None
        return _working(summary, planned if planned and planned.upper < math.inf else job.certify(summary, budget))


def _by_plans(problem: Problem) -> bool:
    """Whether `barycentric` is the quickest useful proof."""
    return problem.k > 1 and problem.d > 1 and not Balanced().refusal(problem)


def _working(summary: Points, proof: Certificate | None) -> Working:
    return (summary, math.inf, None) if proof is None else (summary, proof.upper, proof.proved_by)


def union(parts: Sequence[Points]) -> Points:
    """The points of all the parts, in order."""
    if len(parts) == 1:
        return parts[0].labelled()  # A twin, so that what a reduction derives from it is freed afterwards.
    weights = None if all(part.unweighted for part in parts) else np.concatenate([part.weights for part in parts])
    points = Points(np.concatenate([part.coords for part in parts]), weights)
    rows = [part.rows for part in parts if part.rows is not None]
    return points.labelled(rows=np.concatenate(rows)) if len(rows) == len(parts) else points


def composed(first: float, second: float) -> float:
    """(1 + first)(1 + second) - 1, rounded up."""
    if max(first, second) > 1e150:
        return math.inf
    return rounded_up((1 + Fraction(first)) * (1 + Fraction(second)) - 1)


def left_of(eps: float, spent: float) -> float:
    """The largest error that composes with `spent` to at most eps."""
    return checks.epsilon(rounded_down((1 + Fraction(eps)) / (1 + Fraction(spent)) - 1))


def _surviving(lower: float, spent: float) -> float:
    """The least error against the input of a query that errs by `lower` against a summary of error `spent`."""
    if spent >= 1 or lower == math.inf:
        return 0.0 if spent >= 1 else lower
    return rounded_down(max(Fraction(0), (1 + Fraction(lower)) * (1 - Fraction(spent)) - 1))


def _slice(points: Points, start: int, stop: int) -> Points:
    part = Points(points.coords[start:stop], None if points.unweighted else points.weights[start:stop])
    return part if points.rows is None else part.labelled(rows=points.rows[start:stop])


def _traced(points: Points, subset: Points) -> checks.Ints | None:
    """The input rows behind a subset of points that are input rows themselves."""
    return None if points.rows is None or subset.rows is None else points.rows[subset.rows]
