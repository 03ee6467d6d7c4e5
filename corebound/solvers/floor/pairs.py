"""A floor from the distances between pairs of points: loose, but quick and positive for any d, k, z and range.

The optimum of a set is at least the sum of the optima of its groups. In a group, let every point p make a bid b_p with
sum over q of w_q * max(b_p - |p - q|**z / kappa, 0) <= price. Then any k centres cost at least
sum w_p * b_p - k * price. Only that inequality is checked with care; the choice of groups and prices is free.
"""

import math
from contextlib import suppress

import numpy as np

from corebound.certificate import Evidence
from corebound.checks import Floats, Ints
from corebound.numerics.distances import raise_to, squared_distances, tiled, tiled_values
from corebound.numerics.jit import summing_kernel
from corebound.numerics.rounding import relative
from corebound.numerics.scaling import scale_below
from corebound.numerics.threads import in_chunks
from corebound.problem import Problem
from corebound.solvers.seeding import seed_centres

_WORK = 5e8
_PAIR_WORK = 12  # What a pair of points takes besides its d differences.
_LEAST, _MOST = 1e-280, 1e100  # Scaled values outside this range are rounded down, to zero or to its top.


def radius(problem: Problem, deadline: float, effort: float) -> tuple[float, Evidence]:
    """A length r such that any k centres cost at least (total weight) * r**z, and the bids that show it.

    `effort` scales the work, and with it the size of the groups.
    """
    points, k, z = problem.points, problem.k, problem.z
    rng = np.random.default_rng(0)
    seeds, _, distances = seed_centres(points, k, z, rng, deadline)
    if (farthest := distances.max()) == 0:
        return 0.0, {}
    scale = min(scale_below(0, farthest), scale_below(1000, *points.box))
    weights = points.weights * scale_below(0, points.weight_range)
    weights[weights < _LEAST] = 0
    costs = weights * (distances * scale) ** z
    least = max(4 * k, 32)
    usual = effort * _WORK / (points.d + _PAIR_WORK)
    pairs = np.clip(points.n * least, usual, 8 * usual)
    size = int(min(max(min(pairs / points.n, math.sqrt(pairs / 8), max(48 * k, 256)), least), points.n))
    total, members, bids, sizes = 0.0, [], [], []
    for rows in _tiers(seeds, costs, weights, size, int(8 * pairs / size) + size, rng):
        groups = _Groups(points.coords.take(rows, axis=0), weights[rows], size, scale, problem, deadline)
        value, made = groups.floor(float(costs[rows].sum() / max(weights[rows].sum(), _LEAST)) / k)
        total += value
        members.append(rows)
        bids.append(made[: len(rows)])
        sizes.append(np.bincount(np.arange(len(rows)) // groups.weights.shape[1]))
    # The slack covers the sum over groups, the total weight, the weights set to zero and the rounded exponent.
    mean = total / (weights.sum() + points.n * _LEAST) * (1 - relative(4.0 * points.n) - 1e-11)
    if not mean > _LEAST:
        return 0.0, {}
    parts: Evidence = {"rows": np.concatenate(members).astype(np.int32), "sizes": np.concatenate(sizes)}
    evidence = {**parts, "bids": np.concatenate(bids), "scale": np.array(scale)}
    return math.nextafter(min(float(mean) ** (1 / z) / scale, 1e308), 0), evidence


def _tiers(seeds: Ints, costs: Floats, weights: Floats, size: int, most: int, rng: np.random.Generator) -> list[Ints]:
    """Disjoint lists of rows, to be cut into groups of `size`. A point that stands out in its group adds nothing.

    So the dearest points go together, with the seeds: more than k distinct points. Up to `most` others follow, in
    random order within classes of like weight.
    """
    n = len(costs)
    if n <= size:
        return [np.arange(n)]
    count = max(min(size - len(seeds), n // 16), 1)
    first = np.union1d(seeds, np.argpartition(-costs, count)[:count])
    others = rng.permutation(np.delete(np.arange(n), first))
    classes = (-np.frexp(weights[others])[1] // 3).astype(np.int16)
    return [first, others[np.argsort(classes, kind="stable")[:most]]]


class _Groups:
    """Consecutive runs of points, each to be served by k centres of its own."""

    def __init__(
        self, coords: Floats, weights: Floats, size: int, scale: float, problem: Problem, deadline: float
    ) -> None:
        size = -(-len(coords) // -(-len(coords) // size))  # As even as they can be.
        self.tiles, self.weights = tiled(coords, size, scale), tiled_values(weights, size)
        self.k, self.z, self.deadline = problem.k, float(problem.z), deadline

    def floor(self, rate: float) -> tuple[float, Floats]:
        """The sum of the groups' bounds, and their bids. A price is a rate times a weight; `rate` is a first guess."""
        masses = self.weights.sum(axis=1)
        running = np.cumsum(masses)
        tried = np.unique(np.searchsorted(running, running[-1] * np.array([1, 3, 5]) / 6))
        tried = tried[: -(-len(masses) // 16)]
        best, low, high, stride = 0.0, 0.0, math.inf, 2.0
        best_bids = np.zeros_like(self.weights)
        # The bound is concave in the rate: gallop, then bisect, on the sign of its slope.
        best_rate = rate = max(rate, _LEAST)
        while _LEAST <= rate <= _MOST and (high > 1.5 * low or (best == 0 and high > 1.01 * low)):
            value, slope, bids = self._bounds(self.tiles[tried], self.weights[tried], rate)
            if (value, rate) > (best, best_rate):
                best, best_rate, best_bids[tried] = value, rate, bids
            low, high = (rate, high) if slope > 0 else (low, rate)
            bracketed = low > 0 and high < math.inf
            rate = low * math.sqrt(high / low) if bracketed else rate * stride if slope > 0 else rate / stride
            stride = min(stride * stride, 1e16)
        if len(tried) < len(masses) and (whole := self._bounds(self.tiles, self.weights, best_rate))[0] > best:
            best, _, best_bids = whole
        return best, best_bids.ravel()

    def _bounds(self, tiles: Floats, weights: Floats, rate: float) -> tuple[float, float, Floats]:
        """The proved sum of these groups' bounds, its slope in the rate, and the bids."""
        _, d, size = tiles.shape
        masses = weights.sum(axis=1)
        prices = np.maximum(rate * masses, _LEAST)
        shrink = (1 - relative(self.z * (d + 2) + 16)) / 2 ** max(self.z - 1, 1)
        bids, shares = np.zeros(weights.size), np.zeros(weights.size)

        def job(part: slice) -> None:
            _bid(tiles, weights, prices, self.z, shrink, part.start, bids[part], shares[part])

        with suppress(TimeoutError):  # A bid left at zero is allowed too.
            for _ in in_chunks(job, weights.size, size * (d + _PAIR_WORK) + 500, self.deadline):
                pass
        # A bid rests on a sum of `size` non-negative terms, and goes into another.
        paid = (weights * bids.reshape(-1, size)).sum(axis=1) * (1 - relative(2.0 * size + 16))
        slopes = masses * (shares.reshape(-1, size).sum(axis=1) - self.k)
        total = float(np.maximum(paid - self.k * prices * (1 + relative(4.0)), 0).sum())
        return total, float(slopes.sum()), bids.reshape(-1, size)


@summing_kernel
def _bid(
    tiles: Floats, weights: Floats, prices: Floats, z: float, shrink: float, first: int, bids: Floats, shares: Floats
) -> None:
    """Each point's bid, nearly the highest allowed, and its share of the weight that the bid reaches."""
    _, d, size = tiles.shape
    point, gaps = np.empty((1, d)), np.empty(size)
    bid = 1.0
    for row in range(len(bids)):
        group, own = divmod(first + row, size)
        if weights[group, own] == 0:
            continue
        for j in range(d):
            point[0, j] = tiles[group, j, own]
        squared_distances(tiles, group, point, 0, gaps)
        for i in range(size):
            gaps[i] = gaps[i] if gaps[i] > _LEAST else 0.0
        raise_to(gaps, z)
        for i in range(size):
            gaps[i] = min(gaps[i], _MOST) * shrink if gaps[i] > _LEAST else 0.0
        price = prices[group]
        for _ in range(60):  # Newton's method on the convex amount offered, from the last point's bid.
            offered = reached = moment = 0.0
            for i in range(size):
                weight = weights[group, i]
                weight = weight if gaps[i] < bid else 0.0
                offered += weight * max(bid - gaps[i], 0.0)
                reached += weight
                moment += weight * gaps[i]
            # The amount is zero at a bid of zero, so scaling the bid down scales it down at least as much.
            bids[row], shares[row] = bid * min(price / offered, 1.0), weights[group, own] / reached
            if abs(offered - price) <= 0.02 * price:
                break
            bid = min(max((price + moment) / reached, _LEAST), _MOST)
