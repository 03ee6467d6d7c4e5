"""Guesses at what a box's slack is due to. They decide which nodes are opened and which sides halved, and no bound."""

import math

import numpy as np

from corebound.adversaries.branch_and_bound.taylor.enclosure import OVER, Enclosures, Frontiers
from corebound.adversaries.branch_and_bound.taylor.sources import NEAREST, swings
from corebound.adversaries.branch_and_bound.tree import Forest, radii_of
from corebound.checks import Floats, Ints
from corebound.numerics.jit import inlined, inner, kernel


@kernel
def blame_slack(
    forest: Forest,
    centres: Floats,
    halves: Floats,
    frontiers: Frontiers,
    trees: Enclosures,
    coarse: Floats,
    wanted: Ints,
    level: float,
) -> Floats:
    """For the boxes wanted, how much each side is to blame for the slack that opening nodes would leave."""
    blame = np.zeros(halves.shape)
    for box in wanted:
        for which in range(3):
            factor = 1.0 if which else 1 + min(level, 1e30)
            for j in range(halves.shape[1]):
                fine = max(trees.slack[box, which, j, OVER] - coarse[box, which, j], 0.0)
                spread_blame(factor * fine, j, halves[box], blame[box])
            if len(trees.dips):
                _blame_dips(forest, centres[box], halves[box], frontiers, trees, 3 * box + which, factor, blame[box])
    return blame


@inner
def spread_blame(amount: float, j: int, halves: Floats, blame: Floats) -> None:
    """Share out a slack that is due to centre j's move among the sides that make up that move."""
    square = NEAREST**2
    for axis in range(halves.shape[1]):
        square += (halves[0, axis] + (halves[j, axis] if j else 0.0)) ** 2
    for axis in range(halves.shape[1]):
        alone = halves[j, axis] if j else 0.0
        part = amount * ((halves[0, axis] + alone) / square)
        blame[0, axis] += part * halves[0, axis]
        blame[j, axis] += part * alone


@inlined
def kink_causes(
    place: Floats, deviation: float, centres: Floats, halves: Floats, pair: tuple[int, int]
) -> tuple[float, float]:
    """The parts of a node's size, and of the box's, in the kink between a pair of centres."""
    swing = apart = middle = 0.0
    for axis in range(halves.shape[1]):
        swing += sum(swings(place, centres, halves, pair, axis))
        own, other = centres[pair[0], axis], centres[pair[1], axis]
        moves = (halves[pair[0], axis] if pair[0] else 0.0) + (halves[pair[1], axis] if pair[1] else 0.0)
        apart += (abs(own - other) + moves) ** 2
        middle, swing = middle + (own - other) * (own + other - 2 * place[axis]), swing + moves * moves / 2
    crossed = abs(middle) < 2 * swing  # By the bisector, somewhere in the box.
    return 2 * math.sqrt(apart) * deviation + NEAREST**2, swing if crossed or deviation == 0 else 0.0


@inner
def _blame_dips(
    forest: Forest,
    centres: Floats,
    halves: Floats,
    frontiers: Frontiers,
    trees: Enclosures,
    at: int,
    factor: float,
    blame: Floats,
) -> None:
    """Share out each source's dip among the sides that move the bisector."""
    tree = forest[at % 3]
    for i in range(frontiers.starts[at], frontiers.starts[at + 1]):
        if trees.dips[i] > 0:
            source, (own, other) = frontiers.sources[i], (trees.pairs[i, 0], trees.pairs[i, 1])
            place = tree.sources[source]
            size, swing = kink_causes(place, radii_of(tree, source)[2], centres, halves, (own, other))
            amount = factor * trees.dips[i] / (size + swing) if swing else 0.0
            for axis in range(halves.shape[1]):
                together, mine, theirs = swings(place, centres, halves, (own, other), axis)
                blame[0, axis] += amount * together
                blame[own, axis] += amount * (mine + (halves[own, axis] ** 2 if own else 0.0))
                blame[other, axis] += amount * (theirs + (halves[other, axis] ** 2 if other else 0.0))
