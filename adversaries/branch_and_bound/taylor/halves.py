"""Dividing boxes as `enclosure` describes them, so that no query is lost."""

import numpy as np

from corebound.adversaries.branch_and_bound.cover import HINTS, SIDE, Boxes
from corebound.checks import Floats
from corebound.numerics.rounding import relative, widened


def halved(boxes: Boxes) -> Boxes:
    """Both halves of each box, across the side that its hint names. They keep its bound."""
    centres, halves, uppers, hints = (np.repeat(array, 2, axis=0) for array in boxes)
    rows = np.arange(len(centres))
    j, axis = np.divmod(hints[:, SIDE].astype(np.int64), centres.shape[2])
    halves[rows, j, axis] /= 2
    step = halves[rows, j, axis] * (1 - 2 * (rows % 2))
    moved = (j[:, None] == 0) | (j[:, None] == np.arange(centres.shape[1]))
    centres[rows, :, axis] += moved * step[:, None]
    # Widen by what the new centres were rounded by. The others are placed from centre 0, so they take its share too.
    sizes, exact = np.abs(centres[rows, :, axis]), halves[rows, :, axis]
    sizes[:, 1:] += sizes[:, :1] + exact[:, :1]
    halves[rows, :, axis] = wider = widened(sizes, exact)
    hints[np.abs(step) <= np.maximum(4 * (wider - exact)[rows, j], 2.0**-100), SIDE] = -1  # It shrinks no further.
    return Boxes(centres, halves, uppers, hints)


def lattice(whole: Boxes, origin: Floats, marks: Floats) -> Boxes:
    """Boxes that cover one box about the origin, cut across each of its k * d sides at any marks."""
    (_, k, d), ends = whole.halves.shape, whole.halves.reshape(-1, 1)
    edges = np.sort(np.hstack([-ends, marks, ends]))
    places = np.indices((marks.shape[1] + 1,) * (k * d)).reshape(k * d, -1).T
    low, high = (edges[np.arange(k * d), places + end].reshape(-1, k, d) for end in (0, 1))
    # Centre 0 is placed from the origin, and the others from centre 0. Boxes are widened by what that rounds.
    centres = (low + high) / 2
    centres[:, 0] += origin
    centres[:, 1:] += centres[:, :1]
    sizes = np.abs(low) + np.abs(high)
    halves = widened(2 * (sizes + sizes[:, :1] + np.abs(origin)), (high - low) / 2)
    return Boxes(centres, halves, np.full(len(centres), np.inf), np.zeros((len(centres), HINTS)))


def ordered(boxes: Boxes, origin: Floats) -> Boxes:
    """The boxes that may hold a query whose centre 0 is the nearest to the origin."""
    centres, shared, alone = boxes.centres, boxes.halves[:, :1], boxes.halves[:, 1:]
    apart, first = centres[:, 1:] - centres[:, :1], centres[:, :1] - origin
    # On each axis, (c + e)**2 - c**2 is convex in e and linear in c, so it is greatest at a corner.
    gains = [e * (2 * first + e) + 2 * np.abs(e) * shared for e in (apart - alone, apart + alone)]
    rounding = relative(2**17) * (np.abs(apart) + alone) * (np.abs(apart) + alone + np.abs(first) + shared)
    return boxes.take(np.flatnonzero(((np.maximum(*gains) + rounding).sum(axis=2) >= -(2.0**-1000)).all(axis=1)))
