"""Working summaries for 1-median on the line: the means of short runs, found and proved in one pass after the sort.

A run costs what its mean does unless the centre is inside it, and then at most half its mass times its length more.
"""

import math

import numpy as np

from corebound.algorithms.merge_reduce.cells import UNDERFLOW, slack_of
from corebound.checks import Floats
from corebound.line.table import Units, arrange
from corebound.numerics.jit import kernel
from corebound.numerics.rounding import relative
from corebound.points import Points


def within(points: Points, eps: float) -> tuple[Points, float] | None:
    """Means whose error is proved to be at most eps, with that bound. None if rounding takes up too much of it."""
    x, w = arrange(points, Units(1.0, 1.0))
    middle = np.searchsorted(np.cumsum(w), points.total / 2) if len(w) else points.n // 2
    lows, highs, masses, moments = _cut(x, w, x[min(middle, points.n - 1)], points.total, 0.9 * eps).T
    lengths, slack = highs - lows, slack_of(points)
    means = np.clip(lows + moments / masses, lows, highs)
    # How far the stored means are from the true ones, in cost.
    drift = float(np.sum(masses * (np.minimum(relative(2.0) * np.abs(means), lengths) + slack * lengths))) + UNDERFLOW
    # Inside a run the cost of the others is linear, so it is least at an end. No cost anywhere is below all of these.
    others = [
        _from_left(means, masses, end) + _from_left(-means[::-1], masses[::-1], -end[::-1])[::-1]
        for end in (lows, highs)
    ]
    floors = np.minimum(*others) * (1 - slack) - drift * (1 + slack)
    ratio = float(((masses * lengths / 2 + drift) / floors).max()) if floors.min() > 0 else math.inf
    error = (ratio + slack) * (1 + 4 * slack)  # The stored masses are off by at most the slack.
    return (Points(means, masses), error) if error <= eps else None


def _from_left(means: Floats, masses: Floats, centres: Floats) -> Floats:
    """For a centre in each run, the cost of the earlier runs' means. It is a sum of positive terms."""
    before = np.cumsum(masses[:-1])
    at_means = np.concatenate([[0], np.cumsum(before * np.diff(means))])
    return np.concatenate([[0], at_means[:-1] + before * (centres[1:] - means[:-1])])


@kernel
def _cut(x: Floats, w: Floats, median: float, total: float, eps: float) -> Floats:
    """Each run's ends, mass and moment about its low end. `w` is empty if all weights are 1."""
    optimum = 0.0
    for i in range(len(x)):
        optimum += abs(x[i] - median) * (w[i] if len(w) else 1.0)
    runs, count, i = np.empty((len(x), 4)), 0, 0
    while i < len(x):
        low, mass, moment = x[i], 0.0, 0.0
        while i < len(x):
            weight, length = w[i] if len(w) else 1.0, x[i] - low
            # A centre costs at least the optimum, and at least half the total weight times its distance to the median.
            if (mass + weight) * length > eps * max(2 * optimum, total * max(low - median, median - x[i])):
                break
            mass, moment, i = mass + weight, moment + weight * length, i + 1
        runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = low, x[i - 1], mass, moment
        count += 1
    return runs[:count]
