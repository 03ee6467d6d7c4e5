"""Moves a summary onto points of the input, a few at a time, so that the rest can make up for each move."""

import numpy as np

from corebound.algorithms._cells import Cells, Partition
from corebound.checks import Floats
from corebound.points import group_rows
from corebound.solvers.seeding import assign

_CANDIDATES = 8  # For each fine cell.


class Snapper:
    """`places` holds, for each point of the summary, its index in the partition, or -1 while it is free."""

    def __init__(self, partition: Partition, fine: Cells, size: int) -> None:
        spread = fine.spread(_CANDIDATES)
        order, firsts = group_rows(partition.coords[spread])
        self._coords, self._unused = partition.coords, spread[order[firsts]]
        self.places = np.full(size, -1)

    def snapped(self, coords: Floats, weights: Floats, share: float) -> Floats:
        """The coordinates once this share of the points lie on distinct input points. The hardest to move go first."""
        coords = coords.copy()
        while (due := round(share * len(coords)) - np.count_nonzero(self.places >= 0)) > 0:
            free = np.flatnonzero(self.places < 0)
            nearest, distances = assign(coords[free], self._coords[self._unused])
            order = np.argsort(-weights[free] * distances, kind="stable")[:due]
            taken, winners = np.unique(nearest[order], return_index=True)
            moved = free[order[winners]]
            self.places[moved], self._unused = self._unused[taken], np.delete(self._unused, taken)
            coords[moved] = self._coords[self.places[moved]]
        return coords
