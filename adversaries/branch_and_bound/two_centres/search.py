"""The search for two centres in the plane."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from corebound.adversaries.branch_and_bound.cover import SIDE, Boxes
from corebound.adversaries.branch_and_bound.search import BoxSearch
from corebound.adversaries.branch_and_bound.two_centres.blocks import cut
from corebound.adversaries.branch_and_bound.two_centres.groups import GroupSums, group_bounds, groups_of
from corebound.adversaries.branch_and_bound.two_centres.steering import PLAN
from corebound.certificate import Finding
from corebound.checks import Floats

_STAGES = (15.0, 6.0, 2.5, 1.0, 0.3)
_MOST_MISFIT = 2000  # The summary's size times the share of weight that its groups leave uncancelled.


class PairSearch(BoxSearch):
    """Cuts each box into as many as its slack calls for, and judges them together."""

    batch = 256

    @cached_property
    def groups(self) -> GroupSums | None:
        """None for a large summary that cancels them poorly, as a sample does: each box would pay for all of them."""
        groups = groups_of(self.scene)
        return groups if len(groups.mass) * np.abs(groups.rest).sum() <= _MOST_MISFIT * groups.mass.sum() else None

    def run(self) -> Finding:
        """Close wide gaps first, each from scratch. Work aimed at a gap out of reach proves little on the way."""
        asked, upper = self.budget, math.inf

        def report(lower: float, bound: float) -> None:
            asked.report(lower, min(bound, upper))

        for gap in [*(wide for wide in _STAGES if wide > 2 * asked.gap and asked.eps is None), asked.gap]:
            self.budget = replace(asked, gap=gap, report=report)
            found = super().run()
            upper = min(upper, found.upper)
            if found.stopped != "gap" or asked.settled(self.lower, upper):
                break
        return replace(found, upper=upper)

    def start(self) -> None:
        super().start()
        self.cover.boxes.hints[:, SIDE], self.pace = PLAN * 2 + 2, 1.0

    @property
    def part_work(self) -> float:
        return 2e-9 * (512 + len(self.scene.summary.weights))

    def parts(self, hints: Floats) -> Floats:
        return np.asarray(np.multiply(*np.divmod(hints[:, SIDE], PLAN)) ** 2)

    def refined(self, boxes: Boxes) -> Boxes:
        scene, cover, level, groups = self.scene, self.cover, self.level, self.groups

        def part(rows: slice) -> tuple[Boxes, float]:
            parts, retired = cut(scene, self.bounder.forest, boxes.take(rows), level)
            if groups:
                uppers = group_bounds(groups, scene.problem.z, parts.centres, parts.halves, level, scene.fuzz)
                parts = parts._replace(uppers=np.fmin(parts.uppers, uppers))
            return parts, retired

        uncut, found = np.ones(len(boxes.uppers), bool), []
        for rows, (parts, retired) in self.spread(part, len(uncut)):
            uncut[rows], cover.retired = False, max(cover.retired, retired)
            found.append(parts)
        children = cover.screened(Boxes.joined([*found, boxes.take(np.flatnonzero(uncut))]), self.level)
        self.improve(children.centres, children.hints)
        return children
