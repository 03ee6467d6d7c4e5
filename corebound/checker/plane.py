"""One centre in the plane, for 1 <= z <= 4: five costs settle a square of centres.

On a square with middle o, a convex cost f lies under the bilinear interpolant of its corners, and f(o + v) is at least
2 f(o) - f(o - v). So the claim's cost lies under a bilinear function, which is largest at a corner.
Points are complex numbers y. Since |y - 1/c| = |y| |1/y - c| / |c|, the centres outside the unit disc are those inside
it for the points 1/y with weights w |y|^z.
"""

import math

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import binom

from .case import Array, Case, Refuted, Set

_CORNERS = np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])  # Reversed, each meets its opposite.
_TERMS = 16


def bound(case: Case) -> float:
    (x, w), (s, v), z = case.data, case.summary, case.z
    if (case.k, x.shape[1]) != (1, 2) or z > 4:
        return math.inf
    weights, y = abs(np.append(w, v)) / w.max(), np.concatenate([x, s]) - (w / w.sum()) @ x
    y = np.ldexp(y, -np.frexp(abs(y).max())[1]) @ np.array([1, 1j])
    y /= np.average(abs(y[: len(w)]) ** z, weights=weights[: len(w)]) ** (1 / z)
    y[abs(y) < 2.0**-40] = 2.0**-40
    # This covers every rounding, the series' tails and the points just moved, for centres c with |c| < 1.5.
    share = 6 * abs(binom(z / 2, _TERMS)) / 3**_TERMS + 2e-11 + len(y) * 2.0**-48
    slack = share * (weights * (1.5 * abs(y) + 1.5) ** z).sum()
    signs = np.append(0 * w, np.sign(v))  # The data, and the summary's points by sign, have convex costs.
    discs = [
        [Set(p[signs == i], u[signs == i]) for i in (0, 1, -1)]
        for p, u in [(y, weights), (1 / y, weights * abs(y) ** z)]
    ]
    return case.least_level(lambda case: all(_holds(case, sets, slack, np.array([0j]), 1.0) for sets in discs))


def _holds(case: Case, sets: list[Set], slack: float, middles: Array, half: float) -> bool:
    """Whether the claim is proved where these squares meet the unit disc."""
    places, index = np.unique(middles[:, None] + half * np.append(0, _CORNERS), return_inverse=True)
    costs = np.array([_costs(*each, places, case.z) for each in sets])[:, index.reshape(-1, 5)]
    factors = np.array([[-sign - case.upper, sign, -sign] for sign in (1, -1)])[:, :, None, None]  # By sign and set.
    at_middles, margin = (factors * costs[:, :, :1]).sum(axis=1).max(), (1 + case.upper) * slack
    if margin < at_middles < math.inf:
        raise Refuted("a centre in the plane errs by more than its upper end")
    if not at_middles < -4 * margin:  # No square is small enough.
        return False
    over, under = costs[:, :, 1:], 2 * costs[:, :, :1] - costs[:, :, :0:-1]
    most = (factors * np.where(factors > 0, over, under)).sum(axis=1).max(axis=(0, 2))
    unsettled = ~(most < -3 * margin) & (abs(middles) < 1 + 1.5 * half)
    quarters = (middles[unsettled, None] + half / 2 * _CORNERS).ravel()
    return all(_holds(case, sets, slack, some, half / 2) for some in case.batches(quarters, 100_000))


def _costs(y: Array, w: Array, centres: Array, z: float) -> Array:
    """The cost of each centre. Points far from them all are summed as a series, and the rest for each half of them."""
    if len(centres) <= 64 or len(centres) * len(y) <= 50_000:
        distances = cdist(centres[:, None].view(float), y[:, None].view(float))
        return np.asarray((distances if z == 1 else distances**z) @ w)
    middle = centres.mean()
    offsets, away = centres - middle, y - middle
    radius = abs(offsets).max()
    far = abs(away) > 3 * radius
    # |p - c|^z = |p|^z |(1 - c/p)^(z/2)|^2, and as |c/p| < 1/3 the series' tail is under 1.5 times its first term.
    powers = np.vander(-radius / away[far], _TERMS, increasing=True)
    form = (powers.T * (w[far] * abs(away[far]) ** z)) @ powers.conj()
    series = np.vander(offsets / radius, _TERMS, increasing=True) * binom(z / 2, np.arange(_TERMS))
    costs = np.einsum("ij,ij->i", series @ form, series.conj()).real
    for rows in np.array_split(np.argsort(max(offsets.real, offsets.imag, key=np.ptp)), 2):
        costs[rows] += _costs(y[~far], w[~far], centres[rows], z)
    return np.asarray(costs)
