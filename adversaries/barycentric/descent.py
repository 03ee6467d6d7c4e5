"""Finds a good plan in any dimension, by mirror descent on given edges. Nothing here has to be right.

It lowers the plan's spread plus a multiple of its squared drifts. Sinkhorn's scaling keeps each target shared out, and
each source's load near an aim that leaves most weight to spare where the drift is greatest.
"""

import math
from typing import NamedTuple

import numpy as np

from corebound.adversaries.barycentric.edges import far_moves, merged
from corebound.checks import Floats, Ints
from corebound.numerics import clock
from corebound.numerics.jit import summing_kernel
from corebound.numerics.products import squared_lengths

_PASSES, _LAST_PASSES = 3, 120
_STIFFEST, _COLD = 4.0, 6.0  # The most weight on drifts, and the length of the first step, which ignores them.


class Aim(NamedTuple):
    level: float  # What a unit of the sources' weight costs, in squared distances.
    served: float  # The share of the drifts' scatter that centres can serve, or 0 if the bound is of first order.
    steps: int


class Descent:
    """Edges are sorted by source."""

    def __init__(
        self, sources: Floats, w: Floats, targets: Floats, u: Floats, edges: tuple[Ints, Ints], aim: Aim
    ) -> None:
        self.sources, self.w, self.targets, self.u = sources.view(), w / w.sum(), targets.view(), u / u.sum()
        self.sources.flags.writeable = self.targets.flags.writeable = False  # One type for the kernel.
        self.aim, self.drifts = aim, np.zeros(len(w))
        self._join(*edges, self.u[edges[1]])
        self._step(0.0, _COLD)

    def plan(self, deadline: float) -> tuple[Ints, Ints, Floats]:
        """Edges, some of which may be new, and positive flows of total 1."""
        for _ in range(2):
            caps, slack = self._descended(deadline)
            for _ in range(_LAST_PASSES // 10):
                if (worst := self._scaled(caps, 10, True, deadline)) < 1 + 0.05 * slack:
                    break
            if worst < 1 + 0.3 * slack or self._relieved(slack, deadline) > 2 * slack:
                break
        return self.tails, self.heads, self.flows

    def _relieved(self, slack: float, deadline: float) -> float:
        """Where targets outweigh all near sources, far ones take as much as pays. Returns the overload left."""
        loads, m = np.bincount(self.tails, self.flows), len(self.u)

        def cuts(overload: float) -> Floats:
            return np.asarray(self.flows * np.maximum(1 - self.w * (1 + overload) / loads, 0)[self.tails])

        def unmet(overload: float) -> Floats:
            return np.asarray(np.bincount(self.heads, cuts(overload)), float)

        def moves(overload: float) -> tuple[Ints, Ints, Floats]:
            room = np.maximum(self.w * (1 + max(overload - slack / 2, 0)) - loads, 0)
            return far_moves(self.sources, room, self.targets, unmet(overload), deadline)

        tails, heads, moved = moves(slack)
        squares = squared_lengths(self.sources[tails] - self.targets[heads]) / self.aim.level
        costs = np.bincount(heads, moved * (1.5 * squares if self.aim.served else np.sqrt(squares)), m)
        prices = costs / (unmet(slack) + 1e-300)
        levels = np.geomspace(slack, max((loads / self.w).max() - 1, slack), 12)
        if (overload := float(min(levels, key=lambda each: each + prices @ unmet(each)))) > levels[0]:
            tails, heads, moved = moves(overload)
        flows = np.append(self.flows - cuts(overload), moved) + 1e-200
        tails, heads, labels = merged(np.append(self.tails, tails), np.append(self.heads, heads))
        self._join(tails, heads, np.asarray(np.bincount(labels, flows), float))
        return overload

    def _descended(self, deadline: float) -> tuple[Floats, float]:
        """The most that each source should hold, and by about what share t will pass the ratio of the weights."""
        aims, stiffness, (tails, heads, flows) = self.w, 1.0, (self.tails, self.heads, self.flows)
        halfway = (clock.now() + deadline) / 2  # The rest is for making the plan feasible, and for pricing it.
        for step in range(self.aim.steps):
            self._scaled(aims, _PASSES, False, deadline)
            self._step(stiffness * bool(self.aim.served), 1 / stiffness)
            slack = min(float(self.w @ self.drifts) * math.sqrt((self.aim.served or 0.01) / self.aim.level) + 1e-6, 1e6)
            if self.aim.served and step % 3 == 0:
                around = np.bincount(heads, flows * self.drifts[tails]) / np.bincount(heads, flows)
                usual = np.bincount(tails, flows * around[heads]) / np.bincount(tails, flows)
                aims = self.w * np.maximum(1 + 0.9 * slack * (1 - self.drifts / (usual + 1e-300)), 0.2)
                stiffness = min(max(0.6 / slack, 1), _STIFFEST)
            if clock.now() > halfway:
                break
        return aims + 0.1 * slack * self.w, slack

    def _join(self, tails: Ints, heads: Ints, flows: Floats) -> None:
        self.tails, self.heads, self.flows = tails, heads, flows
        self.starts = np.searchsorted(tails, np.arange(len(self.w) + 1))

    def _step(self, stiffness: float, rate: float) -> None:
        _step(self.starts, self.heads, self.sources, self.targets, stiffness, rate, self.flows, self.drifts)

    def _scaled(self, aims: Floats, passes: int, capped: bool, deadline: float) -> float:
        if clock.now() > deadline:
            raise TimeoutError
        return _scale(self.starts, self.heads, aims, self.u, passes, capped, self.flows)


@summing_kernel
def _step(
    starts: Ints,
    heads: Ints,
    sources: Floats,
    targets: Floats,
    stiffness: float,
    rate: float,
    flows: Floats,
    drifts: Floats,
) -> None:
    """One step for each source's shares. `drifts` gets the length of its mean offset before that."""
    d = sources.shape[1]
    pull, slopes = np.empty(d), np.empty(len(targets))  # No source has more edges than there are targets.
    for x in range(len(sources)):
        first, count, load = starts[x], starts[x + 1] - starts[x], 0.0
        for j in range(d):
            pull[j] = 0.0
        for edge in range(first, first + count):
            s, flow = heads[edge], flows[edge]
            load += flow
            for j in range(d):
                pull[j] += flow * (targets[s, j] - sources[x, j])
        drift, scale, least = 0.0, 1e-300, np.inf
        for j in range(d):
            pull[j] /= load
            drift += pull[j] * pull[j]
        for i in range(count):
            s, square, along = heads[first + i], 0.0, 0.0
            for j in range(d):
                step = targets[s, j] - sources[x, j]
                square += step * step
                along += step * pull[j]
            slopes[i] = square + 2 * stiffness * along
            scale, least = scale + square * (flows[first + i] / load + 0.3 / count), min(least, slopes[i])
        total = 0.0
        for i in range(count):
            flows[first + i] *= math.exp(-min(rate * (slopes[i] - least) / scale, 8.0))
            total += flows[first + i]
        for i in range(count):
            flows[first + i] = max(flows[first + i] / total, 1e-9) * load
        drifts[x] = math.sqrt(drift)


@summing_kernel
def _scale(starts: Ints, heads: Ints, aims: Floats, u: Floats, passes: int, capped: bool, flows: Floats) -> float:
    """Scales the loads to their aims, or only down to them, and then shares out the targets. Returns the overload."""
    factors, totals, worst = np.ones(len(u)), np.empty(len(u)), 0.0
    for _ in range(passes):
        worst = 0.0
        for s in range(len(u)):
            totals[s] = 0.0
        for x in range(len(aims)):
            load = 0.0
            for edge in range(starts[x], starts[x + 1]):
                flows[edge] *= factors[heads[edge]]
                load += flows[edge]
            factor, worst = min(aims[x] / load, 1.0 if capped else 1e30), max(worst, load / aims[x])
            for edge in range(starts[x], starts[x + 1]):
                flows[edge] *= factor
                totals[heads[edge]] += flows[edge]
        for s in range(len(u)):
            factors[s] = u[s] / totals[s]
    for edge in range(len(flows)):
        flows[edge] = max(flows[edge] * factors[heads[edge]], 1e-200)
    return worst
