"""Sensitivities from L-infinity coresets, after Dan Feldman's slides on bounding sensitivity.

A layer is an L-infinity coreset of what remains: from any query, its farthest point is at least 1 / (1 + stretch) as
far as any that remains. Layers are peeled off one unit of weight thick, and fractions of that. Those down to depth v
cost at least v * (distance / (1 + stretch))^z, for the distance of any point that is left at v.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from corebound import checks
from corebound.algorithms._importance import ImportanceSampling
from corebound.algorithms._limits import check
from corebound.algorithms.lightweight import chances
from corebound.checks import Floats, Ints
from corebound.numerics.jit import kernel
from corebound.numerics.rounding import above, relative
from corebound.points import Points, group_rows
from corebound.problem import Scope
from corebound.size_search import Job

_SHRINK = 0.7  # Of the scale, from one grid to the next.


@dataclass(frozen=True)
class Peeling(ImportanceSampling):
    """Independent draws that favour the outer layers, found by peeling off L-infinity coresets.

    A point at depth v has sensitivity at most weight * (1 + `stretch`)^z / v. On the line at k=1 a layer is the two
    extremes, and nothing is stretched. Elsewhere it takes from each cell of a grid, which has about k * (c / stretch)^d
    cells. The error falls like size^-1/2. Time is O(n * (k + log n)) for each halving of the data's scale.
    """

    stretch: float = 0.5

    scope = Scope(d=3)

    def __post_init__(self) -> None:
        checks.real("stretch", self.stretch, 0.01, 100)

    def bounds(self, job: Job) -> Floats:
        points, k, z = job.problem.points, job.problem.k, job.problem.z
        if points.d == k == 1:
            depths, factor = _depths_from_the_ends(points), 1.0
        else:
            depths, factor = np.zeros(points.n), (1 + self.stretch) ** z
            with suppress(TimeoutError):  # The depths so far are valid, if they are not 0.
                for shell in shells(points, k, self.stretch, partial(check, job)):
                    depths[shell.rows] += np.minimum(shell.masses, shell.thickness)[shell.cells]
                    job.report(f"{len(shell.rows):,} of {points.n:,} points left to peel")
            if not depths.all():
                return np.full(points.n, np.inf)
        # A depth is a sum of weights within at most 2^13 shells.
        bounds: Floats = above(np.maximum(points.weights / depths, 2.0**-1022) * factor, points.n + 2**14)
        return bounds

    def importances(self, job: Job) -> Floats:
        bounds, points = self.bounds(job), job.problem.points
        if np.isinf(bounds).any():
            return chances(points, job.problem.z)
        # A grid has many cells, so the bounds alone would starve the bulk of the data. This only doubles their total.
        importances: Floats = bounds / bounds.sum() + points.weights / points.total
        return importances


class Shell(NamedTuple):
    """The layers that share a grid. Each takes equally from all the cells that it has not exhausted."""

    rows: Ints  # The points that remain.
    cells: Ints  # The cell of each.
    masses: Floats  # What remains in each cell.
    thickness: float


def shells(points: Points, k: int, stretch: float, before_pass: Callable[[], None] = lambda: None) -> Iterator[Shell]:
    """Peel the points until none remains, on ever finer grids.

    While k + 1 cells that are `scale` apart have weight left, any query is scale / 2 from one of them. Cells are so
    small against that distance that any choice of a point from each is a layer. A cell loses weight from all its
    points alike, so they stay until it is exhausted.
    """
    rows, coords, weights, scale = np.arange(points.n), points.coords.copy(), points.weights, math.inf
    # The diagonal of a cell is at most scale / 2 * stretch / (1 + stretch), with room for the rounding of its borders.
    cells_per_scale = 2 * (1 + stretch) / stretch * math.sqrt(points.d) * (1 + 1e-9)
    while len(rows):
        owners, centres, radius = _farthest_first(coords, k, before_pass)
        if radius == 0:  # At most k places are left, and a layer takes from each.
            yield Shell(rows, owners, np.bincount(owners, weights).astype(float), math.inf)
            return
        scale = _SHRINK * min(scale, radius)
        places = np.floor((coords - coords[centres[owners]]) / scale * cells_per_scale).astype(np.int64)
        places -= places.min()
        keys = np.ravel_multi_index((owners, *places.T), (k, *[int(places.max()) + 1] * points.d))
        cells = np.unique(keys, return_inverse=True)[1]
        masses = np.bincount(cells, weights).astype(float)
        members = np.empty(len(masses), np.int64)
        members[cells] = np.arange(len(rows))
        thickness = _thickness(coords[members], masses, k, scale, before_pass)
        yield Shell(rows, cells, masses, thickness)
        # Rounded down, so that later layers never count on weight that is gone.
        left = np.maximum(masses - thickness, 0) / masses - relative(2 * len(rows) + 8)
        weights = np.nextafter(weights * left[cells], -1) if thickness else weights
        kept = np.flatnonzero(weights > 0)
        rows, coords, weights = rows[kept], coords.take(kept, axis=0), weights[kept]


def _thickness(members: Floats, masses: Floats, k: int, scale: float, before_pass: Callable[[], None]) -> float:
    """A weight that k + 1 cells all hold whose members are `scale` apart, chosen greedily, or else 0."""
    owners, gaps = np.zeros(len(members), np.int64), np.full(len(members), np.inf)
    for label in range(k):
        before_pass()
        _claim(members, int(np.argmax(masses * (gaps >= scale))), label, gaps, owners)
    return float((masses * (gaps >= scale)).max())


def _depths_from_the_ends(points: Points) -> Floats:
    """The lesser of the weights at or before a point and at or after it. One of those is all as far from the centre."""
    order, starts = group_rows(points.coords)
    masses = np.add.reduceat(points.weights[order], starts)
    depths = np.empty(points.n)
    depths[order] = np.minimum(masses.cumsum(), masses[::-1].cumsum()[::-1]).repeat(np.diff(starts, append=points.n))
    return depths


def _farthest_first(coords: Floats, k: int, before_pass: Callable[[], None]) -> tuple[Ints, Ints, float]:
    """Each point's centre, the centres' rows and the covering radius, in the maximum norm, which cannot overflow."""
    owners, gaps, centres = np.zeros(len(coords), np.int64), np.full(len(coords), np.inf), [0]
    while len(centres) <= k and gaps[centres[-1]] > 0:
        before_pass()
        _claim(coords, centres[-1], len(centres) - 1, gaps, owners)
        centres.append(int(np.argmax(gaps)))
    return owners, np.array(centres), float(gaps[centres[-1]])


@kernel
def _claim(coords: Floats, centre: int, label: int, gaps: Floats, owners: Ints) -> None:
    for i in range(len(coords)):
        gap = 0.0
        for axis in range(coords.shape[1]):
            gap = max(gap, abs(coords[i, axis] - coords[centre, axis]))
        if gap < gaps[i]:
            gaps[i], owners[i] = gap, label
