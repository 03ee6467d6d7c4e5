"""Upper bounds on the terms of a claim's cost, at the corners of the intervals that hold the centres.

The cost is a first term, a link for each two neighbouring centres, and a last term. With G replaced by lines, the sum
is largest with every centre at an end of its interval, once the allowances here are added.
"""

from typing import NamedTuple

import numpy as np

from corebound.adversaries.chain.claim import Claim, edge, noise_at, sample
from corebound.checks import Floats, Ints
from corebound.jit import ROUNDOFF, inner, kernel
from corebound.line.costs import between, beyond, midpoint, side_of
from corebound.line.doubled import Doubled, Doubleds, add, mul, sub
from corebound.line.table import LEFT, RIGHT


class Stations(NamedTuple):
    """What is known of each interval, indexed by interval first."""

    ends: Floats  # Its left and right end.
    ramps: Doubleds  # By end and side: the ramp of power z.
    noise: Floats  # By end and side.
    lifts: Floats  # By end, for z=1: what a centre there can gain from being inside the interval.
    slopes: Doubleds  # By side, for z=2: a slope of G, against which the curvature on each hand is measured.
    first: Floats  # By end: the first term.
    last: Floats  # By end: the last term.
    slack: Floats  # How much its bounds could fall if it were split.


@inner
def _raised(value: Doubled, allowance: float) -> float:
    return value.real + allowance + 16 * ROUNDOFF * (abs(value.real) + allowance)


@inner
def _sag(claim: Claim, before: Doubled, after: Doubled, width: float) -> float:
    """For z=2, how far a parabola of curvature `after - before` can rise above its ends over this width."""
    bend = sub(before, after).real + claim.duel.precision * (abs(before.real) + abs(after.real))
    return max(bend, 0.0) * width * width / 4


@kernel
def stations_of(claim: Claim, ends: Floats) -> Stations:
    n, z = len(ends), claim.duel.full.z
    ramps, noise, slopes = np.empty((n, 2, 2), np.complex128), np.empty((n, 2, 2)), np.zeros((n, 2), np.complex128)
    lifts, first, last, slack = np.zeros((n, 2)), np.empty((n, 2)), np.empty((n, 2)), np.zeros(n)
    for i in range(n):
        left, right = complex(ends[i, 0]), complex(ends[i, 1])
        own = side_of(claim.duel.full, left.real)
        line, head, tail = edge(claim, left, right, own, 1.0), 0.0, 0.0
        if z == 1:
            lifts[i, 0], lifts[i, 1] = 2 * (line.left + line.noise), 2 * (line.right + line.noise)
            slack[i] = max(lifts[i, 0], lifts[i, 1]) - 8 * noise_at(claim, left.real, own, z)
        else:
            total = sub(sample(claim, left, RIGHT, -own)[0], sample(claim, left, RIGHT, own)[0])
            slopes[i, int(own > 0)], slopes[i, int(own < 0)] = line.slope, add(line.slope, total)
            width = right.real - left.real
            head, tail = _sag(claim, 0j, slopes[i, 0], width), _sag(claim, slopes[i, 1], 0j, width)
            slack[i] = head + tail
        for end in range(2):
            for half in range(2):
                side, x = 2.0 * half - 1, ends[i, end]
                found = sample(claim, complex(x), LEFT, side)
                ramps[i, end, half] = found[1] if z == 1 else found[2]
                # A slope taken across the anchor is off by the noise in the total weight, over the whole width.
                noise[i, end, half] = noise_at(claim, x if z == 1 else ends[i, 1 - half], side, z)
            first[i, end] = _raised(ramps[i, end, 0], noise[i, end, 0] + lifts[i, end] + head)
            last[i, end] = _raised(beyond(ramps[i, end, 1], z), noise[i, end, 1] + tail)
    return Stations(ends, ramps, noise, lifts, slopes, first, last, slack)


@kernel
def bound_links(claim: Claim, stations: Stations, pairs: Ints, links: Floats, slack: Floats) -> None:
    """Fill `links[pair, end, end]` with bounds, and `slack[pair]` with how much each interval's width adds to them."""
    z, ends = claim.duel.full.z, stations.ends
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        low, high = midpoint(ends[i, 0], ends[j, 0]), midpoint(ends[i, 1], ends[j, 1])
        side = side_of(claim.duel.full, low.real / 2 + high.real / 2)
        half, line = int(side > 0), edge(claim, low, high, side, -1.0)
        near, far = ends[i, 1] - ends[i, 0], ends[j, 1] - ends[j, 0]
        near_sag = far_sag = 0.0
        if z == 2:
            near_sag = _sag(claim, stations.slopes[i, half], line.slope, near)
            far_sag = _sag(claim, line.slope, stations.slopes[j, half], far)
        for e in range(2):
            for f in range(2):
                a, b = ends[i, e], ends[j, f]
                middle = add(line.start, mul(line.slope, sub(midpoint(a, b), low)))
                value = between(a, b, stations.ramps[i, e, half], stations.ramps[j, f, half], middle, z)
                allowance = stations.noise[i, e, half] + stations.noise[j, f, half] + stations.lifts[j, f]
                allowance += 4 * line.noise * (1.0 if z == 1 else abs(b - a)) + near_sag + far_sag
                # For z=1 the bound is linear, so the corners that keep the centres in order are enough.
                links[pair, e, f] = -np.inf if z == 1 and b < a else _raised(value, allowance)
        floor = 4 * noise_at(claim, high.real if side > 0 else low.real, side, 1.0)
        loose = 2 * (line.widest + line.noise - floor) * (1.0 if z == 1 else ends[j, 1] - ends[i, 0]) / (near + far)
        slack[pair, 0], slack[pair, 1] = loose * near + near_sag, loose * far + far_sag
