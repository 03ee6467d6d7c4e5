"""A bound for any k from the cost of moving one set onto the other. docs/derivations/transport.md derives it."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from corebound.adversaries._closed_form import Bound, ClosedForm
from corebound.certificate import Budget
from corebound.checks import Floats, Ints
from corebound.methods import Turn
from corebound.numerics.jit import kernel
from corebound.numerics.rounding import TINY, relative
from corebound.numerics.scaling import scale_below
from corebound.points import Points
from corebound.problem import Problem
from corebound.solvers.floor import radius_floor
from corebound.solvers.seeding import assign

_ROUNDS = 256


class Moves(NamedTuple):
    """A plan: the rows from and to which each mass is moved."""

    sources: Ints
    targets: Ints
    masses: Floats


@dataclass(frozen=True)
class Transport(ClosedForm):
    """An upper bound for any d, k and z, loose but nearly always finite, from a plan that moves P onto the summary.

    Moving weight changes the z-th root of a cost by at most the z-th root of the plan's own cost. That is divided by
    a proved floor on the optimum. The plan is greedy, and takes a small multiple of n * m distances.
    """

    def turn(self, problem: Problem) -> Turn | None:
        return Turn(30)

    def prepare(self, problem: Problem, budget: Budget) -> None:
        radius_floor(problem, budget.share(1 / 3).deadline)

    def prove(self, problem: Problem, summary: Points, budget: Budget) -> Bound:
        if budget.known[1] < math.inf:  # No plan is cheaper than moving each point to its nearest.
            some = problem.points.take(np.arange(0, problem.points.n, 1 + problem.points.n // 1000))
            typical = np.average(assign(some.coords, summary.coords)[1], weights=some.weights)
            if typical > 2 * budget.known[1] * radius_floor(problem, budget.share(1 / 2).deadline):
                return Bound(math.inf)
        return Bound(self.bound(problem, summary, budget))

    def bound(self, problem: Problem, summary: Points, budget: Budget) -> float:
        radius = radius_floor(problem, budget.share(1 / 2).deadline)
        if radius == 0 or max(map(abs, summary.weight_range)) / problem.points.total > 1e100:
            return math.inf
        plan = greedy_plan(*_difference(problem.points, summary), budget.deadline)
        return bound_from(plan, problem, summary, radius)


def _difference(points: Points, summary: Points) -> tuple[Floats, Floats]:
    """Both sets' rows, and the summary's weights less the input's at the same total, over the input's total."""
    excess = np.concatenate(
        [-summary.total / points.total * (points.weights / points.total), summary.weights / points.total]
    )
    return np.concatenate([points.coords, summary.coords]), excess


def bound_from(plan: Moves, problem: Problem, summary: Points, radius: float) -> float:
    """At least the error, from any plan and from a `radius_floor`."""
    points, z = problem.points, problem.z
    ratio, shares, (coords, excess) = (
        summary.total / points.total,
        points.weights / points.total,
        _difference(points, summary),
    )
    # With the input's weight as the unit, the error is ratio - 1 plus the cost of `excess` over the input's cost.
    valid = (excess[plan.sources] < 0) & (excess[plan.targets] > 0) & (plan.masses > 0)
    sources, targets, moved = plan.sources[valid], plan.targets[valid], plan.masses[valid]
    unplanned = _unplanned(excess, sources, targets, moved) + 4 * (1 + abs(ratio)) * TINY

    slack = 1 + relative(8 * (len(coords) + len(moved) + z * problem.d + 1000))  # Covers any one step below.
    scale = scale_below(490, *points.box, *summary.box)  # The widest range in which no square overflows.
    coords *= scale
    mean = np.einsum("i,ij->j", shares, points.coords) * scale

    def norm(masses: Floats, steps: Floats) -> np.float64:
        """At least (sum of mass * |step|**z / the input's cost) ** (1 / z), whatever the query."""
        lengths = (np.sqrt(np.einsum("ij,ij->i", steps, steps)) + 2.0**-500) / scale + TINY
        powers = np.maximum((lengths / radius) ** z, 1e-300)
        return np.float64(((masses + TINY) * powers + TINY).sum() ** (1 / z) * slack)

    def cost_share(masses: Floats) -> np.float64:
        """At least the cost of these masses over the input's. They and the input both go by way of its mean."""
        return np.float64(((norm(masses, offsets) + masses.sum() ** (1 / z) * reach) * slack) ** z)

    with np.errstate(over="ignore", invalid="ignore"):
        change = norm(moved, coords[sources] - coords[targets])
        offsets = np.subtract(coords, mean, out=coords)
        reach = 1 + norm(shares, offsets[: points.n])
        rest = cost_share(unplanned)
        if z != 1:
            # What the plan moves lies within ratio * input, the negative weights and what is unplanned.
            negative = np.concatenate([np.zeros(points.n), np.maximum(-excess[points.n :], 0)])
            carried = (max(ratio, 0) + cost_share(negative) + 2 * rest) * slack
            change = ((carried ** (1 / z) + change) * slack) ** z - carried
        upper = float((abs(ratio - 1) + change + rest) * slack)
    return upper if upper < math.inf else math.inf


def greedy_plan(coords: Floats, excess: Floats, deadline: float) -> Moves:
    """Moves from points of negative excess to those of positive.

    In each round, every source offers what it has left to the nearest target with room, which takes the nearest first.
    """
    left = np.abs(excess)
    sources, targets = np.flatnonzero(excess < 0), np.flatnonzero(excess > 0)
    moves = [(sources[:0], targets[:0], left[:0])]
    allowed = 8 * len(sources) * len(targets) + 1e9 / coords.shape[1]
    with suppress(TimeoutError):
        while len(sources) and len(targets) and len(moves) <= _ROUNDS and allowed > 0:
            allowed -= len(sources) * (len(targets) + 100)
            nearest, lengths = assign(coords.take(sources, axis=0), coords[targets], deadline)
            order = np.argsort(lengths)
            starts, ends = sources[order], targets[nearest[order]]
            moved = _fill(starts, ends, left)
            made = np.flatnonzero(moved)
            moves.append((starts[made], ends[made], moved[made]))
            sources, targets = sources[left[sources] > 0], targets[left[targets] > 0]
    return Moves(*map(np.concatenate, zip(*moves, strict=True)))


def _unplanned(excess: Floats, sources: Ints, targets: Ints, moved: Floats) -> Floats:
    """At least the size of the exact excess that the moves leave at each point. A point only gives or only takes."""
    ends = np.concatenate([sources, targets])
    flows = np.bincount(ends, np.concatenate([moved, moved]), len(excess))
    roundings = np.bincount(ends, minlength=len(excess)) + 8
    sizes = np.abs(excess)
    unplanned: Floats = np.abs(sizes - flows) + relative(roundings) * (sizes + flows)
    return unplanned


@kernel
def _fill(sources: Ints, targets: Ints, left: Floats) -> Floats:
    moved = np.empty(len(sources))
    for i in range(len(sources)):
        moved[i] = min(left[sources[i]], left[targets[i]])
        left[sources[i]] -= moved[i]
        left[targets[i]] -= moved[i]
    return moved
