"""Many ascents at once, of which only the best go on."""

from collections.abc import Callable

import numpy as np

from corebound.checks import Floats, Ints

Survey = Callable[[Floats], tuple[Floats, Floats]]  # Queries to their errors, and each centre's unit vector uphill.

_MOMENTUM, _GROW, _SHRINK = 0.7, 1.25, 0.65


class Ascents:
    """Queries that climb sign * error. `peaks` and `heights` hold the best that each has met.

    The peaks are often cusps and ridges, where line searches stall. So each centre has a stride of its own, which
    grows while the slope agrees with its heading and shrinks when it turns, and every step is taken.
    """

    def __init__(self, survey: Survey, queries: Floats, signs: Floats, strides: Floats) -> None:
        self.survey, self.signs, self.peaks = survey, signs, queries.copy()
        self.heights = np.full(len(queries), -np.inf)
        self._places, self._headings = queries.copy(), np.zeros_like(queries)
        self._strides = np.ones((*queries.shape[:2], 1)) * strides[:, None, None]

    def climb(self, live: Ints, steps: int) -> None:
        """Advance these ascents."""
        places, headings, strides = self._places[live], self._headings[live], self._strides[live]
        signs = self.signs[live]
        for _ in range(steps):
            values, slopes = self.survey(places)
            higher = signs * values > self.heights[live]
            self.heights[live[higher]], self.peaks[live[higher]] = (signs * values)[higher], places[higher]
            slopes *= signs[:, None, None]
            agreement = np.einsum("qkj,qkj->qk", slopes, headings)[..., None]
            strides *= np.where(agreement > 0, _GROW, np.where(agreement < 0, _SHRINK, 1))
            headings = _MOMENTUM * headings + slopes
            places += strides * unit_vectors(headings)
        self._places[live], self._headings[live], self._strides[live] = places, headings, strides

    def race(self, steps: int, finalists: int, final_steps: int) -> None:
        """Drop the lower half after every `steps` steps, until only the finalists are left."""
        live = np.arange(len(self.peaks))
        while len(live) > finalists:
            self.climb(live, steps)
            live = live[leaders(self.heights[live], self.signs[live], max(len(live) // 2, finalists))]
        self.climb(live, final_steps)


def unit_vectors(vectors: Floats) -> Floats:
    """Along the last axis. One that is zero or not finite becomes zero."""
    with np.errstate(all="ignore"):
        vectors = vectors / np.abs(vectors).max(axis=-1, keepdims=True)
        lengths = np.sqrt(np.einsum("...j,...j->...", vectors, vectors))[..., None]
        return np.where(lengths > 0, vectors / lengths, 0.0)


def leaders(heights: Floats, signs: Floats, count: int) -> Ints:
    """The highest few, best first, but with a quarter of the places kept for the sign that is behind."""
    order = np.argsort(-heights, kind="stable")
    behind = signs[order] != signs[order[0]]
    reserved = behind & (np.cumsum(behind) <= count // 4)
    chosen: Ints = order[reserved | (np.cumsum(~reserved) <= count - reserved.sum())]
    return chosen
