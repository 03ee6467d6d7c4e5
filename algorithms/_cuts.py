"""The figures on a cell of points, and the cut that parts it in two."""

import numpy as np

from corebound.checks import Floats, Ints
from corebound.numerics.jit import kernel

MASS, COST, VARIANCE, _AXIS, _LEVEL, MEAN = range(6)  # The columns of a cell's row; the mean takes the last d.
_FAR = 30  # An outlier's squared distance over the variance, and the gain of a cut at it over that at the mean.
_BINS = 32


@kernel
def describe(coords: Floats, weights: Floats, spans: Ints, z: float, table: Floats) -> None:
    """Fill each cell's row, which starts as zeros."""
    d = coords.shape[1]
    widths = np.empty(d)
    for cell in range(len(spans)):
        start, stop, mean = spans[cell, 0], spans[cell, 1], table[cell, MEAN:]
        mass, heaviest = 0.0, start
        for i in range(start, stop):
            mass += weights[i]
            if weights[i] > weights[heaviest]:
                heaviest = i
        # Offsets from one of the points make the mean of equal points exact.
        for i in range(start, stop):
            for j in range(d):
                mean[j] += weights[i] * (coords[i, j] - coords[heaviest, j])
        for j in range(d):
            mean[j], widths[j] = coords[heaviest, j] + mean[j] / mass, 0.0
        cost = farthest = 0.0
        for i in range(start, stop):
            square = 0.0
            for j in range(d):
                step = coords[i, j] - mean[j]
                square += step * step
                widths[j] += weights[i] * step * step
            farthest = max(farthest, square)
            cost += weights[i] * (np.sqrt(square) if z == 1 else square if z == 2 else square ** (z / 2))
        axis, inertia = 0, 0.0
        for j in range(d):
            inertia += widths[j]
            if widths[j] > widths[axis]:
                axis = j
        table[cell, MASS], table[cell, COST] = mass, cost
        table[cell, VARIANCE], table[cell, _AXIS], table[cell, _LEVEL] = inertia / mass, axis, mean[axis]
        if z >= 2 and farthest * mass > _FAR * inertia > 0:
            table[cell, _LEVEL] += _parting(coords[start:stop, axis], weights[start:stop], mean[axis], farthest**0.5)


@kernel
def _parting(values: Floats, weights: Floats, mean: float, reach: float) -> float:
    """The offset from the mean at which a cut removes most variance, or 0 unless that is far more than at the mean.

    Cuts at the mean would halve the bulk many times before an outlier had a cell of its own.
    """
    bins, total = np.zeros((2, _BINS, 2)), 0.0  # By side and distance: the mass, and the moment about the mean.
    for i in range(len(values)):
        offset = (values[i] - mean) / reach
        side, slot = int(offset >= 0), int(min(_BINS * abs(offset), _BINS - 1))
        bins[side, slot, 0] += weights[i]
        bins[side, slot, 1] += weights[i] * offset
        total += weights[i]
    best = most = gain = 0.0
    for side in range(2):
        mass = moment = 0.0
        for slot in range(_BINS - 1, -1, -1):  # The last cut is at the mean.
            mass, moment = mass + bins[side, slot, 0], moment + bins[side, slot, 1]
            if 0 < mass < total:
                gain = moment / mass * moment + moment / (total - mass) * moment
                if gain > most:  # A hair inside the bin's edge, so that rounding leaves its points beyond the cut.
                    best, most = (2 * side - 1) * max(slot - 0.01, 0) / _BINS, gain
    return reach * best if most > _FAR * gain else 0.0


@kernel
def split(coords: Floats, weights: Floats, rows: Ints, spans: Ints, table: Floats) -> Ints:
    """Move the points below each cell's level, on its axis, to its front. Returns where the others start."""
    cuts = np.empty(len(spans), np.int64)
    for cell in range(len(spans)):
        axis = int(table[cell, _AXIS])
        level, cut = table[cell, _LEVEL], spans[cell, 0]
        for _ in range(2):
            for i in range(spans[cell, 0], spans[cell, 1]):
                below = coords[i, axis] < level
                other = cut if below else i
                for j in range(coords.shape[1]):
                    coords[i, j], coords[other, j] = coords[other, j], coords[i, j]
                weights[i], weights[other] = weights[other], weights[i]
                rows[i], rows[other] = rows[other], rows[i]
                cut += below
            if cut > spans[cell, 0]:
                break
            level = np.nextafter(level, np.inf)  # The mean was rounded onto the lowest point.
        cuts[cell] = cut
    return cuts
