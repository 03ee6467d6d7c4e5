"""The p-norm of a summary's errors on a pool of queries, as a function of its places and weights."""

from typing import NamedTuple

import numpy as np

from corebound.algorithms.fitted.costs import Costs
from corebound.algorithms.fitted.opponent import Pool, Target
from corebound.checks import Floats

_CUSP_COUNT = 8  # Cusps are narrow, so each counts as this many queries of the pool.


class _Priced(NamedTuple):
    summary: Costs
    queries: Floats
    errors: Floats
    cusp_slopes: Floats  # What each cusp's query gains by moving with its point.


class Objective:
    """Variables are changes from `start`: of each place, in units of its `reach`, and of the logarithm of each weight.

    For k=1 the error has a cusp at each point of the summary, which a fixed query would lose once the point moved. So
    each point carries a query with it. Those are priced on the rough stand-in, corrected to the fine one at the start.
    """

    def __init__(self, target: Target, pool: Pool, start: Costs, reach: Floats, power: int) -> None:
        self.target, self.pool, self.start, self.power = target, pool, start, power
        self.cusps = len(reach) if target.k == 1 else 0
        self.units = np.column_stack([np.outer(reach, np.ones(start.coords.shape[1])), np.ones(len(reach))])
        self.gains = 1 / pool.scales
        if self.cusps:
            own = Pool.priced(target, start.coords[:, None])
            self.bias = own.costs - target.rough.at(own.queries)
            self.gains = np.concatenate([self.gains, _CUSP_COUNT ** (1 / power) / own.scales])

    def summary(self, changes: Floats) -> Costs:
        start, moves = self.start, changes.reshape(self.units.shape) * self.units
        weights = start.weights * np.exp(moves[:, -1].clip(-30, 30))
        return Costs(start.coords + moves[:, :-1], weights * (start.weights.sum() / weights.sum()), start.z)

    def __call__(self, changes: Floats) -> tuple[float, Floats]:
        """Half the square of the norm, and its gradient."""
        state = self._state(changes)
        norm, shares = self._norm(state.errors)
        factors = shares ** (self.power - 1)
        factors[factors < 1e-3 * factors.max()] = 0  # At a high power this skips most queries.
        return norm**2 / 2, self._derivatives(state, norm * np.copysign(factors, state.errors), 1)[0]

    def sketch(self, rows: int, rng: np.random.Generator) -> tuple[Floats, float]:
        """Random sums of rows of the weighted Jacobian at the start, and the sum of its squared weights."""
        state = self._state(np.zeros(self.units.size))
        emphasis = (self.power - 1) * self._norm(state.errors)[1] ** (self.power - 2)
        emphasis += 0.05 * emphasis.mean()
        return self._derivatives(state, np.sqrt(emphasis) * rng.choice([-1, 1], len(emphasis)), rows), emphasis.sum()

    def _norm(self, errors: Floats) -> tuple[float, Floats]:
        """The norm, and each error's size as a share of it."""
        top = float(np.abs(errors).max()) + 1e-150
        shares = np.maximum(np.abs(errors) / top, 1e-6)
        excess = float(np.sum(shares**self.power)) ** (1 / self.power)
        return top * excess, shares / excess

    def _state(self, changes: Floats) -> _Priced:
        summary, queries = self.summary(changes), self.pool.queries
        differences, slopes = summary.at(queries) - self.pool.costs, summary.coords[:0]
        if self.cusps:
            own = summary.coords[:, None]
            (ours, our_slopes), (theirs, their_slopes) = summary.slopes(own), self.target.rough.slopes(own)
            differences = np.concatenate([differences, ours - theirs - self.bias])
            queries, slopes = np.concatenate([queries, own]), (our_slopes - their_slopes)[:, 0]
        return _Priced(summary, queries, differences * self.gains, slopes)

    def _derivatives(self, state: _Priced, factors: Floats, groups: int) -> Floats:
        weights, factors = state.summary.weights, factors * self.gains
        sums = state.summary.derivatives(state.queries, factors, groups)
        sums[..., -1] -= (sums[..., -1] @ weights / weights.sum())[:, None]  # The total weight is fixed.
        sums *= weights[:, None]
        own = len(self.pool.queries) + np.arange(self.cusps)
        sums[own % groups, np.arange(self.cusps), :-1] += factors[own, None] * state.cusp_slopes
        return (sums * self.units).reshape(groups, -1)
