"""One block of a summary: its groups, and the places that stand for them."""

import numpy as np

from corebound.algorithms._energy import Cloud, best_places
from corebound.algorithms._lloyd import averaged, lloyd, totals
from corebound.checks import Floats, Ints
from corebound.numerics.products import Singles, dual, lifted, squared_lengths, tiles
from corebound.solvers.ascent import unit_vectors

_STEPS = 8
# An axis is stretched by this power of its share of the variance, where that lies between these two.
_STRETCH, _FLAT, _TOP = 0.2, 3e-3, 0.1
_DIFFUSE = 0.08  # Groups that hold less of the variance than this resolve the data: they get less stretch, more blur.
# Points start at members if groups hold this share of the variance, and have twice this skew. Past this size they
# stay nearer to them.
_WIDE, _SKEWED, _SKEWED_SIZE = 0.35, 0.3, 200
_LOSS = 0.015  # At z=2, a smaller loss of variance is made good only in part: stretching would do more harm.
_FOCUS = 1.7  # An axis regains variance by this power of the share that it lost.


class Block:
    """Points of positive variance, grouped by Lloyd's method from these centres.

    `start` and `target` are a place in each group and the points: centred, of unit variance, and then stretched along
    their principal axes, since cheap queries differ mostly along those. A z under 2 gets less stretch
    and more blur.
    """

    def __init__(
        self, coords: Floats, weights: Floats, centres: Floats, z: float, rng: np.random.Generator, deadline: float
    ) -> None:
        self.z, self.deadline, shares, softness = z, deadline, weights / weights.sum(), 2 / min(z, 2)
        self.mean = shares @ coords
        self.unit = np.sqrt(shares @ squared_lengths(coords - self.mean)) + 1e-150
        self.basis = np.linalg.qr((coords - self.mean).T)[0] if len(coords) < coords.shape[1] else None
        coords = self.inward(coords)
        rows = lifted(coords)
        centres = self.inward(centres)
        labels = nearest(rows, centres)
        if (within := float(shares @ squared_lengths(coords - centres[labels]))) > _DIFFUSE:
            # Cuts along axes never met most of them. Members are drawn in, or the shortest would gather huge groups.
            centres = coords[_members(labels, rng)] * max(1 - within, 0.1)
        means, labels = lloyd(coords, shares, centres, lambda at: nearest(rows, at), _STEPS, deadline)
        self.masses, masses = totals(weights, labels), totals(shares, labels)
        within = max(1 - float(masses @ squared_lengths(means)), 0)
        self.diffuse = min(within / _DIFFUSE, 1)
        self.axes = np.linalg.svd(np.sqrt(masses)[:, None] * means, full_matrices=False)[2]
        self.axes = self.axes[self._spectrum(coords, shares)[:-1] > _FLAT]
        self.spectrum = self._spectrum(coords, shares)
        self.factors = (np.minimum(self.spectrum[:-1], _TOP) / _FLAT) ** (_STRETCH * self.diffuse / softness)
        coords, means = self.stretched(coords), self.stretched(means)
        variances = averaged(squared_lengths(coords - means[labels]), shares, labels)
        blurs = softness * (0.8 * variances + (1.2 - 0.8 * self.diffuse) * (masses @ variances)) + 1e-6
        # Means have lost the skew within groups, and the fit does not restore it. Members have it, but also noise.
        headings = unit_vectors(coords[_members(labels, rng)] - means)
        self.skewed = min(within / _WIDE, 1) * np.clip(_skew(headings) / _SKEWED - 1, 0, 1)
        means += self.skewed**2 * np.sqrt(variances)[:, None] * headings
        self.start, self.target = Cloud(means, masses, blurs), Cloud(coords, shares, blurs[labels])

    def inward(self, coords: Floats) -> Floats:
        """Centred and of unit variance. With more axes than points, in a basis of their span."""
        coords = np.clip((coords - self.mean) / self.unit, -1e8, 1e8)
        return coords if self.basis is None else np.asarray(coords @ self.basis)

    def stretched(self, coords: Floats, power: int = 1) -> Floats:
        moved: Floats = coords + (coords @ self.axes.T * (self.factors**power - 1)) @ self.axes
        return moved

    def places(self, size: int) -> Floats:
        """A place for each group, in a summary of that size. Together they have the block's mean.

        The fit trades skew for a lower variance. Only the variance falls with the size, so a large summary of skewed
        groups makes a part of each move. Variance that is lost goes back to the axes that lost most of theirs.
        """
        moves = best_places(self.start, self.target, self.deadline) - self.start.coords
        moves *= min(_SKEWED_SIZE / size, 1) ** (self.skewed / 4)
        shares, places = self.start.weights, self.stretched(self.start.coords + moves, -1)
        places -= shares @ places
        kept = self._spectrum(places, shares)
        if (loss := 1 - kept.sum()) <= 0:
            places /= np.sqrt(kept.sum())
        elif loss < 0.75:  # Too few places cannot stand for the variance.
            needs = np.maximum(1 - kept / self.spectrum, 0) ** _FOCUS + 1e-30
            regained = loss * loss / max(_LOSS * (self.z - 1), loss)
            factors = np.minimum(np.sqrt(1 + regained * needs / (kept @ needs)), 2)
            places = factors[-1] * places + places @ self.axes.T * (factors[:-1] - factors[-1]) @ self.axes
        coords: Floats = self.mean + self.unit * (places if self.basis is None else places @ self.basis.T)
        return coords

    def _spectrum(self, coords: Floats, shares: Floats) -> Floats:
        """The variance along each of the axes, and then that which is left."""
        along = shares @ np.square(coords @ self.axes.T)
        spectrum: Floats = np.append(along, shares @ squared_lengths(coords) - along.sum())
        return spectrum.clip(min=1e-12)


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
