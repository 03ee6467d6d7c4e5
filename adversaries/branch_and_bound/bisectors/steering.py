"""Chooses a cell's frontiers and how to split it, and guesses the worst query on its middle bisector."""

import numpy as np

from corebound.adversaries._scaled_pair import Scene
from corebound.adversaries.branch_and_bound.bisectors.cells import height, steepest
from corebound.adversaries.branch_and_bound.frontier import root, visit
from corebound.adversaries.branch_and_bound.tree import MomentTree
from corebound.checks import Floats, Ints
from corebound.numerics.jit import inner

_COARSEST = 1.5  # The deviation of an unopened node, over how far the bisector swings there.


@inner
def choose(tree: MomentTree, origin: Floats, centre: Floats, half: Floats, frontier: Ints) -> int:
    """Fill in a frontier and return its length. A node is opened if it may be crossed and is wide for the cell."""
    node, length, slope, n = root(tree), 0, steepest(centre, half), len(tree.sources) - len(tree.spans)
    while node >= 0:
        middle, swing = height(tree.sources[n + node], origin, centre, half)
        opened = abs(middle) <= swing + slope * tree.radii[node, 0] and slope * tree.radii[node, 2] > _COARSEST * swing
        node, length = visit(tree, node, opened, frontier, length)
    return length


def widest_sides(centres: Floats, halves: Floats, spread: float) -> Ints:
    """A turn of n moves the bisector by about the distance of the points that lie on it."""
    sizes = halves.copy()
    sizes[:, :-1] *= np.hypot(centres[:, -1:], spread)
    return np.asarray(sizes.argmax(axis=1))


def worst_queries(scene: Scene, moments: Floats, planes: Floats, sums: Floats) -> tuple[Floats, Floats, Floats]:
    """For each bisector, from its trees' sums of w * |h|: a query, its signed error, and the rounding in that.

    The centres are t * n + u -+ s * n, with u across the unit vector n. About the best (s, u) for the input, its cost
    is least + |step|**2 for a unit weight. The summary's exceeds it by a quadratic: an eigenproblem of size 2.
    """
    full, change = moments[0] / moments[0, -2], (moments[1] - moments[2] - moments[0]) / moments[0, -2]
    lengths = np.linalg.norm(planes[:, :-1], axis=1)
    normals, t = planes[:, :-1] / lengths[:, None], planes[:, -1] / lengths
    best, more = np.array([sums[:, 0], sums[:, 1] - sums[:, 2] - sums[:, 0]]) / (moments[0, -2] * lengths)
    shift, (heavier, wider) = np.einsum("ij,j", normals, change[:-2]), change[-2:]
    with np.errstate(all="ignore"):
        least = np.maximum(full[-1] + t * t - best * best, 1e-100)
        excess = wider - 2 * shift * t + heavier * (t * t + best * best) - 2 * best * more
        along, across = heavier * best - more, shift[:, None] * normals - change[:-2]
        slope = np.sqrt(along * along + (across * across).sum(axis=1)) + 1e-100
        angles = np.arctan2(2 * slope / np.sqrt(least), excess / least - heavier) / 2 + [[0], [np.pi / 2]]
        steps = np.clip(np.tan(angles) * np.sqrt(least), -scene.horizon, scene.horizon)
        errors = (excess + 2 * slope * steps + heavier * steps * steps) / (least + steps * steps)
        errors = np.where(best + steps * along / slope >= 0, np.nan_to_num(errors), 0.0)  # s is never negative.
        worse = np.abs(errors).argmax(axis=0), np.arange(len(planes))
        middles = scene.origin + t[:, None] * normals + (steps[worse] / slope)[:, None] * across
        apart = (best + steps[worse] * along / slope)[:, None] * normals
        sizes = moments[:, -2:].sum(axis=0) / moments[0, -2]
        noise = 8 * scene.fuzz * (1 + np.abs(errors[worse])) * (sizes[1] + sizes[0] * t * t) / least
    return np.stack([middles - apart, middles + apart], axis=1), errors[worse], np.where(noise < 0.1, noise, np.inf)
