"""The hard instance for two or more centres on the line."""

import math
from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.checks import Floats
from corebound.errors import InputError, UnsupportedError
from corebound.harness.instances import Instance
from corebound.points import Points


@dataclass(frozen=True)
class GeometricIntervals(Instance):
    """Intervals that grow fourfold as their mass shrinks fourfold: two centres need a point in each.

    This is the instance of Theorem 2.10 of Huang, Huang, Huang and Wu. Interval i = 0, 1, ... has length 4^i and mass
    4^-i, spread over `cells` evenly spaced points. Set far apart, k/2 `copies` make the instance for k centres.
    """

    intervals: int = 16
    cells: int = 64
    copies: int = 1

    def __post_init__(self) -> None:
        count = math.prod(checks.whole(name, getattr(self, name)) for name in ("intervals", "cells", "copies"))
        checks.fits_memory(self.name, 32 * count)
        most = min((1024 - math.log2(self.cells)) / 2, 508)  # Past it, weights are subnormal or coordinates too large.
        if self.copies > 1:  # A shifted point may move by a small part of the shortest cell.
            most = (46 - math.log2(self.cells * self.copies)) / 2
        if self.intervals > most:
            raise UnsupportedError(
                f"float64 holds at most {max(int(most), 0)} intervals with cells={self.cells} and "
                f"copies={self.copies}, not {self.intervals}"
            )

    def make(self, seed: int) -> Points:
        starts, lengths = self._layout()
        coords = starts[:, :, None] + lengths[:, None] * ((np.arange(self.cells) + 0.5) / self.cells)
        weights = np.broadcast_to(1 / lengths[:, None] / self.cells, coords.shape)
        return Points(coords.ravel(), weights.ravel())

    def queries(self, summary: Points) -> Floats:
        """The paper's three queries of 2 * copies centres: they bend the input's cost and not the summary's.

        Every copy has a centre at its origin. Half of them also have one that is 1/3, 2/3 or all of the way along an
        interval that holds no summary point, and, if there are several copies, one at that interval's right end.
        """
        if self.copies > 1 and self.copies % 2:
            raise InputError(f"the queries need one copy or an even number, not {self.copies}")
        starts, lengths = self._layout()
        points = np.sort(summary.coords[:, 0])
        empty = np.searchsorted(points, starts, "right") >= np.searchsorted(points, starts + lengths)
        needed = max(self.copies // 2, 1)
        chosen = np.flatnonzero(empty.any(axis=1))[:needed]
        if len(chosen) < needed:
            raise InputError(f"the summary leaves an interval empty in {len(chosen)} copies; the queries need {needed}")
        which = empty[chosen].argmax(axis=1)
        start, length = starts[chosen, which], lengths[which]
        fixed = starts[:, 0] if self.copies == 1 else np.append(starts[:, 0], start + length)
        return np.array([np.append(fixed, start + length * t / 3) for t in (1, 2, 3)])[:, :, None]

    def _layout(self) -> tuple[Floats, Floats]:
        """Each interval's start, by copy, and its length."""
        lengths = np.ldexp(1.0, 2 * np.arange(self.intervals))
        return (lengths - 1) / 3 + 16 * lengths[-1] * np.arange(self.copies)[:, None], lengths
