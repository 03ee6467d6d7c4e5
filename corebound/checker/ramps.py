"""Exact sums on the line. The ramp at x is the sum of w * (x - p) over the points p left of x."""

from bisect import bisect_right
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from .case import Array, Set, integers


class Line:
    """A sorted set in units of 2**length and 2**mass. `sums[j, i]` adds up w * x**j over its first i points."""

    def __init__(self, points: Set, z: float, length: int, mass: int) -> None:
        order = np.argsort(points.x[:, 0])
        self.x, w = integers(points.x[order, 0], length), integers(points.w[order], mass)
        self.z, self.sums = z, np.zeros((int(z) + 1, len(w) + 1), object)
        for row, terms in zip(self.sums, accumulate([w, self.x, self.x], np.multiply), strict=False):
            np.cumsum(terms, out=row[1:])
        self.totals = self.sums[:, -1]

    def left_of(self, at: Array) -> Array:
        return np.asarray(self.sums[:, np.searchsorted(self.x, at)])

    def ramp(self, at: Array) -> Array:
        mass, moment, *_ = self.left_of(at)
        return np.asarray(mass * at - moment)

    def cost(self, centres: Array) -> Array:
        """The cost of even centres that are sorted along the first axis."""
        c, (mass, moment, *second) = centres[-1], self.totals
        total = 2 * self.ramp(c) - mass * c + moment if self.z == 1 else (mass * c - 2 * moment) * c + second[0]
        for a, b in pairwise(centres):
            middle = self.ramp((a + b) // 2)
            total = total + 2 * (self.ramp(a) - middle if self.z == 1 else (a - b) * middle)
        return np.asarray(total)


class Claim(Line):
    """The weights sign * (summary - data) - level * data, times a whole number. Their ramp is G."""

    def __init__(self, data: Line, summary: Line, sign: int, level: float) -> None:
        self.data, self.summary, self.z = data, summary, data.z
        self.top, bottom = level.as_integer_ratio()
        self.ours, self.theirs = sign * bottom, -sign * bottom - self.top
        self.totals = self.ours * summary.totals + self.theirs * data.totals
        self.size = bottom * abs(np.diff(summary.sums[0])).sum() + abs(self.theirs) * data.totals[0]
        self.at_knots = self.ramp(summary.x)  # The summary's points are the knots, with gaps between them.
        self.firsts = np.r_[0, np.searchsorted(data.x, summary.x), len(data.x)]  # Each gap's first point of the data.

    def left_of(self, at: Array) -> Array:
        return np.asarray(self.ours * self.summary.left_of(at) + self.theirs * self.data.left_of(at))

    def touch(self, ends: Array, slope: Array, up: int) -> Array:
        """The height at 0 of the line of this slope that touches G between the ends: from above if `up` is 1."""
        knots, (mass, moment, *_) = self.summary.x, self.data.sums
        first, last = np.searchsorted(knots, ends)
        row = np.repeat(np.arange(len(slope)), last - first + 1)
        gap = first[row] + np.arange(len(row)) - np.searchsorted(row, row)  # Each gap that each range meets.
        places = [(knots.take(gap, mode="clip"), self.at_knots.take(gap, mode="clip"))]
        if up * self.theirs < 0:  # In a gap G bulges towards the line, most at the point where their slopes cross.
            crossing = (slope[row] - self.ours * self.summary.sums[0, gap]) // self.theirs
            found = map(partial(bisect_right, mass[1:]), crossing, *self.firsts[[gap, gap + 1]].tolist())
            turn = np.fromiter(found, int).clip(max=len(self.data.x) - 1)
            x = self.data.x[turn]
            places += [(x, self.ours * self.summary.ramp(x) + self.theirs * (x * mass[turn] - moment[turn]))]
        best = (up * (self.ramp(ends) - slope * ends)).max(axis=0)
        for x, height in places:
            inside = (ends[0, row] < x) & (x < ends[1, row])
            np.maximum.at(best, row[inside], up * (height - slope[row] * x)[inside])
        return np.asarray(up * best)
