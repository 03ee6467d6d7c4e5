"""Bounds the error of all pairs of centres whose bisector lies in a cell, for z=2.

A bisector is the zero set of h(x) = n . (x - origin) - t, and a cell is a box of vectors (n, t). Given h, the rest of
the query enters the cost as a quadratic, so all that has to be enclosed is each set's sum of w * |h(x)|.
"""

import math

import numpy as np

from corebound.adversaries._scaled_pair import Scene
from corebound.adversaries.branch_and_bound.cover import HINTS, Boxes
from corebound.adversaries.branch_and_bound.frontier import require_frontier
from corebound.adversaries.branch_and_bound.tree import MomentTree, radii_of
from corebound.checks import Floats, Ints
from corebound.numerics.jit import inlined, inner, kernel
from corebound.numerics.rounding import UNDERFLOW, widened

LOW, HIGH = range(2)

Factors = tuple[float, float, float]


def all_bisectors(scene: Scene) -> Boxes:
    """A cell for each axis on which n can be greatest. Any other bisector leaves both sets to one centre."""
    d = scene.problem.d
    centres = np.eye(d, d + 1)[:, None]
    halves = (1 - centres) * np.append(np.ones(d), math.sqrt(d) * scene.radius * (1 + scene.fuzz))
    return Boxes(centres, halves, np.full(d, math.inf), np.zeros((d, HINTS)))


def moments_of(scene: Scene) -> Floats:
    """For each tree, the sums of w * y for y = x - origin, of w, and of w * |y|**2."""
    rows, summary = [], scene.summary
    for axes, weights in (
        (scene.input.axes, scene.input.weights),
        *((summary.axes, sign * summary.weights) for sign in (1, -1)),
    ):
        offsets, weights = axes - scene.origin[:, None], np.maximum(weights, 0)
        rows.append(
            [*np.einsum("ij,j", offsets, weights), weights.sum(), np.einsum("ij,ij,j", offsets, offsets, weights)]
        )
    return np.array(rows)


def roundings_in(scene: Scene) -> tuple[float, float]:
    """The relative rounding of a sum, and how far rounding can put a node's centre from its centroid."""
    return scene.fuzz, scene.fuzz * (scene.radius + math.hypot(*scene.origin))


@inner
def lay_corners(centre: Floats, half: Floats, corners: Floats) -> int:
    """Fill in the corners of a box that covers the cell, and return their number."""
    count = 1
    for axis in range(len(centre)):
        for corner in range(count):
            corners[corner, axis] = centre[axis]
        if half[axis] > 0:
            for corner in range(count):
                for earlier in range(axis):
                    corners[count + corner, earlier] = corners[corner, earlier]
                corners[corner, axis] = centre[axis] - widened(centre[axis], half[axis])
                corners[count + corner, axis] = centre[axis] + widened(centre[axis], half[axis])
            count *= 2
    return count


@inlined
def steepest(centre: Floats, half: Floats) -> float:
    """The greatest length of n in the cell, to rounding."""
    square = 0.0
    for axis in range(len(centre) - 1):
        square += (abs(centre[axis]) + half[axis]) ** 2
    return math.sqrt(square)


@inlined
def height(place: Floats, origin: Floats, centre: Floats, half: Floats) -> tuple[float, float]:
    """h(place) in the middle of the cell, and the most that it changes by in the cell."""
    middle, swing = -centre[len(origin)], half[len(origin)]
    for axis in range(len(origin)):
        offset = place[axis] - origin[axis]
        middle, swing = middle + centre[axis] * offset, swing + half[axis] * abs(offset)
    return middle, swing


@kernel
def enclose_cell(
    tree: MomentTree, frontier: Ints, origin: Floats, centre: Floats, half: Floats, corners: Floats, sums: Floats
) -> None:
    """At each corner, a linear function that is under the sum of w * |h| everywhere, and a bound over that sum."""
    require_frontier(tree, frontier)
    d, n, slope = len(origin), len(tree.sources) - len(tree.spans), steepest(centre, half)
    for corner in range(len(corners)):
        sums[LOW, corner] = sums[HIGH, corner] = 0.0
    for source in frontier:
        place, (radius, _, deviation, drift) = tree.sources[source], radii_of(tree, source)
        middle, swing = height(place, origin, centre, half)
        crossed = abs(middle) <= swing + slope * radius
        for corner in range(len(corners)):
            value, pull = -corners[corner, d], 0.0
            for axis in range(d):
                value += corners[corner, axis] * (place[axis] - origin[axis])
                pull += corners[corner, axis] * tree.moments[source - n, 1 + axis] if source >= n else 0.0
            low = math.copysign(1.0, middle) * (place[d] * value + pull)
            sums[LOW, corner] += low
            if crossed:  # The mean of |h| is at most its root mean square.
                sums[HIGH, corner] += place[d] * math.sqrt((abs(value) + slope * drift) ** 2 + (slope * deviation) ** 2)
            else:
                sums[HIGH, corner] += low


@inner
def never_negative(
    factors: Factors,
    moments: Floats,
    centre: Floats,
    half: Floats,
    corners: Floats,
    sums: Floats,
    rounding: tuple[float, float],
) -> bool:
    """Whether the three trees' costs, times these factors, add up to at least 0 for all those queries."""
    d, (fuzz, slip) = len(centre) - 1, rounding
    mass, second = _combined(factors, moments, d), _combined(factors, moments, d + 1)
    sizes = abs(factors[0]), abs(factors[1]), abs(factors[2])
    mass_noise, second_noise = fuzz * _combined(sizes, moments, d), fuzz * _combined(sizes, moments, d + 1)
    first_noise = math.sqrt(mass_noise) * math.sqrt(second_noise) + mass_noise * slip + UNDERFLOW
    first = normal = 0.0
    for axis in range(d):
        first, normal = first + _combined(factors, moments, axis) ** 2, normal + centre[axis] ** 2
    least_mass = mass - mass_noise - UNDERFLOW
    scatter = least_mass * (second - second_noise - UNDERFLOW) - (math.sqrt(first) + first_noise) ** 2
    if not (least_mass > 0 and scatter > 0):
        return False
    # The sum of w * |h| must stay under sqrt(scatter * |n|**2 + (the sum of w * h)**2). Its tangent plane is lower.
    total = _signed_sum(factors, moments, centre)
    length = math.sqrt(scatter * normal + total * total)
    noise = 4 * (first_noise * steepest(centre, half) + (mass_noise + UNDERFLOW) * (abs(centre[d]) + half[d]))
    for corner in range(len(corners)):
        along = most = 0.0
        for axis in range(d):
            along += centre[axis] * corners[corner, axis]
        for which in range(3):
            most += factors[which] * sums[which, HIGH if factors[which] > 0 else LOW, corner]
        if not most + noise <= (scatter * along + total * _signed_sum(factors, moments, corners[corner])) / length:
            return False
    return True


@inlined
def _combined(factors: Factors, moments: Floats, column: int) -> float:
    return float(factors[0] * moments[0, column] + factors[1] * moments[1, column] + factors[2] * moments[2, column])


@inlined
def _signed_sum(factors: Factors, moments: Floats, plane: Floats) -> float:
    d = len(plane) - 1
    total = -plane[d] * _combined(factors, moments, d)
    for axis in range(d):
        total += plane[axis] * _combined(factors, moments, axis)
    return float(total)
