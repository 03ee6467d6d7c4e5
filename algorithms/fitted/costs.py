"""The costs of many queries, with derivatives both in the queries and in the points that are priced."""

import numpy as np

from corebound.checks import Floats
from corebound.numerics.batch_costs import Landscape
from corebound.numerics.distances import raise_to, squared_distances, update_nearest
from corebound.numerics.jit import summing_kernel


class Costs:
    """The cost on weighted points of queries in shape (count, k, d)."""

    def __init__(self, coords: Floats, weights: Floats, z: float) -> None:
        self.coords, self.weights, self.z = coords, weights, float(z)
        self._landscape = Landscape(coords, weights, z)

    def towards(self, other: "Costs", share: float) -> "Costs":
        """Each point and weight, moved that share of the way to the other's."""
        coords, weights = other.coords - self.coords, other.weights - self.weights
        return Costs(self.coords + share * coords, self.weights + share * weights, self.z)

    def at(self, queries: Floats) -> Floats:
        return self._landscape.costs(queries)

    def slopes(self, queries: Floats) -> tuple[Floats, Floats]:
        """The costs, and their gradients in the queries' centres."""
        costs, pulls, _ = self._landscape.slopes(queries)
        return costs, -self.z * pulls

    def derivatives(self, queries: Floats, factors: Floats, groups: int) -> Floats:
        """The derivatives of sums of factor * cost, in shape (groups, points, d + 1). Query i is in group i % groups.

        The last column is the derivative in each point's weight. The others are in its place, per unit of weight.
        """
        tiles = self._landscape.tiles
        sums = np.zeros((groups, len(tiles), tiles.shape[1] + 1, tiles.shape[2]))
        _add_derivatives(tiles, queries.reshape(-1, tiles.shape[1]), factors, self.z, sums)
        return sums.transpose(0, 1, 3, 2).reshape(groups, -1, tiles.shape[1] + 1)[:, : len(self.weights)]


@summing_kernel
def _add_derivatives(tiles: Floats, centres: Floats, factors: Floats, z: float, sums: Floats) -> None:
    _, d, width = tiles.shape
    k = len(centres) // len(factors)
    squares, nearest, pulls = np.empty(width), np.empty(width), np.empty(width)
    labels = np.zeros(width, np.int64)
    for query in range(len(factors)):
        factor, group = factors[query], query % len(sums)
        for tile in range(len(tiles) if factor else 0):
            squared_distances(tiles, tile, centres, query * k, nearest)
            for i in range(width):
                labels[i] = 0
            for centre in range(1, k):
                squared_distances(tiles, tile, centres, query * k + centre, squares)
                update_nearest(squares, centre, nearest, labels)
            for i in range(width):
                pulls[i] = nearest[i]
            raise_to(pulls, z)
            for i in range(width):
                sums[group, tile, d, i] += factor * pulls[i]
                pull = z * factor * pulls[i] / nearest[i]
                pulls[i] = pull if nearest[i] > 0 else 0.0
            for centre in range(k):
                for j in range(d):
                    x = centres[query * k + centre, j]
                    for i in range(width):
                        pull = pulls[i] * (tiles[tile, j, i] - x)
                        sums[group, tile, j, i] += pull if labels[i] == centre else 0.0
