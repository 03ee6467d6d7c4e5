"""The search for two centres with z=2. Its boxes are cells of bisectors."""

from functools import cached_property

import numpy as np

from corebound.adversaries.branch_and_bound.bisectors.cells import (
    LOW,
    all_bisectors,
    enclose_cell,
    lay_corners,
    moments_of,
    never_negative,
    roundings_in,
)
from corebound.adversaries.branch_and_bound.bisectors.steering import choose, widest_sides, worst_queries
from corebound.adversaries.branch_and_bound.cover import ESTIMATE, NOISE, SIDE, Boxes
from corebound.adversaries.branch_and_bound.search import BoxSearch
from corebound.adversaries.branch_and_bound.taylor.halves import halved
from corebound.adversaries.branch_and_bound.tree import Forest
from corebound.checks import Floats
from corebound.numerics.jit import kernel


class BisectorSearch(BoxSearch):
    """Halves each cell across its widest side."""

    batch = 4096

    @cached_property
    def moments(self) -> Floats:
        return moments_of(self.scene)

    @property
    def part_work(self) -> float:
        return 2e-9 * 2.0**self.scene.problem.d * (512 + len(self.scene.summary.weights))

    def start(self) -> None:
        super().start()
        self.cover.boxes, self.cover.retired = all_bisectors(self.scene), 0.0  # These hold the distant queries too.

    def refined(self, boxes: Boxes) -> Boxes:
        scene, moments, level = self.scene, self.moments, self.level
        boxes.hints[:, SIDE] = widest_sides(boxes.centres[:, 0], boxes.halves[:, 0], self.far.spread)
        centres, halves, uppers, hints = boxes = halved(boxes)
        rounding = roundings_in(scene)
        planes, sums = centres[:, 0], np.zeros((len(centres), 3))

        def part(rows: slice) -> tuple[Floats, Floats]:
            return judge(self.bounder.forest, scene.origin, moments, planes[rows], halves[rows, 0], level, rounding)

        for rows, found in self.spread(part, len(planes)):
            uppers[rows], sums[rows] = np.minimum(uppers[rows], found[0]), found[1]
        left = np.flatnonzero((uppers > level) & sums.any(axis=1))
        queries, hints[left, ESTIMATE], hints[left, NOISE] = worst_queries(scene, moments, planes[left], sums[left])
        self.improve(queries, hints[left])
        return self.cover.without(boxes, hints[:, SIDE] < 0)


@kernel
def judge(
    forest: Forest,
    origin: Floats,
    moments: Floats,
    centres: Floats,
    halves: Floats,
    level: float,
    rounding: tuple[float, float],
) -> tuple[Floats, Floats]:
    """For each cell, the first bound from the level up that holds, and roughly each tree's sum of w * |h|."""
    count, size = centres.shape
    uppers, middles = np.empty(count), np.empty((count, 3))
    room, sums = np.empty((2**size, size)), np.empty((3, 2, 2**size))
    frontier = np.empty(max(len(forest[0].sources), len(forest[1].sources), len(forest[2].sources)), np.int64)
    for cell in range(count):
        centre, half = centres[cell], halves[cell]
        corners = room[: lay_corners(centre, half, room)]
        for which in range(3):
            length = choose(forest[which], origin, centre, half, frontier)
            enclose_cell(forest[which], frontier[:length], origin, centre, half, corners, sums[which])
            middles[cell, which] = (sums[which, LOW, 0] + sums[which, LOW, len(corners) - 1]) / 2
        bound = level
        for sign in (1.0, -1.0):  # The claim is that sign * (cost_S - cost_P) <= bound * cost_P.
            while bound < np.inf and not never_negative(
                (bound + sign, -sign, sign), moments, centre, half, corners, sums, rounding
            ):
                bound += max(bound - level, level / 256, rounding[0]) if bound < 2.0**40 else np.inf
        uppers[cell] = bound
    return uppers, middles
