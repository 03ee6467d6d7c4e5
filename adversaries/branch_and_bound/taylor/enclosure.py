"""Encloses the cost of a tree's points, for all queries in a box, between a polynomial less and plus a slack.

A box is `centres` and `halves`, both of shape (k, d). All centres move together by up to halves[0], and each centre
j > 0 moves by up to halves[j] besides. The polynomial is a sum of one for each centre, in that centre's whole move.
"""

import math
from typing import NamedTuple

import numpy as np

from corebound.adversaries.branch_and_bound.frontier import require_frontier
from corebound.adversaries.branch_and_bound.taylor.series import (
    BLOCK,
    LANES,
    Remainder,
    TaylorSeries,
    aligned_zeros,
    expand,
)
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
from corebound.adversaries.branch_and_bound.tree import Forest, MomentTree, radii_of
from corebound.checks import Floats, Ints
from corebound.numerics.jit import inner, kernel

# The columns of a slack: how far the cost can be under and over the polynomial, and the size of the numbers added.
UNDER, OVER, MAGNITUDE = range(3)


class Frontiers(NamedTuple):
    """A frontier for each box and each tree of the forest, end to end."""

    sources: Ints
    starts: Ints


class Enclosures(NamedTuple):
    """A polynomial and a slack for each box, tree and centre. For k > 1, also each source's term in the dips."""

    polynomials: Floats
    slack: Floats
    pairs: Ints
    dips: Floats


class _Queues(NamedTuple):
    """Sources that wait to be expanded together: for centre j, its points in row 2j and its nodes in row 2j + 1."""

    picks: Ints
    shares: Floats
    counts: Ints
    room: Floats


@inner
def _flush(
    tree: MomentTree, tables: TaylorSeries, z: float, centres: Floats, queues: _Queues, queue: int, polynomials: Floats
) -> None:
    """Empty a queue into its centre's polynomial."""
    picks, shares, room = queues.picks[queue, : queues.counts[queue]], queues.shares[queue], queues.room
    centre, out, queues.counts[queue] = centres[queue // 2], polynomials[queue // 2], 0
    d, count, size, n = len(centre), len(picks), len(out), len(tree.sources) - len(tree.spans)
    slopes, taylor, moments = room[: d + 1], room[d + 1 : d + 1 + size], room[d + 1 + size :]
    padded, nodes = (count + LANES - 1) // LANES * LANES, picks[0] >= n
    for i in range(count):
        source = np.uint64(picks[i])
        for axis in range(d):
            slopes[axis, i] = centre[axis] - tree.sources[source, axis]
        moments[0, i] = tree.sources[source, d]
        for row in range(1, size if nodes else 0):
            moments[row, i] = tree.moments[source - np.uint64(n), row]
    for i in range(count):
        slopes[d, i] = 0.0
    for axis in range(d):
        for i in range(count):
            slopes[d, i] += slopes[axis, i] * slopes[axis, i]
    if z == 1:
        for i in range(count):
            taylor[0, i] = shares[i] * math.sqrt(slopes[d, i])
    else:
        for i in range(count):
            taylor[0, i] = shares[i] * power(slopes[d, i], z / 2)
    for i in range(count):
        slopes[d, i] = 1 / slopes[d, i]
    for axis in range(d):
        for i in range(count):
            slopes[axis, i] *= slopes[d, i]
    for i in range(count, padded):
        taylor[0, i] = 0.0  # The rest of these columns is finite, left from earlier sources.
    expand(tables, len(tables.terms) if nodes else size, padded, slopes, taylor, moments, out)


def enclose(
    forest: Forest, tables: TaylorSeries, rule: Remainder, centres: Floats, halves: Floats, frontiers: Frontiers
) -> Enclosures:
    """The enclosures of each tree's cost in each box, from any frontiers."""
    (boxes, k, d), terms = centres.shape, len(frontiers.sources) if centres.shape[1] > 1 else 0
    polynomials, slack = np.zeros((boxes, 3, k, len(tables.factors))), np.zeros((boxes, 3, k, 3))
    out = Enclosures(polynomials, slack, np.empty((terms, 2), np.int64), np.empty(terms))
    room = aligned_zeros(d + 1 + 2 * len(tables.factors), BLOCK + 8)
    _enclose(forest, tables, rule, centres, halves, frontiers, room, out)
    return out


@kernel
def _enclose(
    forest: Forest,
    tables: TaylorSeries,
    rule: Remainder,
    centres: Floats,
    halves: Floats,
    frontiers: Frontiers,
    room: Floats,
    out: Enclosures,
) -> None:
    boxes, k, _ = centres.shape
    picks, shares, counts = np.empty((2 * k, BLOCK), np.int64), np.empty((2 * k, BLOCK)), np.zeros(2 * k, np.int64)
    queues, lengths = _Queues(picks, shares, counts, room), np.empty((2, k))
    for box in range(boxes):
        for which in range(3):
            _add(forest, tables, rule, centres[box], halves[box], frontiers, (box, which), lengths, queues, out)


@inner
def _add(
    forest: Forest,
    tables: TaylorSeries,
    rule: Remainder,
    centres: Floats,
    halves: Floats,
    frontiers: Frontiers,
    at: tuple[int, int],
    lengths: Floats,
    queues: _Queues,
    out: Enclosures,
) -> None:
    """Add the sources of one frontier to the enclosure of one tree in one box."""
    (box, which), (k, d), z = at, centres.shape, rule.z
    tree, polynomials, slack = forest[which], out.polynomials[box, which], out.slack[box, which]
    first, last = frontiers.starts[3 * box + which], frontiers.starts[3 * box + which + 1]
    require_frontier(tree, frontiers.sources[first:last])
    fuzz, n = moves_in(halves, lengths), len(tree.sources) - len(tree.spans)
    for i in range(first, last):
        source = frontiers.sources[np.uint64(i)]
        place, radii = tree.sources[np.uint64(source)], radii_of(tree, source)
        weight, (radius, mean, deviation, drift), own = place[d], radii, owner(place, centres, lengths)
        rival, share = own, 0.0
        if k > 1:
            rival, share, dip, chief = shared(z, fuzz, place, radii, centres, halves, own, lengths)
            out.pairs[i, 0], out.pairs[i, 1], out.dips[i] = own, chief, weight * dip
            slack[own, UNDER] += out.dips[i]
        for turn in range(2 if share else 1):
            j, portion = (rival, share) if turn else (own, 1 - share)
            r, move, mass = lengths[DISTANCES, j], lengths[MOVES, j], weight * portion
            reach = (r + move + radius) * (1 + fuzz)
            under = over = smooth(rule, r, move, radius, mean)
            if under >= 0:
                queue = 2 * j + (source >= n)
                count = queues.counts[queue]
                queues.picks[queue, count], queues.shares[queue, count] = source, portion
                queues.counts[queue] = count + 1
                if count + 1 == BLOCK:
                    _flush(tree, tables, z, centres, queues, queue, polynomials)
            else:
                value, slope, gap = rough(z, r, move * (move + 2 * drift) + deviation**2, reach)
                polynomials[j, 0] += mass * value
                for axis in range(d):
                    polynomials[j, 1 + axis] += mass * slope * (centres[j, axis] - place[axis])
                under, over = slope * r * drift, gap + slope * r * drift
            slack[j, UNDER] += mass * under
            slack[j, OVER] += mass * over
            slack[j, MAGNITUDE] += mass * power(reach, z)
    for queue in range(2 * k):
        if queues.counts[queue]:
            _flush(tree, tables, z, centres, queues, queue, polynomials)
