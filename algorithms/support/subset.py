"""Rows of the input in place of free points: swaps, in turn with a fit of the weights."""

import numpy as np

from corebound.algorithms._energy import Blurred, best_weights, field
from corebound.algorithms.support.block import Block, nearest
from corebound.checks import Floats, Ints
from corebound.numerics import clock
from corebound.numerics.products import Singles, lifted, squared_lengths, tiles

_SWEEPS = 5
_RIDGE = 0.05  # Keeps weights near their groups' masses: a heavy point is a cheap place for a centre.


def best_rows(block: Block, candidates: Floats) -> tuple[Ints, Floats]:
    """Distinct indices into the candidates, at most one for each of the block's groups, and weights of total 1."""
    start, coords = block.start, block.axes.stretched(block.inward(candidates))
    groups = nearest(lifted(coords), start.coords)
    order = np.lexsort((squared_lengths(coords - start.coords[groups]), groups))
    present, firsts = np.unique(groups[order], return_index=True)
    chosen, prior = order[firsts], start.weights[present] / start.weights[present].sum()
    sharpness = 1 - 0.7 * block.diffuse  # Rows need less blur than free points, which could leave the data.
    target = block.target._replace(blurs=sharpness * block.target.blurs)
    try:
        pool = _Pool(Blurred(coords, np.empty(0), sharpness * start.blurs[groups]), target, chosen, block.deadline)
    except TimeoutError:
        return chosen, prior
    weights, stiffness = prior, _RIDGE * np.maximum(prior @ prior / np.maximum(prior, 1e-30), 1)
    for _ in range(_SWEEPS):
        if clock.now() >= block.deadline:
            break
        pool.swap_each(weights.astype(np.float32))
        among = pool.table[:, pool.chosen].astype(float)
        rounding = np.abs(among - among.T).sum(axis=1) + 1e-6 * among.sum(axis=1)
        ridges = stiffness * np.diag(among) + rounding
        weights = best_weights((among + among.T) / 2, pool.pulls[pool.chosen], prior, ridges)
    return pool.chosen, weights


class _Pool:
    """Candidates, with their mean distances to the target, and a `table` of their distances to the chosen ones."""

    def __init__(self, candidates: Blurred, target: Blurred, chosen: Ints, deadline: float) -> None:
        self.chosen, self.duals, self.columns = chosen.copy(), candidates.duals(), candidates.rows().T.copy()
        rows, self.pulls = target.rows(), np.empty(len(self.duals))
        for run in tiles(len(self.duals), 256):
            if clock.now() >= deadline:
                raise TimeoutError
            self.pulls[run] = field(self.duals[run], rows, target.weights)[0]
        self.own = np.sqrt(np.abs(np.einsum("ij,ji->i", self.duals, self.columns)))
        self.table = self._distances(chosen)

    def swap_each(self, weights: Singles) -> None:
        """Replace each chosen point in turn by the free candidate that gives the least energy distance."""
        scores = (self.pulls - weights @ self.table).astype(np.float32)
        barred = np.zeros(len(scores), np.float32)
        barred[self.chosen] = np.inf
        for point, weight in enumerate(weights):
            barred[self.chosen[point]] = 0
            scores += weight * self.table[point]
            best = np.argmin(scores - weight / 2 * self.own + barred)
            if best != self.chosen[point]:
                self.chosen[point], self.table[point] = best, self._distances(best)
            scores -= weight * self.table[point]
            barred[best] = np.inf

    def _distances(self, which: Ints | np.intp) -> Singles:
        squares: Singles = self.duals[which] @ self.columns
        return np.sqrt(np.abs(squares, out=squares), out=squares)
