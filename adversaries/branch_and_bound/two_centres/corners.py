"""Encloses the cost of two centres in the plane, for z = 1 or 2, by its values at the corners of boxes.

A block is a pair of rectangles, one for each centre, and each is cut into a small lattice of cells. Every pair of cells
is a box. All of them share one table of distances for each rectangle, so a box takes only minima and sums.
"""

import math
from typing import NamedTuple

import numpy as np

from corebound.adversaries.branch_and_bound.frontier import require_frontier
from corebound.adversaries.branch_and_bound.taylor.series import aligned_zeros
from corebound.adversaries.branch_and_bound.tree import MomentTree, radii_of
from corebound.checks import Floats, Ints
from corebound.numerics.jit import inlined, inner, kernel, summing_kernel
from corebound.numerics.rounding import above, below

MOST = 6  # Cells along a side of a rectangle.
CORNERS = (MOST + 1) ** 2
_TILE, _LANES = 256, 32
_X, _Y, _WEIGHT, _DRIFT, _DEVIATION, _DIP, _SLOPE = range(7)  # The rows of a tile of sources.
CONTESTED = 2  # The tiles before it hold the sources that centre 0, or centre 1, is sure to serve.
_UP, _DOWN, _TINY = above(1.0, 60), below(1.0, 60), 2.0**-100


class Sums(NamedTuple):
    """One set's cost in a block. In a box it lies between the multilinear interpolants of `low` and of `high`."""

    low: Floats  # For each corner of rectangle 0 and each corner of rectangle 1.
    high: Floats  # For each cell of 0 and each cell of 1: what centre 0 pays at its four corners, then centre 1.
    sags: Floats  # For each rectangle, at each corner: what `low` gave up on its sure sources, and on contested ones.
    sure: Floats  # Scratch, for each rectangle: the low and the high sums over the sources that its centre must serve.
    tiles: Floats  # Scratch.
    tables: Floats  # Scratch, for each rectangle: low costs, high costs and sags of the sources in one tile.


Pair = tuple[float, float]
Triple = tuple[Sums, Sums, Sums]  # For the input, and for the summary's positive and negative weights.


class BlockSums(NamedTuple):
    """All sums in a block, each cell's four corners, and the rounding of the input's sums and of the summary's."""

    sums: Triple
    corners: Ints
    full_noise: float
    noise: float


@inlined
def costs_at(block: BlockSums, first: int, second: int, a: int, b: int) -> tuple[float, float, float, float]:
    """The low and high values for the input, then for the summary, at corners a and b of a pair of cells."""
    (full, plus, minus), p, q = block.sums, block.corners[0, first, a], block.corners[1, second, b]
    high = full.high[first, second, a] + full.high[first, second, 4 + b] + block.full_noise
    over = plus.high[first, second, a] + plus.high[first, second, 4 + b] - minus.low[p, q] + block.noise
    under = plus.low[p, q] - minus.high[first, second, a] - minus.high[first, second, 4 + b] - block.noise
    return full.low[p, q] - block.full_noise, high, under, over


def blank_sums() -> Sums:
    return Sums(
        np.zeros((CORNERS, CORNERS)),
        np.zeros((MOST**2, MOST**2, 8)),
        np.zeros((2, 2, CORNERS)),
        np.zeros((2, 2, CORNERS)),
        aligned_zeros(3, 7, _TILE),
        aligned_zeros(2, 3, CORNERS, _TILE + 8),
    )


@inner
def corner(cell: int, cuts: int, which: int) -> int:
    """One of a cell's four corners. Both are numbered row by row."""
    return cell + cell // cuts + which % 2 + which // 2 * (cuts + 1)


@inner
def widest_apart(edges: Floats, cuts: Ints) -> float:
    """The two centres are never farther apart than this."""
    apart = 0.0
    for x, y in ((0, 0), (0, cuts[1]), (cuts[1], 0), (cuts[1], cuts[1])):
        apart = max(apart, _farthest(edges, cuts, 0, edges[1, 0, x], edges[1, 1, y]))
    return apart


@inlined
def seen(
    tree: MomentTree, source: int, z: float, edges: Floats, cuts: Ints, apart: float
) -> tuple[int, Pair, Pair, Pair, float]:
    """A source's tile, its least and greatest distances to each rectangle, its radius and deviation about its
    centroid, and how fast the difference of the two charges, or of their tangent planes, can change across it."""
    x, y, (radius, _, deviation, drift) = tree.sources[source, 0], tree.sources[source, 1], radii_of(tree, source)
    near0, near1 = _nearest(edges, cuts, 0, x, y), _nearest(edges, cuts, 1, x, y)
    far0, far1, radius = _farthest(edges, cuts, 0, x, y), _farthest(edges, cuts, 1, x, y), radius + drift
    queue = 0 if (far0 + 2 * radius) * _UP < near1 else 1 if (far1 + 2 * radius) * _UP < near0 else CONTESTED
    steepness = 2 * apart if z == 2 else min(2.0, 2 * apart / max(near0 + near1 - 2 * drift * _UP, 0.0) * _UP)
    return queue, (near0, near1), (far0, far1), (radius, min(deviation, radius)), steepness


@kernel
def enclose_block(tree: MomentTree, z: float, edges: Floats, cuts: Ints, frontier: Ints, sums: Sums) -> float:
    """Fill in the sums, from any frontier. Returns the size of the numbers that were added.

    Rectangle j has the lattice edges[j, axis, : cuts[j] + 1].
    """
    require_frontier(tree, frontier)
    sums.low[:], sums.sags[:], sums.sure[:] = 0.0, 0.0, 0.0
    sums.high[: cuts[0] ** 2, : cuts[1] ** 2] = 0.0
    tiles, counts, apart, magnitude = sums.tiles, np.zeros(3, np.int64), widest_apart(edges, cuts), 0.0
    for source in frontier:
        queue, _, far, (radius, deviation), steepness = seen(tree, source, z, edges, cuts, apart)
        reach, weight = 2 * (max(far) if queue == CONTESTED else far[queue]) + 2 * radius, tree.sources[source, 2]
        magnitude += weight * (reach if z == 1 else reach * reach)
        i = counts[queue]
        tiles[queue, _X, i], tiles[queue, _Y, i] = tree.sources[source, 0], tree.sources[source, 1]
        tiles[queue, _DRIFT, i], tiles[queue, _DEVIATION, i] = radii_of(tree, source)[3], deviation
        tiles[queue, _WEIGHT, i], tiles[queue, _DIP, i] = weight, weight * steepness * deviation / 2
        tiles[queue, _SLOPE, i] = deviation / (2 * radius) if radius else 0.0
        counts[queue] += 1
        if counts[queue] == _TILE:
            _flush(z, edges, cuts, queue, _TILE, sums)
            counts[queue] = 0
    for queue in range(3):
        if counts[queue]:
            _flush(z, edges, cuts, queue, counts[queue], sums)
    for first in range((cuts[0] + 1) ** 2):
        for second in range((cuts[1] + 1) ** 2):
            sums.low[first, second] += sums.sure[0, 0, first] + sums.sure[1, 0, second]
    for which in range(4):
        for second in range(cuts[1] ** 2):
            paid = sums.sure[1, 1, corner(second, cuts[1], which)]
            for first in range(cuts[0] ** 2):
                sums.high[first, second, 4 + which] += paid
        for first in range(cuts[0] ** 2):
            paid = sums.sure[0, 1, corner(first, cuts[0], which)]
            for second in range(cuts[1] ** 2):
                sums.high[first, second, which] += paid
    return magnitude


@inner
def _nearest(edges: Floats, cuts: Ints, j: int, x: float, y: float) -> float:
    across = max(edges[j, 0, 0] - x, x - edges[j, 0, cuts[j]], 0.0)
    along = max(edges[j, 1, 0] - y, y - edges[j, 1, cuts[j]], 0.0)
    return math.sqrt(across * across + along * along) * _DOWN


@inner
def _farthest(edges: Floats, cuts: Ints, j: int, x: float, y: float) -> float:
    across, along = max(x - edges[j, 0, 0], edges[j, 0, cuts[j]] - x), max(y - edges[j, 1, 0], edges[j, 1, cuts[j]] - y)
    return math.sqrt(across * across + along * along) * _UP + _TINY


@inner
def _flush(z: float, edges: Floats, cuts: Ints, queue: int, count: int, sums: Sums) -> None:
    """Add a tile of sources to the sums."""
    tile, padded = sums.tiles[queue], (count + _LANES - 1) // _LANES * _LANES
    for i in range(count, padded):  # Vector loops then leave no scalar tail.
        tile[_X, i], tile[_Y, i], tile[_WEIGHT, i], tile[_DIP, i] = tile[_X, 0], tile[_Y, 0], 0.0, 0.0
    for j in range(2):
        if queue != 1 - j:
            _tabulate(z, edges[j], cuts[j], tile, padded, sums.tables[j])
            _add_rows(sums.tables[j], (cuts[j] + 1) ** 2, padded, queue == j, sums.sure[j], sums.sags[j])
    if queue == CONTESTED:
        _add_pairs(sums.tables, tile, cuts, padded, sums.low, sums.high)


@inner
def _tabulate(z: float, edges: Floats, cuts: int, tile: Floats, count: int, table: Floats) -> None:
    """What each source pays at each corner: at most table[1], and at least table[0] even once that is interpolated."""
    half = _TINY
    for axis in range(2):
        for cut in range(cuts):
            half = max(half, (edges[axis, cut + 1] - edges[axis, cut]) / 2 * _UP)
    square = 2 * half * half
    diagonal = math.sqrt(square) * _UP
    for row in range((cuts + 1) ** 2):
        x, y = edges[0, row % (cuts + 1)], edges[1, row // (cuts + 1)]
        lows, highs, sags = table[0, row], table[1, row], table[2, row]
        for i in range(count):
            lows[i] = math.sqrt((x - tile[_X, i]) ** 2 + (y - tile[_Y, i]) ** 2)
        for i in range(count):
            highs[i] = (lows[i] + tile[_DRIFT, i]) ** 2 + tile[_DEVIATION, i] ** 2
        if z == 1:
            for i in range(count):
                highs[i] = tile[_WEIGHT, i] * math.sqrt(highs[i])
            for i in range(count):
                near = lows[i] - tile[_DRIFT, i]
                sag = square / max(diagonal * _DOWN, 2 * (near - 2 * diagonal), 4 * (near - 4 * diagonal))
                lows[i], sags[i] = tile[_WEIGHT, i] * (near - sag), tile[_WEIGHT, i] * sag
        else:
            for i in range(count):
                highs[i], sags[i] = tile[_WEIGHT, i] * highs[i], tile[_WEIGHT, i] * square
            for i in range(count):
                near, spread = max(lows[i] - tile[_DRIFT, i], 0.0), max(tile[_DEVIATION, i] - 3 * tile[_DRIFT, i], 0.0)
                lows[i] = tile[_WEIGHT, i] * (near * near + spread * spread - square)


@summing_kernel
def _add_rows(table: Floats, rows: int, count: int, is_sure: bool, sure: Floats, sags: Floats) -> None:
    for row in range(rows):
        low = high = sag = 0.0
        for i in range(count):
            low += table[0, row, i]
            high += table[1, row, i]
            sag += table[2, row, i]
        sags[0 if is_sure else 1, row] += sag
        if is_sure:
            sure[0, row] += low
            sure[1, row] += high


@summing_kernel
def _add_pairs(tables: Floats, tile: Floats, cuts: Ints, count: int, low: Floats, high: Floats) -> None:
    """The lesser charge is concave, so corners bound it below. With its centre fixed it is convex, so they do above."""
    for first in range((cuts[0] + 1) ** 2):
        for second in range((cuts[1] + 1) ** 2):
            total = 0.0
            for i in range(count):
                a, b = tables[0, 0, first, i], tables[1, 0, second, i]
                dip = tile[_DIP, i] - tile[_SLOPE, i] * abs(a - b)
                total += (a if a < b else b) - (dip if dip > 0 else 0.0)
            low[first, second] += total
    for first in range(cuts[0] ** 2):
        p, q = corner(first, cuts[0], 0), corner(first, cuts[0], 2)
        for second in range(cuts[1] ** 2):
            r, s = corner(second, cuts[1], 0), corner(second, cuts[1], 2)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
            for i in range(count):
                x0, x1, x2, x3 = tables[0, 1, p, i], tables[0, 1, p + 1, i], tables[0, 1, q, i], tables[0, 1, q + 1, i]
                y0, y1, y2, y3 = tables[1, 1, r, i], tables[1, 1, r + 1, i], tables[1, 1, s, i], tables[1, 1, s + 1, i]
                own = 1.0 if x0 + x3 < y0 + y3 else 0.0
                other = 0.0 if x0 + x3 < y0 + y3 else 1.0
                a0, a1, a2, a3 = a0 + own * x0, a1 + own * x1, a2 + own * x2, a3 + own * x3
                b0, b1, b2, b3 = b0 + other * y0, b1 + other * y1, b2 + other * y2, b3 + other * y3
            for which, paid in enumerate((a0, a1, a2, a3, b0, b1, b2, b3)):
                high[first, second, which] += paid
