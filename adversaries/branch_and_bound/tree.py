"""A tree over points of positive weight, with each node's moments and radii."""

import math
from typing import NamedTuple

import numpy as np

from corebound import checks
from corebound.adversaries._scaled_pair import Scene
from corebound.adversaries.branch_and_bound.taylor.series import BLOCK, add_moments, series
from corebound.checks import Floats, Ints
from corebound.numerics import clock
from corebound.numerics.jit import inlined, kernel, summed
from corebound.numerics.rounding import TINY, relative
from corebound.numerics.threads import in_chunks
from corebound.points import Points

START, STOP, CHILD, NEXT = range(4)
_SMALLEST = 2.0**-110  # No radius is less, and no node this narrow is split.
_WORK = 20_000_000  # Numbers that one kernel call reads before it returns to Python.

Radii = tuple[float, float, float, float]


class MomentTree(NamedTuple):
    """Sources are the n points and then the nodes, the root first. All but `sources` are indexed by node."""

    sources: Floats  # The centre, then the weight.
    spans: Ints  # A range of points, the first of two children or 0, and the node that follows all below it or -1.
    radii: Floats  # From the centre: the farthest point, the mean of power order + 1, that of power 2, the centroid.
    moments: Floats  # About the centre.


Forest = tuple[MomentTree, MomentTree, MomentTree]  # The input, the summary's positive weights, and its negative ones.


def forest_of(scene: Scene, order: int, leaf: int) -> Forest:
    """The input's tree is kept with it. Past the scene's deadline, a large one raises `TimeoutError`."""
    full, summary, known = scene.input, scene.summary, scene.problem.points.derived(_known, scene.frame, order, leaf)
    if not known:
        known.append(grow(full.axes, full.weights, order, leaf, scene.deadline))
    plus, minus = (
        grow(summary.axes[:, rows], np.abs(summary.weights[rows]), order, leaf, scene.deadline)
        for rows in (summary.weights > 0, summary.weights < 0)
    )
    return known[0], plus, minus


def _known(points: Points, *settings: object) -> list[MomentTree]:
    return []


def grow(axes: Floats, weights: Floats, order: int, leaf: int, deadline: float) -> MomentTree:
    """The tree of points given by axis, with moments up to `order`. Nodes are halved across their widest side."""
    d, n = axes.shape
    factors = series(d, 1.0, order).factors
    checks.fits_memory("the tree over the points", 8 * n * (3 * d + 10))
    table, spare, places = np.ascontiguousarray(np.vstack([axes, weights])), np.empty(n), np.empty(n, np.int64)
    spans = np.empty((2 * n, 4), np.int64)
    spans[:1] = 0, n, 0, -1
    done, nodes = 0, min(n, 1)
    while done < nodes:
        if done and clock.now() > deadline:
            raise TimeoutError
        done, nodes = _split(table, spans, done, nodes, max(leaf, n >> 13), spare, places)
    spans = spans[:nodes].copy()
    tree = MomentTree(np.empty((n + nodes, d + 1)), spans, np.empty((nodes, 4)), np.zeros((nodes, len(factors))))
    tree.sources[:n] = table.T
    passed = np.cumsum(spans[:, STOP] - spans[:, START])  # The work is shared out by points, and not by nodes.

    def job(part: slice) -> None:
        first, last = np.searchsorted(passed, (part.start, part.stop), side="right")
        _describe(table, first, last, factors, order, tree)

    for _ in in_chunks(job, int(passed.max(initial=0)), 4 * len(factors), deadline):
        pass
    return tree


@inlined
def radii_of(tree: MomentTree, source: int) -> Radii:
    """A point's are zero."""
    node = source - (len(tree.sources) - len(tree.spans))
    if node < 0:
        return 0.0, 0.0, 0.0, 0.0
    return tree.radii[node, 0], tree.radii[node, 1], tree.radii[node, 2], tree.radii[node, 3]


@kernel
def _split(
    table: Floats, spans: Ints, node: int, nodes: int, leaf: int, spare: Floats, places: Ints
) -> tuple[int, int]:
    """Split nodes in turn for a while, and return the next one and their number."""
    work = 0
    while node < nodes and work < _WORK:
        start, stop = spans[node, START], spans[node, STOP]
        count, widest, width, middle = stop - start, 0, _SMALLEST, np.nan
        for axis in range(len(table) - 1 if count > leaf else 0):
            row = table[axis, start:stop]
            low = high = row[0]
            for i in range(count):
                low, high = min(low, row[i]), max(high, row[i])
            if high - low > width:
                widest, width, middle = axis, high - low, max((low + high) / 2, np.nextafter(low, high))
        if not math.isnan(middle):
            row, left, right = table[widest, start:stop], 0, count - 1
            for i in range(count):
                below = row[i] < middle
                places[left] = places[right] = i
                left, right = left + below, right - (not below)
            for axis in range(len(table)):
                row = table[axis, start:stop]
                for i in range(count):
                    spare[i] = row[np.uint64(places[i])]
                for i in range(count):
                    row[i] = spare[i]
            spans[node, CHILD] = nodes
            for column, value in enumerate((start, start + left, 0, nodes + 1)):
                spans[nodes, column] = value
            for column, value in enumerate((start + left, stop, 0, spans[node, NEXT])):
                spans[nodes + 1, column] = value
            nodes += 2
        node, work = node + 1, work + count * len(table)
    return node, nodes


@kernel
def _describe(table: Floats, first_node: int, last_node: int, factors: Ints, order: int, tree: MomentTree) -> None:
    d, n = len(table) - 1, table.shape[1]
    offsets, monomials = np.empty((d, BLOCK)), np.empty((len(factors), BLOCK))
    squares, powers = np.empty(BLOCK), np.empty(BLOCK)
    for node in range(first_node, last_node):
        start, stop = tree.spans[node, START], tree.spans[node, STOP]
        centre, moments, weights = tree.sources[n + node], tree.moments[node], table[d, start:stop]
        for axis in range(d):
            row, weight, pull = table[axis, start:stop], 0.0, 0.0
            for i in range(stop - start):
                weight, pull = summed(weight, weights[i]), summed(pull, weights[i] * (row[i] - row[0]))
            centre[axis] = row[0] + pull / weight
        farthest, second, highest = _SMALLEST**2, 0.0, 0.0
        for first in range(start, stop, BLOCK):
            count = min(BLOCK, stop - first)
            for i in range(count):
                squares[i], monomials[0, i] = 0.0, weights[first - start + i]
            for axis in range(d):
                row, middle = table[axis, first:], centre[axis]
                for i in range(count):
                    offsets[axis, i] = row[i] - middle
                    squares[i] += offsets[axis, i] * offsets[axis, i]
            add_moments(factors, count, offsets, monomials, moments)
            for i in range(count):
                farthest = max(farthest, squares[i])
            for i in range(count):
                second = summed(second, monomials[0, i] * squares[i])
                powers[i] = math.sqrt(squares[i]) if order % 2 == 0 else 1.0
            for _ in range((order + 1) // 2):
                for i in range(count):
                    powers[i] *= squares[i]
            for i in range(count):
                highest = summed(highest, monomials[0, i] * powers[i])
        centre[d], radius, drift = moments[0], math.sqrt(farthest), 0.0
        for axis in range(d):
            drift += (moments[1 + axis] / moments[0]) ** 2
        lost = 16 * (stop - start) * TINY  # To underflow.
        slop = 2.0**-24 + relative(2 * (stop - start))  # A share of the radius that covers the rounding of any average.
        tree.radii[node, 0] = radius * (1 + slop)
        tree.radii[node, 1] = min(((highest + lost) / moments[0]) ** (1 / (order + 1)), radius) + slop * radius
        tree.radii[node, 2] = math.sqrt((second + lost) / moments[0]) + slop * radius
        tree.radii[node, 3] = math.sqrt(drift) + slop * radius
