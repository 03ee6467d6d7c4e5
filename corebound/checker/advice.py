"""The choices of the proof on the line. They affect only the time that it takes, so a referee can skip this file."""

import math
from collections.abc import Callable

import numpy as np

from .case import Array, Case
from .ramps import Claim

_MOST_PAIRS, _MOST_STATES = 4_000_000, 10_000_000


class Advice:
    """It remembers about how far each line strays from G, and the least cost that it has seen."""

    def __init__(self, case: Case, claim: Claim) -> None:
        self.k, self.claim, self.cheapest = case.k, claim, math.inf

    def first_cuts(self) -> list[int]:
        marks = np.unique(self.claim.summary.x[:: len(self.claim.summary.x) // min(3 * self.k, 48) + 1])
        step = 1 << (marks[-1] - marks[0]).bit_length() >> 1 or 1
        tails = [marks[len(marks) // 2] // step * step + (sign * step << bit) for bit in range(7) for sign in (1, -1)]
        return [*map(_cut, marks, marks[1:], marks), *tails]

    def under(self, ranges: Array, index: Array) -> Array:
        slopes, strays = self._slopes(ranges, -1)
        self.by_pair, self.by_interval = strays[index], np.array([0], object)
        return slopes

    def over(self, ends: Array) -> Array:
        slopes, self.by_interval = self._slopes(ends, 1)
        return slopes

    def _slopes(self, ends: Array, up: int) -> tuple[Array, Array]:
        claim, width = self.claim, ends[1] - ends[0]
        left, middle, right = claim.ramp(_corners(ends))
        chord, trend = (right - left) // width, -claim.top * np.diff(claim.data.ramp(ends), axis=0)[0] // width
        # Where G ripples, the chord's tilt is an accident. So it leans towards the trend that the level gives G.
        bulge = abs(claim.touch(ends, chord, up) + chord * ends[0] - left)
        lean = np.clip(trend - chord, -4 * bulge // width, 4 * bulge // width)
        return chord + lean, 2 * np.maximum(bulge, abs(middle - (left + right) // 2)) + abs(lean) * width

    def centres(self, ends: Array, through: Array) -> Array:
        """A column of centres, at the corners of the highest chain."""
        places, best = (ends if self.claim.z == 1 else _corners(ends)).ravel(), through.max()
        centres = np.sort([places[[row.argmax()]] for row in through if row.max() >= best - best // 2**20], axis=0)
        self.cheapest = min(self.cheapest, self.claim.data.cost(centres)[0])
        return centres

    def cuts(self, ends: Array, i: Array, j: Array, kept: Array, through: Array, number: Callable[..., Array]) -> Array:
        """A cut for each interval whose slack is a fair share of the largest, of its excess, or of a whole error."""
        claim, highest, widths, i, j = self.claim, through.max(axis=0), ends[1] - ends[0], i[kept], j[kept]
        slack = np.maximum(number(self.by_interval), highest[1] - np.maximum(highest[0], highest[-1]))
        links = number(self.by_pair[kept] * (1 if claim.z == 1 else ends[1, j] - ends[0, i]))
        for wider in np.where(widths[i] >= widths[j], i, j), np.where(widths[j] >= widths[i], j, i):
            np.maximum.at(slack, wider, links)
        slack = slack * ((widths > 1) & (highest > 0).any(axis=0))
        enough = min(slack.max(), *number(np.array([claim.top * self.cheapest], object)))
        chosen = (slack > 0) & (4 * slack >= np.minimum(enough, highest.max(axis=0)))
        room = (1 + chosen[i]) @ (1 + chosen[j]) < _MOST_PAIRS and self.k * len(widths) < _MOST_STATES
        medians = claim.data.x.take(np.searchsorted(claim.data.x, ends).sum(axis=0) // 2, mode="clip")
        return np.where(chosen & room, np.array(list(map(_cut, *ends, medians)), object), ends[0])


def _corners(ends: Array) -> Array:
    return np.array([ends[0], ends.sum(axis=0) // 2, ends[1]])


def _cut(left: int, right: int, median: int) -> int:
    """The roundest number inside, so that pairs share midpoints. Across many scales, the middle scale."""
    near, far = max(min(abs(left), abs(right)), abs(median), 1), max(abs(left), abs(right))
    if 16 * near < far:
        return (1 if left + right > 0 else -1) << (near.bit_length() + far.bit_length()) // 2
    bit = max((left ^ (right - 1)).bit_length() - 1, 0)
    return (right - 1) >> bit << bit
