"""Chooses a block's frontiers, and for a box that stays open, how to cut and bound it next."""

import math

from corebound.adversaries.branch_and_bound.cover import ESTIMATE, LOWER, NOISE, SIDE, TOLERANCE
from corebound.adversaries.branch_and_bound.frontier import root, visit
from corebound.adversaries.branch_and_bound.tree import MomentTree
from corebound.adversaries.branch_and_bound.two_centres.corners import (
    CONTESTED,
    MOST,
    BlockSums,
    Triple,
    costs_at,
    seen,
    widest_apart,
)
from corebound.checks import Floats, Ints
from corebound.numerics.jit import inner
from corebound.numerics.rounding import UNDERFLOW

PLAN = MOST + 1  # A box's SIDE is PLAN times the cuts to make in rectangle 0, plus those in rectangle 1.
_COARSENESS = 0.08  # The share of a box's room that unopened nodes may use up.
_SAFETY = 3.0  # Each rectangle is cut until its slack should be a third of the room.


@inner
def choose(
    tree: MomentTree, z: float, edges: Floats, cuts: Ints, tolerance: float, frontier: Ints
) -> tuple[int, float]:
    """Fill in a frontier whose nodes each add a slack of at most `tolerance`. Returns its length, and their slack."""
    node, length, coarse, apart = root(tree), 0, 0.0, widest_apart(edges, cuts)
    while node >= 0:
        source = len(tree.sources) - len(tree.spans) + node
        queue, near, far, (radius, deviation), steepness = seen(tree, source, z, edges, cuts, apart)
        least = min(near) if queue == CONTESTED else near[queue]
        slack = deviation * deviation / (deviation + least + min(far)) if z == 1 else 0.0
        if queue == CONTESTED:  # The bisector crosses the node in only some of the boxes.
            swing = (far[0] - near[0] + far[1] - near[1]) * (1.0 if z == 1 else far[0] + far[1])
            slack += steepness * deviation / 4 * min(1.0, 2 * steepness * radius / swing)
        slack *= tree.sources[source, 2]
        coarse += 0.0 if slack > tolerance else slack
        node, length = visit(tree, node, slack > tolerance, frontier, length)
    return length, coarse


@inner
def steer(
    block: BlockSums,
    cells: tuple[int, int],
    sizes: tuple[float, float],
    level: float,
    fuzz: float,
    opening: tuple[float, float],
    hints: Floats,
) -> None:
    """Fill in the hints for a pair of cells. `opening` is the block's tolerance and the slack of unopened nodes."""
    (first, second), (tolerance, coarse) = cells, opening
    cost = summarised = slack = 0.0
    for a in range(4):
        for b in range(4):
            low, high, under, over = costs_at(block, first, second, a, b)
            cost, summarised = cost + high + max(low, 0.0), summarised + over + max(under, min(over, 0.0))
            slack = max(slack, (1 + level) * (high - low) + over - under)
    estimate, cost, slack = summarised / cost - 1, cost / 32, slack / 2
    hints[LOWER], hints[ESTIMATE] = 0.0, estimate
    # Noise that is due to the block's size will shrink with it.
    hints[NOISE] = (block.noise + (2 + level) * block.full_noise) / max(cost, block.full_noise / fuzz / 256)
    known = abs(estimate) <= level / 2 or slack <= level * cost
    spare = level * cost / 2 if not known else max(level - abs(estimate), level / 1000) * cost
    hints[TOLERANCE] = _steered(tolerance, coarse, slack, spare)
    sags = _sags(block.sums, first, second, block.corners, level)
    hints[SIDE] = _plan(max(slack - coarse, slack / 8), sags, sizes[0], sizes[1], spare)


@inner
def _steered(tolerance: float, coarse: float, slack: float, spare: float) -> float:
    """The tolerance at which unopened nodes should take up their share of the room, or of the next round's slack."""
    aim = _COARSENESS * (spare if _SAFETY * slack <= 2 * MOST**2 * spare else slack / 4)
    factor = min(max((aim / coarse) ** 2, 1 / 256), 4.0)
    return min((min(tolerance, coarse) if factor < 1 else tolerance) * factor, aim)


@inner
def _sags(sums: Triple, first: int, second: int, corners: Ints, level: float) -> tuple[float, float]:
    """Roughly the slack in one box that the curvature of each centre's distances accounts for."""
    paid0, paid1 = sums[0].high[first, second, 0], sums[0].high[first, second, 4]
    share, sag0, sag1 = paid0 / (paid0 + paid1 + UNDERFLOW), 0.0, 0.0
    for which in range(3):
        sags, factor = sums[which].sags, (1.0 if which else 1 + level) / 8
        for at in range(4):
            p, q = corners[0, first, at], corners[1, second, at]
            sag0 += factor * (sags[0, 0, p] + share * sags[0, 1, p])
            sag1 += factor * (sags[1, 0, q] + (1 - share) * sags[1, 1, q])
    return sag0, sag1


@inner
def _plan(slack: float, sags: tuple[float, float], size0: float, size1: float, spare: float) -> int:
    """The cuts that should bring the slack, which is quadratic in the sizes, within what is spare. -1 if none can."""
    explained = min(1.5 * (sags[0] + sags[1]), slack)  # The rest is the bisector's, and both rectangles move that.
    blame0 = explained * sags[0] / (sags[0] + sags[1]) + (slack - explained) * size0 / (size0 + size1 + UNDERFLOW)
    blame1 = slack - blame0
    if (size0 if blame0 > blame1 else size1) == 0:
        return -1
    spare = max(spare, slack / 1e6)
    need0, need1 = math.sqrt(_SAFETY * blame0 / spare), math.sqrt(_SAFETY * max(blame1, 0.0) / spare)
    # Large blocks are the cheapest for each box. So a box that needs two rounds keeps its full cuts for the second.
    most = max(need0, need1)
    scale = 1.0 if most <= MOST else min(most / MOST, 3.0) / most
    first, second = math.ceil(need0 * scale - 1e-9), math.ceil(need1 * scale - 1e-9)
    first, second = max(first, 2 if blame0 > blame1 else 1), max(second, 1 if blame0 > blame1 else 2)
    return PLAN * min(first, MOST) + min(second, MOST)
