"""Cuts a point set into ever finer cells, always the costliest first."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from corebound.algorithms._cuts import COST, MASS, MEAN, VARIANCE, describe, split
from corebound.checks import Floats, Ints
from corebound.numerics import clock
from corebound.numerics.batch_costs import Frame
from corebound.numerics.products import squared_lengths
from corebound.points import Points

_WIDE = 0.1  # Cells are wide if they hold more than this share of the variance.


@dataclass(frozen=True)
class Cells:
    """Some cells of a `Partition`: the run of its points that each one holds, and a row of figures on each."""

    spans: Ints
    table: Floats

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, which: Ints | slice) -> "Cells":
        return Cells(self.spans[which], self.table[which])

    @property
    def masses(self) -> Floats:
        return self.table[:, MASS]

    @property
    def means(self) -> Floats:
        return self.table[:, MEAN:]

    @property
    def costs(self) -> Floats:
        """What it costs to serve each cell from its mean."""
        return self.table[:, COST]

    @property
    def variances(self) -> Floats:
        return self.table[:, VARIANCE]

    def spread(self, count: int) -> Ints:
        """Up to that many of each cell's points, in order."""
        starts, stops = self.spans.T
        return np.unique(starts + (stops - starts) * np.arange(count)[:, None] // count)

    def within(self, block: "Cells") -> "Cells":
        """Those inside a block of coarser cells. Both must be in order."""
        return self[slice(*np.searchsorted(self.spans[:, 0], [block.spans[0, 0], block.spans[-1, 1]]))]


class Partition:
    """The points in a `frame`, with weights that total 1, reordered so that each cell is a run. It only gets finer.

    A cell is cut across its widest axis: at its mean, or for z >= 2 where that parts far outliers from the rest.
    `worth` ranks cells for cutting, by default by their cost.
    """

    def __init__(self, points: Points, z: float) -> None:
        self.frame, self.total, self.z = Frame.around(points), points.total, z
        self.coords = self.frame.inward(points.coords)
        self.weights = np.maximum(points.weights / points.total, 1e-200)
        self.rows = np.arange(points.n)
        self.root = self._described(np.array([[0, points.n]]))
        self._cells = self.root[np.arange(1)]  # By age: a cell keeps its place when its upper part is cut off.

    def grown(
        self, count: int, worth: Callable[[Cells], Floats] = lambda cells: cells.costs, deadline: float = math.inf
    ) -> Cells:
        """All cells in order, once there are `count`, or none can be cut, or the deadline has passed."""
        cells = self._cells
        while len(cells) < count and clock.now() < deadline and (ranks := worth(cells)).max() > 0:
            chosen = np.flatnonzero(ranks >= ranks.max() / 2)
            chosen = chosen[np.argsort(-ranks[chosen], kind="stable")[: count - len(cells)]]
            cuts = split(self.coords, self.weights, self.rows, cells.spans[chosen], cells.table[chosen])
            whole = (cuts == cells.spans[chosen, 0]) | (cuts == cells.spans[chosen, 1])
            cells.table[chosen[whole], COST] = 0
            chosen, cuts = chosen[~whole], cuts[~whole]
            upper = self._described(np.column_stack([cuts, cells.spans[chosen, 1]]))
            cells.spans[chosen, 1] = cuts
            cells.table[chosen] = self._described(cells.spans[chosen]).table
            cells = Cells(np.concatenate([cells.spans, upper.spans]), np.concatenate([cells.table, upper.table]))
        self._cells = cells
        return cells[np.argsort(cells.spans[:, 0])]

    def blocks(self, most: int, fits: Callable[[Cells], bool] = lambda cells: True) -> list[Cells]:
        """The cells in groups of at most `most` that pass the test, each of which was once a single cell."""
        pending, blocks = [np.argsort(self._cells.spans[:, 0])], []
        while pending:
            ages = pending.pop()
            if len(ages) == 1 or (len(ages) <= most and fits(self._cells[ages])):
                blocks.append(self._cells[ages])
            else:
                pending += np.split(ages, [1 + int(np.argmin(ages[1:]))])
        return blocks

    def central(self, cells: Cells) -> Ints:
        """For each cell, the point nearest to its mean among a few of its own."""
        rows = cells.spread(32)
        owners = np.searchsorted(cells.spans[:, 1], rows, side="right")
        order = np.lexsort((squared_lengths(self.coords[rows] - cells.means[owners]), owners))
        return rows[order[np.searchsorted(owners, np.arange(len(cells)))]]

    def radii(self, cells: Cells) -> Floats:
        """Each cell's standard deviation, unless a light and distant point would make that stand for too much cost."""
        radii: Floats = np.minimum(np.sqrt(cells.variances), 1.5 * (cells.costs / cells.masses) ** (1 / self.z))
        return radii

    def offsets(self, cells: Cells, rng: np.random.Generator) -> Floats:
        """For each cell a vector as long as its radius, from its mean towards one of its points."""
        steps = self.coords[rng.integers(cells.spans[:, 0], cells.spans[:, 1])] - cells.means
        offsets: Floats = steps * (self.radii(cells) / np.maximum(np.linalg.norm(steps, axis=1), 1e-300))[:, None]
        return offsets

    def pairs(self, cells: Cells, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """A stand-in for these cells: their own points if those are few, else two each with its mean and variance."""
        run = slice(cells.spans[0, 0], cells.spans[-1, 1])
        if run.stop - run.start <= 2 * len(cells):
            return self.coords[run], self.weights[run]
        offsets = self.offsets(cells, rng)
        return np.concatenate([cells.means + offsets, cells.means - offsets]), np.tile(cells.masses / 2, 2)

    def stand_in(self, cells: Cells, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """`pairs` for small cells. Those would erase the skew of wide ones, which get two of their own points instead.

        Such a sample is then moved as a whole to have the cells' mean and total variance.
        """
        shares = cells.masses / cells.masses.sum()
        mean, within = shares @ cells.means, shares @ cells.variances
        variance = within + shares @ squared_lengths(cells.means - mean)
        run = slice(cells.spans[0, 0], cells.spans[-1, 1])
        if within <= _WIDE * variance or run.stop - run.start <= 2 * len(cells):
            return self.pairs(cells, rng)
        starts, stops = cells.spans.T - run.start
        running = np.cumsum(self.weights[run] / np.repeat(cells.masses, stops - starts))
        draws = np.arange(len(cells)) + (rng.random((2, len(cells))) + np.arange(2)[:, None]) / 2
        coords = self.coords[run][np.searchsorted(running, draws).clip(starts, stops - 1).ravel()]
        shares = np.tile(shares / 2, 2)
        coords -= shares @ coords
        coords *= min(np.sqrt(variance / (shares @ squared_lengths(coords) + 1e-300)), 2)
        return coords + mean, np.tile(cells.masses / 2, 2)

    def summary(self, coords: Floats, masses: Floats) -> Points:
        """These points in the input's own units."""
        return Points(self.frame.outward(coords), masses / masses.sum() * self.total).support().labelled(rows=None)

    def _described(self, spans: Ints) -> Cells:
        table = np.zeros((len(spans), MEAN + self.coords.shape[1]))
        describe(self.coords, self.weights, spans, self.z, table)
        return Cells(spans, table)
