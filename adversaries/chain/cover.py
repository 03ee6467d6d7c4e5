"""The bound: the queries not yet ruled out for one sign, and the only two steps that change them.

The search supplies the cuts and the aims. Whatever they are, a query leaves a cover only once the claim holds for it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corebound.adversaries._line_pair import FAR, Duel
from corebound.adversaries.chain.best_path import sweep
from corebound.adversaries.chain.inequality import Claim
from corebound.adversaries.chain.link_bounds import Stations, bound_links, stations_of
from corebound.adversaries.chain.mesh import Polygons
from corebound.checks import Floats, Ints
from corebound.numerics.jit import kernel
from corebound.numerics.rounding import above
from corebound.numerics.threads import in_chunks

_LINK_WORK = 5000


class OpenChains(NamedTuple):
    """Chains of at most k centres, of which each two neighbours lie in the intervals of a pair."""

    ends: Floats  # By interval, in order.
    pairs: Ints  # Sorted rows: two intervals, and the range of positions that a centre in the first may hold.
    k: int


class Bounds(NamedTuple):
    """What a pass has found, by the intervals and pairs of the cover that it started from."""

    stations: Stations
    pairs: Ints  # With each range narrowed to the chains whose bound is positive.
    links: Floats
    slack: Floats
    before: Floats
    after: Floats
    through: Floats  # By interval and position: the highest bound of a chain with a centre there.
    kept: NDArray[np.bool_]


def reach(duel: Duel, at_infinity: float, spare: float) -> tuple[float, float]:
    """How many widths from the points a centre can matter, and a bound, about `spare` higher, on all other queries."""
    if duel.full.z == 1 or at_infinity == math.inf:
        return 3.0, at_infinity
    # With the nearest centre t away, every squared distance is t^2 times a factor in [1, 1 + 3 * width / t].
    masses = 4 * duel.mass_noise / duel.precision / float(duel.full.magnitudes[0])
    far = max(2 * masses / max(spare, 2 * masses / FAR), 2.0)
    return 2 * (far + 1), above(at_infinity + masses / far, 2)


def whole(duel: Duel, cuts: Floats, k: int) -> OpenChains:
    """All chains from the first cut to the last."""
    return split(duel, OpenChains(cuts[None, [0, -1]], np.array([[0, 0, 0, k - 1]])[: k - 1], k), cuts[None, 1:-1])


def split(duel: Duel, cover: OpenChains, cuts: Floats) -> OpenChains:
    """The same chains, with each interval cut at its row of `cuts`, as far as they rise inside it."""
    ends, offsets = _children(cover.ends, cuts)
    return OpenChains(ends, _inherit(duel.low, duel.high, cover.pairs, offsets, ends), cover.k)


def rule_out(
    claim: Claim, polygons: Polygons, cover: OpenChains, over: Floats, under: Callable[[slice], Floats]
) -> tuple[OpenChains, Bounds | None]:
    """The chains that may break the claim, given aims by interval and by rows of pairs. No bounds on overflow.

    The ranges of positions in `cover` are narrowed in place.
    """
    stations, pairs = stations_of(claim, polygons, cover.ends, over), cover.pairs
    links, slack = np.empty((len(pairs), 2, 2)), np.empty((len(pairs), 2))

    def bound(rows: slice) -> None:
        bound_links(claim, polygons, stations, pairs[rows], under(rows), links[rows], slack[rows])

    list(in_chunks(bound, len(pairs), _LINK_WORK))
    if not all(terms.max(initial=0) < np.inf for terms in (links, stations.first, stations.last)):
        return cover, None
    before, after = sweep(stations, pairs, links, cover.k)
    through = np.maximum(before[:, 0] + after[:, 0], before[:, 1] + after[:, 1])  # A sum keeps its sign when rounded.
    kept = np.asarray(~(through <= 0).all(axis=1))
    rest = OpenChains(cover.ends[kept], _survivors(pairs, kept.cumsum() * kept - 1), cover.k)
    return rest, Bounds(stations, pairs, links, slack, before, after, through, kept)


@kernel
def _survivors(pairs: Ints, numbers: Ints) -> Ints:
    """The live pairs, with their intervals renumbered. A dropped interval has the number -1."""
    live, count = np.empty_like(pairs), 0
    for row in range(len(pairs)):
        i, j = numbers[pairs[row, 0]], numbers[pairs[row, 1]]
        if pairs[row, 2] < pairs[row, 3] and i >= 0 and j >= 0:
            live[count, 0], live[count, 1], live[count, 2], live[count, 3] = i, j, pairs[row, 2], pairs[row, 3]
            count += 1
    return live[:count]


@kernel
def _children(ends: Floats, cuts: Floats) -> tuple[Floats, Ints]:
    children, offsets = np.empty((cuts.size + len(ends), 2)), np.zeros(len(ends) + 1, np.int64)
    for i in range(len(ends)):
        row = offsets[i]
        children[row, 0] = ends[i, 0]
        for cut in cuts[i]:
            if children[row, 0] < cut < ends[i, 1]:
                children[row, 1] = children[row + 1, 0] = cut
                row += 1
        children[row, 1], offsets[i + 1] = ends[i, 1], row + 1
    return children[: offsets[-1]], offsets


@kernel
def _inherit(low: float, high: float, parents: Ints, offsets: Ints, ends: Floats) -> Ints:
    """The sorted pairs of the parents' children, where interval i has those from `offsets[i]` to `offsets[i + 1]`.

    A pair is left out if its midpoint cannot lie among the points, since one of its centres is then idle.
    """
    most = 0
    for row in range(len(parents)):
        i, j = parents[row, 0], parents[row, 1]
        most += (offsets[i + 1] - offsets[i]) * (offsets[j + 1] - offsets[j])
    pairs, count, start = np.empty((most, 4), np.int64), 0, 0
    while start < len(parents):
        stop = start + 1
        while stop < len(parents) and parents[stop, 0] == parents[start, 0]:
            stop += 1
        for i in range(offsets[parents[start, 0]], offsets[parents[start, 0] + 1]):
            for row in range(start, stop):
                for j in range(max(i, offsets[parents[row, 1]]), offsets[parents[row, 1] + 1]):
                    if ends[i, 1] + ends[j, 1] >= 2 * low and ends[i, 0] + ends[j, 0] <= 2 * high:
                        pairs[count, 0], pairs[count, 1] = i, j
                        pairs[count, 2], pairs[count, 3] = parents[row, 2], parents[row, 3]
                        count += 1
        start = stop
    return pairs[:count]
