"""Any k on the line, for z=1 and z=2, in exact integers. docs/derivations/line.md derives each step.

Let G be the ramp of the claim's weights. Sorted centres cost what the last one does alone, plus a link for each two
neighbours a <= b with midpoint m: 2 G(a) - 2 G(m) for z=1, and -2 (b - a) G(m) for z=2. Put the centres in intervals,
and replace G(m) by a line under it. The cost is then linear in each centre's (x, G(x)) for z=1, or (x, x * x) for z=2,
so it is largest at the corners of a shape that holds those. Intervals are cut until no chain of corners is positive.
"""

import math
import operator
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from .advice import Advice
from .case import Array, Case, Refuted, grain
from .ramps import Claim, Line

_MOST_EXACT = 10_000  # Pairs times k. Longer passes add floats.


def bound(case: Case) -> float:
    if case.data.x.shape[1] != 1 or case.z not in (1, 2):
        return math.inf
    length, mass = grain(case.data.x, case.summary.x), grain(case.data.w, case.summary.w)
    data, summary = (Line(each, case.z, length, mass) for each in (case.data, case.summary))
    return case.least_level(lambda case: all(_holds(case, Claim(data, summary, sign, case.upper)) for sign in (1, -1)))


def _holds(case: Case, claim: Claim) -> bool:
    span = np.array([min(claim.data.x[0], claim.summary.x[0]), max(claim.data.x[-1], claim.summary.x[-1])], object)
    (low, high), (mass, moment, *_), alone = span, claim.totals, (case.k, case.z) == (1, 1)
    if mass > 0 or (alone and 2 * claim.touch(span[:, None], claim.totals[:1] // 2, 1)[0] + moment > 0):
        raise Refuted("one centre errs by more than its upper end")
    if alone or (mass == 0 and case.z == 2):
        return alone
    # Only centres within `reach` widths of the points matter.
    reach, width = 1 if case.z == 1 else 3 * claim.size // -mass + 2, 4 << (high - low).bit_length()
    far = [low // width * width + (sign * width << bit) for bit in range((2 * reach).bit_length()) for sign in (1, -1)]
    advice, huge = Advice(case, claim), claim.size * (reach * width) ** int(case.z) << 64
    cuts = np.unique(np.array(far + advice.first_cuts(), object))
    # In a chain that is still open, each centre's interval is live at its position, and neighbours are a pair (i, j).
    ends, live = np.array([cuts[:-1], cuts[1:]]), np.ones((case.k, len(cuts) - 1), bool)
    i, j = np.triu_indices(len(cuts) - 1)
    while True:
        # A midpoint outside the points leaves a centre idle, and the chain costs the same without that one.
        useful = (i <= j) & (ends[1, i] + ends[1, j] >= 2 * low) & (ends[0, i] + ends[0, j] <= 2 * high)
        i, j = i[useful], j[useful]
        number = partial(_as_floats, max(huge.bit_length() - 900, 0)) if len(i) * case.k > _MOST_EXACT else np.asarray
        first, links, last = _terms(case, claim, advice, ends, i, j, number)
        for corner in range(len(first)):  # Within one interval, the corners that keep the centres in order are enough.
            links[corner, :corner, i == j] = number(np.array([-huge], object))
        through, kept = _passes(case, live, i, j, first, links, last)
        if through.max() <= 0:
            return True
        if claim.cost(np.sort(advice.centres(ends, through), axis=0) // 2 * 2)[0] > 0:
            raise Refuted("some centres err by more than its upper end")

        live, at = np.asarray((through > 0).any(axis=1)), advice.cuts(ends, i, j, kept, through, number)
        split = live.any(axis=0) & (ends[0] < at) & (at < ends[1])
        if not split.any():
            return False
        parents = np.repeat(np.arange(len(at)), live.any(axis=0) + split.astype(int))
        ends, live, twins = ends[:, parents], live[:, parents], np.flatnonzero(parents[:-1] == parents[1:])
        ends[1, twins] = ends[0, twins + 1] = at[split]
        i, j = csr_array((kept, (i, j)), shape=(len(at), len(at)))[parents][:, parents].nonzero()


def _as_floats(shift: int, terms: Array) -> Array:
    """Floats add faster. These are so raised that up to 10,001 add up to at least their exact sum over 2**shift."""
    floats = (terms >> shift if shift else terms).astype(float)
    return np.asarray(floats + abs(floats) * 2.0**-38 + (shift > 0))


def _under(claim: Claim, advice: Advice, ends: Array, i: Array, j: Array) -> tuple[Array, Array, Array]:
    """Slopes and heights of lines under G, and which serves each pair. Ranges are rounded outwards, to be shared."""
    (left, right), known = ends, dict[tuple[int, int], int]()
    masks = -((left | right) & -(left | right)) >> (2 if claim.z == 1 else 0)  # Minus a power of two.
    masks = np.minimum(masks[i], masks[j])
    keys = zip((left[i] + left[j]) & masks, (-right[i] - right[j]) & masks, strict=True)
    index = np.array([known.setdefault(key, len(known)) for key in keys], int)
    ranges = np.array([(low // 2, -(high // 2)) for low, high in known], object).reshape(-1, 2).T
    slopes = advice.under(ranges, index)
    return slopes, claim.touch(ranges, slopes, -1), index


def _terms(
    case: Case, claim: Claim, advice: Advice, ends: Array, i: Array, j: Array, number: Callable[[Array], Array]
) -> tuple[Array, Array, Array]:
    """By corner: bounds on each interval's first term, on each pair's link, and on each interval's last term."""
    (left, right), (slopes, heights, index) = ends, _under(claim, advice, ends, i, j)
    # A centre's share of the link on its right is u * slope + v * height + w, in terms of that link's line.
    # Its share of the link on its left is the same for z=1, and the negative for z=2.
    if case.z == 1:  # The corners are the ends of a line over G.
        rise, join = advice.over(ends), operator.add
        u, v, w = -ends, 0 * ends - 1, rise * ends + claim.touch(ends, rise, 1)
    else:  # They make a triangle around the parabola. Here w cancels along a chain, but keeps each link small.
        (mass, moment, second), join = claim.left_of(left), operator.sub
        u, v = np.array([left * left, left * right, right * right]), np.array([2 * left, left + right, 2 * right])
        w = moment * v - mass * u - second
    first, last = number(join(0, w)), number(u * claim.totals[0] - v * claim.totals[1] + w + claim.totals[2:].sum())
    links = np.empty((len(u), len(u), len(i)), first.dtype)
    for r in case.batches(np.arange(len(i)), 2000):
        a, b = (u[:, at] * slopes[index[r]] + v[:, at] * heights[index[r]] + w[:, at] for at in (i[r], j[r]))
        links[:, :, r] = number(join(a[:, None], b))
    return first, links, last


def _passes(
    case: Case, live: Array, i: Array, j: Array, first: Array, links: Array, last: Array
) -> tuple[Array, Array]:
    """The highest sum of a chain through each position, corner and interval, and the pairs on a positive chain."""
    before, after, kept = np.array([first] * case.k), np.array([last] * case.k), np.zeros(len(i), bool)
    for p in range(case.k - 1):
        for r in case.batches(np.flatnonzero(live[p].take(i) & live[p + 1].take(j)), 4000):
            for corner, sums in enumerate((before[p].take(i[r], 1)[:, None] + links.take(r, 2)).max(axis=0)):
                np.maximum.at(before[p + 1, corner], j[r], sums)
    for p in reversed(range(case.k - 1)):
        for r in case.batches(np.flatnonzero(live[p].take(i) & live[p + 1].take(j)), 4000):
            for corner, sums in enumerate((links.take(r, 2) + after[p + 1].take(j[r], 1)).max(axis=1)):
                np.maximum.at(after[p, corner], i[r], sums)
                kept[r] |= before[p, corner].take(i[r]) + sums > 0
    return np.where(live[:, None], before + after, 0), kept
