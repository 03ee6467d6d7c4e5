"""Stand-ins for a large input, for searches: a sample of each of its cells."""

import numpy as np

from corebound.checks import Floats, Ints
from corebound.numerics.batch_costs import Frame
from corebound.numerics.threads import in_chunks
from corebound.points import Points
from corebound.solvers.seeding import Seeding

_MOMENT_WORK = 100


def sample(points: Points, seeding: Seeding, z: float, size: int, rng: np.random.Generator) -> Points:
    """About `size` rows of total weight 1, with each cell's share. Far points and small cells are favoured."""
    weights, labels = np.maximum(points.weights / points.total, 1e-300), seeding.labels
    if points.n <= size:
        return points.take(np.arange(points.n), weights)
    masses = np.bincount(labels, weights)
    costs = weights * (seeding.distances / (seeding.distances.max() or 1)) ** z + 1e-300
    chances = np.minimum(size / 3 * (weights + weights / masses[labels] / len(masses) + costs / costs.sum()), 1)
    # Systematic sampling, cell by cell: each cell gets its expected number of points, which is at least one.
    order = np.argsort(labels.astype(np.min_scalar_type(len(masses))), kind="stable")
    rows = order[np.flatnonzero(np.diff(np.floor(np.cumsum(chances[order]) + rng.random()), prepend=0))]
    owners, shares = labels[rows], weights[rows] / chances[rows]
    return points.take(rows, shares * (masses[owners] / np.bincount(owners, shares)[owners]))


def matched(points: Points, seeding: Seeding, drawn: Points, frame: Frame) -> Points:
    """A `sample`, moved to have each cell's mean and variances, with the input's total weight."""
    labels, weights = seeding.labels, np.maximum(points.weights / points.total, 1e-300)
    masses, owners = np.bincount(labels, weights), labels[drawn.rows]
    anchors = points.coords[seeding.rows]

    def moments(coords: Floats, shares: Floats, labels: Ints) -> tuple[Floats, Floats]:
        """Each cell's mean offset from its anchor, and its standard deviation, along each axis."""
        from scipy.sparse import csc_array

        def sums(part: slice) -> Floats:
            offsets, own = (coords[part] - anchors.take(labels[part], axis=0)) * frame.scale, labels[part]
            averaging = csc_array((shares[part] / masses[own], own, np.arange(len(own) + 1)), (len(masses), len(own)))
            return np.array([averaging @ offsets, averaging @ offsets**2])

        mean, square = sum(in_chunks(sums, len(coords), _MOMENT_WORK * points.d), np.zeros((2, *anchors.shape)))
        return mean, np.sqrt(np.maximum(square - mean**2, 0))

    mean, deviation = moments(points.coords, weights, labels)
    sample_mean, sample_deviation = moments(drawn.coords, drawn.weights, owners)
    stretch = np.minimum(deviation / np.maximum(sample_deviation, 1e-300), 2)
    moved = mean[owners] + ((drawn.coords - anchors[owners]) * frame.scale - sample_mean[owners]) * stretch[owners]
    return Points(np.clip(anchors[owners] + moved / frame.scale, *points.box), drawn.weights * points.total)
