"""Cuts boxes of two centres into parts and bounds each. A box is a plain product: a rectangle for each centre."""

import numpy as np

from corebound.adversaries._scaled_pair import Scene
from corebound.adversaries.branch_and_bound.cover import HINTS, SIDE, TOLERANCE, Boxes
from corebound.adversaries.branch_and_bound.ratios import error_within, stretched
from corebound.adversaries.branch_and_bound.tree import Forest
from corebound.adversaries.branch_and_bound.two_centres.corners import (
    MOST,
    BlockSums,
    Triple,
    blank_sums,
    corner,
    costs_at,
    enclose_block,
)
from corebound.adversaries.branch_and_bound.two_centres.steering import PLAN, choose, steer
from corebound.checks import Floats, Ints
from corebound.numerics.jit import inner, kernel
from corebound.numerics.rounding import UNDERFLOW, above, widened

_NEAREST, _FARTHEST, _SIZE = 4, 5, 6  # After a cell's centre and halves. The size is 0 once rounding rules it.


def cut(scene: Scene, forest: Forest, boxes: Boxes, level: float) -> tuple[Boxes, float]:
    """The parts of these boxes that stay above the level, and the highest bound of the others."""
    plans = np.stack(np.divmod(boxes.hints[:, SIDE].astype(np.int64), PLAN), axis=1).clip(1, MOST)
    room, sums = int((plans.prod(axis=1) ** 2).sum()), (blank_sums(), blank_sums(), blank_sums())
    parts = Boxes(np.empty((room, 2, 2)), np.empty((room, 2, 2)), np.empty(room), np.empty((room, HINTS)))
    count, retired = _cut(forest, scene.problem.z, boxes, plans, scene.origin, level, scene.fuzz, sums, parts)
    return parts.take(np.arange(count)), retired


@kernel
def _cut(
    forest: Forest,
    z: float,
    boxes: Boxes,
    plans: Ints,
    origin: Floats,
    level: float,
    fuzz: float,
    sums: Triple,
    parts: Boxes,
) -> tuple[int, float]:
    edges, cells = np.empty((2, 2, MOST + 1)), np.empty((2, MOST**2, 7))
    corners, count, retired = np.empty((2, MOST**2, 4), np.int64), 0, 0.0
    frontier = np.empty(max(len(forest[0].sources), len(forest[1].sources), len(forest[2].sources)), np.int64)
    for box in range(len(plans)):
        cuts, tolerance = plans[box], boxes.hints[box, TOLERANCE]
        for j in range(2):
            _lay_out(boxes.centres[box, j], boxes.halves[box, j], cuts[j], origin, edges[j], cells[j], corners[j])
        coarse, full_noise, noise = 0.0, 0.0, UNDERFLOW
        for which in range(3):
            if len(forest[which].sources):  # The sums of an empty tree stay zero.
                length, slack = choose(forest[which], z, edges, cuts, tolerance, frontier)
                magnitude = enclose_block(forest[which], z, edges, cuts, frontier[:length], sums[which])
                coarse += slack if which else (1 + level) * slack
                full_noise += fuzz * magnitude + UNDERFLOW if which == 0 else 0.0
                noise += fuzz * magnitude if which else 0.0
        if sums[0].sags[1, :, 0].sum() + sums[1].sags[1, :, 0].sum() + sums[2].sags[1, :, 0].sum() == 0:
            continue  # Centre 1 serves nothing, so these queries recur where it lies on centre 0.
        block = BlockSums(sums, corners, full_noise, noise)
        for first in range(cuts[0] ** 2):
            for second in range(cuts[1] ** 2):
                one, other = cells[0, first], cells[1, second]
                if one[_NEAREST] > other[_FARTHEST]:  # Centre 0 is the one that is nearer to the origin.
                    continue
                upper = min(_bound(block, first, second), boxes.uppers[box])
                if upper <= level:
                    retired = max(retired, upper)
                    continue
                parts.uppers[count] = upper
                for axis in range(2):
                    parts.centres[count, 0, axis], parts.centres[count, 1, axis] = one[axis], other[axis]
                    parts.halves[count, 0, axis], parts.halves[count, 1, axis] = one[2 + axis], other[2 + axis]
                sizes = one[_SIZE], other[_SIZE]
                steer(block, (first, second), sizes, level, fuzz, (tolerance, coarse), parts.hints[count])
                count += 1
    return count, retired


@inner
def _lay_out(
    centre: Floats, half: Floats, cuts: int, origin: Floats, edges: Floats, cells: Floats, corners: Ints
) -> None:
    """The lattice that covers a rectangle, and for each of its cells a rectangle that covers it."""
    for axis in range(2):
        width = widened(centre[axis], half[axis])
        for cut in range(cuts + 1):
            edges[axis, cut] = centre[axis] + width * (2 * cut / cuts - 1)
    for cell in range(cuts * cuts):
        near = far = noise = 0.0
        for axis in range(2):
            cut = cell // cuts if axis else cell % cuts
            low, high = edges[axis, cut], edges[axis, cut + 1]
            cells[cell, axis], cells[cell, 2 + axis] = (low + high) / 2, widened((low + high) / 2, (high - low) / 2)
            near += max(low - origin[axis], origin[axis] - high, 0.0) ** 2
            far += max(origin[axis] - low, high - origin[axis]) ** 2
            noise += cells[cell, 2 + axis] - (high - low) / 2
        cells[cell, _NEAREST], cells[cell, _FARTHEST] = near, above(far, 12) + 2.0**-1000
        size = max(cells[cell, 2], cells[cell, 3])
        cells[cell, _SIZE] = size if size > max(16 * noise, 2.0**-90) else 0.0
        for which in range(4):
            corners[cell, which] = corner(cell, cuts, which)


@inner
def _bound(block: BlockSums, first: int, second: int) -> float:
    """The error in one box. A ratio of multilinear functions is extreme at a corner."""
    ratios = 1.0, 1.0
    for a in range(4):
        for b in range(4):
            low, high, under, over = costs_at(block, first, second, a, b)
            ratios = stretched(ratios, low, high, under, over)
    return error_within(ratios)
