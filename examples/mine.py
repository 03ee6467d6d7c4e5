"""A construction, an adversary and an instance of one's own. In this folder: corebound run experiment=mine"""

import numpy as np

import corebound as cb


def stratified(points, size, rng, axis=0):
    """Cut the points into `size` slabs of equal weight along one axis, and draw one point from each."""
    order = np.argsort(points.coords[:, axis])
    levels = (np.arange(size) + rng.random(size)) * (points.total / size)
    drawn = order[np.searchsorted(np.cumsum(points.weights[order])[:-1], levels)]
    rows, counts = np.unique(drawn, return_counts=True)
    return points.take(rows, counts * (points.total / size))


class Guesses:
    """Try centres at random input points, and return the worst."""

    def __init__(self, tries=20):
        self.tries = tries

    def __call__(self, points, summary, k, z, rng):
        queries = points.coords[rng.integers(points.n, size=(self.tries, k))]
        return max(queries, key=lambda query: abs(cb.cost(summary, query, z) / cb.cost(points, query, z) - 1))


def two_towns(rng, n=20_000, distance=8.0):
    """Nine tenths of the points around 0, and the rest around `distance`."""
    return rng.standard_normal(n) + distance * (rng.random(n) < 0.1)
