"""Which points a plan may join, and which it may treat as one. Nothing here has to be right."""

from contextlib import suppress

import numpy as np

from corebound.adversaries.transport import greedy_plan
from corebound.checks import Floats, Ints
from corebound.numerics.threads import in_chunks
from corebound.solvers.nearby import nearby


def nearest(coords: Floats, others: Floats, count: int, deadline: float) -> tuple[Floats, Ints]:
    """For each point, the distances to that many nearest of the others in rising order, and their rows."""
    from scipy.spatial import KDTree

    tree, ranks = KDTree(others), range(1, min(count, len(others)) + 1)
    found = in_chunks(lambda part: tree.query(coords[part], ranks), len(coords), 900.0 * count, deadline)
    lengths, rows = zip(*found, strict=True)
    return np.concatenate(lengths), np.concatenate(rows)


def neighbours(many: Floats, few: Floats, ahead: Ints, deadline: float) -> tuple[Ints, Ints]:
    """Pairs of rows, with repeats: each of the many with these of the few, and any left out with its nearest."""
    firsts, seconds = np.repeat(np.arange(len(many)), ahead.shape[1]), ahead.ravel()
    if not len(lonely := np.flatnonzero(np.bincount(seconds, minlength=len(few)) < 2)):
        return firsts, seconds
    back = nearby(few[lonely], many, 4, deadline)
    return np.append(firsts, back), np.append(seconds, np.repeat(lonely, back.shape[1]))


def far_moves(
    sources: Floats, room: Floats, targets: Floats, unmet: Floats, deadline: float
) -> tuple[Ints, Ints, Floats]:
    """The edges and masses of a greedy plan. It is quick only if the more numerous side makes the offers."""
    coords, excess = np.concatenate([sources, targets]), np.concatenate([-room, unmet])
    sign = 1 if len(room) > len(unmet) else -1
    first, second, moved = greedy_plan(coords, sign * excess, deadline)
    return np.minimum(first, second), np.maximum(first, second) - len(room), moved


def merged(tails: Ints, heads: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct edges in order, and which of them each given one is."""
    keys, labels = np.unique(tails * (width := heads.max() + 1) + heads, return_inverse=True)
    return keys // width, keys % width, labels


def wedges(rows: Ints, lengths: Floats) -> Ints:
    """Labels from 0 for the points that have the same two nearest, and that are alike in lying near their bisector."""
    keys = 2 * (rows[:, 0] * (rows.max() + 1) + rows[:, -1]) + (lengths[:, 0] > 0.7 * lengths[:, -1])
    return np.unique(keys, return_inverse=True)[1]


def joined(many: Floats, few: Floats, count: int, simplices: bool, deadline: float) -> tuple[Ints, Ints]:
    """Pairs of rows, with repeats. Each point is in some: with its nearest, and with the simplex around it."""
    from scipy.spatial import Delaunay, QhullError

    ahead, back = nearest(many, few, count, deadline)[1], nearest(few, many, 4, deadline)[1]
    if simplices and len(few) > few.shape[1] + 1:
        with suppress(QhullError):
            origin, span = few.min(axis=0), np.ptp(few, axis=0).max() or 1.0
            mesh = Delaunay((few - origin) / span, qhull_options="QJ")
            order = np.argsort(ahead[:, 0], kind="stable")  # Each search starts where the last one ended.
            found = np.empty(len(many), np.int64)
            found[order] = mesh.find_simplex((many[order] - origin) / span)
            ahead = np.column_stack([ahead, np.where(found[:, None] < 0, ahead[:, :1], mesh.simplices[found])])
    ahead_rows, back_rows = (np.repeat(np.arange(len(each)), each.shape[1]) for each in (ahead, back))
    return np.concatenate([ahead_rows, back.ravel()]), np.concatenate([ahead.ravel(), back_rows])
