"""Matches each point with a near neighbour."""

import numpy as np

from corebound.algorithms._limits import steps
from corebound.checks import Floats, Ints
from corebound.numerics.jit import summing_kernel
from corebound.size_search import Job


def spatial_order(coords: Floats) -> Ints:
    """An order in which runs of points are compact. They stay so as points are dropped."""
    from scipy.spatial import KDTree

    return np.asarray(KDTree(coords, leafsize=8, compact_nodes=False).indices, dtype=np.int64)


def pair_up(job: Job, coords: Floats, weights: Floats, window: int) -> tuple[Ints, Ints, Floats]:
    """The two ends of each pair, and its length. An end looks at the next `window` points that are still free."""
    n, d = coords.shape
    partners, squares = np.full(n, -1), np.zeros(n)
    for rows in steps(job, n, window * d):
        _match(coords, weights, window, rows.start, rows.stop, partners, squares)
    first = np.flatnonzero(partners > np.arange(n))
    return first, partners[first], np.sqrt(squares[first])


@summing_kernel
def _match(
    coords: Floats, weights: Floats, window: int, start: int, stop: int, partners: Ints, squares: Floats
) -> None:
    n, d = coords.shape
    for i in range(start, stop):
        if partners[i] >= 0:
            continue
        best, least, seen = -1, np.inf, 0
        for j in range(i + 1, n):
            if partners[j] >= 0:
                continue
            square = 0.0
            for axis in range(d):
                square += (coords[i, axis] - coords[j, axis]) ** 2
            variance = square * weights[j]  # Of the merge, in units of this point's weight.
            if variance < least or best < 0:
                best, least, squares[i] = j, variance, square
            seen += 1
            if seen == window:
                break
        if best >= 0:
            partners[i], partners[best] = best, i
