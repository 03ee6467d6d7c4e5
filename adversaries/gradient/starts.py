"""Where ascents begin."""

import numpy as np

from corebound.checks import Floats
from corebound.numerics.batch_costs import Frame
from corebound.numerics.products import RoughLandscape
from corebound.points import Points
from corebound.solvers.ascent import unit_vectors
from corebound.solvers.seeding import draw, seed_centres


class Starts:
    """Draws centres and whole queries, in the frame's coordinates."""

    def __init__(self, points: Points, summary: Points, z: float, frame: Frame, rng: np.random.Generator) -> None:
        self.rng, self.z = rng, z
        self.sets = [_framed(each, frame) for each in (points, summary)]
        self.mean, summary_mean = (np.einsum("i,ij->j", each.weights / each.total, each.coords) for each in self.sets)
        self.drift = unit_vectors(summary_mean - self.mean)

    def centres(self, count: int) -> Floats:
        """Points of both sets, where the error has its cusps, and places among, between and far beyond them."""
        rng, (points, summary) = self.rng, self.sets
        cusps = [self._prominent(summary, count // 2), self._prominent(points, count // 6)]
        free = count - sum(map(len, cusps))
        first, second, third = (self._sample(free) for _ in range(3))
        spread = np.exp(rng.uniform(-3, 2.5, (free, 1)))
        reach = np.linalg.norm(first - self.mean, axis=1, keepdims=True) * spread
        kinds = [
            self.mean + spread * (first - self.mean),
            self.mean + reach * unit_vectors(rng.standard_normal(first.shape)),
            self.mean + reach * self.drift * rng.choice([-1, 1], (free, 1)),
            first + rng.random((free, 1)) * (second - first),
            first + spread / 4 * (second - third),
        ]
        return np.concatenate([*cusps, np.array(kinds)[np.arange(free) % len(kinds), np.arange(free)]])

    def queries(self, count: int, k: int) -> Floats:
        """Random choices of k centres. Half are drawn in towards the mean, where the cost is least if d is large."""
        if k == 1:
            return self.centres(count)[:, None]
        pool = self.centres(max(count, 2 * k))
        queries = pool[self.rng.integers(len(pool), size=(count, k))]
        queries[::2] = self.mean + (queries[::2] - self.mean) * self.rng.uniform(0.1, 0.8, (len(queries[::2]), 1, 1))
        return queries

    def clusterings(self, count: int, k: int, steps: int, deadline: float) -> Floats:
        """Seedings of the input and, more often, of the summary, after that many of Lloyd's steps on the same set."""
        found = []
        for points, share in zip(self.sets, (count // 4, count - count // 4), strict=True):
            if share:
                rows = [np.resize(seed_centres(points, k, self.z, self.rng, deadline).rows, k) for _ in range(share)]
                queries = points.coords[np.array(rows)]
                landscape = RoughLandscape(points.coords, points.weights / points.total, 2, deadline)
                for _ in range(steps):
                    _, pulls, masses = landscape.slopes(queries)
                    queries += pulls / np.maximum(masses, 1e-30)
                found.append(queries)
        return np.concatenate(found)

    def _sample(self, count: int) -> Floats:
        """Points of either set, by weight or regardless of it."""
        parts = [each.coords[draw(each.weights, count, self.rng)] for each in self.sets]
        parts += [each.coords[self.rng.integers(each.n, size=count)] for each in self.sets]
        return np.array(parts)[self.rng.integers(len(parts), size=count), np.arange(count)]

    def _prominent(self, points: Points, count: int) -> Floats:
        """Distinct rows, the heavy ones most likely."""
        if points.n <= count:
            return points.coords
        return points.coords[np.argpartition(-points.weights * self.rng.uniform(0.3, 1, points.n), count)[:count]]


def _framed(points: Points, frame: Frame) -> Points:
    """With weights that are positive and at most 1."""
    sizes = np.abs(points.weights)
    return Points(frame.inward(points.coords), np.maximum(sizes / (sizes.max() or 1), 1e-100))
