"""Theorem A.2's reduction: from any input to rings of doubling radius, each of which scales into the unit ball."""

from typing import NamedTuple

import numpy as np

from corebound.checks import Floats, Ints
from corebound.points import Points


class Rings(NamedTuple):
    """Input rows with their present weights. Coordinates are about the mean, in units of the typical radius."""

    rows: Ints
    coords: Floats
    radii: Floats
    weights: Floats

    def take(self, indices: Ints) -> "Rings":
        return Rings._make(field.take(indices, axis=0) for field in self)


def split(points: Points, z: float, size: int) -> tuple[Rings, Ints, Floats]:
    """The rings, and the row and weight of the point, if there is one, that stands for all beyond them.

    By Jensen's inequality the mean's typical radius, (cost / weight)^(1/z), is at most twice the best centre's.
    """
    shares = points.weights / points.total
    offsets = points.coords - shares @ points.coords
    offsets /= np.abs(offsets).max()
    radii = _norms(offsets)
    farthest = int(np.argmax(radii))
    powers = (radii / radii[farthest]) ** z
    typical = max(radii[farthest] * float(shares @ powers) ** (1 / z), float(radii.min()), 1e-307)
    # Moving the points beyond typical / eps errs by about eps. This one is less than halving reaches, even on the line.
    far = radii > typical * 4 * size**2
    far_rows = np.array([farthest] if far.any() and size > 1 else [], dtype=np.int64)
    far_weights = np.full(len(far_rows), points.weights[far] @ powers[far])  # Keeps their cost at the mean.
    rows = np.flatnonzero(~far)
    return Rings(rows, offsets[rows] / typical, radii[rows] / typical, points.weights[rows]), far_rows, far_weights


def ring_of(radii: Floats) -> Ints:
    """Ring 0 is the ball of radius sqrt(2), and each further ring reaches twice as far.

    A mixed coreset of that ball errs by a multiple of the optimal cost, so there is no need for rings inside it.
    """
    return np.rint(np.log2(np.maximum(radii, 1))).astype(np.int64)


def _norms(vectors: Floats) -> Floats:
    norms: Floats = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    small = np.flatnonzero(norms < 1e-140)  # Their squares may have underflowed.
    norms[small] = np.hypot.reduce(vectors[small], axis=1, initial=0.0)
    return norms
