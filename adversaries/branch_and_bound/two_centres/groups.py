"""A bound in wide boxes of two centres in the plane, for z = 1 or 2.

Each summary point cancels the group of input points that are nearest to it. What is left grows with the groups' sizes
more than with the box's, so this settles most boxes long before their corners would.
"""

import math
from typing import NamedTuple

import numpy as np

from corebound.adversaries._scaled_pair import Scene
from corebound.checks import Floats
from corebound.numerics.jit import inner, kernel, summed
from corebound.numerics.rounding import UNDERFLOW, relative, widened

_SLIP, _LEAST_REACH, _LEAST_DIVISOR = relative(64), 2.0**-100, 2.0**-300
_DEPTH, _PROMISE = 8, 1.2  # The most halvings of a box, and the factor that each may be hoped to take off its bound.


class GroupSums(NamedTuple):
    """For each summary point, weighted sums over the offsets from it to its group."""

    places: Floats  # By axis.
    mass: Floats
    rest: Floats  # The summary point's weight, less the mass.
    pulls: Floats  # Of the offsets, by axis.
    pull: Floats  # The length of that.
    length: Floats  # Of their lengths.
    square: Floats  # Of their squared lengths.
    ahead: Floats  # Of their positive parts along any one direction, at most.
    widest: Floats  # Of their squares along any one direction, at most.
    radius: Floats  # No offset is longer.


def groups_of(scene: Scene) -> GroupSums:
    full, summary, (partners, lengths) = scene.input, scene.summary, scene.partners
    x, y = full.axes - summary.axes[:, partners]
    mass, *pulls, length, xx, xy, yy = (
        np.bincount(partners, full.weights * values, len(summary.weights)).astype(float)
        for values in (1, x, y, lengths, x * x, x * y, y * y)
    )
    radius = np.full(len(mass), _LEAST_REACH)
    np.maximum.at(radius, partners, lengths * (1 + _SLIP))
    pull, widest = np.hypot(*pulls), (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)
    ahead = (np.minimum(length, np.sqrt(mass) * np.sqrt(widest)) + pull) / 2
    rest = summary.weights - mass
    return GroupSums(summary.axes, mass, rest, np.array(pulls), pull, length, xx + yy, ahead, widest, radius)


@kernel
def group_bounds(groups: GroupSums, z: float, centres: Floats, halves: Floats, level: float, fuzz: float) -> Floats:
    """A bound on the error in each box. One that is not far above the level is halved, in search of a proof."""
    uppers, offsets = np.empty(len(centres)), np.empty((2, 2, len(groups.mass)))
    stack, depths = np.empty((_DEPTH + 1, 2, 2, 2)), np.empty(_DEPTH + 1, np.int64)  # Each part's centres and halves.
    for box in range(len(centres)):
        stack[0, 0], stack[0, 1], depths[0] = centres[box], halves[box], 0
        top, proved = 0, 0.0
        while top >= 0:
            upper = _bound(groups, z, stack[top, 0], stack[top, 1], fuzz, offsets)
            uppers[box] = uppers[box] if depths[top] else upper
            if upper <= level:
                top, proved = top - 1, max(proved, upper)
            elif upper < level * _PROMISE ** (_DEPTH - depths[top]):
                _halve(stack[top], stack[top + 1])
                depths[top] += 1
                depths[top + 1], top = depths[top], top + 1
            else:
                break
        uppers[box] = proved if top < 0 else uppers[box]
    return uppers


@inner
def _halve(box: Floats, other: Floats) -> None:
    """Cut a box across its longest side. Both halves are widened by what their centres are rounded by."""
    j, axis = 0, 0
    for side in range(4):
        row, column = divmod(side, 2)
        other[0, row, column], other[1, row, column] = box[0, row, column], box[1, row, column]
        if box[1, row, column] > box[1, j, axis]:
            j, axis = row, column
    centre, half = box[0, j, axis], box[1, j, axis] / 2
    box[0, j, axis], other[0, j, axis] = centre - half, centre + half
    box[1, j, axis] = other[1, j, axis] = widened(centre, half)


@inner
def _bound(groups: GroupSums, z: float, centres: Floats, halves: Floats, fuzz: float, offsets: Floats) -> float:
    for j in range(2):
        for axis in range(2):
            row, places, centre = offsets[j, axis], groups.places[axis], centres[j, axis]
            for i in range(len(row)):
                row[i] = places[i] - centre
    half0, half1 = math.hypot(halves[0, 0], halves[0, 1]), math.hypot(halves[1, 0], halves[1, 1])
    apart = math.hypot(centres[0, 0] - centres[1, 0], centres[0, 1] - centres[1, 1]) + half0 + half1
    middle, slopes, over, under, cost, magnitude = _sums(groups, z, offsets, half0, half1, apart)
    excess = max(middle + over, under - middle)
    for side in range(4):
        excess += abs(slopes[side]) * halves[side // 2, side % 2]
    noise = 4 * fuzz * (magnitude + over + under) + UNDERFLOW
    return (excess + noise) / (cost - noise) * (1 + _SLIP) if cost > noise else np.inf


@kernel
def _sums(
    groups: GroupSums, z: float, offsets: Floats, half0: float, half1: float, apart: float
) -> tuple[float, tuple[float, float, float, float], float, float, float, float]:
    """A plane for the difference of the costs, as its value in the middle and its slopes; how far over and under it
    the difference can be; a floor under the input's cost; and the size of the numbers that were added."""
    middle = over = under = cost = magnitude = slope0 = slope1 = slope2 = slope3 = 0.0
    apart = apart * (1 + _SLIP) + _LEAST_REACH
    for i in range(len(groups.mass)):
        x0, y0, x1, y1 = offsets[0, 0, i], offsets[0, 1, i], offsets[1, 0, i], offsets[1, 1, i]
        mass, rest, pull, radius = groups.mass[i], groups.rest[i], groups.pull[i], groups.radius[i]
        length, square, ahead, widest = groups.length[i], groups.square[i], groups.ahead[i], groups.widest[i]
        span0, span1 = math.sqrt(x0 * x0 + y0 * y0), math.sqrt(x1 * x1 + y1 * y1)
        first, span, other = span0 < span1, min(span0, span1), max(span0, span1)
        # How far each distance can be from its computed value in the middle.
        reach = (half0 if first else half1) * (1 + _SLIP) + _SLIP * span + _LEAST_REACH
        other_reach = (half1 if first else half0) * (1 + _SLIP) + _SLIP * other + _LEAST_REACH
        near, other_near, far = max(span - reach, 0.0), max(other - other_reach, 0.0), span + reach
        least, gap, size = min(near, other_near), other_near - far, far + radius
        gain = min(max(-gap, 0.0), apart)
        if z == 1:
            charge, scale = span, 1 / max(span, _LEAST_DIVISOR)
            sag, steepness = min(reach * reach * scale / 2, 2 * reach), min(2 * apart / (near + other_near), 2.0)
            turn = min(2 * reach / (span + near) + (steepness if gap <= 0 else 0.0), 2.0)
            bulge = min(square / max(least, _LEAST_DIVISOR), widest / max(least - radius, _LEAST_DIVISOR)) / 2
            bulge, spread = min(bulge, length + pull), 0.0
        else:
            charge, scale, least, size = span * span, 2.0, least * least, size * size
            sag, steepness, gain, gap = reach * reach, 2 * apart, 2 * far * gain, gap * (other_near + far)
            turn, bulge, spread = 2 * reach + (steepness if gap <= 0 else 0.0), 0.0, square
        across, along = scale * (x0 if first else x1), scale * (y0 if first else y1)
        shift = across * groups.pulls[0, i] + along * groups.pulls[1, i] + spread
        swing = max(steepness * radius - max(gap, 0.0), 0.0)  # Positive if the bisector may cross the group.
        kink = min(ahead * swing / radius, steepness * steepness * widest / (4 * max(gap, _LEAST_DIVISOR)))
        lean, other_lean = rest if first else 0.0, 0.0 if first else rest
        middle = summed(middle, rest * charge - shift)
        slope0, slope1 = summed(slope0, lean * across), summed(slope1, lean * along)
        slope2, slope3 = summed(slope2, other_lean * across), summed(slope3, other_lean * along)
        over = summed(over, max(rest * sag, -rest * gain) + turn * pull + kink)
        under = summed(under, max(rest * gain, -rest * sag) + turn * pull + bulge)
        cost = summed(cost, mass * least + shift - turn * pull - kink)
        magnitude = summed(magnitude, (2 * mass + abs(rest)) * size + (mass * steepness * radius if swing > 0 else 0.0))
    return middle, (slope0, slope1, slope2, slope3), over, under, cost, magnitude
