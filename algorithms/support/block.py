"""One block of a summary: its groups, and the places that stand for them."""

import numpy as np

from corebound.algorithms._energy import Blurred, best_places
from corebound.algorithms._lloyd import averaged, lloyd, totals
from corebound.algorithms.support.axes import Axes
from corebound.checks import Floats, Ints
from corebound.numerics.products import Singles, dual, lifted, squared_lengths, tiles
from corebound.solvers.ascent import unit_vectors

_STEPS = 8
_LEASH = 3  # The longest move, in radii of the blur. A light point that strays adds little energy, but much cost.
_STRETCH = 0.2  # The power by which the principal axes are stretched.
_DIFFUSE = 0.06  # Groups that hold less of the variance than this resolve the data: they get less stretch, more blur.
_SLIGHT = 0.015  # The loss of variance that is made good in full at z=2. Any is at z=1.
# Points start at members if groups hold this share of the variance, and have twice this skew. Past this size they
# stay nearer to them.
_WIDE, _SKEWED, _SKEWED_SIZE = 0.35, 0.3, 200
# Groups along a curve have few neighbours to make up for a move. Below this range of dimensions they get so much
# more blur, and leave out this share of each move.
_THIN, _THIN_BLUR, _CAUTION = (1.2, 1.6), 8, 0.4


class Block:
    """Points of positive variance, grouped by Lloyd's method from these centres.

    `start` and `target` are a place in each group and the points: centred, of unit variance, and then stretched along
    their principal `axes`. A z under 2 gets less stretch and more blur.
    """

    def __init__(
        self, coords: Floats, weights: Floats, centres: Floats, z: float, rng: np.random.Generator, deadline: float
    ) -> None:
        self.z, self.deadline, shares = z, deadline, weights / weights.sum()
        self.mean = shares @ coords
        self.unit = np.sqrt(shares @ squared_lengths(coords - self.mean)) + 1e-150
        self.basis = np.linalg.qr((coords - self.mean).T)[0] if len(coords) < coords.shape[1] else None
        coords = self.inward(coords)
        means, labels = _grouped(coords, shares, self.inward(centres), rng, deadline)
        self.masses, masses = totals(weights, labels), totals(shares, labels)

        within = max(1 - float(masses @ squared_lengths(means)), 1e-12)
        dimension = 2 * np.log(len(means)) / -np.log(min(within, 0.5))
        self.diffuse, self.thin, softness = (
            min(within / _DIFFUSE, 1),
            np.interp(dimension, _THIN, (1, 0)),
            2 / min(z, 2),
        )
        principal = np.linalg.svd(np.sqrt(masses)[:, None] * means, full_matrices=False)[2]
        self.axes = Axes(coords, shares, principal, _STRETCH * self.diffuse / softness)
        coords, means = self.axes.stretched(coords), self.axes.stretched(means)
        variances = averaged(squared_lengths(coords - means[labels]), shares, labels)
        blurs = 0.8 * variances + (1.2 - 0.8 * self.diffuse) * (masses @ variances)
        blurs = softness * (1 + _THIN_BLUR * self.thin) * blurs + 1e-6

        # Means have lost the skew within groups, and the fit does not restore it. Members have it, but also noise.
        headings = unit_vectors(coords[_members(labels, rng)] - means)
        self.skewed = min(within / _WIDE, 1) * np.clip(_skew(headings) / _SKEWED - 1, 0, 1)
        means += self.skewed**2 * np.sqrt(variances)[:, None] * headings
        self.start, self.target = Blurred(means, masses, blurs), Blurred(coords, shares, blurs[labels])

    def inward(self, coords: Floats) -> Floats:
        """Centred and of unit variance. With more axes than points, in a basis of their span."""
        coords = np.clip((coords - self.mean) / self.unit, -1e8, 1e8)
        return coords if self.basis is None else np.asarray(coords @ self.basis)

    def places(self, size: int) -> Floats:
        """A place for each group, in a summary of that size. Together they have the block's mean.

        The fit gives up skew to lower the noise. Only the noise falls with the size, so a large summary of skewed
        groups makes a part of each move.
        """
        moves = best_places(self.start, self.target, self.deadline) - self.start.coords
        moves *= np.minimum(_LEASH * np.sqrt(self.start.blurs / (squared_lengths(moves) + 1e-300)), 1)[:, None]
        moves *= min(_SKEWED_SIZE / size, 1) ** (self.skewed / 4) * (1 - _CAUTION * self.thin)
        shares, places = self.start.weights, self.axes.stretched(self.start.coords + moves, -1)
        places = self.axes.restored(places - shares @ places, shares, _SLIGHT * (self.z - 1))
        coords: Floats = self.mean + self.unit * (places if self.basis is None else places @ self.basis.T)
        return coords


def _grouped(
    coords: Floats, shares: Floats, centres: Floats, rng: np.random.Generator, deadline: float
) -> tuple[Floats, Ints]:
    """The groups' means, and each point's group."""
    rows = lifted(coords)
    labels = nearest(rows, centres)
    if (within := float(shares @ squared_lengths(coords - centres[labels]))) > _DIFFUSE:
        # Cuts along axes never met most of them. Members are drawn in, or the shortest would gather huge groups.
        centres = coords[_members(labels, rng)] * max(1 - within, 0.1)
    return lloyd(coords, shares, centres, lambda at: nearest(rows, at), _STEPS, deadline)


def _skew(vectors: Floats) -> float:
    """The skewness of their products in pairs. It is 0 for a symmetric law."""
    vectors = vectors[:: -(-len(vectors) // 512)]
    products = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
    return float(np.sum(products**3) * np.sqrt(len(products)) / (np.sum(products**2) ** 1.5 + 1e-300))


def _members(labels: Ints, rng: np.random.Generator) -> Ints:
    """A random member of each group that has one."""
    shuffled = rng.permutation(len(labels))
    return shuffled[np.unique(labels[shuffled], return_index=True)[1]]


def nearest(rows: Singles, centres: Floats) -> Ints:
    """The nearest centre to each of these lifted points, as far as single precision tells."""
    duals = dual(centres).T.copy()
    return np.concatenate([(rows[run] @ duals).argmin(axis=1) for run in tiles(len(rows), len(centres))])
