"""From enclosures of the two costs to bounds on the relative error in each box."""

import math
from typing import NamedTuple

import numpy as np

from corebound.adversaries._scaled_pair import Scene
from corebound.adversaries.branch_and_bound.ratios import error_within, stretched
from corebound.adversaries.branch_and_bound.taylor.bernstein import control_table, control_values
from corebound.adversaries.branch_and_bound.taylor.enclosure import MAGNITUDE, OVER, UNDER, Enclosures
from corebound.adversaries.branch_and_bound.taylor.series import TaylorSeries, growth, order_for, remainder, series
from corebound.adversaries.branch_and_bound.tree import forest_of
from corebound.checks import Floats
from corebound.numerics.jit import inlined, inner, kernel
from corebound.numerics.rounding import UNDERFLOW, relative

_NEGATED = np.array([OVER, UNDER, MAGNITUDE])


class Enclosed(NamedTuple):
    """For each box, each cost lies from its polynomial less slack[UNDER] to that plus slack[OVER], with rounding."""

    full: Floats
    full_slack: Floats
    summary: Floats
    slack: Floats


class Scratch(NamedTuple):
    """For each centre: a bound on each monomial in the box, the last polynomial, and what its degrees over 1 added."""

    sizes: Floats
    mixed: Floats
    curved: Floats


class Bounder:
    """Bounds boxes of queries in one scene."""

    def __init__(self, scene: Scene) -> None:
        self.scene, problem, summary = scene, scene.problem, scene.summary
        z, order = problem.z, order_for(problem.d, problem.k, problem.z)
        self.tables, self.rule = series(problem.d, z, order), remainder(z, order)
        self.controls = control_table(problem.d, order) if problem.k == 1 and problem.d <= 5 else np.empty((0, 0))
        # With one centre, a node takes as long as several points.
        self.forest = forest_of(scene, order, 16 if problem.k == 1 else 8)
        # No number passes through more roundings than this. Planes, and exact squares, grow by at most 2z.
        roundings = 2 * (problem.points.n + len(summary.weights)) + 2 * problem.k * len(self.tables.terms)
        roundings += 8 * (order + math.ceil(z)) * (problem.d + 8) + 256
        self.allowance = 2 * relative(roundings) * max(2 * z, growth(z, order))

    def enclosed(self, trees: Enclosures) -> Enclosed:
        """The two costs, from those of the three trees."""
        slack = trees.slack.sum(axis=2)
        slack[..., MAGNITUDE] += slack[..., UNDER] + slack[..., OVER]
        slack[..., :MAGNITUDE] += self.allowance * slack[..., MAGNITUDE:] + UNDERFLOW
        full, plus, minus = trees.polynomials.swapaxes(0, 1)
        return Enclosed(full.copy(), slack[:, 0].copy(), plus - minus, slack[:, 1] + slack[:, 2].take(_NEGATED, axis=1))

    def uppers(self, enclosed: Enclosed, halves: Floats, levels: Floats) -> Floats:
        """A bound on the error in each box, whatever the levels. It is tightest where it is near the box's level."""
        return _uppers(self.tables, self.controls, enclosed, halves, np.abs(levels))


@kernel
def scratch_for(polynomials: Floats) -> Scratch:
    _, k, size = polynomials.shape
    return Scratch(np.ones((k, size)), np.empty((k, size)), np.empty(k))


@inner
def size_up(tables: TaylorSeries, halves: Floats, scratch: Scratch) -> None:
    for j in range(len(halves)):
        for row in range(1, scratch.sizes.shape[1]):
            earlier, axis = tables.factors[row, 0], tables.factors[row, 1]
            scratch.sizes[j, row] = scratch.sizes[j, earlier] * (halves[0, axis] + (halves[j, axis] if j else 0.0))


@inlined
def _highest(tables: TaylorSeries, halves: Floats, scratch: Scratch) -> float:
    """A bound in the box on the sum of the polynomials in the scratch."""
    sizes, polynomials, curved = scratch
    k, d = halves.shape
    total = 0.0
    for j in range(k):
        curved[j] = 0.0
        for row in range(1 + d, polynomials.shape[1]):
            term = polynomials[j, row] * sizes[j, row]
            curved[j] += max(term, 0.0) if tables.even[row] else abs(term)
        total += polynomials[j, 0] + curved[j]
    for axis in range(d):
        slope, half = polynomials[0, 1 + axis], halves[0, axis]
        for j in range(1, k):
            slope += polynomials[j, 1 + axis]
            total += abs(polynomials[j, 1 + axis]) * halves[j, axis]
        # A parabola that opens downwards is maximised together with its slope.
        bend = max(-polynomials[0, tables.squares[axis]], 0.0) if tables.squares[axis] else 0.0
        step = abs(slope) / (2 * bend) if abs(slope) < 2 * bend * half else half
        total += step * (abs(slope) - bend * step)
    return total


@inlined
def most_of(
    tables: TaylorSeries, enclosed: Enclosed, box: int, a: float, b: float, halves: Floats, scratch: Scratch
) -> float:
    """The most that a * cost_S + b * cost_P can be in a box that has been sized up."""
    full, full_slack, summary, slack = enclosed
    for j in range(full.shape[1]):
        for row in range(full.shape[2]):
            scratch.mixed[j, row] = a * summary[box, j, row] + b * full[box, j, row]
    rest = max(a * slack[box, OVER], -a * slack[box, UNDER])
    rest += max(b * full_slack[box, OVER], -b * full_slack[box, UNDER])
    return _highest(tables, halves, scratch) + float(rest)


@kernel
def _uppers(tables: TaylorSeries, controls: Floats, enclosed: Enclosed, halves: Floats, levels: Floats) -> Floats:
    uppers, scratch = np.empty(len(halves)), scratch_for(enclosed.full)
    values = np.empty((2, controls.shape[1]))
    for box in range(len(halves)):
        size_up(tables, halves[box], scratch)
        # The claims are that cost_S lies between these multiples of cost_P. They are off by a rounding, at most.
        u, excess = levels[box], -np.inf
        for sign in (1.0, -1.0):
            value = most_of(tables, enclosed, box, sign, -sign - u, halves[box], scratch)
            excess = max(excess, value) if value < np.inf else np.inf
        # An excess is divided by the least cost, and a shortfall by the greatest.
        sign = -1.0 if excess > 0 else 1.0
        cost = sign * most_of(tables, enclosed, box, 0.0, sign, halves[box], scratch)
        upper = u + excess / cost if cost > 0 else np.inf
        uppers[box] = upper + relative(8) * (1 + u + upper) if upper < np.inf else np.inf
        if len(controls) and uppers[box] > u:
            uppers[box] = min(uppers[box], _by_controls(controls, enclosed, box, scratch.sizes[0], values))
    return uppers


@inner
def _by_controls(controls: Floats, enclosed: Enclosed, box: int, sizes: Floats, values: Floats) -> float:
    """For one centre. Anywhere in the box, both polynomials are the same average of their control values."""
    control_values(controls, enclosed.full[box, 0], enclosed.summary[box, 0], sizes, values)
    full_slack, slack, ratios = enclosed.full_slack[box], enclosed.slack[box], (1.0, 1.0)
    for i in range(values.shape[1]):
        low, high = values[0, i] - full_slack[UNDER], values[0, i] + full_slack[OVER]
        ratios = stretched(ratios, low, high, values[1, i] - slack[UNDER], values[1, i] + slack[OVER])
    return error_within(ratios)
