"""Cohen-Addad, Saulpic and Schwiegelshohn, A New Coreset Framework for Clustering (STOC 2021)."""

from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.algorithms._importance import sample
from corebound.algorithms._rough import Rough
from corebound.checks import Ints
from corebound.methods import Construction
from corebound.points import Points
from corebound.size_search import Job

_REACH = 8  # Rings run from 2^-8 to 2^8 times their cluster's mean cost.
_BANDS = 4


@dataclass(frozen=True)
class GroupSampling(Construction):
    """A separate sample from each group of rings that are alike in cost.

    Each of `beta` * k rough clusters is cut into rings of doubling cost. The rings at one level are grouped by their
    share of that level's cost. Groups share the size by cost, and points are drawn by cost within each. Inner points,
    and groups too cheap for one draw, move to their cluster's mean. Time is O(n * d * beta * k).
    """

    beta: int = 2

    exponent = 2.0

    def __post_init__(self) -> None:
        checks.whole("beta", self.beta, most=100)

    def sized(self, job: Job, size: int) -> Points:
        points, rng = job.problem.points, job.rng()
        rough = Rough.of(job, int(self.beta), size, rng)
        groups, room = _groups(rough), size - len(rough.seeds)
        costs, counts = np.bincount(groups, rough.costs / (rough.costs.sum() or 1.0)), np.bincount(groups)
        worthy = 1 + np.flatnonzero(room * costs[1:] >= 1)
        # Groups that may run out of points go first, and leave their room to the rest.
        worthy = worthy[np.argsort(counts[worthy] / costs[worthy])]
        rows, weights = np.empty(0, np.int64), np.empty(0)
        for done, group in enumerate(worthy):
            spare = room - len(rows) - (len(worthy) - done)
            quota = 1 + round(spare * costs[group] / costs[worthy[done:]].sum())
            new_rows, new_weights = sample(points, rough.costs * (groups == group), quota, rng)
            rows, weights = np.append(rows, new_rows), np.append(weights, new_weights)
        moved = np.flatnonzero(~np.isin(groups, worthy))
        return rough.with_means(rough.masses(moved, points.weights[moved]), rows, weights)


def _groups(rough: Rough) -> Ints:
    """Each point's group. Group 0 has the inner points."""
    labels, weights, levels = rough.labels, rough.points.weights, 2 * _REACH + 2
    costs, masses = (rough.masses(slice(None), each) for each in (rough.costs, weights))
    with np.errstate(all="ignore"):  # What has no cost gives NaN, which fmax passes over.
        ratios = (rough.costs / weights) / (costs / masses)[labels]
        level = np.fmin(np.fmax(np.log2(ratios) + _REACH + 1, 0), levels - 1).astype(np.int64)
        rings = np.bincount(labels * levels + level, rough.costs, len(costs) * levels).reshape(-1, levels)
        bands = np.fmin(np.fmax(np.ceil(np.log2(rings.mean(axis=0) / rings)), 0), _BANDS - 1).astype(np.int64)
    return np.where(level > 0, level * _BANDS + bands[labels, level], 0)
