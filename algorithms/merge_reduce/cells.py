"""Working summaries for 1-median in two to four dimensions: means of small cells, proved from their variances.

Let a cell have mass m and, about its stored mean q, the spread s = sqrt(m * sum w|p - q|^2) and the drift
b = |sum w(p - q)|, which only rounding makes positive. For a centre at distance D from q, convexity and Cauchy-Schwarz
put the cell's cost between m*D - b and sqrt((m*D)^2 + s^2) + b. All these terms are positive and monotone in D, so a
few hundred boxes of centres bound the error, where comparing the two costs themselves would take a search.
"""

import heapq
import math

import numpy as np

from corebound.algorithms._cells import Partition
from corebound.checks import Floats
from corebound.numerics.jit import kernel
from corebound.numerics.rounding import relative
from corebound.points import Points
from corebound.problem import Problem

_RANGE = 2.0**100  # With coordinates and weights below this, nothing overflows,
UNDERFLOW = 2.0**-350  # and all that underflows changes a cost or a spread by less than this.
_FIRST_CELLS, _BOXES, _GAP = 1024, 1024, 1.25


def apply_to(problem: Problem) -> bool:
    """Whether the proofs here and in `runs` hold for this problem, and the means are few enough to be of use."""
    points = problem.points
    largest = max(np.abs(points.box).max(), points.weight_range[1])
    return problem.d <= 4 and problem.k == problem.z == 1 and largest < _RANGE and points.exceeds(1)


def slack_of(points: Points) -> float:
    """Bounds the relative rounding of a figure that rests on up to four sums of n short, positive terms."""
    return relative(8.0 * (points.n + 32))


def sized(points: Points, size: int) -> tuple[Points, float]:
    """At most that many means, and a bound on their error."""
    return _measured(points, Partition(points, 1), size, 0.0)


def within(points: Points, eps: float) -> tuple[Points, float] | None:
    """Means whose error is proved to be at most eps, with that bound. None if even the finest cells fail."""
    partition, count = Partition(points, 1), _FIRST_CELLS
    while True:
        summary, error = _measured(points, partition, count, eps)
        if error <= eps or summary.n < count:
            return (summary, error) if error <= eps else None
        # The error goes as a cell's width squared.
        count = math.ceil(count * min(1.2 * error / eps, 64 ** (2 / points.d)) ** (points.d / 2))


def _measured(points: Points, partition: Partition, count: int, enough: float) -> tuple[Points, float]:
    """The partition only says which points go together: every figure here comes from the points as given."""
    starts = partition.grown(count).spans[:, 0]
    lengths = np.diff(starts, append=points.n)
    weights, coords = points.weights.take(partition.rows), [values.take(partition.rows) for values in points.coords.T]
    masses = np.add.reduceat(weights, starts)
    means, squares, drifts = np.empty((len(starts), points.d)), np.zeros(len(starts)), 0.0
    for axis, values in enumerate(coords):
        steps = values - np.repeat(values[starts], lengths)
        means[:, axis] = values[starts] + np.add.reduceat(weights * steps, starts) / masses
        steps = values - np.repeat(means[:, axis], lengths)
        squares += np.add.reduceat(weights * steps**2, starts)
        drifts += float(np.abs(np.add.reduceat(weights * steps, starts)).sum())
    spreads = np.sqrt(masses) * np.sqrt(squares) + UNDERFLOW
    slack = slack_of(points)
    # The terms of a drift total at most the cell's spread, which thus bounds what cancels in it.
    drifts = (drifts + points.d * slack * float(spreads.sum())) * (1 + slack) + UNDERFLOW
    ratio = _worst(means, masses, spreads, drifts, slack, 0.999 * enough)
    return Points(means, masses), (ratio + slack) * (1 + 4 * slack)  # The stored masses are off by at most the slack.


def _worst(means: Floats, masses: Floats, spreads: Floats, drift: float, slack: float, enough: float) -> float:
    """Bounds the excess over the cost. Moving a centre into the means' box raises the one and lowers the other."""

    def bound(low: Floats, high: Floats) -> float:
        excess, cost = _sums(means, masses, spreads, low, high)
        cost = cost * (1 - slack) - drift
        return (excess * (1 + slack) + drift) / cost if cost > 0 else math.inf

    low, high = means.min(axis=0), means.max(axis=0)
    boxes, attained = [(-bound(low, high), 0, low, high)], 0.0
    for step in range(_BOXES):
        if -boxes[0][0] <= max(enough, _GAP * attained):
            break
        _, _, low, high = heapq.heappop(boxes)
        middle, longest = (low + high) / 2, np.arange(len(low)) == np.argmax(high - low)
        if step % 8 == 0:
            attained = max(attained, bound(middle, middle))
        for side, box in enumerate([(low, np.where(longest, middle, high)), (np.where(longest, middle, low), high)]):
            heapq.heappush(boxes, (-bound(*box), 2 * step + side + 1, *box))
    return -boxes[0][0]


@kernel
def _sums(means: Floats, masses: Floats, spreads: Floats, low: Floats, high: Floats) -> tuple[float, float]:
    """The most excess and the least cost of the means, for a centre in this box."""
    excess = cost = 0.0
    for i in range(len(means)):
        square = 0.0
        for j in range(len(low)):
            step = max(low[j] - means[i, j], means[i, j] - high[j], 0.0)
            square += step * step
        pull, spread = masses[i] * math.sqrt(square), spreads[i]
        cost += pull
        excess += spread * spread / (math.sqrt(pull * pull + spread * spread) + pull)
    return excess, cost
