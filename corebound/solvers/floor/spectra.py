"""Floors from eigenvalues, for any dimension: of the scatter matrix, and of Peng and Wei's semidefinite relaxation."""

import math
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corebound.certificate import Evidence
from corebound.checks import Floats, Ints
from corebound.numerics.rounding import UNDERFLOW, above, below, relative, term_roundings
from corebound.numerics.threads import in_chunks
from corebound.problem import Problem
from corebound.solvers.floor.bids import even_bids
from corebound.solvers.seeding import assign, seed_centres

Codes = NDArray[np.unsignedinteger]

_SCATTER_WORK, _PART_WORK = 1e11, 4.5e8  # In multiplications.
_STEPS, _STIFFNESS, _STRIDE, _TURN, _MOMENTUM, _UPDATE = 50, 2.8, 0.35, 0.2, 0.93, 0.11
_PRICE, _CAPS = 0.6, (1.3, 1.8, 2.8)  # Heavy tails want a high cap on distances, and others converge sooner with a low.


def top_sum(matrix: Floats, count: int) -> float:
    """At least the sum of the positive ones among a symmetric matrix's `count` largest eigenvalues.

    The eigensolver is not trusted: its residual, and how far its vectors are from orthogonal, are paid for.
    """
    size = len(matrix)
    values, vectors = np.linalg.eigh(matrix)
    slack = relative(4 * size**2 + 64)
    skew = float(np.linalg.norm(vectors.T @ vectors - np.eye(size)) + slack * np.vdot(vectors, vectors))
    residual = np.linalg.norm((vectors * values) @ vectors.T - matrix) + slack * (1 + skew) * np.abs(values).sum()
    top = np.maximum(values[::-1][:count], 0).sum()
    return float(((1 + skew) * top + count * (residual + UNDERFLOW)) * (1 + 2 * slack))


def by_scatter(problem: Problem) -> float:
    """For z=2. Any k centres lie in k - 1 dimensions, and the scatter across those is not served at all."""
    points, k = problem.points, problem.k
    n, d = points.n, points.d
    if problem.z != 2 or d < k or (max(n, d) + 20 * min(n, d)) * min(n, d) ** 2 > _SCATTER_WORK:
        return 0.0
    roots = np.sqrt(points.weights)
    steps = (points.coords - points.weights @ points.coords / points.total) * roots[:, None]
    scatter = steps.T @ steps if d <= n else steps @ steps.T
    total, slack = float(np.trace(scatter)), relative(40 * (n + d + 50))
    off_centre = (np.linalg.norm(roots @ steps) / math.sqrt(points.total) + slack * math.sqrt(total)) ** 2
    served = top_sum(np.tril(scatter) + np.tril(scatter, -1).T, k - 1)
    return float(total * (1 - k * slack) - (served + off_centre) * (1 + slack) - UNDERFLOW)


def part_size(problem: Problem, most: int, frugal: bool = False) -> int:
    """Points in each part, for the work of at most that many usual parts, or 0 if that is too little.

    Parts under 8k prove much less. `frugal` ones are no larger than they must be, and may go down to 5k.
    """
    n, k = problem.points.n, problem.k
    count = (6 if frugal else 12) * most  # A part takes some time, however small it is.
    wanted = max(8 * k, n // count + 1) if frugal else max(25 * k, 128)
    size = int(min(wanted, most * _PART_WORK / _pair_work(problem) / n, 2000, n))
    return size if size >= min((5 if frugal else 8) * k, n) and n <= count * size else 0


def by_relaxation(
    problem: Problem, centres: Floats, least: float, size: int, deadline: float
) -> tuple[float, Evidence]:
    """The sum of the relaxation's bounds on parts that look alike. A row that several hold is shared among them.

    It is 0 where the first part falls short of `least`.
    """
    points, k = problem.points, problem.k
    parts = _dealt(problem, centres, size, deadline)
    rows = np.concatenate(parts)
    weights = below(points.weights / np.bincount(rows))

    def solved(part: Ints, cap: float) -> tuple[float, Codes, float]:
        return _part(points.coords[part], weights[part], k, problem.z, cap)

    def job(some: slice) -> list[tuple[float, Codes, float]]:
        return [solved(part, cap) for part in parts[1:][some]]

    first, cap = max(((solved(parts[0], cap), cap) for cap in _CAPS), key=lambda pair: pair[0][0])
    if first[0] * len(parts) < 0.97 * least:
        return 0.0, {}
    others = in_chunks(job, len(parts) - 1, _pair_work(problem) * size**2 / 15, deadline)
    values, codes, units = zip(first, *chain.from_iterable(others), strict=True)
    evidence = {"rows": rows.astype(np.int32), "sizes": np.array(list(map(len, parts)))}
    return below(math.fsum(values)), evidence | {"codes": np.concatenate(codes), "units": np.array(units)}


def _pair_work(problem: Problem) -> int:
    return 2 * _STEPS * (2 * problem.k + 48) + 2 * problem.d


def _dealt(problem: Problem, centres: Floats, size: int, deadline: float) -> list[Ints]:
    """Neighbours go to different parts. A dear point goes to many, since a part could spare a centre for it alone."""
    points = problem.points
    labels, distances = assign(points.coords, centres, deadline)
    costs = points.weights * distances**problem.z + 1e-300
    shares = costs / costs.sum() + points.weights / np.bincount(labels, points.weights)[labels] / (2 * problem.k)
    copies = np.clip(0.8 * points.n * shares, 1, -(-points.n // size)).astype(np.int64)
    order = np.argsort(seed_centres(points, size, 2, np.random.default_rng(0), deadline).labels, kind="stable")
    rows = np.repeat(order, copies[order])
    count = -(-len(rows) // size)
    return [rows[first::count] for first in range(count)]


def _part(coords: Floats, weights: Floats, k: int, z: float, cap: float) -> tuple[float, Codes, float]:
    """A floor for these points, and by how many of what unit each distance was shortened to prove it."""
    from scipy.spatial.distance import pdist, squareform

    powers, roots = squareform(pdist(coords) ** z / 2 ** max(z - 1, 1)), np.sqrt(weights)
    products, direction = np.outer(roots, roots), roots / np.linalg.norm(roots)
    if not (powers.max() > 1e-100 and weights.min() > 1e-100):
        return 0.0, np.zeros(math.comb(len(weights), 2), np.uint8), 0.0
    price = _typical(powers, weights, k) / k
    # No good cluster holds a pair that is farther apart than its bids, so that much is cut before the search starts.
    bids = even_bids(powers, weights, weights, _PRICE * price)
    capped = np.minimum(powers, cap / 2 * (bids + bids[:, None]))
    cuts = powers - capped + _multipliers(capped * products / price, direction, k) * price / products
    cuts = squareform(np.fmin(cuts, 2 * powers.max()), checks=False)
    kind = np.min_scalar_type(int(np.clip(16 * cuts.max() * weights.sum() / (k * price), 1, 2**32 - 1)))
    unit = float(cuts.max()) / np.iinfo(kind).max + 1e-300
    codes = np.rint(cuts / unit).astype(kind)

    cuts = unit * squareform(codes)
    matrix = (powers - cuts) * products
    pulls = matrix @ direction
    whole = float(pulls @ direction)
    crossed = np.outer(direction, pulls - whole / 2 * direction)
    # No entry above is off by more than this share of the terms that made it, and a clustering's matrix has trace k.
    slack = relative(20 * (len(weights) + term_roundings(coords.shape[1], z)))
    lost = 8 * k * slack * float(np.linalg.norm((powers + cuts) * products)) + UNDERFLOW
    return max(below(whole - above(top_sum(crossed + crossed.T - matrix, k - 1) + lost)), 0.0), codes, unit


def _multipliers(costs: Floats, direction: Floats, k: int) -> Floats:
    """Those of the relaxation's sign constraints, by an augmented Lagrangian on a factor of low rank. Untrusted."""
    matrix, fixed = np.minimum(costs / _STIFFNESS, 1e3).astype(np.float32), direction.astype(np.float32)

    def feasible(factor: Floats) -> Floats:
        factor -= np.outer(fixed, fixed @ factor)
        return np.asarray(factor * math.sqrt((k - 1) / (float(np.vdot(factor, factor)) + 1e-30)))

    noise: NDArray[Any] = np.random.default_rng(0).standard_normal((len(costs), 2 * k + 8), np.float32)
    previous = factor = feasible(np.linalg.qr(feasible(matrix @ feasible(noise)))[0])
    multipliers, both = np.zeros_like(matrix), np.column_stack([fixed, factor])
    for _ in range(_STEPS):
        both[:, 1:] = ahead = factor + _MOMENTUM * (factor - previous)
        pushed = np.maximum(multipliers - both @ both.T.copy(), 0)
        slopes = (matrix - pushed) @ ahead
        multipliers += _UPDATE * (pushed - multipliers)
        slopes -= np.vdot(slopes, ahead) / (np.vdot(ahead, ahead) + 1e-30) * ahead
        stride = min(_STRIDE, _TURN * math.sqrt((k - 1) / (float(np.vdot(slopes, slopes)) + 1e-30)))
        previous, factor = factor, feasible(ahead - stride * slopes)
    return np.asarray(multipliers * _STIFFNESS, float)


def _typical(powers: Floats, weights: Floats, k: int) -> float:
    """About the optimum, from what the points pay when k of them, chosen greedily, serve the rest."""
    table = 2 * powers * weights
    paid = table[np.argmin(table.sum(axis=1))]
    for _ in range(k - 1):
        options = np.minimum(table, paid)
        paid = options[np.argmin(options.sum(axis=1))]
    return max(0.7 * float(paid.sum()), 1e-12 * float(table.max()))
