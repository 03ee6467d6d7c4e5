"""Nearest centres, and D^z seeding."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from corebound.checks import Floats, Ints
from corebound.numerics.distances import squared_distances, tile_width, tiled, update_nearest
from corebound.numerics.jit import kernel
from corebound.numerics.scaling import scale_below
from corebound.numerics.threads import in_chunks
from corebound.points import Points


class Seeding(NamedTuple):
    """The rows drawn as centres, and for each point the index into `rows` of its nearest one and the distance to it."""

    rows: Ints
    labels: Ints
    distances: Floats


def assign(coords: Floats, centres: Floats, deadline: float = math.inf) -> tuple[Ints, Floats]:
    """For each row of `coords`, the index of its nearest centre and the distance to it.

    A distance is off by at most d + 4 roundings, plus 2**-1000 of the largest coordinate, plus one underflow. A long
    job raises `TimeoutError` past the deadline.
    """
    (n, d), k = coords.shape, len(centres)
    scale = scale_below(500, coords, centres)  # The widest range in which no square overflows.
    scaled = np.ascontiguousarray(centres * scale)
    labels, distances = np.empty(n, np.int64), np.empty(n)
    if math.log2(k / 500) > d:
        from scipy.spatial import KDTree

        tree, work = KDTree(scaled), 500.0 * 2**d

        def job(part: slice) -> None:
            distances[part], labels[part] = tree.query(coords[part] * scale)
    else:
        work = k * (d + 2) + 100 * d

        def job(part: slice) -> None:
            tiles = tiled(coords[part], tile_width(len(labels[part]), d), scale)
            _assign(tiles, scaled, labels[part], distances[part])

    for _ in in_chunks(job, n, work, deadline):
        pass
    distances /= scale
    return labels, distances


def seed_centres(points: Points, k: int, z: float, rng: np.random.Generator, deadline: float = math.inf) -> Seeding:
    """Draw k rows, each in proportion to weight * (distance to those drawn before) ** z. Weights must be positive.

    This is the seeding of Arthur and Vassilvitskii (2007). It returns fewer rows if fewer are distinct. Proposals
    come in batches from the last distances computed, and rejection makes their law exact, so passes are few.
    """
    return deque(seedings(points, k, z, rng, deadline), maxlen=1)[0]


def seedings(points: Points, k: int, z: float, rng: np.random.Generator, deadline: float) -> Iterator[Seeding]:
    """The seeding after each pass. The first ignores the deadline, and each later one overwrites the last's arrays."""
    coords = points.coords
    rows = draw(points.weights, 1, rng).tolist()
    labels, distances = assign(coords, coords[rows])
    yield Seeding(np.array(rows), labels, distances)
    while len(rows) < k and (farthest := distances.max()) > 0:
        masses = (distances / farthest) ** z
        proposed = draw(masses if points.unweighted else masses * points.weights, min(4 * k + 32, 1024), rng)
        # A proposal stands with probability (its distance now / its distance when proposed) ** z.
        reaches = distances[proposed] * rng.random(len(proposed)) ** (1 / z)
        known = len(rows)
        while len(proposed) and len(rows) < k:
            rows.append(proposed[0])
            with np.errstate(over="ignore"):
                steps = (coords[proposed] - coords[proposed[0]]) / farthest
                standing = np.einsum("ij,ij->i", steps, steps) > (reaches / farthest) ** 2
            proposed, reaches = proposed[standing], reaches[standing]
        new_labels, new_distances = assign(coords, coords[rows[known:]], deadline)
        labels += (new_distances < distances) * (new_labels + known - labels)
        np.minimum(distances, new_distances, out=distances)
        yield Seeding(np.array(rows), labels, distances)


def draw(masses: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Independent indices in proportion to non-negative masses."""
    running = np.cumsum(masses)
    running /= running[-1]
    return np.searchsorted(running, rng.random(count), side="right")


@kernel
def _assign(tiles: Floats, centres: Floats, labels: Ints, distances: Floats) -> None:
    width = tiles.shape[2]
    squares, nearest, owners = np.empty(width), np.empty(width), np.empty(width, np.int64)
    for tile in range(len(tiles)):
        for i in range(width):
            nearest[i], owners[i] = np.inf, 0
        for centre in range(len(centres)):
            squared_distances(tiles, tile, centres, centre, squares)
            update_nearest(squares, centre, nearest, owners)
        tile_labels, tile_distances = labels[tile * width :], distances[tile * width :]
        for i in range(min(width, len(tile_labels))):
            tile_labels[i], tile_distances[i] = owners[i], math.sqrt(nearest[i])
