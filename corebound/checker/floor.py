"""A floor under the cost of any k centres, for z = 1 or 2. docs/derivations/floor.md gives each step."""

import math
from contextlib import suppress

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist, squareform

from .bids import SMALL, TINY, blur, corners, least_sum, slack, squares
from .case import Array, Case, Set, require


def floor(case: Case, prefix: str, x: Array, w: Array, unit: float) -> float:
    """In units where x is x * unit. It is 0 or NaN if the evidence shows nothing."""
    for kind, method in {"located": _located, "scatter": _scatter, "relaxation": _relaxation, "pairs": _pairs}.items():
        if (name := f"{prefix}{kind}.") + "scale" in case.evidence:
            scale = unit_of(case, name + "scale", 0 if kind == "pairs" else x)  # Far pairs add nothing to that price.
            weight = np.ldexp(1.0, math.frexp(w.max())[1])
            with suppress(TimeoutError):
                value = method(case, name, x * scale, w / weight) - TINY
                return float(np.clip(value * weight * (np.float64(unit) / scale) ** case.z, 0, 1e300))
    return 0.0


def unit_of(case: Case, name: str, x: Array | float) -> float:
    """A power of two that brings these coordinates to at most 1."""
    require(math.frexp(unit := float(case.array(name)))[0] == 0.5 and np.abs(x).max() * unit <= 1, name)
    return unit


def displaced(case: Case, cost: float, w: Array, moves: Array) -> float:
    """What is left of a cost when the points move that far (Minkowski)."""
    moved = (w @ moves**case.z + SMALL**2) ** (1 / case.z) * (1 + slack(case))
    return float(np.maximum(np.maximum(cost, 0) ** (1 / case.z) * (1 - 2**-50) - moved, 0) ** case.z * (1 - 2**-50))


def _located(case: Case, name: str, x: Array, w: Array) -> float:
    """Corners bid by their distances from given sites. Past three dimensions, the points are projected first."""
    d, eta = x.shape[1], slack(case)
    if d > 3:
        steps, axes = x - case.array(name + "origin", d), case.array(name + "axes", d, 3)
        stretch = abs(axes.T @ axes).sum(axis=1).max() ** 0.5 * (1 + eta)
        value = _located(case, name, steps @ axes, w) if abs(steps @ axes).max() <= 1 else 0
        return float(displaced(case, value, w, (d + 2) * 2.0**-51 * stretch * squares(steps) ** 0.5) / stretch**case.z)
    cloud, reaches = corners(case, name + "levels", x, w), np.append(case.array(name + "reaches", None), 0)
    distances, nearest = KDTree(case.array(name + "sites", len(reaches) - 1, d)).query(cloud.x)
    bids, box = cloud.w * np.hypot(reaches[nearest], distances) ** case.z, np.array([x.min(axis=0), x.max(axis=0)])
    least = least_sum(case, name, cloud.x, cloud.w * (1 - eta), blur(case, cloud, 1)[:, : int(case.z == 1)], bids, box)
    return least - float(cloud.w @ cloud.variances) * (1 + 2 * eta) * (case.z == 2)


def _scatter(case: Case, name: str, x: Array, w: Array) -> float:
    """For z=2. Any k centres lie in k - 1 dimensions, and the scatter across those is not served at all."""
    steps, eta = (x - w @ x / w.sum()) * np.sqrt(w)[:, None], slack(case)
    matrix = steps.T @ steps if x.shape[1] <= len(w) else steps @ steps.T
    off_centre = (squares(np.sqrt(w / w.sum()) @ steps) ** 0.5 + eta * matrix.trace() ** 0.5) ** 2
    served = (_top(matrix, case.k - 1) + off_centre) * (1 + eta)
    return float(matrix.trace() * (1 - case.k * eta) - served) * (case.z == 2)


def _relaxation(case: Case, name: str, x: Array, w: Array) -> float:
    """In each part, a clustering's cost is at least the product of a projection with the matrix of shortened pairs."""
    parts, total = _parts(case, name, x, w, 5000), 0.0
    ends = np.cumsum([math.comb(len(part.w), 2) for part in parts])
    codes, units = abs(case.array(name + "codes", ends[-1])), abs(case.array(name + "units", len(parts)))
    for part, cuts, unit in zip(parts, np.split(codes, ends[:-1]), case.batches(units, 1), strict=True):
        powers, roots = pdist(part.x) ** case.z / 2, np.sqrt(part.w)
        matrix, sizes = (squareform(powers + sign * unit * cuts) * np.outer(roots, roots) for sign in (-1, 1))
        v = roots / np.linalg.norm(roots)
        crossed = np.outer(v, matrix @ v - (whole := v @ matrix @ v) / 2 * v)
        lost = case.k * (len(v) + x.shape[1] + 9) * 2.0**-47 * np.linalg.norm(sizes) + TINY
        total += np.maximum(whole - _top(crossed + crossed.T - matrix, case.k - 1) - lost, 0)
    return total * (1 - 2 * slack(case))


def _pairs(case: Case, name: str, x: Array, w: Array) -> float:
    """In each part, the points' bids less k times the most that any of them offers to the others."""
    parts, total, eta = _parts(case, name, x, w, 8 * len(w)), 0.0, slack(case)
    ends = np.cumsum([len(part.w) for part in parts])
    for part, bids in zip(parts, np.split(case.array(name + "bids", ends[-1]).clip(0, 1e100), ends[:-1]), strict=True):
        batches = case.batches(np.arange(len(bids)), 1 + 10**6 // len(bids))
        gaps = (bids[some, None] - cdist(part.x[some], part.x) ** case.z * (1 - eta) / 2 for some in batches)
        price = np.max([(np.maximum(gap, 0) @ part.w).max() for gap in gaps])
        total += np.maximum(part.w @ bids * (1 - eta) - case.k * price * (1 + eta), 0)
    return total * (1 - 2 * eta)


def _parts(case: Case, name: str, x: Array, w: Array, most: int) -> list[Set]:
    """Sets that add up to at most this one, so that their optima do too. A row that is named again is shared."""
    rows, sizes = case.array(name + "rows", None, below=len(w)), case.array(name + "sizes", None, below=most)
    require(0 < sizes.sum() == len(rows) <= 8 * len(w) + 400 and sizes.all(), name + "sizes")
    copies = np.bincount(rows)
    return [Set(x[some], w[some] / copies[some]) for some in np.split(rows, np.cumsum(sizes)[:-1])]


def _top(matrix: Array, count: int) -> float:
    """Over the sum of the largest eigenvalues' positive parts, with no trust in the eigensolver."""
    if not np.isfinite(matrix).all():
        return math.inf
    (values, vectors), eta = np.linalg.eigh(matrix), (len(matrix) + 3) ** 2 * 2.0**-52
    skew = np.linalg.norm(vectors.T @ vectors - np.eye(len(matrix))) + eta * (vectors**2).sum()
    rest = np.linalg.norm((vectors * values) @ vectors.T - matrix) + eta * (1 + skew) * abs(values).sum()
    return float(((1 + skew) * np.maximum(values[::-1][:count], 0).sum() + count * (rest + TINY)) * (1 + 2 * eta))
