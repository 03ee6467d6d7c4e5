"""Fichtenberger, Gillé, Schmidt, Schwiegelshohn and Sohler, BICO: BIRCH Meets Coresets for k-Means (ESA 2013)."""

from dataclasses import dataclass

import numpy as np

from corebound.algorithms._limits import Interruptible, steps
from corebound.checks import Floats, Ints
from corebound.numerics.batch_costs import Frame
from corebound.numerics.jit import inner, kernel, summing_kernel
from corebound.points import Points
from corebound.size_search import Job

_MASS, _COST, _MEAN = range(3)  # The columns of a feature's row. Its mean takes d, and its reference point the last d.
_PARENT, _CHILD, _SIBLING = range(3)  # The columns of its links. A parent comes before its children.
_ROOT, _NONE = -1, -2  # The root has the last row of links, and no feature.


@dataclass(frozen=True)
class Bico(Interruptible):
    """The means of a tree of clustering features, grown in one pass over the rows in their order.

    A point joins the feature with the nearest reference point within a radius, unless that lifts the feature's cost
    above a threshold T. Then it tries that feature's children, with half the squared radius. Whenever there are more
    than `size` features, T doubles and some merge, so the summary is often short of `size`. The seed, k and z play no
    part. Time is O(n * d * size) at worst.
    """

    def attempt(self, job: Job, size: int) -> Points:
        points = job.problem.points
        frame, unit = Frame.around(points), points.total / points.n
        tree, links = np.empty((size + 1, _MEAN + 2 * points.d)), np.full((size + 2, 3), _NONE)
        count, threshold, closest, work = 0, 0.0, np.inf, (size + 100) * (points.d + 8)
        for rows in steps(job, points.n, work):
            job.report(f"{rows.start:,} of {points.n:,} rows")
            coords, masses = frame.inward(points.coords[rows]), np.maximum(points.weights[rows] / unit, 1e-200)
            waiting = np.column_stack([masses, np.zeros(len(coords)), coords, coords])
            while len(waiting):
                done, count, closest = _insert(waiting, tree, links, count, threshold, closest)
                waiting = waiting[done:]
                while count > size:
                    threshold = 2 * threshold or 16 * closest
                    parents, links[:] = links[:count, _PARENT].copy(), _NONE
                    count = 0
                    for some in steps(job, len(parents), work):
                        count = _rebuild(tree, parents, links, threshold, count, some.start, some.stop)
        return Points(frame.outward(tree[:count, _MEAN : _MEAN + points.d]), tree[:count, _MASS] * unit)


@kernel
def _insert(
    features: Floats, tree: Floats, links: Ints, count: int, threshold: float, closest: float
) -> tuple[int, int, float]:
    """Insert until the tree is full. Gives the features done, those in the tree, and the least gap that opened one."""
    for done in range(len(features)):
        parent, reach = _ROOT, threshold / 16
        while True:
            nearest, gap = _nearest(features[done], tree, links, parent)
            if gap > reach:
                _attach(features[done], tree, links, parent, count)
                count, closest = count + 1, min(closest, gap)
                break
            if _absorbed(features[done], tree[nearest], threshold):
                break
            parent, reach = nearest, reach / 2
        if count == len(tree):
            return done + 1, count, closest
    return len(features), count, closest


@kernel
def _rebuild(tree: Floats, parents: Ints, links: Ints, threshold: float, count: int, start: int, stop: int) -> int:
    """Top features go under a near one, and any feature merges into its parent if it can. Gives the new count."""
    for old in range(start, stop):  # Once a feature is done, its entry in `parents` says where it went.
        if parents[old] == _ROOT:
            parent, gap = _nearest(tree[old], tree, links, parents[old])
            parent = _ROOT if gap > threshold / 16 else parent
        else:
            parent = parents[parents[old]]
        if parent != _ROOT and _absorbed(tree[old], tree[parent], threshold):
            parents[old] = parent
        else:
            _attach(tree[old], tree, links, parent, count)
            parents[old], count = count, count + 1
    return count


@summing_kernel
def _nearest(feature: Floats, tree: Floats, links: Ints, parent: int) -> tuple[int, float]:
    """The child with the nearest reference point, the oldest of equals, and the squared distance."""
    d = (len(feature) - _MEAN) // 2
    node, nearest, least = links[parent, _CHILD], _NONE, np.inf
    while node != _NONE:
        gap = 0.0
        for j in range(d):
            gap += (tree[node, _MEAN + d + j] - feature[_MEAN + d + j]) ** 2
        if gap <= least:
            nearest, least = node, gap
        node = links[node, _SIBLING]
    return nearest, least


@inner
def _absorbed(feature: Floats, host: Floats, threshold: float) -> bool:
    """Merge the feature into the host, if the two cost no more than the threshold at their mean."""
    d, gap = (len(feature) - _MEAN) // 2, 0.0
    for j in range(d):
        gap += (host[_MEAN + j] - feature[_MEAN + j]) ** 2
    share = feature[_MASS] / (host[_MASS] + feature[_MASS])
    cost = host[_COST] + feature[_COST] + host[_MASS] * share * gap
    if cost > threshold:
        return False
    host[_MASS], host[_COST] = host[_MASS] + feature[_MASS], cost
    for j in range(d):
        host[_MEAN + j] += share * (feature[_MEAN + j] - host[_MEAN + j])
    return True


@inner
def _attach(feature: Floats, tree: Floats, links: Ints, parent: int, row: int) -> None:
    for j in range(len(feature)):
        tree[row, j] = feature[j]
    links[row, _PARENT], links[row, _SIBLING], links[parent, _CHILD] = parent, links[parent, _CHILD], row
