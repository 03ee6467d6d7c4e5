"""The energy distance between weighted sets: twice their mean distance, less the mean distance within each.

It is the mean squared difference of their masses in a half-space, so it needs no k, z or query.
"""

from typing import NamedTuple

import numpy as np

from corebound.algorithms._descent import descend
from corebound.checks import Floats
from corebound.numerics.jit import summing_kernel
from corebound.numerics.products import Singles, dual, lifted, tiles

_EVALUATIONS, _MEMORY = 24, 5
_DAMPING = 0.02


class Blurred(NamedTuple):
    """Points near the origin, with weights of total 1. Each adds its blur to its squared distances."""

    coords: Floats
    weights: Floats
    blurs: Floats

    def rows(self) -> Singles:
        rows = lifted(self.coords)
        rows[:, -1] += self.blurs + 1e-6 * rows[:, -1]  # The excess outweighs a product's rounding.
        return rows

    def duals(self) -> Singles:
        duals = dual(self.coords)
        duals[:, -2] += self.blurs + 1e-6 * duals[:, -2]
        return duals


def field(duals: Singles, rows: Singles, weights: Floats) -> tuple[Floats, Floats]:
    """At each of the `duals`, the weighted sum of its distances to the `rows`, and the gradient of that."""
    sums, pulls, singles = np.zeros(len(duals)), np.zeros(duals.shape), weights.astype(np.float32)
    for run in tiles(len(rows), len(duals)):
        table = duals @ rows[run].T
        _to_pulls(table, singles[run], sums)
        pulls += table @ rows[run]
    return sums, -0.5 * duals[:, :-2] * pulls[:, -2:-1] - pulls[:, :-2]


def best_places(start: Blurred, target: Blurred, deadline: float) -> Floats:
    """Places for the points of `start`, with its weights, that are nearer to the target."""
    from scipy.linalg import lu_factor, lu_solve

    weights, rows, count = start.weights, target.rows(), len(start.weights)

    def energy(moves: Floats) -> tuple[float, Floats]:
        cloud = start._replace(coords=start.coords + moves.reshape(count, -1))
        duals = cloud.duals()
        theirs, attraction = field(duals, rows, target.weights)
        ours, repulsion = field(duals, cloud.rows(), weights)
        return float(weights @ (theirs - ours / 2)), (weights[:, None] * (attraction - repulsion)).ravel()

    # Along each axis the Gauss-Newton matrix is about weight * weight / distance: large for broad moves, and small for
    # local ones. Its inverse saves most steps. A light point also feels the others' misfit, so it is damped more.
    stiffness = np.abs(start.duals() @ start.rows().T, dtype=float)
    np.reciprocal(np.sqrt(stiffness, out=stiffness), out=stiffness)
    floored = np.maximum(weights, 1e-30)[:, None]
    stiffness[np.diag_indices(count)] *= 1 + _DAMPING * np.maximum(weights @ weights / floored[:, 0], 1)
    factors = lu_factor(stiffness.T, overwrite_a=True, check_finite=False)

    def invert(slope: Floats) -> Floats:
        return np.ravel(lu_solve(factors, slope.reshape(count, -1) / floored, check_finite=False) / floored)

    return start.coords + descend(energy, invert, start.coords.size, _EVALUATIONS, deadline, _MEMORY).reshape(count, -1)


def best_weights(distances: Floats, pulls: Floats, prior: Floats, ridges: Floats | float) -> Floats:
    """Non-negative weights of total 1, for points with these distances among them and these mean ones to the target.

    They minimise the energy distance plus the sum of ridge * (weight - prior)^2.
    """
    from scipy.linalg import cho_solve, cholesky, solve_triangular
    from scipy.optimize import nnls

    # On weights of total 1, w'(c - D)w - 2w'(c - pulls) is the energy plus a constant, whatever c is. A large c makes
    # the matrix positive definite, and holds the total to 1.
    level = 1e4 * np.abs(pulls).max()
    root = cholesky(level - distances + ridges * np.eye(len(pulls)))
    target = level - pulls + ridges * prior
    weights: Floats = cho_solve((root, False), target)
    if weights.min() < 0:
        weights = nnls(root, solve_triangular(root, target, trans="T"), maxiter=30 * len(root))[0]
    return weights / float(weights.sum())


@summing_kernel
def _to_pulls(table: Singles, weights: Singles, sums: Floats) -> None:
    """Add each row's weighted distances to its sum, and turn its squared distances into weight / distance."""
    for row in range(len(table)):
        total = np.float32(0)
        for i in range(len(weights)):
            square = abs(table[row, i]) + np.float32(1e-20)
            pull = weights[i] / np.sqrt(square)
            table[row, i] = pull
            total += pull * square
        sums[row] += total
