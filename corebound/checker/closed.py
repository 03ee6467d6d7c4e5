"""Two cases that a formula settles, in exact integers."""

import math
from fractions import Fraction

import numpy as np

from .case import Case, Refuted, grain, integers


def by_weights(case: Case) -> float | Fraction:
    """If both sets have the same places, no cost is off by more than the worst place's weight is. Any k and z."""
    (x, w), (y, v) = case.data, case.summary
    if len(np.unique(x[:, 0])) > max(len(y), case.k):  # The bound would be 1 at best.
        return math.inf
    places, index = np.unique(np.concatenate([x, y]) + 0.0, axis=0, return_inverse=True)
    masses = np.zeros((len(places), 2), object)
    np.add.at(masses, (index.ravel(), np.repeat([0, 1], [len(w), len(v)])), integers(np.append(w, v), grain(w, v)))
    return max(Fraction(abs(other - own), own) if own else math.inf for own, other in masses if own or other)


def by_moments(case: Case) -> float:
    """For k=1 and z=2, weights of total A and moments B and C cost A|c|^2 - 2 B.c + C at the centre c."""
    if (case.k, case.z) != (1, 2):
        return math.inf
    length, mass = grain(case.data.x, case.summary.x), grain(case.data.w, case.summary.w)
    moments = []
    for x, w in (case.data, case.summary):
        weights = integers(w, mass)
        sums = np.array([(weights @ c, weights @ c**2) for c in (integers(axis, length) for axis in x.T)], object)
        moments.append(np.array([weights.sum(), sums[:, 1].sum(), *sums[:, 0]], object))
    top, bottom = case.upper.as_integer_ratio()
    for sign in (1, -1):
        a, c, *b = sign * bottom * (moments[1] - moments[0]) - top * moments[0]
        if a > 0 or c > 0 or sum(each * each for each in b) > a * c:
            raise Refuted("the two sets' moments show that some centre errs by more than its upper end")
    return case.upper
