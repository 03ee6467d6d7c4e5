"""The lower end: the witness is priced again, point by point."""

import math
from functools import reduce

import numpy as np
from scipy.spatial.distance import cdist

from .case import Array, Case, Refuted


def bound(case: Case, claimed: float) -> float:
    """At most the error of the witness."""
    d, z, sets = case.data.x.shape[1], case.z, (case.data, case.summary)
    centres = np.unique(case.array("witness", case.k, d), axis=0)
    # Units in which no weight, and no coordinate's distance from the nearest centre, passes 1.
    away = [_nearest(x, centres, "chebyshev") for x, _ in sets]
    length, mass = (math.frexp(abs(np.hstack(each)).max())[1] for each in (away, [w for _, w in sets]))
    costs, slacks = np.zeros(2), np.zeros(2)
    for index, (x, w) in enumerate(sets):
        scaled = np.ldexp(x, -length), np.ldexp(centres, -length)
        distances = _nearest(*scaled, "euclidean") if d > 1 else np.ldexp(away[index], -length)
        terms = (np.ldexp(w, -mass) * distances**z)[away[index] > 0]
        if not (abs(terms) < 1e290).all():
            return 0.0
        # A distance has d / 2 + 2 roundings. In space, a square that underflows moves its root by far more than itself.
        underflow = len(terms) * z * d ** (z / 2) * 2.0 ** (-1072 if d == 1 else -536)
        costs[index] = math.fsum(terms.tolist())
        slacks[index] = (z * (d / 2 + 2) + 16) * 2.0**-53 * abs(terms).sum() + underflow
    gap = abs(costs[1] - costs[0])
    least = (gap - slacks.sum()) / (costs[0] + slacks[0]) * (1 - 2.0**-50)
    most = (gap + slacks.sum()) / max(costs[0] - slacks[0], 0) * (1 + 2.0**-50)
    if least > case.upper or claimed > case.upper or most < claimed:
        raise Refuted(f"its witness errs by {gap / costs[0]:.17g}, and it claims [{claimed!r}, {case.upper!r}]")
    return float(min(least, 1e308 if slacks[0] else math.inf)) if least > 0 else 0.0


def _nearest(x: Array, centres: Array, metric: str) -> Array:
    return np.asarray(reduce(np.minimum, (cdist([centre], x, metric)[0] for centre in centres)))
