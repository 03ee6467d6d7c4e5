"""Exact k-median and k-means on the line, for weighted points.

Clusters are runs, and their costs satisfy the quadrangle inequality. So the best partition with a price on each run
takes one pass (Hirschberg and Larmore, 1987), and some price makes k runs optimal (Aggarwal, Schieber and Tokuyama,
1994). Memory is linear, and the time does not grow with k.
"""

import math
from typing import NamedTuple

import numpy as np

from corebound.checks import Floats, Ints
from corebound.line.costs import run_cost
from corebound.line.table import Line, Units, line_of, tabulate
from corebound.numerics import clock
from corebound.numerics.jit import inner, kernel
from corebound.points import Points

_BATCH = 50_000
_COARSE = 64  # Cuts for each centre, on a first, cheap search for the price.


class _Partition(NamedTuple):
    cuts: Ints  # From 0 to n.
    cost: float

    @property
    def runs(self) -> int:
        return len(self.cuts) - 1


def solve_line(points: Points, k: int, z: float, deadline: float = math.inf) -> Floats:
    """Optimal centres, in order, with shape (k, 1), for positive weights and z = 1 or 2. Spare centres repeat.

    Past the deadline it raises `TimeoutError`.
    """
    line, units = line_of(points, z, Units.of(points))
    places = np.flatnonzero(np.concatenate([[True], line.x[1:] != line.x[:-1], [True]])) if k > 1 else None
    if places is None:
        cuts = np.array([0, points.n])
    elif len(places) <= k + 1:
        cuts = places
    else:
        line = tabulate(line.x, line.w, line.anchor, line.z, shift=0) if line.shift else line
        price = _runs(line, places[[0, -1]])[0].sum() / k ** (z + 1)
        if (stride := len(places) // (_COARSE * k + 4000)) > 3:
            price = _search(line, np.append(places[:-1:stride], points.n), k, price, deadline)[1]
        cuts = _search(line, places, k, price, deadline)[0]
    centres: Floats = _runs(line, cuts)[1] * units.length
    return centres[np.minimum(np.arange(k), len(centres) - 1), None]


def _search(line: Line, places: Ints, k: int, price: float, deadline: float) -> tuple[Ints, float]:
    """The best k runs that are cut at these places only, and a price at which they are optimal."""
    few, many = (_Partition(cuts, _runs(line, cuts)[0].sum()) for cuts in (places[[0, -1]], places))
    guesses = 4
    while True:
        found = _cheapest(line, places, price, deadline)
        if found.runs == k:
            return found.cuts, price
        if few.runs < found.runs < many.runs:
            few, many = (found, many) if found.runs < k else (few, found)
        elif guesses <= 0:
            return _splice(few.cuts, many.cuts, k), price
        guesses -= 1
        if guesses > 0 and (few.runs == 1 or many.runs == len(places) - 1):
            price *= (found.runs / k) ** (line.z + 1)
        else:
            guesses, price = 0, max(few.cost - many.cost, 0.0) / (many.runs - few.runs)


def _splice(few: Ints, many: Ints, k: int) -> Ints:
    """k runs from two partitions that are optimal at one price: switch over where a run of one nests in the other."""
    skipped = k - (len(few) - 1)
    nested = (many[skipped : skipped + len(few) - 1] >= few[:-1]) & (many[skipped + 1 : skipped + len(few)] <= few[1:])
    at = int(np.argmax(nested))
    return np.concatenate([many[: at + skipped + 1], few[at + 1 :]])


def _cheapest(line: Line, places: Ints, price: float, deadline: float) -> _Partition:
    """The partition that is best when each run costs `price` more."""
    count = len(places)
    best, previous, queue = np.zeros(count), np.zeros(count, np.int64), np.zeros((count + 1, 2), np.int64)
    head, tail = 0, 1
    for start in range(1, count, _BATCH):
        if clock.now() > deadline:
            raise TimeoutError
        head, tail = _advance(line, places, price, best, previous, queue, head, tail, start, min(start + _BATCH, count))
    path = [count - 1]
    while path[-1]:
        path.append(int(previous[path[-1]]))
    cuts = places[path[::-1]]
    return _Partition(cuts, _runs(line, cuts)[0].sum())


@inner
def _via(line: Line, places: Ints, best: Floats, start: int, stop: int) -> float:
    total: float = best[start] + run_cost(line, places[start], places[stop], start >= 0)[0]
    return total


@kernel
def _advance(
    line: Line,
    places: Ints,
    price: float,
    best: Floats,
    previous: Ints,
    queue: Ints,
    head: int,
    tail: int,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Extend the best partitions to these places. A row of `queue` is a last cut and the first place to prefer it."""
    last = len(places) - 1
    for place in range(start, stop):
        while head + 1 < tail and queue[head + 1, 1] <= place:
            head += 1
        previous[place] = queue[head, 0]
        best[place] = _via(line, places, best, queue[head, 0], place) + price
        if place == last:
            break
        losing, winning = place, last + 1
        while tail > head:
            rival, first = queue[tail - 1, 0], max(queue[tail - 1, 1], place + 1)
            if _via(line, places, best, place, first) > _via(line, places, best, rival, first):
                losing = first
                break
            tail, winning = tail - 1, first
        # The new cut takes over from its rival at one place, usually close to where the rival took over.
        stride = 1 if tail - head > 1 else last
        while tail > head and winning - losing > 1:
            trial = min(losing + stride, winning - 1) if stride else (losing + winning) // 2
            if _via(line, places, best, place, trial) > _via(line, places, best, queue[tail - 1, 0], trial):
                losing, stride = trial, 4 * stride
            else:
                winning, stride = trial, 0
        if winning <= last:
            queue[tail, 0], queue[tail, 1] = place, winning
            tail += 1
    return head, tail


@kernel
def _runs(line: Line, cuts: Ints) -> tuple[Floats, Floats]:
    """Each run's least cost and best centre."""
    costs, centres = np.empty(len(cuts) - 1), np.empty(len(cuts) - 1)
    for i in range(len(costs)):
        costs[i], centres[i] = run_cost(line, cuts[i], cuts[i + 1], i >= 0)
    return costs, centres
