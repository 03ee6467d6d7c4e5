"""Two polygons that enclose a claim's G, on a mesh that is refined only where a proof needs it.

Every summary point is a knot, so between knots only the input's ramp bends. Being convex, it lies under its chord and
above its two end tangents, which meet at the mean of the points in between. Each knot and each mean is a vertex.
"""

from typing import NamedTuple

import numpy as np

from corebound.adversaries._line_pair import Duel
from corebound.adversaries.chain.inequality import Claim, mix
from corebound.checks import Floats, Ints
from corebound.line.costs import run_mean, side_of, totals
from corebound.line.table import LEFT, RIGHT, Sums, cumulative, rank
from corebound.numerics.doubled import Doubled, Doubleds, add, divide, exact_sum, mul, sub, times
from corebound.numerics.jit import inner, kernel
from corebound.numerics.threads import in_chunks

_SEGMENT_WORK = 10_000


class Polygons(NamedTuple):
    x: Floats
    heights: Doubleds  # By polygon (under G, over G), side and vertex.
    trend: Floats  # For the search only, by side and vertex: the part of G that comes from the level, roughly.
    apart: Floats  # For the search only, by vertex: the distance between the polygons.


class Mesh:
    """Segments between knots. Each has two vertices, its left knot and its mean."""

    def __init__(self, duel: Duel, cuts: Floats) -> None:
        self.duel = duel
        knots = np.unique(np.concatenate([duel.summary.x, [duel.full.anchor], cuts]))
        self.x, self.ramps = _tabulate(duel, knots, np.append(knots[1:], knots[-1]))

    def polygons(self, claim: Claim) -> Polygons:
        x = self.x.ravel()
        return Polygons(x, *_enclose(claim, x, self.ramps.reshape(-1, 3)))

    def split(self, rows: Ints, cuts: Floats) -> None:
        """Add a knot inside each of these segments, which are in order."""
        left, right = self.x[rows, 0], self.x[rows + 1, 0]
        assert ((left < cuts) & (cuts < right)).all() and (rows[:-1] < rows[1:]).all()
        copies, places = 1 + np.bincount(rows, minlength=len(self.x)), rows + np.arange(len(rows))
        self.x, self.ramps, both = self.x.repeat(copies, 0), self.ramps.repeat(copies, 0), np.append(places, places + 1)
        lefts, rights = np.append(left, cuts), np.append(cuts, right)

        def fill(some: slice) -> None:
            self.x[both[some]], self.ramps[both[some]] = _tabulate(self.duel, lefts[some], rights[some])

        list(in_chunks(fill, len(both), _SEGMENT_WORK))


@inner
def _tangent(duel: Duel, sums: Sums, x: float) -> Doubled:
    return sub(mul(exact_sum(x, -duel.full.anchor), sums[0]), sums[1])


@kernel
def _tabulate(duel: Duel, lefts: Floats, rights: Floats) -> tuple[Floats, Doubleds]:
    """Each segment's vertices. At each, on its own side: the summary's ramp, and the input's from below and above."""
    full, x, ramps = duel.full, np.empty((len(lefts), 2)), np.empty((len(lefts), 2, 3), np.complex128)
    for i in range(len(lefts)):
        left, right, side = lefts[i], rights[i], side_of(full, lefts[i])
        start, stop = rank(full.x, complex(left), RIGHT), rank(full.x, complex(right), LEFT)
        before = cumulative(full, start, side)
        summary = cumulative(duel.summary, rank(duel.summary.x, complex(left), RIGHT), side)
        mean = left
        under = over = first = _tangent(duel, before, left)
        if start < stop:
            after = cumulative(full, stop, side)
            mean = run_mean(full, start, stop, (sub(after[0], before[0]), sub(after[1], before[1]), 0j))
            # The mean is rounded, so take the lower tangent there.
            under, other = _tangent(duel, before, mean), _tangent(duel, after, mean)
            under = other if sub(other, under).real < 0 else under
            share = divide(exact_sum(mean, -left), exact_sum(right, -left))
            over = add(first, mul(sub(_tangent(duel, after, right), first), share))
        x[i, 0], ramps[i, 0, 0], ramps[i, 0, 1], ramps[i, 0, 2] = left, _tangent(duel, summary, left), first, first
        x[i, 1], ramps[i, 1, 0], ramps[i, 1, 1], ramps[i, 1, 2] = mean, _tangent(duel, summary, mean), under, over
    return x, ramps


@kernel
def _enclose(claim: Claim, x: Floats, ramps: Doubleds) -> tuple[Doubleds, Floats, Floats]:
    duel, n = claim.duel, len(x)
    heights, trend, apart = np.empty((2, 2, n), np.complex128), np.empty((2, n)), np.empty(n)
    ours, full = totals(duel.summary), totals(duel.full)
    whole = (mix(claim, ours[0], full[0]), mix(claim, ours[1], full[1]), 0j)
    flipped = int(claim.sign + claim.level > 0)  # G holds the input's ramp times -(sign + level).
    for v in range(n):
        side = side_of(duel.full, x[v])
        own, across = int(side > 0), times(_tangent(duel, whole, x[v]), side)
        for polygon in range(2):
            height = mix(claim, ramps[v, 0], ramps[v, 1 + (polygon ^ flipped)])
            heights[polygon, own, v], heights[polygon, 1 - own, v] = height, add(height, across)
        apart[v] = sub(ramps[v, 2], ramps[v, 1]).real * abs(claim.sign + claim.level)
        trend[own, v] = -claim.level * ramps[v, 1].real
        trend[1 - own, v] = trend[own, v] - claim.level * side * (
            full[0].real * (x[v] - duel.full.anchor) - full[1].real
        )
    return heights, trend, apart
