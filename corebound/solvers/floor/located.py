"""The floor from facility location, within a few percent in up to three dimensions, and on projections onto three."""

from typing import NamedTuple

import numpy as np

from corebound.certificate import Evidence
from corebound.checks import Floats
from corebound.numerics.rounding import UNDERFLOW, above, below, relative, term_roundings
from corebound.numerics.scaling import scale_below
from corebound.points import Points
from corebound.problem import Problem
from corebound.solvers.floor.bids import MOST_K, Groups, Tariff, group_count, reaches
from corebound.solvers.floor.boxes import MOST_D, Limits, Terms, least_sum
from corebound.solvers.floor.corners import KEPT, corners_of, levels_for
from corebound.solvers.local_search import rough_centres
from corebound.solvers.seeding import assign

_MOST_UNSHARED = 200_000


class Effort(NamedTuple):
    groups: int  # Over the usual number.
    blur: float  # The share of the floor that corners may cost,
    gap: float  # and that boxes may in the plane. In space they may cost four times that.
    work: float
    parts: int  # The most that the relaxation may solve,
    rescue: int  # and the most where every other floor is poor.


QUICK, THOROUGH = Effort(1, 0.01, 0.01, 5e7, 160, 700), Effort(2, 0.003, 0.0015, 4e8, 700, 1400)
HASTY = QUICK._replace(parts=15, rescue=30)


def floor(problem: Problem, effort: Effort, least: float, deadline: float) -> tuple[float, Evidence]:
    """For coordinates and weights of at most 1. It gives up on a projection that cannot prove as much as `least`."""
    points, k, z = problem.points, problem.k, problem.z
    if k > MOST_K or (z not in (1, 2) and points.n > _MOST_UNSHARED):
        return 0.0, {}
    if points.d <= MOST_D:
        return _by_boxes(points.coords, points.weights, k, z, effort, deadline)
    origin = points.weights @ points.coords / points.total
    steps = points.coords - origin
    axes = leading_axes(steps, points.weights) * scale_below(0, 2 * points.d**0.5) / 2  # Keeps projections under 1.
    images = steps @ axes
    if rough_centres(Points(images, points.weights), k, z, deadline)[1] < least * np.linalg.norm(axes[:, 0]) ** z:
        return 0.0, {}
    value, evidence = _by_boxes(images, points.weights, k, z, effort, deadline)
    # No length grows by more than `stretch`, which Gershgorin's discs bound.
    slack = relative(4 * points.d + 32)
    stretch = float(np.abs(axes.T @ axes).sum(axis=1).max() + slack * np.vdot(axes, axes)) ** 0.5 * (1 + slack)
    errors = 2 * slack * stretch * np.linalg.norm(steps, axis=1)
    value = below(displaced(value, points.weights, errors, z) / stretch**z, term_roundings(1, z))
    return value, {**evidence, "origin": origin, "axes": axes}


def leading_axes(steps: Floats, weights: Floats) -> Floats:
    """Orthonormal columns near the three directions of most scatter about the origin, by subspace iteration."""
    axes = np.random.default_rng(0).standard_normal((steps.shape[1], MOST_D + 3))
    for _ in range(8):
        axes = np.linalg.qr(steps.T @ (steps @ axes * weights[:, None]))[0]
    images = steps @ axes
    return np.asarray(axes @ np.linalg.eigh(images.T @ (images * weights[:, None]))[1][:, -MOST_D:])


def displaced(value: float, weights: Floats, moves: Floats, z: float) -> float:
    """What is left of a floor when each point moves that far, by Minkowski's inequality."""
    roundings = len(weights) + 1000 * z  # A rounded exponent 1 / z moves a root by under 750 roundings.
    root = below(max(value, 0) ** (1 / z), roundings) - above(
        (float(weights @ moves**z) + 1e-300) ** (1 / z), roundings
    )
    return float(below(max(root, 0) ** z, roundings)) - UNDERFLOW


def _by_boxes(
    coords: Floats, weights: Floats, k: int, z: float, effort: Effort, deadline: float
) -> tuple[float, Evidence]:
    groups = Groups.of(coords, weights, effort.groups * group_count(k), z, deadline)
    radii, cost = reaches(groups, k, Tariff(z), deadline)
    if cost == 0:
        return 0.0, {}
    levels = np.full(len(weights), KEPT, np.int16)
    if z in (1, 2) and (within := float(weights @ groups.distances**z)) > 0:
        share = np.clip(effort.blur * (cost / within) ** (2 / z) / (1 if z == 2 else 2), 30 * effort.blur, 0.6)
        levels = levels_for(groups.labels, weights, groups.distances, coords.shape[1], share)
    corners = corners_of(coords, weights, levels)
    terms, added = Terms.plain(corners.coords, corners.weights, z), 0.0
    if z == 2:
        added = above(float(corners.spreads.sum()), len(corners.spreads))
    elif (blurred := corners.spreads > 0).any():
        terms = Terms(terms.coords, terms.masses, z, np.append(0, np.cumsum(blurred)), corners.blur()[blurred])
    # Evidence names sites and not corners, so no corner should be as near to one site as to another.
    sites = groups.means + 1e-6 * radii[:, None] * np.random.default_rng(0).random(groups.means.shape)
    nearest, distances = assign(corners.coords, sites, deadline)
    bids = corners.weights * np.hypot(radii[nearest], distances) ** z
    box = coords.min(axis=0), coords.max(axis=0)
    limits = Limits(
        np.inf,
        effort.gap * cost * (4 if coords.shape[1] == MOST_D else 1),
        effort.work / (1 if z in (1, 2) else 4),
        deadline,
    )
    least, priced = least_sum(terms, bids, k, box, limits)
    return below(least - added), {"levels": levels, "sites": sites, "reaches": radii, **priced}
