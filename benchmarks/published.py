"""Schwiegelshohn and Sheikh-Omar's figures for k=10 and size 500, and two habits of their programs that move them.

Each habit is tried with and without, on a uniform sample of the instance. docs/baselines.md describes them.
"""

from collections.abc import Callable

import numpy as np

import corebound as cb
from corebound.algorithms._rough import centroids
from corebound.solvers.line import solve_line
from corebound.solvers.seeding import assign, seed_centres

K, SIZE, SAMPLE = 10, 500, 30_000
# The mean and the standard deviation of the distortion, from the results in sheikhomar/eval-k-means-coresets.
PUBLISHED = {
    "sensitivity": (1.018, 0.005),
    "group_sampling": (1.022, 0.010),
    "streamkm": (1.069, 0.005),
    "bico": (3.41, 0.44),
    "ray_maker": (5.06, 0.16),
}


def sample_of(points: cb.Points, rng: np.random.Generator) -> cb.Points:
    return points.take(rng.choice(points.n, SAMPLE, replace=False), np.full(SAMPLE, points.n / SAMPLE))


def rounded_ties(points: cb.Points, rng: np.random.Generator) -> tuple[cb.Points, cb.Points]:
    """StreamKM++ with exact distances, and the same seeds with |x|² + |y|² - 2 x·y, each summed from left to right."""
    rows, exact, _ = seed_centres(points, SIZE, 2, rng)
    seeds, norms = points.coords[rows], np.cumsum(points.coords**2, axis=1)[:, -1]
    rounded = np.empty(points.n, np.int64)
    for part in np.array_split(np.arange(points.n), points.n // 100):
        products = sum(map(np.outer, points.coords[part].T, seeds.T))
        rounded[part] = np.argmin(norms[part, None] + norms[rows] - 2 * products, axis=1)
    without, with_habit = (cb.Points(seeds, np.bincount(labels, points.weights, SIZE)) for labels in (exact, rounded))
    return without, with_habit


def dropped_rays(points: cb.Points, rng: np.random.Generator) -> tuple[cb.Points, cb.Points]:
    """Ray Maker on 20 whole lines a centre, with shares rounded up; and the same without the lines of one run."""
    seeds, clusters, _ = seed_centres(points, 2 * K, 2, rng)
    runs: list[cb.Points] = []
    for cluster, seed in enumerate(seeds):
        members, directions = points.take(np.flatnonzero(clusters == cluster)), rng.standard_normal((points.d, 20))
        lengths = (members.coords - points.coords[seed]) @ (directions / np.linalg.norm(directions, axis=0))
        lines = np.abs(lengths).argmax(axis=1)
        for line in np.unique(lines):
            rows = np.flatnonzero(lines == line)
            along, count = cb.Points(lengths[rows, line]), -(-len(rows) * SIZE // (2 * K * members.n))
            labels = assign(along.coords, solve_line(along, count, 2.0))[0]
            runs.append(centroids(members.take(rows), np.unique(labels, return_inverse=True)[1]))
    without, with_habit = (
        cb.Points(np.vstack([each.coords for each in kept]), np.concatenate([each.weights for each in kept]))
        for kept in (runs, [each for each in runs if each.n > 1])
    )
    return without, with_habit


HABITS: dict[str, tuple[str, Callable[[cb.Points, np.random.Generator], tuple[cb.Points, cb.Points]]]] = {
    "streamkm": ("rounding decides ties", rounded_ties),
    "ray_maker": ("a line with one run is dropped", dropped_rays),
}
