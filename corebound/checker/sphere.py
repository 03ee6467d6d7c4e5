"""One centre in any dimension, for z <= 8. The numbers are those of the sections of docs/derivations/sphere.md."""

import decimal
import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polymul, polypow, polyval
from scipy.linalg import lapack, solve_triangular

from .case import Array, Case, Set, require

U, TINY, LARGEST_BLOCK = 2.0**-53, 2.0**-200, 16_000


class Kernel(NamedTuple):
    at: Callable[[Array], Any]  # Its values, at products of unit vectors.
    error: float  # How far those can be off.
    norms: Array  # The total sizes of its added squares, and of its subtracted ones.


def bound(case: Case) -> float | Fraction:
    n, d = case.data.x.shape
    if "sphere.sides" not in case.evidence or case.k != 1 or case.z > 8 or d > 4096:
        return math.inf
    (x, p), (y, q), (kernels, rest, size) = *_lifted(case), _squares(case, d + 1)
    levels, order = case.array("sphere.levels", len(kernels), None, 2), case.array("sphere.order", None, below=n)
    (low, high), sides = case.array("sphere.window", 2), case.array("sphere.sides", 2, 3)
    count, copies = levels.shape[1], np.bincount(order, minlength=n)
    dealt = copies.all() and 0 < count <= len(order) and len(order) / count + len(q) <= LARGEST_BLOCK
    if not (dealt and low <= sides[0, 0] <= sides[1, 0] <= high and sides[:, 1].min() > 0):
        return math.inf

    # 3. What the squares add to each side, block by block.
    tails, whole, eye = np.zeros(2), np.zeros((d + 1, d + 1)), np.eye(d + 1)
    for index in range(count):
        block = Set(x[rows := order[index::count]], p[rows] / copies[rows])
        whole += _cubic(case, block, block) / (block.w.sum() + TINY) if d > 64 else 0
        points, excess = np.concatenate([block.x, y]), np.append(-low * block.w, q / count)
        for kernel, (above, below) in zip(kernels, levels[:, index], strict=True):
            matrix = np.vstack([kernel.at(np.clip(some @ points.T, -1, 1)) for some in case.batches(points, 32)])
            over = _eigenvalue(matrix, excess, kernel.error, above)
            under = _eigenvalue(matrix, np.append(high * block.w, -q / count), kernel.error, below)
            tails += kernel.norms @ [under, over], kernel.norms @ [over, under]

    # 4. The cubic forms. In low dimension the data's own comes from its third moments, and not from its blocks.
    own, cross = _cubic(case, Set(y, q), Set(y, q)), _cubic(case, Set(y, q), Set(x, p))
    if d <= 64:
        moments = np.array([((x.T * axis) @ x - axis.sum() * eye / (d + 1)).ravel() for axis in x.T * p])
        whole = moments @ moments.T

    # 5. What is left of each side is a quadratic form in (u, 1), which must be negative.
    rounding = 1.001 * U * (4 * (len(order) + len(q)) + (d + 40) ** 2)
    for sign, (ratio, balance, multiplier), tail in zip((-1, 1), sides, tails, strict=True):
        mass, form = abs(q).sum() + abs(ratio) * p.sum(), np.zeros((d + 2, d + 2))
        cubic = own - 2 * ratio * cross + ratio**2 * whole + rounding * mass**2 * eye
        form[:-1, :-1] = sign * rest[2] * ((y.T * q) @ y - ratio * (x.T * p) @ x) - multiplier * eye
        form[:-1, :-1] += rest[3] ** 2 * d / (d + 1) * cubic / (4 * balance)
        form[-1, :-1] = form[:-1, -1] = sign * (rest[1] + rest[3] / (d + 1)) / 2 * (q @ y - ratio * p @ x)
        constant = balance + tail + abs(rest[4:]).sum() * mass
        constant += rounding * (size * mass + constant + abs(multiplier))
        form[-1, -1] = sign * rest[0] * (q.sum() - ratio * p.sum()) + constant + multiplier
        shift = 8 * (d + 4) * U * abs(np.diagonal(form)).sum() + TINY
        if not np.isfinite(_cholesky(-form - shift * np.eye(d + 2))).all():
            return math.inf
    return max(1 - Fraction(sides[0, 0]), Fraction(sides[1, 0]) - 1)


def _lifted(case: Case) -> list[Set]:
    """1. Both sets as unit vectors, with weights of which the data's total 1. NaN if either is too far out."""
    origin, radius = case.array("sphere.origin", case.data.x.shape[1]), case.array("sphere.radius")
    sets, total = [], case.data.w.sum()
    for coords, weights in (case.data, case.summary):
        offsets = (coords - origin) / radius
        squares = (offsets * offsets).sum(axis=1)
        stretches = (squares + 1) ** (case.z / 2)
        x = np.column_stack([2 * offsets, squares - 1]) / (squares + 1)[:, None]
        sets.append(Set(x, weights / total * stretches if stretches.max() < 1e151 else weights * np.nan))
    return [Set(x, w / sets[0].w.sum()) for x, w in sets]


def _squares(case: Case, dimensions: int) -> tuple[list[Kernel], Array, float]:
    """2. The kernels; what their squares leave of (1 - t) ** (z / 2), as a polynomial; and a bound on every term."""
    heights, z, harmonic = case.array("sphere.heights", None, None), case.z, [-1 / dimensions, 0, 1]
    bands, width = heights.shape
    rows, factors = case.array("sphere.rows", bands, width, width), case.array("sphere.factors", bands, width)
    largest = max(abs(each).max(initial=0) for each in (heights, rows, factors))
    require(bands <= 8 and width in range(1, 18, 2) and (heights >= 0).all() and largest <= 1e9, "sphere.heights")
    with decimal.localcontext(decimal.Context(prec=60)):
        one, power = decimal.Decimal(1), decimal.Decimal(z) / 2
        series = np.cumprod(np.array([one, *((j - power) / (j + 1) for j in range(700))]))
        divisor: Array = polypow(polymul([-one / dimensions, 0, 1], polypow([one / 2, 1], width - 1)), 2)
        while len(series) >= len(divisor):  # Long division.
            series[-len(divisor) :] -= series[-1] * divisor
            series = series[:-1]
    touching, moved = series.astype(float), 4.001 * (dimensions + 7) * U
    kernels, rest, size = [], np.append(touching, 0.0), abs(touching).sum() + 2 ** (z / 2)

    def g(t: Array) -> Any:
        return np.copysign(np.sqrt(abs(polyval(t, touching) - (1 - t) ** (z / 2))), t * t - 1 / dimensions)

    if z not in (2, 4, 6):
        slip, modulus = math.sqrt((2 * len(touching) + 20) * U * size), math.sqrt(moved) + 64 * size * moved
        peak, adds = math.sqrt(abs(touching.sum())), 2 < z < 4 or z > 6
        error = slip + modulus / max(peak - slip, math.sqrt(modulus) / 2)
        kernels.append(Kernel(g, error, (peak + slip) * np.array([adds, not adds])))
    for band, vectors, scales in zip(heights, rows, factors, strict=True):
        roots = [np.convolve(harmonic, vector * np.sqrt(band)) for vector in vectors]
        rest -= scales @ [np.convolve(root, root) for root in roots]
        norms = np.maximum([scales, -scales], 0) @ (vectors**2).sum(axis=1) * (1 - 1 / dimensions)
        kernels.append(Kernel(partial(polyval, c=np.convolve(harmonic, band)), 48 * moved * band.sum(), norms))
        size += 5 * norms.sum() * band.sum()
    return kernels, rest, size


def _eigenvalue(matrix: Array, a: Array, error: float, level: float) -> float:
    """3. At least 0 and the top eigenvalue of sum a * f f', if the products of the f are within `error` of these."""
    added, taken, roots = a >= 0, ~(a >= 0), np.sqrt(abs(a))
    slack = error * abs(a).sum() + TINY
    room = 2 * (len(a) * (level + 2 * slack) + 2 * abs(a) @ abs(np.diagonal(matrix)))
    slack += 4 * (len(a) + 2) * U * room

    def part(rows: Array, columns: Array, shift: float) -> Array:
        block: Array = matrix[rows][:, columns] * roots[rows, None] * roots[columns]
        block[np.diag_indices(min(block.shape))] += shift
        return block

    first = _cholesky(part(taken, taken, level + 2 * slack))
    cross = solve_triangular(first, part(taken, added, 0), trans="T", check_finite=False)
    second = _cholesky(cross.T @ cross - part(added, added, -level))
    used = sum(np.linalg.norm(each) ** 2 for each in (first, cross, second))
    return level + slack if level >= 0 and used <= room else math.nan


def _cholesky(matrix: Array) -> Array:
    factor, failed = lapack.dpotrf(matrix)
    return np.asarray(matrix * np.nan if failed else factor)


def _cubic(case: Case, first: Set, second: Set) -> Array:
    """4. The symmetric part of the sum over pairs of w w' G(x.x') x x'^T."""
    pulls = [((x @ first.x.T) ** 2 - 1 / x.shape[1]) * first.w @ first.x for x in case.batches(second.x, 256)]
    form = (second.x.T * second.w) @ np.vstack(pulls)
    return np.asarray((form + form.T) / 2)
