"""The queries that one sign's claim has not yet been proved for: intervals, and the live pairs of neighbours."""

import numpy as np

from corebound.adversaries._duel import Duel
from corebound.adversaries.chain.claim import Claim
from corebound.adversaries.chain.paths import sweep
from corebound.adversaries.chain.terms import bound_links, stations_of
from corebound.checks import Floats, Ints

_BATCH = 20_000
_MOST_PAIRS = 1_000_000
_MOST_STATES = 20_000_000  # Intervals times k.
_SPLIT_SHARE = 0.25  # An interval is split if it has this share of the largest slack.


class Front:
    """All queries of at most k centres between the first and last cut, less those that a claim has ruled out."""

    def __init__(self, duel: Duel, cuts: Floats, k: int) -> None:
        self.duel, self.k = duel, k
        self.ends: Floats = np.column_stack([cuts[:-1], cuts[1:]])
        first, second = np.triu_indices(len(self.ends) if k > 1 else 0)
        self.pairs = self._useful(np.column_stack([first, second, np.zeros_like(first), np.full_like(first, k - 1)]))
        self.slack: Floats = np.zeros(len(self.ends))
        self.live = np.ones((len(self.ends), k), bool)  # By interval and position.

    def __len__(self) -> int:
        return len(self.ends)

    def prune(self, claim: Claim) -> Floats:
        """Drop the queries for which the claim is proved. Returns the one with the highest bound."""
        stations, pairs = stations_of(claim, self.ends), self.pairs
        links, slack = np.empty((len(pairs), 2, 2)), np.empty((len(pairs), 2))
        for start in range(0, len(pairs), _BATCH):
            rows = slice(start, start + _BATCH)
            bound_links(claim, stations, pairs[rows], links[rows], slack[rows])
        if not all(terms.max(initial=0) < np.inf for terms in (links, stations.first, stations.last)):
            raise OverflowError("a bound is not finite")
        through, path = sweep(stations, pairs, links, self.k)
        live = (through[:, 0] > 0) | (through[:, 1] > 0)
        kept = live.any(axis=1)
        rows = (pairs[:, 2] < pairs[:, 3]) & kept[pairs[:, 0]] & kept[pairs[:, 1]]
        pairs, own = pairs[rows], stations.slack
        np.maximum.at(own, pairs[:, :2].ravel(), slack[rows].ravel())
        pairs[:, :2] = (np.cumsum(kept) - 1)[pairs[:, :2]]
        self.ends, self.pairs, self.slack, self.live = self.ends[kept], pairs, own[kept], live[kept]
        return np.sort(path)

    def refine(self) -> bool:
        """Split the loosest intervals. False if that cannot help, or would take too much memory."""
        left, right = self.ends.T
        middle = left / 2 + right / 2
        splittable = (left < middle) & (middle < right) & (self.slack > 0)
        loosest = self.slack[splittable].max(initial=0)
        if loosest * 8 * self.k <= self.slack.max() or loosest == 0:
            return False
        chosen = splittable & (self.slack >= _SPLIT_SHARE * loosest)
        cuts = np.column_stack([left, left, left, right])
        cuts[chosen, 1:3] = self._cuts(left[chosen], middle[chosen], right[chosen])
        proper = cuts[:, :-1] < cuts[:, 1:]
        counts = proper.sum(axis=1)
        first, second = counts[self.pairs[:, 0]], counts[self.pairs[:, 1]]
        if first @ second > _MOST_PAIRS or counts.sum() * self.k > _MOST_STATES:
            return False
        self.ends = np.column_stack([cuts[:, :-1][proper], cuts[:, 1:][proper]])
        pairs = self.pairs.repeat(first * second, axis=0)
        child = np.arange(len(pairs)) - (np.cumsum(first * second) - first * second).repeat(first * second)
        pairs[:, :2] = (np.cumsum(counts) - counts)[pairs[:, :2]] + np.column_stack(divmod(child, counts[pairs[:, 1]]))
        self.pairs = self._useful(pairs[np.argsort(pairs[:, 0], kind="stable")])
        return True

    def _cuts(self, left: Floats, middle: Floats, right: Floats) -> Floats:
        """Two cuts for each interval, often equal.

        One is its median summary point, where the error has a cusp, or else its median input point; that crosses any
        range of scales quickly. If that is far off centre, the other is the middle.
        """
        cut = middle
        for points in (self.duel.full.x, self.duel.summary.x):
            start, stop = np.searchsorted(points, left, "right"), np.searchsorted(points, right)
            cut = np.where(start < stop, points[np.minimum((start + stop) // 2, len(points) - 1)], cut)
        other = np.where(np.abs(cut - middle) > 0.4 * (right - left), middle, cut)
        return np.column_stack([np.minimum(cut, other), np.maximum(cut, other)])

    def _useful(self, pairs: Ints) -> Ints:
        """The pairs in order whose midpoint can lie among the points. Elsewhere one centre is idle and can go."""
        sums = self.ends[pairs[:, 0]] + self.ends[pairs[:, 1]]
        among = (sums[:, 1] >= 2 * self.duel.low) & (sums[:, 0] <= 2 * self.duel.high)
        useful: Ints = pairs[among & (pairs[:, 0] <= pairs[:, 1])]
        return useful
