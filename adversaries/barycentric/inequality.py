"""The part that must be right: what a plan proves. docs/derivations/barycentric.md derives it.

A plan shares out each target among sources. Serve each share from its source's nearest centre. Then, for every t and
all centres, t * (the sources' cost) - (the targets' cost) is at least a sum with one term for each source.
Coordinates and weights are at most 1.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from corebound.checks import Floats, Ints
from corebound.numerics.jit import kernel
from corebound.numerics.rounding import UNDERFLOW, above, below, relative
from corebound.solvers.floor.boxes import Terms
from corebound.solvers.floor.corners import Corners
from corebound.solvers.floor.located import displaced


@dataclass(frozen=True)
class Targets:
    """Groups of points: their means to within `errors`, and at least their masses and their variances."""

    coords: Floats
    weights: Floats
    variances: Floats
    errors: Floats

    @classmethod
    def of(cls, coords: Floats, weights: Floats, labels: Ints) -> "Targets":
        """The labels must run from 0 with no gaps."""
        counts, masses = np.bincount(labels), np.asarray(np.bincount(labels, weights), float)
        anchors = np.empty(len(counts), np.int64)
        anchors[labels] = np.arange(len(labels))
        order = np.argsort(labels)
        sums, squares = np.zeros((len(counts), coords.shape[1])), np.zeros(len(counts))
        starts = np.append(0, np.cumsum(counts))
        _moments(starts, order, weights[order], coords[anchors], coords, sums, squares)
        roundings = 2 * (counts + coords.shape[1] + 8)
        means, spread = coords[anchors] + sums / masses[:, None], np.sqrt(squares / masses)
        errors = relative(roundings) * spread + relative(2) * np.linalg.norm(means, axis=1) * (counts > 1)
        _moments(starts, order, weights[order], means, coords, sums, squares)
        return cls(means, above(masses, roundings), above(squares / masses, roundings), errors)


@dataclass(frozen=True)
class Coupling:
    """Edges, sorted by source. A target is divided among its edges in proportion to their positive `shares`."""

    sources: Corners
    targets: Targets
    tails: Ints
    heads: Ints
    shares: NDArray[np.float32]

    @cached_property
    def roundings(self) -> int:
        """Covers a sum over one source's or one target's edges, of products with squared lengths."""
        longest = max(np.bincount(self.tails).max(), np.bincount(self.heads).max())
        return 2 * int(longest + self.targets.coords.shape[1] + 16)

    @cached_property
    def flows(self) -> Floats:
        """The masses on the edges. They are exact by definition, and cover each target at least in full."""
        totals = np.bincount(self.heads, self.shares, len(self.targets.weights))
        if not totals.min() > 0:
            raise AssertionError("bug: a plan leaves out a target")
        return above((self.targets.weights / totals)[self.heads] * self.shares, self.roundings)

    @cached_property
    def moments(self) -> tuple[Floats, Floats, Floats]:
        """For each source: at least the mass on its edges, their first moment, and at least their second."""
        n = len(self.sources.weights)
        starts, drifts = np.searchsorted(self.tails, np.arange(n + 1)), np.empty_like(self.sources.coords)
        squares = np.empty(n)
        _moments(starts, self.heads, self.flows, self.sources.coords, self.targets.coords, drifts, squares)
        squares += np.bincount(self.tails, self.flows * self.targets.variances[self.heads], n)
        loads = np.asarray(np.bincount(self.tails, self.flows, n), float)
        return above(loads, 3 * self.roundings), drifts, above(squares, self.roundings)

    @cached_property
    def least_t(self) -> float:
        """Past this, every source has some weight to spare."""
        return float(above((self.moments[0] / self.sources.weights).max(), 64))

    @property
    def even(self) -> float:
        """About the ratio of the total weights, which no t can be under."""
        return float(self.targets.weights.sum() / self.sources.weights.sum())

    def spare(self, t: float) -> Floats:
        """At most what t times a source's weight leaves beside its edges."""
        spare = below(below(t * self.sources.weights) - self.moments[0])
        if not spare.min() > 0:
            raise AssertionError("bug: a source is overloaded")
        return spare

    def squared(self, t: float) -> tuple[Floats, Floats, Floats, float]:
        """For z=2, the sum is at least the cost of these points and weights, less this debt.

        Returns the points, their weights, how far each may be from its exact place, and the debt.
        """
        (loads, drifts, squares), spare = self.moments, self.spare(t)
        lengths = np.sqrt(np.einsum("ij,ij->i", drifts, drifts))
        doubts = relative(self.roundings) * np.sqrt(loads) * np.sqrt(squares)
        coords = self.sources.coords - drifts / spare[:, None]
        errors = 2 * doubts / spare + relative(2) * np.sqrt(np.einsum("ij,ij->i", coords, coords))
        debts = squares + (lengths + doubts) ** 2 / spare + t * self.sources.spreads
        return coords, spare, errors, above(float(debts.sum()), len(debts) + self.roundings) + UNDERFLOW

    def rooted(self, t: float, heavy: float) -> tuple[Terms, float]:
        """For z=1, the sum is at least that of these terms, less this debt.

        An edge with a `heavy` share of its source's load is a piece of its own. A source's other edges make one.
        """
        n, loads = len(self.sources.weights), self.moments[0]
        alone = self.flows > heavy * loads[self.tails]
        keys = 2 * np.where(alone, np.arange(len(alone)), np.searchsorted(self.tails, self.tails)) + alone
        _, firsts, labels = np.unique(keys, return_index=True, return_inverse=True)
        offsets = self.targets.coords[self.heads] - self.sources.coords[self.tails]
        merged = Targets.of(offsets, self.flows, labels)
        inner = np.bincount(labels, self.flows * self.targets.variances[self.heads]) / np.bincount(labels, self.flows)
        pieces = np.column_stack([merged.weights, above(merged.variances + inner, self.roundings), merged.coords])
        blurred = np.flatnonzero(self.sources.spreads)
        blur = self.sources.blur()[blurred]
        blur[:, 0] = above(t * blur[:, 0])
        owners = np.concatenate([self.tails[firsts], blurred])
        order = np.argsort(owners, kind="stable")
        starts = np.searchsorted(owners[order], np.arange(n + 1))
        terms = Terms(self.sources.coords, self.spare(t), 1.0, starts, np.concatenate([pieces, blur])[order])
        lost = merged.weights @ merged.errors + relative(2) * (self.flows @ np.linalg.norm(offsets, axis=1))
        return terms, 2 * float(lost) + UNDERFLOW

    def first_order(self, t: float) -> float:
        """For z=1 in any dimension, the sum is at least minus this, by the triangle inequality."""
        loads, _, squares = self.moments
        lengths = np.sqrt(loads) * np.sqrt(squares) + t * np.sqrt(self.sources.weights) * np.sqrt(self.sources.spreads)
        return above(float(lengths.sum()), len(lengths) + self.sources.roundings + 8) + UNDERFLOW


def reach_of(terms: Terms, bids: Floats) -> tuple[Floats, Floats]:
    """For z=1, a box outside which no term is under its bid."""
    owners, pieces = np.repeat(np.arange(len(bids)), np.diff(terms.starts)), terms.pieces
    lengths = np.sqrt(pieces[:, 1] + np.einsum("ij,ij->i", pieces[:, 2:], pieces[:, 2:])) + UNDERFLOW
    radii = 2 * (np.abs(bids) + np.bincount(owners, pieces[:, 0] * lengths, len(bids))) / terms.masses
    return below((terms.coords - radii[:, None]).min(axis=0)), above((terms.coords + radii[:, None]).max(axis=0))


def highest_ratio(t: float, deficit: float, floor: float) -> float:
    """At least cost(summary) / cost(input), if t * cost(input) - cost(summary) >= -deficit."""
    return float(above(t + max(deficit, 0) / floor, 2)) if math.isfinite(deficit) else math.inf


def lowest_ratio(t: float, deficit: float, floor: float, groups: Targets, z: float) -> float:
    """At most that ratio, if t * cost(summary) - cost(the input's groups) >= -deficit."""
    kept = below(displaced(floor, groups.weights, groups.errors, z) / floor)
    return max(float(below((kept - above(max(deficit, 0) / floor)) / t, 2)), 0.0) if math.isfinite(deficit) else 0.0


@kernel
def _moments(
    starts: Ints, heads: Ints, flows: Floats, origins: Floats, places: Floats, sums: Floats, squares: Floats
) -> None:
    """For each origin, the sums over its edges of flow * offset and of flow * squared length."""
    for x in range(len(origins)):
        square = 0.0
        for j in range(origins.shape[1]):
            sums[x, j] = 0.0
        for edge in range(starts[x], starts[x + 1]):
            length = 0.0
            for j in range(origins.shape[1]):
                step = places[heads[edge], j] - origins[x, j]
                sums[x, j] += flows[edge] * step
                length += step * step
            square += flows[edge] * length
        squares[x] = square
