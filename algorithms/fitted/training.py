"""Fits a summary in rounds: a descent flattens its errors on a pool of queries, and the opponent adds new peaks."""

import math
from functools import partial

import numpy as np

from corebound.algorithms._blocks import Part, each_block, joined, stopgap
from corebound.algorithms._cells import Cells, Partition
from corebound.algorithms._descent import descend, preconditioner
from corebound.algorithms.fitted.costs import Costs
from corebound.algorithms.fitted.objective import Objective
from corebound.algorithms.fitted.opponent import Opponent, Target, spacings
from corebound.algorithms.fitted.schedule import Schedule
from corebound.algorithms.fitted.snapping import Snapper
from corebound.algorithms.support import resolved, supported
from corebound.checks import Floats
from corebound.numerics import clock
from corebound.points import Points
from corebound.size_search import Job

_BLOCK = 320  # Points fitted together. A block's time grows with their square.
_ROUGH = 6  # Cells in the rough stand-in for the input, for each point of the summary.
_DAMPING = 30
_SKETCH_ENTRIES = 2**23
_NEGLIGIBLE = 1e-120  # A cost, in the frame, whose errors would underflow when squared.


class Trainer:
    """Fits summaries of one size. A large one is fitted in blocks, each to its own part of the input."""

    def __init__(self, job: Job, size: int, subset: bool, schedule: Schedule) -> None:
        self.job, self.subset, self.k, self.z = job, subset, job.problem.k, job.problem.z
        self.schedule, self.rng = schedule, job.rng()
        self.size, self.deadline, self.partition = size, job.deadline, Partition(job.problem.points, self.z)

    def fit(self) -> Points:
        """The summary, or past the job's deadline the best so far."""
        partition, size = self.partition, self.size
        grown = partial(partition.grown, worth=self._worth, deadline=self.deadline)
        self.whole = self._stand_in(grown(min(size, max(128, 4 * self.k))), self.rng)
        if sample := stopgap(self.job, cells := grown(size), size):
            return sample
        self.cost, self.blocks = float(cells.costs.sum()), partition.blocks(_BLOCK)
        parts = partition.blocks(_BLOCK, resolved)
        self.rough, self.fine = grown(_ROUGH * size), grown(max(self.schedule.cells * size, 1024))
        starts = supported(self.job, partition, parts, self.rough if self.k == 1 else self.fine, subset=False)
        self.starts = {int(part.spans[0, 0]): start for part, start in zip(parts, starts, strict=True)}
        try:
            return joined(self.job, partition, each_block(self.job, self._fit_block, self.blocks), self.subset)
        finally:
            self.deadline = -math.inf  # After Ctrl-C, this ends the blocks that are still running.

    def _worth(self, cells: Cells) -> Floats:
        """A single centre that suffers from a distant cell is itself distant, so its high cost hides the error."""
        if self.k > 1:
            return cells.costs
        root = self.partition.root
        beyond = np.maximum(np.linalg.norm(cells.means - root.means, axis=1) - np.sqrt(cells.variances), 0)
        worth: Floats = cells.costs / (np.hypot(root.costs ** (1 / self.z), beyond) ** self.z + 1e-300)
        return worth

    def _stand_in(self, cells: Cells, rng: np.random.Generator) -> Costs:
        return Costs(*self.partition.pairs(cells, rng), self.z)

    def _fit_block(self, block: Cells, rng: np.random.Generator) -> Part:
        starts = [start for row, start in self.starts.items() if block.spans[0, 0] <= row < block.spans[-1, 1]]
        start = Costs(np.concatenate([at for at, _ in starts]), np.concatenate([mass for _, mass in starts]), self.z)
        size, plan, fine = len(start.weights), self.schedule, self.fine.within(block)
        if block.costs.sum() < _NEGLIGIBLE or clock.now() >= self.deadline:
            return (self.partition.central(block), block.masses) if self.subset else (start.coords, start.weights)
        stand_ins = (self._stand_in(cells, rng) for cells in (fine, self.rough.within(block)))
        home = (block.means, spacings(block.means), 1 / len(self.blocks)) if self.k == 1 < len(self.blocks) else None
        target = Target(next(stand_ins), next(stand_ins), self.whole, self.k, self.cost / 100, home)
        summary, scale = start, max(size, 48)
        opponent = Opponent(target, summary, round(plan.pool * scale), round(plan.draws * scale), rng)
        for power in plan.powers:
            summary = self._round(opponent, summary, block, spacings(summary.coords), power)
        summary = summary.towards(start, 1 - plan.share)
        if not self.subset:
            best = min(summary, start, key=opponent.worst) if self.k == 1 else summary
            return best.coords, best.weights
        snapper = Snapper(self.partition, fine, size)
        for share in plan.snapped:
            summary = Costs(snapper.snapped(summary.coords, summary.weights, share), summary.weights, self.z)
            reach = spacings(summary.coords) * (snapper.places < 0)
            summary = self._round(
                opponent, summary, block, reach, plan.powers[-1 if share == 1 else len(plan.powers) // 2]
            )
        return snapper.places, summary.weights

    def _round(self, opponent: Opponent, summary: Costs, block: Cells, reach: Floats, power: int) -> Costs:
        if clock.now() >= self.deadline:
            return summary
        objective, size = Objective(opponent.target, opponent.pool, summary, reach, power), len(reach)
        rows = min(size + 64, max(8, _SKETCH_ENTRIES // objective.units.size))
        sketch, emphasis = objective.sketch(rows, opponent.rng)
        # A change of 1 in one variable moves the errors near it by about the relative cost of a cell. While errors are
        # far above that, steps are long and the linear model is poor, so the damping is higher.
        local = block.costs.mean() / np.median(opponent.pool.scales)
        error = np.abs(opponent.pool.errors(summary)).max()
        invert = preconditioner(sketch, _DAMPING * emphasis / size * local**0.5 * error**1.5)
        summary = objective.summary(
            descend(objective, invert, objective.units.size, self.schedule.evaluations, self.deadline)
        )
        opponent.attack(summary, round(self.schedule.peaks * max(size, 32)))
        return summary
