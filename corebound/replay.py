"""The cost of a query, summed point by point. Witnesses are replayed here, and no adversary's bound uses this code."""

import math
from typing import Any

import numpy as np

from corebound import checks
from corebound.checks import Floats
from corebound.errors import InputError
from corebound.numerics.jit import kernel
from corebound.numerics.rounding import TINY, cost_allowance
from corebound.numerics.scaling import exponent_of
from corebound.points import Points, as_points

_BLOCK, _LANES = 512, 32
_UNIT_WEIGHTS = checks.floats("weights", [])


def cost(points: Any, centres: Any, z: float = 1) -> float:
    """The sum of weight * (distance to the nearest centre) ** z. `centres` has shape (k, d)."""
    points, z = as_points(points).support(), checks.real("z", z, 1, checks.MAX_Z)
    query = as_query(centres, points.d)
    exponent = _reach(query, z, points)
    whole, fraction = divmod(exponent * z, 1)
    with np.errstate(over="ignore"):
        return float(np.ldexp(_price(points, query, z, exponent, 0)[0] * 2**fraction, int(whole)))


def as_query(centres: Any, d: int) -> Floats:
    """Centres as a finite (k, d) array. A flat list is k centres on the line, and one centre elsewhere."""
    query = checks.floats("centres", centres.coords if isinstance(centres, Points) else centres)
    if query.ndim < 2 and (d == 1 or query.size == d):
        query = query.reshape(-1, d)
    if query.ndim != 2 or query.shape[1] != d or query.size == 0:
        raise InputError(f"centres must have shape (k, {d}), not {query.shape}")
    if not np.isfinite(query).all():
        raise InputError("centres contain NaN or infinity")
    return query


def replay(points: Points, summary: Points, centres: Floats, z: float) -> float:
    """A number that is at most the exact relative error of this query, and within rounding of it."""
    query = as_query(centres, points.d)
    exponent = _reach(query, z, points, summary)
    heaviest = exponent_of(points.weight_range, summary.weight_range)
    full, _ = _price(points, query, z, exponent, heaviest)
    summarised, magnitude = _price(summary, query, z, exponent, heaviest)
    relative = price_allowance(points.d, z)
    # Scaled distances and weights are at most 1. A squared distance that underflows moves its root by sqrt(d * TINY).
    absolute = (points.n + summary.n) * (8 * z * TINY if points.d == 1 else 4 * z * math.sqrt(points.d * TINY))
    excess = abs(summarised - full) - relative * (full + magnitude) - absolute
    return max(0.0, min(excess / (full + absolute), 1e308) * (1 - 2 * relative))


def price_allowance(d: int, z: float) -> float:
    """The relative rounding of a price. A term passes through 16 + 32 additions, one exact sum and a few more steps."""
    return cost_allowance(56, d, z)


def _reach(query: Floats, z: float, *sets: Points) -> int:
    """An exponent e such that every point is within 2**e of its nearest centre."""
    corners = np.array([corner for points in sets for corner in points.box])
    reach = min(np.abs(query[:, None, :] / 2 - corners / 2).max(axis=(1, 2)).tolist())
    exponent = max(exponent_of(reach) + 1 + math.ceil(math.log2(query.shape[1]) / 2), -1000)
    if z > 2 and len(query) > 1:
        # In units of the whole extent, high powers of the distances in tight clusters would underflow. A block's sum of
        # distances bounds each of them; the added term covers squares that underflow, and the factor 2 the rounding.
        sums = (_block_sums(each.coords, _UNIT_WEIGHTS, query, 1.0, 2.0**-exponent, 1.0).max() for each in sets)
        exponent += min(exponent_of(2 * (max(sums) + 2.0**-500)), 0)
    return max(exponent, -1000)


def _price(points: Points, query: Floats, z: float, exponent: int, heaviest: int) -> tuple[float, float]:
    """The cost, and the cost with absolute weights, in units of 2**exponent for distance and 2**heaviest for weight."""
    weights = _UNIT_WEIGHTS if points.unweighted else points.weights
    sums = _block_sums(points.coords, weights, query, z, 2.0**-exponent, 2.0 ** -max(heaviest, -1000))
    value = math.fsum(sums[0].tolist())
    return value, math.fsum(sums[1].tolist()) if points.signed else value


@kernel
def _block_sums(coords: Floats, weights: Floats, query: Floats, z: float, scale: float, weight_scale: float) -> Floats:
    n, d = coords.shape
    flat = coords.reshape(n * d)
    sums = np.zeros((2, (n + _BLOCK - 1) // _BLOCK))
    columns, squares, nearest = np.empty((d, min(n, _BLOCK))), np.empty(_BLOCK), np.empty(_BLOCK)
    lanes, absolute_lanes = np.empty(_LANES), np.empty(_LANES)
    for block in range(sums.shape[1]):
        count = min(_BLOCK, n - block * _BLOCK)
        rows = flat[block * _BLOCK * d :]
        for i in range(_BLOCK):
            nearest[i] = np.inf if i < count else 0.0
        if d == 1:
            for c in range(len(query)):
                centre = query[c, 0]
                for i in range(count):
                    nearest[i] = min(nearest[i], abs(rows[i] - centre) * scale)
        else:
            for i in range(count):
                for j in range(d):
                    columns[j, i] = rows[i * d + j]
            for c in range(len(query)):
                for i in range(count):
                    squares[i] = 0.0
                for j in range(d):
                    centre, column = query[c, j], columns[j]
                    for i in range(count):
                        step = (column[i] - centre) * scale
                        squares[i] += step * step
                for i in range(count):
                    nearest[i] = min(nearest[i], squares[i])
            for i in range(count):
                nearest[i] = math.sqrt(nearest[i])
        if z == 2:
            for i in range(count):
                nearest[i] *= nearest[i]
        elif z != 1:
            for i in range(count):
                nearest[i] = math.pow(nearest[i], z)
        if len(weights):
            masses = weights[block * _BLOCK :]
            for i in range(count):
                nearest[i] *= masses[i] * weight_scale
        for i in range(_LANES):
            lanes[i] = absolute_lanes[i] = 0.0
        for start in range(0, _BLOCK, _LANES):
            terms = nearest[start:]
            for i in range(_LANES):
                lanes[i] += terms[i]
                absolute_lanes[i] += abs(terms[i])
        total = magnitude = 0.0
        for i in range(_LANES):
            total += lanes[i]
            magnitude += absolute_lanes[i]
        unit = 1.0 if len(weights) else weight_scale
        sums[0, block], sums[1, block] = total * unit, magnitude * unit
    return sums
