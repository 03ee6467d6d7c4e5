"""A bound for one centre from the energy distance between the two sets. docs/derivations/energy.md derives it."""

import math
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from corebound.adversaries._closed_form import Bound, ClosedForm
from corebound.certificate import Budget
from corebound.checks import Floats
from corebound.methods import Turn
from corebound.numerics import clock
from corebound.numerics.distances import raise_to, squared_distances, tile_width, tiled, tiled_values
from corebound.numerics.jit import kernel
from corebound.numerics.rounding import above, cost_allowance
from corebound.numerics.scaling import scale_below
from corebound.numerics.threads import in_chunks
from corebound.points import Points
from corebound.problem import Problem, Scope
from corebound.sphere.rungs import within_reach

_BATCH = 512
_CHEAP, _DEAR = 1e10, 1e11  # Work that is done at once, and work that only a pending decision on eps is worth.
_WORK_IN_A_SECOND = 8e9


@dataclass(frozen=True)
class Energy(ClosedForm):
    """An upper bound for k=1 and 1 <= z <= 2 in any dimension, from the mean distances within and between the sets.

    Write B(A, A') for the sum of w * w' * |p - p'|**z over pairs. Every ratio r of the summary's cost to the input's
    has B(S - rP, S - rP) <= 0, so it lies between the roots of that quadratic. It takes n * m distances, and n more
    for each point of the blocks into which a large input is split.
    """

    scope = Scope(k=1)

    def refusal(self, problem: Problem) -> str | None:
        return super().refusal(problem) or (f"needs z<=2, not z={problem.z:g}" if problem.z > 2 else None)

    def turn(self, problem: Problem) -> Turn | None:
        return Turn(20, 2 / 3)

    def prove(self, problem: Problem, summary: Points, budget: Budget) -> Bound:
        return Bound(self.bound(problem, summary, budget))

    def bound(self, problem: Problem, summary: Points, budget: Budget) -> float:
        n, pair_work, most = problem.points.n, _pair_work(problem.d, problem.z), budget.work * _WORK_IN_A_SECOND
        if budget.remaining <= 0 or summary.n * (n + summary.n) * pair_work > most:
            return math.inf
        dear = 0 if within_reach(problem, summary.n, budget.work) else _DEAR  # `sphere` makes more of the same work.
        size, upper = n if n * n * pair_work <= min(_CHEAP, most) else min(n, 1024), math.inf
        shares = problem.points.weights / problem.points.total
        unevenness = n * float((shares * shares).sum())
        with suppress(TimeoutError):
            quadratic = _Quadratic(problem, summary, budget.seed, budget.deadline)
            while True:
                upper = min(upper, quadratic.upper(size))
                # Blocks add about 1 / size to the square of the bound. Go on while larger ones are worth their work.
                hope = math.sqrt(max(upper * upper - unevenness / size, 0))
                if budget.eps is not None and hope <= 1.1 * budget.eps:
                    worthwhile = upper > budget.eps
                else:
                    worthwhile = hope < 0.8 * upper and 4 * size * n * pair_work <= dear
                if size == n or not worthwhile or min(4 * size, n) * n * pair_work > most:
                    break
                size = min(4 * size, n)
        return upper


class _Quadratic:
    """The bound. It holds for any seed, which shuffles the input, and for any size of block."""

    def __init__(self, problem: Problem, summary: Points, seed: int, deadline: float) -> None:
        points, n = problem.points, problem.points.n
        scale = scale_below(400, *points.box, *summary.box)
        unit, summary_unit = (scale_below(0, each.weight_range) for each in (points, summary))
        order = np.random.default_rng([seed, 0xE6E]).permutation(n)
        self.full = _Set(points.coords.take(order, axis=0) * scale, points.weights[order] * unit)
        small = _Set(np.multiply(summary.coords, scale, order="C"), summary.weights * summary_unit)
        sums, self.input_sums = _Sums(problem, n + summary.n, deadline), _Sums(problem, n, deadline)
        self.between, self.own = sums.span(sums.between(self.full, small)), sums.span(sums.within(small))[0]
        self.spreads, self.units = (
            points.derived(_spreads, problem.z, scale, seed),
            Fraction(unit) / Fraction(summary_unit),
        )

    def upper(self, size: int) -> float:
        if size not in self.spreads:
            self.spreads[size] = self.input_sums.blockwise(self.full, size)
        return _farthest_root(self.spreads[size], self.between, self.own, self.units)


def _pair_work(d: int, z: float) -> float:
    return (d + (12 if z in (1, 2) else 200)) / 2


def _spreads(points: Points, *settings: float) -> dict[int, Fraction]:
    """The input's own term by size of block, which is most of the work and serves every summary."""
    return {}


class _Set(NamedTuple):
    """Coordinates below 2**400 and weights below 1, in size."""

    coords: Floats
    weights: Floats

    def part(self, start: int, stop: int) -> "_Set":
        return _Set(self.coords[start:stop], self.weights[start:stop])


class _Sums:
    """Values of B, each with its counterpart for absolute weights, which sets its rounding."""

    def __init__(self, problem: Problem, count: int, deadline: float) -> None:
        self.z, self.deadline = problem.z, deadline
        self.relative = Fraction(1.01 * cost_allowance(2 * count + 64, problem.d, problem.z))
        self.absolute = Fraction(count**2, 2**240)  # An underflow in a weight, times the largest distance**z.

    def span(self, sums: Floats) -> tuple[Fraction, Fraction]:
        """An interval that holds the exact value."""
        value, size = map(Fraction, sums.tolist())
        allowance = self.relative * size + self.absolute
        return value - allowance, value + allowance

    def between(self, first: _Set, second: _Set) -> Floats:
        d = first.coords.shape[1]
        width = tile_width(len(first.weights), d)
        tiles, weights = tiled(first.coords, width), tiled_values(first.weights, width)
        if clock.now() > self.deadline:
            raise TimeoutError

        def job(part: slice) -> Floats:
            return _pair_sums(tiles[part], weights[part], second.coords, second.weights, self.z)

        work = width * len(second.weights) * 2 * _pair_work(d, self.z)
        return sum(in_chunks(job, len(tiles), work, self.deadline), np.zeros(2))

    def within(self, whole: _Set) -> Floats:
        count = len(whole.weights)
        if count <= _BATCH:
            return self.between(whole, whole)
        first, second = whole.part(0, count // 2), whole.part(count // 2, count)
        return self.within(first) + self.within(second) + 2 * self.between(first, second)

    def blockwise(self, whole: _Set, size: int) -> Fraction:
        """At most B(whole, whole), for positive weights: B(A, A) / weight(A) is superadditive in A."""
        count, total = len(whole.weights), whole.weights.sum()
        size = -(-count // -(-count // size))
        value = 0.0
        for start in range(0, count, size):
            block = whole.part(start, start + size)
            if (mass := block.weights.sum()) > 2.0**-60 * total:
                value += self.within(block)[0] / mass * total
        # Three more sums, of positive terms. An underflow grows by the same factor as its block.
        return Fraction(value) * (1 - 4 * self.relative) - 2**61 * self.absolute


@kernel
def _pair_sums(tiles: Floats, weights: Floats, coords: Floats, factors: Floats, z: float) -> Floats:
    sums, powers = np.zeros(2), np.empty(tiles.shape[2])
    for tile in range(len(tiles)):
        values, sizes = np.zeros(len(powers)), np.zeros(len(powers))
        for other, factor in enumerate(factors):
            squared_distances(tiles, tile, coords, other, powers)
            raise_to(powers, z)
            for i in range(len(powers)):
                values[i] += factor * powers[i]
                sizes[i] += abs(factor) * powers[i]
        for i in range(len(powers)):
            sums[0] += weights[tile, i] * values[i]
            sums[1] += abs(weights[tile, i]) * sizes[i]
    return sums


def _farthest_root(spread: Fraction, between: tuple[Fraction, Fraction], own: Fraction, units: Fraction) -> float:
    """The largest |units * r - 1| with spread * r**2 - 2 * x * r + own <= 0 for some x in `between`, rounded up."""
    if spread <= 0:
        return math.inf
    upper = 0.0
    for cross in between:
        middle, width = units * cross / spread, units**2 * (cross**2 - spread * own) / spread**2
        if max(abs(middle), width) > 1e300:
            return math.inf
        upper = max(upper, float(abs(middle - 1)) + math.sqrt(max(float(max(width, Fraction(0))), 1e-300)))
    return above(upper, 4)
