"""The search for any d, k and z."""

import numpy as np

from corebound.adversaries.branch_and_bound.cover import SIDE, TOLERANCE, Boxes
from corebound.adversaries.branch_and_bound.search import BoxSearch
from corebound.adversaries.branch_and_bound.taylor.halves import halved, ordered
from corebound.adversaries.branch_and_bound.taylor.steering import judge
from corebound.checks import Floats

_FEW = 64  # Boxes of one centre that take less time than a round's own upkeep.


class HalvingSearch(BoxSearch):
    """Halves each box along the side that is most to blame for its slack."""

    @property
    def batch(self) -> int:
        return 16_384 // max(self.scene.problem.k * self.scene.problem.d, 4)

    @property
    def part_work(self) -> float:
        return 1e-9 * self.scene.problem.k * len(self.bounder.tables.terms) * (512 + len(self.scene.summary.weights))

    def refined(self, boxes: Boxes) -> Boxes:
        boxes = halved(boxes)
        while self.scene.problem.k == 1 and 0 < len(boxes.uppers) <= _FEW and boxes.hints[:, SIDE].min() >= 0:
            boxes.hints[:, SIDE] = boxes.halves[:, 0].argmax(axis=1)
            boxes = halved(boxes)
        return self.judged(boxes)

    def judged(self, boxes: Boxes, accuracy: float = 0.0) -> Boxes:
        """Those that neither symmetry nor the far field settles, with tighter bounds."""
        centres, halves, uppers, hints = boxes = self.cover.screened(ordered(boxes, self.scene.origin), self.level)
        level, tolerances = self.level, hints[:, TOLERANCE].copy()

        def part(rows: slice) -> tuple[Floats, Floats]:
            return judge(self.bounder, centres[rows], halves[rows], tolerances[rows], level, accuracy)

        for rows, found in self.spread(part, len(centres)):
            uppers[rows], hints[rows] = np.minimum(uppers[rows], found[0]), found[1]
        self.improve(centres, hints)
        return boxes
