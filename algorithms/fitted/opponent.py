"""The adversary that a fit trains against. It keeps every query that it has tried, with the input's cost."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from corebound.algorithms.fitted.costs import Costs
from corebound.checks import Floats
from corebound.solvers.ascent import Ascents, unit_vectors
from corebound.solvers.seeding import assign

_CLIMB_STEPS = 6


@dataclass(frozen=True)
class Target:
    """What a fit must match: one block of the input, by a `fine` and by a `rough` stand-in.

    Errors are relative to the cost of all the input, for which the few points of `whole` are accurate enough.
    `floor` is added to that, so that a query which costs next to nothing cannot take over. A block among several
    has a `home`: places, their spacings, and its share of the error far from them.
    """

    fine: Costs
    rough: Costs
    whole: Costs
    k: int
    floor: float
    home: tuple[Floats, Floats, float] | None

    def leeway(self, queries: Floats) -> Floats | float:
        """The part of the error that this block may take up. Away from it that is little, since all blocks' add up."""
        if self.home is None:
            return 1.0
        places, reaches, least = self.home
        nearest, distances = assign(queries[:, 0], places)
        remoteness: Floats = np.minimum(distances / (4 * reaches[nearest] + 1e-300), 1e3) ** 6
        return least + (1 - least) / (1 + remoteness)


@dataclass(frozen=True)
class Pool:
    """Queries, with the block's cost and the scale of errors at each."""

    queries: Floats
    costs: Floats
    scales: Floats

    @classmethod
    def priced(cls, target: Target, queries: Floats) -> "Pool":
        costs = target.fine.at(queries)
        return cls(
            queries, costs, (np.maximum(target.whole.at(queries), costs) + target.floor) * target.leeway(queries)
        )

    def errors(self, summary: Costs) -> Floats:
        return (summary.at(self.queries) - self.costs) / self.scales

    def __add__(self, other: "Pool") -> "Pool":
        return Pool(*(np.concatenate(parts) for parts in zip(vars(self).values(), vars(other).values(), strict=True)))


def spacings(coords: Floats) -> Floats:
    """For each of several points, about half the distance to its neighbours."""
    from scipy.spatial.distance import cdist

    nearest = np.sort(cdist(coords, coords), axis=1)[:, 1:3]
    found: Floats = nearest.mean(axis=1) / 2 if len(coords) > 1 else np.ones(1)
    return found


class Opponent:
    """Draws queries, and climbs from them to the peaks of a summary's error.

    It starts with the cheapest `count` of `draws` queries, since an error weighs most where the cost is low.
    """

    def __init__(self, target: Target, summary: Costs, count: int, draws: int, rng: np.random.Generator) -> None:
        self.target, self.rng = target, rng
        queries = self._drawn(summary, draws)
        if draws > count:
            queries = queries[
                np.append(np.arange(count // 8), np.argsort(target.whole.at(queries))[: count - count // 8])
            ]
        self.pool = Pool.priced(target, queries)

    def attack(self, summary: Costs, count: int) -> None:
        """Add `count` peaks to the pool: half are climbed from its worst queries, and half from fresh ones."""
        fresh = Pool.priced(replace(self.target, fine=self.target.rough), self._drawn(summary, 2 * count))
        starts, signs = [], []
        for pool in (self.pool, fresh):
            errors = pool.errors(summary)
            worst = np.argsort(-np.abs(errors))[: count // 2]
            starts.append(pool.queries[worst])
            signs.append(np.sign(errors[worst]))
        self.pool += Pool.priced(self.target, self._climbed(summary, np.concatenate(starts), np.concatenate(signs)))

    def worst(self, summary: Costs) -> float:
        """For one centre, the largest error on the pool and at the summary's own points."""
        pool = self.pool + Pool.priced(self.target, summary.coords[:, None])
        return float(np.abs(pool.errors(summary)).max())

    def _drawn(self, summary: Costs, count: int) -> Floats:
        """Centres on and near the summary's points, on the input's, and from its middle to far outside it."""
        rng, k, d = self.rng, self.target.k, summary.coords.shape[1]
        rough, whole = self.target.rough, self.target.whole
        mean = whole.weights @ whole.coords

        def some(coords: Floats, chosen: NDArray[np.bool_]) -> Floats:
            return coords[rng.integers(len(coords), size=np.count_nonzero(chosen))]

        def noise(lengths: Floats, spread: float) -> Floats:
            lengths = lengths * rng.lognormal(0, spread, len(lengths)) / np.sqrt(d)
            return np.asarray(rng.standard_normal((len(lengths), d)) * lengths[:, None])

        near, kind = rng.integers(len(summary.coords), size=count * k), rng.random(count * k)
        reach = spacings(summary.coords)[near] * ((kind > 0.5) | (k == 1))
        centres = summary.coords[near] + noise(reach, 0.6)
        centres[kind < 0.25] = some(rough.coords, kind < 0.25)
        centres[kind < 0.05] = some(whole.coords, kind < 0.05)
        far = kind > 0.88
        centres[far] += noise(0.6 * np.linalg.norm(some(whole.coords, far) - mean, axis=1), 1.5)
        queries = centres.reshape(count, k, d)
        # In many dimensions no point is near the middle, where the cost is least.
        scaled = rng.random(count) < min(0.5, 0.02 * (d - 1))
        queries[scaled] = mean + (queries[scaled] - mean) * rng.lognormal(-0.5, 1, (np.count_nonzero(scaled), 1, 1))
        return queries

    def _climbed(self, summary: Costs, queries: Floats, signs: Floats) -> Floats:
        def survey(queries: Floats) -> tuple[Floats, Floats]:
            (ours, our_slopes), (theirs, their_slopes) = summary.slopes(queries), self.target.rough.slopes(queries)
            scales, scale_slopes = self.target.whole.slopes(queries)
            errors = (ours - theirs) / (np.maximum(scales, theirs) + self.target.floor)
            return errors / self.target.leeway(queries), unit_vectors(
                our_slopes - their_slopes - errors[:, None, None] * scale_slopes
            )

        nearest, distances = assign(queries.reshape(-1, queries.shape[2]), summary.coords)
        strides = (spacings(summary.coords)[nearest] + distances).reshape(len(queries), -1).min(axis=1)
        ascents = Ascents(survey, queries, signs, 0.3 * strides)
        ascents.climb(np.arange(len(queries)), _CLIMB_STEPS)
        return ascents.peaks
