"""Chooses each box's frontiers: a node is opened if its size seems to add too much slack. No bound rests on that."""

import numpy as np

from corebound.adversaries.branch_and_bound.frontier import root, visit
from corebound.adversaries.branch_and_bound.taylor.blame import kink_causes
from corebound.adversaries.branch_and_bound.taylor.series import Remainder
from corebound.adversaries.branch_and_bound.taylor.sources import (
    DISTANCES,
    MOVES,
    moves_in,
    owner,
    power,
    rough,
    shared,
    smooth,
)
from corebound.adversaries.branch_and_bound.tree import Forest, radii_of
from corebound.checks import Floats, Ints
from corebound.numerics.jit import inner, kernel

_ENOUGH = 2**17  # Sources for one call: some milliseconds of work.


@kernel
def choose(
    forest: Forest, rule: Remainder, centres: Floats, halves: Floats, tolerances: Floats, relative: float
) -> tuple[Ints, Ints, Floats]:
    """Frontiers for the first few boxes, and by box, tree and centre, the slack that opening all nodes might remove.

    A node is opened if its part in that is more than the box's tolerance plus `relative` times its own cost.
    """
    boxes, k, _ = centres.shape
    sources = np.empty(_ENOUGH + len(forest[0].sources) + len(forest[1].sources) + len(forest[2].sources), np.int64)
    starts, coarse, lengths, box = np.zeros(3 * boxes + 1, np.int64), np.zeros((boxes, 3, k)), np.empty((2, k)), 0
    while box < boxes and starts[3 * box] <= _ENOUGH:
        for which in range(3):
            at, opening = 3 * box + which, (tolerances[box], relative)
            found = _walk(
                forest, which, rule, centres[box], halves[box], opening, lengths, sources[starts[at] :], coarse[box]
            )
            starts[at + 1] = starts[at] + found
        box += 1
    return sources[: starts[3 * box]], starts, coarse[:box]


@inner
def _walk(
    forest: Forest,
    which: int,
    rule: Remainder,
    centres: Floats,
    halves: Floats,
    opening: tuple[float, float],
    lengths: Floats,
    frontier: Ints,
    coarse: Floats,
) -> int:
    tree, fuzz, z, (tolerance, relative) = forest[which], moves_in(halves, lengths), rule.z, opening
    node, length, n = root(tree), 0, len(tree.sources) - len(tree.spans)
    while node >= 0:
        place, radii = tree.sources[np.uint64(n + node)], radii_of(tree, n + node)
        weight, (radius, mean, deviation, _), own = place[centres.shape[1]], radii, owner(place, centres, lengths)
        r, move = lengths[DISTANCES, own], lengths[MOVES, own]
        removable = smooth(rule, r, move, radius, mean)
        if removable < 0:
            removable = rough(z, r, move**2 + deviation**2, r + move + radius)[2] * mean / (mean + move)
        else:
            removable -= smooth(rule, r, move, 0.0, 0.0)
        if len(centres) > 1:
            _, _, dip, rival = shared(z, fuzz, place, radii, centres, halves, own, lengths)
            if dip > 0:
                size, swing = kink_causes(place, deviation, centres, halves, (own, rival))
                removable += dip * size / (size + swing)
        opened = weight * (removable - (relative * power(r + move, z) if relative else 0.0)) > tolerance
        coarse[which, own] += 0.0 if opened else weight * removable
        node, length = visit(tree, node, opened, frontier, length)
    return length
