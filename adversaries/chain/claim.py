"""The claim that one sign of the error is at most a level, and lines that bound its ramp on an interval.

For a sign s and a level u, the claim is that the signed weights s * (S - P) - u * P give no query a positive cost.
G is their ramp of power 1. Between neighbouring summary points it is convex or concave.
"""

from typing import NamedTuple

import numpy as np

from corebound.adversaries._duel import Duel, ramp_noise
from corebound.checks import Floats
from corebound.jit import ROUNDOFF, inner, kernel
from corebound.line.costs import ramps, side_of
from corebound.line.doubled import Doubled, Doubleds, add, divide, exact_sum, mul, sub, times
from corebound.line.table import LEFT, RIGHT, cumulative, rank, rank_of_mass


class Skeleton(NamedTuple):
    """Knots between which G bends one way, with both sets' ramps there."""

    x: Floats
    ramps: Doubleds  # By set, side, knot, and: value, slope from the left, slope from the right.


class Claim(NamedTuple):
    duel: Duel
    sign: float
    level: float
    knots: Floats
    at_knots: Doubleds  # G, laid out like one set of `Skeleton.ramps`.


class Edge(NamedTuple):
    """A line on one side of G over an interval, apart from `noise`."""

    start: Doubled  # Its height at the interval's left end.
    slope: Doubled
    left: float  # Its distance from G at each end, and at most.
    right: float
    widest: float
    noise: float


def skeleton_of(duel: Duel) -> Skeleton:
    """The summary's points, the extremes of the difference between them, the input's ends and the anchor."""
    own = np.unique(duel.summary.x)
    knots = np.unique(np.concatenate([own, _peaks(duel, own), duel.full.x[[0, -1]], [duel.full.anchor]]))
    return Skeleton(knots, _tabulate(duel, knots))


def claim_of(duel: Duel, skeleton: Skeleton, sign: float, level: float) -> Claim:
    summary, full = skeleton.ramps.reshape(2, -1)
    return Claim(duel, sign, level, skeleton.x, _mix_all(summary, full, sign, level).reshape(2, -1, 3))


@kernel
def _peaks(duel: Duel, points: Floats) -> Floats:
    """After each summary point, the input point at which the input's mass catches up with the summary's."""
    full, peaks = duel.full, points.copy()
    for i in range(len(points) - 1):
        at, side = complex(points[i]), side_of(full, points[i])
        start, stop = rank(full.x, at, RIGHT), rank(full.x, complex(points[i + 1]), LEFT)
        if start < stop:
            mass = cumulative(duel.summary, rank(duel.summary.x, at, RIGHT), side)[0]
            peaks[i] = full.x[rank_of_mass(full, mass, side, start, stop)]
    return peaks


@kernel
def _tabulate(duel: Duel, knots: Floats) -> Doubleds:
    table = np.empty((2, 2, len(knots), 3), np.complex128)
    for which in range(2):
        line = duel.full if which else duel.summary
        for i in range(len(knots)):
            for half in range(2):
                side, at, row = 2.0 * half - 1, complex(knots[i]), table[which, half, i]
                row[1], row[0], _ = ramps(line, at, LEFT, side)
                row[2] = cumulative(line, rank(line.x, at, RIGHT), side)[0]
    return table


@inner
def _mix(summary: Doubled, full: Doubled, sign: float, level: float) -> Doubled:
    return sub(times(summary, sign), mul(full, exact_sum(sign, level)))


@kernel
def _mix_all(summary: Doubleds, full: Doubleds, sign: float, level: float) -> Doubleds:
    mixed = np.empty_like(full)
    for i in range(len(full)):
        mixed[i] = _mix(summary[i], full[i], sign, level)
    return mixed


@inner
def sample(claim: Claim, at: Doubled, limit: float, side: float) -> tuple[Doubled, Doubled, Doubled, Doubled]:
    """The claim's ramps of power 0, 1 and 2, and the input's own ramp of power 1."""
    ours, full = ramps(claim.duel.summary, at, limit, side), ramps(claim.duel.full, at, limit, side)
    sign, level = claim.sign, claim.level
    second = _mix(ours[2], full[2], sign, level) if claim.duel.full.z == 2 else 0j
    return _mix(ours[0], full[0], sign, level), _mix(ours[1], full[1], sign, level), second, full[1]


@inner
def noise_at(claim: Claim, x: float, side: float, power: float) -> float:
    """Bounds the error of the claim's ramp of this power at x, and of adding it to the others in a link."""
    return 4 * (1 + claim.level) * ramp_noise(claim.duel, x, side, power)


@inner
def _stray(
    claim: Claim, left: Doubled, right: Doubled, ends: tuple[Doubled, ...], slope: Doubled, side: float
) -> tuple[float, float, float]:
    """How far G can lie below and above the line of this slope through its left end, and where its right end lies.

    `ends` holds G's value and inward slope at `left`, then at `right`.
    """
    table = claim.at_knots[int(side > 0)]
    first, last = rank(claim.knots, left, RIGHT), rank(claim.knots, right, LEFT)
    below = above = before = 0.0
    reached, rise = 0j, sub(ends[1], slope).real
    for knot in range(first, max(first, last) + 1):
        inside = knot < last
        offset = sub(complex(claim.knots[knot]) if inside else right, left)
        after = sub(sub(table[knot, 0] if inside else ends[2], ends[0]), mul(slope, offset)).real
        fall = sub(slope, table[knot, 1] if inside else ends[3]).real
        extreme, size = after, abs(before) + abs(after)
        if (rise > 0 and fall > 0) or (rise < 0 and fall < 0):
            # G turns between these knots. It stays on one side of both end tangents, and so of their level average.
            bulge = fall * sub(offset, reached).real
            extreme, size = before + rise / (rise + fall) * (after - before + bulge), size + abs(bulge)
        below = max(below, 16 * ROUNDOFF * size - min(after, extreme))
        above = max(above, 16 * ROUNDOFF * size + max(after, extreme))
        before, reached = after, offset
        if inside:
            rise = sub(table[knot, 2], slope).real
    return below, above, before


@inner
def edge(claim: Claim, left: Doubled, right: Doubled, side: float, upwards: float) -> Edge:
    """A line above G on [left, right] if `upwards` is 1, and below it if that is -1."""
    duel = claim.duel
    first_slope, first, _, first_full = sample(claim, left, RIGHT, side)
    last_slope, last, _, last_full = sample(claim, right, LEFT, side)
    ends, length = (first, first_slope, last, last_slope), sub(right, left)
    steepest = (1 + claim.level) * duel.mass_noise / duel.precision
    slope = divide(sub(last, first), length)
    if not abs(slope.real) <= steepest:
        slope = first_slope
    below, above, end = _stray(claim, left, right, ends, slope, side)
    lift = above if upwards > 0 else below
    if lift > (below + above) / 1024:
        # A tilted line overshoots at its high end. Where the summary's error ripples, a line that is level in that
        # error, and follows only the input's chord, is better.
        flat = mul(divide(sub(first_full, last_full), length), complex(claim.level))
        tilt = upwards * sub(flat, slope).real * length.real / 2
        if abs(flat.real) <= steepest and abs(tilt) > lift / 8:
            flat_below, flat_above, flat_end = _stray(claim, left, right, ends, flat, side)
            flat_lift = flat_above if upwards > 0 else flat_below
            if flat_lift + tilt < 4 * lift:
                slope, below, above, end, lift = flat, flat_below, flat_above, flat_end, flat_lift
    # A slope errs in proportion to the mass beyond it, which Markov's inequality bounds by moment over distance.
    distance = max(left.real - duel.full.anchor if side > 0 else duel.full.anchor - right.real, 0.0)
    mass_noise = min(duel.mass_noise, duel.first_noise / distance)
    noise = 2 * noise_at(claim, right.real if side < 0 else left.real, side, 1.0)
    noise += 8 * (1 + claim.level) * mass_noise * length.real
    noise += duel.precision * (abs(slope.real) * (abs(left.real) + abs(right.real)) + lift)
    at_right = lift - upwards * end + 4 * ROUNDOFF * (lift + abs(end))
    return Edge(add(first, complex(upwards * lift)), slope, lift, at_right, below + above, noise)
