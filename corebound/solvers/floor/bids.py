"""Looks for bids that prove much. Nothing here has to be right: `boxes` prices whatever it gives.

The best bids solve the dual of facility location. They are learnt for groups of points, against a changing list of
candidate centres, with a soft maximum that hardens round by round.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corebound.checks import Floats, Ints
from corebound.numerics import clock
from corebound.numerics.jit import summing_kernel
from corebound.points import Points
from corebound.solvers.floor.boxes import Keys
from corebound.solvers.local_search import rough_centres
from corebound.solvers.seeding import draw, seed_centres

MOST_K = 1000
_SOFTNESS = (0.04, 0.02, 0.012, 0.007, 0.004, 0.003)
_STEPS = 40
_TABLE = 2**20  # The most entries of a table of costs that are held at once.


@dataclass(frozen=True)
class Groups:
    """Small clusters: each one's mean and mass, and each point's group and distance to that mean."""

    means: Floats
    masses: Floats
    labels: Ints
    distances: Floats

    @classmethod
    def of(cls, coords: Floats, weights: Floats, count: int, z: float, deadline: float) -> "Groups":
        points = Points(coords, np.maximum(weights, 1e-100))
        rows, labels, _ = seed_centres(points, count, min(z, 2), np.random.default_rng(0), deadline)
        masses, steps = np.asarray(np.bincount(labels, points.weights), float), coords - coords[rows].take(labels, 0)
        shifts = np.column_stack([np.bincount(labels, points.weights * column) / masses for column in steps.T])
        steps -= shifts.take(labels, 0)
        return cls(coords[rows] + shifts, masses, labels, np.sqrt(np.einsum("ij,ij->i", steps, steps)))


@dataclass(frozen=True)
class Tariff:
    """What a unit of each group's mass pays at a distance D: D**z, and for z=1 `lifts` * (s + D - sqrt(D² + s²))."""

    z: float
    lifts: Floats | None = None
    spreads: Floats | float = 0.0

    def at(self, distances: Floats) -> Floats:
        if self.lifts is None:
            return distances**self.z
        relief = self.spreads + distances - np.sqrt(distances**2 + self.spreads**2)
        return distances + self.lifts * relief

    def reach(self, costs: Floats) -> Floats:
        """The inverse of `at`."""
        if self.lifts is None:
            return costs ** (1 / self.z)
        a, s = self.lifts, self.spreads
        b = costs - a * s
        return ((1 + a) * b + a * np.sqrt(b * b + (1 + 2 * a) * s * s)) / (1 + 2 * a)


def group_count(k: int) -> int:
    return min(max(768, 40 * k), 4000 + 4 * k)


def even_bids(table: Floats, own: Floats, masses: Floats, price: float) -> Floats:
    """For each row of costs, about the bid at which a centre there would collect this price if all bid the same."""
    bids = price / own
    for _ in range(6):  # Newton's method, from above.
        reached = (table < bids[:, None]) * masses
        bids = (price + np.einsum("ij,ij->i", reached, table)) / reached.sum(axis=1)
    return bids


def reaches(groups: Groups, k: int, costs: Tariff, deadline: float) -> tuple[Floats, float]:
    """Each group should bid what it pays at this distance. With them, the total that some k centres cost."""
    from scipy.spatial.distance import cdist

    rng, places, masses = np.random.default_rng(0), groups.means, groups.masses
    centres = rough_centres(Points(places, masses), k, costs.z, deadline)[0]
    paid = costs.at(cdist(places, centres).min(axis=1))
    if not (total := float(masses @ paid)) > 1e-200:
        return np.zeros(len(masses)), 0.0
    market = _Market(places, masses / total, costs)
    price = costs.z / places.shape[1] / k
    first = bids = market.even_bids(price)
    chances = masses * paid / total + masses / masses.sum() + 2 / len(masses)
    candidates = np.concatenate([centres, places[np.unique(draw(chances, 100 + 12 * k, rng))]])
    for softness in _SOFTNESS:
        if clock.now() > deadline:
            raise TimeoutError
        bids, takings = market.improved(bids, first, candidates, k, softness / k)
        candidates = candidates[np.argsort(-takings)[: 200 + 20 * k]]
        starts = np.concatenate([candidates[: 30 + 5 * k], places[draw(chances, 60 + 4 * k, rng)]])
        candidates = np.concatenate([candidates, market.climbed(market.climbed(starts, bids), bids)])
    return costs.reach(market.improved(bids, first, candidates, k, _SOFTNESS[-1] / k)[0]), total


@dataclass(frozen=True)
class _Market:
    """Groups whose masses make a good solution cost 1. Bids are for a unit of mass."""

    places: Floats
    masses: Floats
    costs: Tariff

    def batches(self, rows: NDArray[Any]) -> list[NDArray[Any]]:
        return np.array_split(rows, 1 + len(rows) * len(self.places) // _TABLE)

    def distances(self, centres: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        return np.asarray(cdist(centres, self.places))

    def even_bids(self, price: float) -> Floats:
        batches = self.batches(np.arange(len(self.places)))
        tables = ((self.costs.at(self.distances(self.places[rows])), self.masses[rows]) for rows in batches)
        return np.concatenate([even_bids(table, own, self.masses, price) for table, own in tables])

    def improved(self, bids: Floats, usual: Floats, candidates: Floats, k: int, softness: float) -> tuple[Floats, ...]:
        """Better bids against these candidates, and what each candidate collects."""
        from scipy.optimize import fmin_l_bfgs_b

        caps, counts, columns, entries = 1.5 * bids + 0.3 * usual, [[0]], [], []
        for batch in self.batches(candidates):
            table = self.costs.at(self.distances(batch))
            inside = table < caps
            counts.append(inside.sum(axis=1))
            columns.append(np.nonzero(inside)[1].astype(np.uint32))
            entries.append(table[inside])
        starts, owners, values = np.cumsum(np.concatenate(counts)), np.concatenate(columns), np.concatenate(entries)
        units, takings = np.sqrt(self.masses / (bids + 0.3 * usual)), np.empty(len(candidates))

        def loss(scaled: Floats) -> tuple[float, Floats]:
            trial, served = scaled / units, np.zeros(len(units))
            price = _soft_price(starts, owners, values, self.masses, trial, softness, takings, served)
            return k * price - float(self.masses @ trial), self.masses * (k * served - 1) / units

        limits = np.column_stack([np.zeros(len(caps)), caps * units])
        return fmin_l_bfgs_b(loss, bids * units, bounds=limits, m=5, maxfun=_STEPS)[0] / units, takings

    def climbed(self, centres: Floats, bids: Floats) -> Floats:
        """Each centre after one step towards the best place for the groups that pay it."""
        parts, radii = [], self.costs.reach(bids)
        for batch in self.batches(centres):
            distances = self.distances(batch)
            pulls = (distances < radii) * self.masses
            if self.costs.z != 2:
                pulls *= (distances + 0.05 * radii + 1e-200) ** (self.costs.z - 2)
            totals = pulls.sum(axis=1, keepdims=True) + 1e-300
            steps = (pulls @ (self.places - batch[0]) - totals * (batch - batch[0])) / totals
            parts.append(batch + steps / max(self.costs.z - 1, 1))
        return np.concatenate(parts)


@summing_kernel
def _soft_price(
    starts: Ints,
    owners: Keys,
    values: Floats,
    masses: Floats,
    bids: Floats,
    softness: float,
    takings: Floats,
    served: Floats,
) -> float:
    """The soft maximum of the candidates' takings. `served` gets the share of it that each group pays into."""
    top = total = 0.0
    for candidate in range(len(takings)):
        taken = 0.0
        for entry in range(starts[candidate], starts[candidate + 1]):
            taken += masses[owners[entry]] * max(bids[owners[entry]] - values[entry], 0.0)
        takings[candidate], top = taken, max(top, taken)
    for candidate in range(len(takings)):
        total += math.exp((takings[candidate] - top) / softness)
    for candidate in range(len(takings)):
        share = math.exp((takings[candidate] - top) / softness) / total
        if share > 1e-6:
            for entry in range(starts[candidate], starts[candidate + 1]):
                served[owners[entry]] += share * (bids[owners[entry]] > values[entry])
    return top + softness * math.log(total)
