"""Finds a good plan in up to three dimensions, by a primal-dual interior-point method. Nothing here has to be right.

The plan is the multiplier of the first constraint, for an edge from a source x to a target s, in

    maximise  sum of u_s * p_s
    where     p_s <= f_x + 2 g_x . (s - x) + |s - x|**2,   |g_x|**2 <= f_x,   sum of w_x * f_x = level.

That is the most that the targets can cost when the sources cost `level` and may each pick a centre of their own.
"""

import math
from collections.abc import Callable

import numpy as np

from corebound.checks import Floats, Ints
from corebound.numerics import clock
from corebound.numerics.jit import summing_kernel
from corebound.solvers.floor.boxes import Keys, Limits

_STEPS = 60
_BAND_WORK, _BAND_ENTRIES = 3e5, 1e8  # The most for each edge, and in all.


class Programme:
    """Edges are sorted by source. An edge has its offset and its cost. It can be solved if `width` is not 0."""

    def __init__(self, sources: Ints, targets: Ints, offsets: Floats, squares: Floats, w: Floats, u: Floats) -> None:
        self.starts, self.targets = np.searchsorted(sources, np.arange(len(w) + 1)), targets.astype(np.uint32)
        self.heads, self.edges = targets, np.arange(len(targets), dtype=np.uint32)
        self.offsets, self.squares = offsets, squares
        self.w, self.u = w / w.sum(), u / u.sum()
        self.importances = np.minimum(self.w[sources], self.u[targets])
        self.places, self.width = self._band_order()

    def flows(self, level: float, scale: float, limits: Limits) -> Floats:
        """Positive flows of total 1. The sources cost `scale` times `level` for a unit of weight.

        The limits are on what the flows prove with no credit: the targets' excess of cost, in units of `level`.
        """
        enough, tolerance, work, deadline = limits
        w, u, count = self.w, self.u, len(self.squares)
        rows = np.zeros((count, 4))
        rows[:, 0], rows[:, 1 : 1 + self.offsets.shape[1]] = 1, 2 * self.offsets / math.sqrt(level * scale)
        # Each constraint has a slack and a multiplier: first those of the edges, then each source's own.
        importances = np.concatenate([self.importances, w]) / (self.importances.sum() + 1)
        slacks = np.concatenate([1 + self.squares / (level * scale), np.ones(len(w))])
        prices, unknowns, potentials = importances / slacks, np.zeros((len(w), 4)), np.zeros(len(u))
        unknowns[:, 0], t, unmet, whitened = 1.0, 1.0, 1.0, np.empty_like(rows)
        for _ in range(_STEPS):
            excess = unknowns[:, 0] - np.einsum("ij,ij->i", unknowns[:, 1:], unknowns[:, 1:]) - slacks[count:]
            gap, value = prices @ slacks, u @ potentials - 1
            near = max(gap, 30 * unmet, prices[count:] @ np.abs(excess))
            proved = t - 1 + scale * (value + near - (t - 1))
            if near < max(tolerance * value, 1e-9) or max(proved, near) < enough or work <= 0 or clock.now() > deadline:
                break
            try:
                newton = _Newton(self, rows, whitened, unknowns, slacks, prices, excess, t)
            except np.linalg.LinAlgError:  # A factor is singular.
                break
            # Mehrotra's predictor and corrector.
            _, _, _, slack_step, price_step = newton.step(np.zeros_like(slacks))
            primal, dual = _stride(slacks, slack_step, 1.0), _stride(prices, price_step, 1.0)
            shrunk = (prices + dual * price_step) @ (slacks + primal * slack_step) / gap
            aims = min(max(shrunk**2, 0.1), 0.5) * gap * importances - min(primal, dual) * price_step * slack_step
            steps, potential_step, t_step, slack_step, price_step = newton.step(aims)
            if not math.isfinite(price_step.sum() + slack_step.sum()):
                break
            primal, dual = _stride(slacks, slack_step, 0.9), _stride(prices, price_step, 0.9)
            unknowns += primal * steps
            potentials += primal * potential_step
            slacks += primal * slack_step
            prices += dual * price_step
            t, unmet, work = t + dual * t_step, unmet * (1 - dual), work - newton.work
        return np.asarray(prices[:count])

    def _band_order(self) -> tuple[Ints, int]:
        """Each target's place in an order that keeps those of one source close, and a width that is 0 if too large."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        m = len(self.u)
        incidence = csr_array((np.ones(len(self.targets), bool), self.targets, self.starts), (len(self.w), m))
        pattern = (incidence.T @ incidence).tocsr()
        places = np.argsort(reverse_cuthill_mckee(pattern, symmetric_mode=True))
        first, second = pattern.nonzero()
        width = int(np.abs(places[first] - places[second]).max()) + 1
        return places, width * (m * width**2 <= _BAND_WORK * len(self.targets) and m * width <= _BAND_ENTRIES)


class _Newton:
    """The Newton system at one iterate. Each source's four unknowns are eliminated, and then the level's multiplier."""

    def __init__(
        self,
        programme: Programme,
        rows: Floats,
        whitened: Floats,
        unknowns: Floats,
        slacks: Floats,
        prices: Floats,
        excess: Floats,
        t: float,
    ) -> None:
        self.programme, self.whitened, self.slacks, self.prices = programme, whitened, slacks, prices
        self.excess, self.t, self.stiffness = excess, t, prices / slacks
        self.count, self.work = len(rows), 40.0 * len(rows)
        self.roots, self.cones = np.empty((len(unknowns), 4, 4)), np.empty_like(unknowns)
        _eliminate(programme.starts, rows, unknowns, self.stiffness, prices, self.roots, self.cones, whitened)
        self.diagonal = np.asarray(np.bincount(programme.heads, self.stiffness[: self.count]), float) * (1 + 1e-11)
        self.level = programme.w[:, None] * self.roots[:, :, 0]
        self.shortfall, self.norm = 1 - programme.w @ unknowns[:, 0], float(np.vdot(self.level, self.level))
        self.coupling = self._scattered(self.level)
        self.solve = self._banded()

    def step(self, aims: Floats) -> tuple[Floats, Floats, float, Floats, Floats]:
        """Towards these products of slack and multiplier: the changes of f and g, p, t, slacks and multipliers."""
        programme, count, whitened = self.programme, self.count, self.whitened
        ratios, wanted = aims / self.prices, aims / self.slacks
        moves = (ratios[count:] - self.excess)[:, None] * self.cones - self.t * self.level
        _gather(programme.starts, programme.edges, whitened, ratios, moves)
        missing = float(np.vdot(self.level, moves)) - self.shortfall
        rest = programme.u - np.bincount(programme.heads, wanted[:count])
        potentials = self.solve(rest + self._scattered(moves) - self.coupling * missing / self.norm)
        t = (missing + self.coupling @ potentials) / self.norm
        moves -= t * self.level
        _gather(programme.starts, programme.targets, whitened, potentials, moves)
        slacks = np.zeros_like(aims)
        _scatter(programme.starts, programme.edges, whitened, moves, slacks)
        slacks[:count] /= self.stiffness[:count]
        slacks[:count] -= potentials.take(programme.heads)
        slacks[count:] = np.einsum("ij,ij->i", self.cones, moves) / self.stiffness[count:] + self.excess
        prices = wanted - self.stiffness * slacks - self.prices
        return np.einsum("ijk,ij->ik", self.roots, moves), potentials, t, slacks, prices

    def _scattered(self, moves: Floats) -> Floats:
        """What the sources' moves do to each target."""
        out = np.zeros(len(self.programme.u))
        _scatter(self.programme.starts, self.programme.targets, self.whitened, moves, out)
        return out

    def _banded(self) -> Callable[[Floats], Floats]:
        from scipy.linalg import cho_solve_banded, cholesky_banded

        programme = self.programme
        places, band = programme.places, np.zeros((len(self.diagonal), programme.width))
        band[places, 0] = self.diagonal
        _subtract_products(programme.starts, programme.targets, places, self.whitened, band)
        factor = cholesky_banded(band.T, overwrite_ab=True, lower=True, check_finite=False), True
        self.work += band.size * programme.width / 40

        def plain(values: Floats) -> Floats:
            ordered = np.empty_like(values)
            ordered[places] = values
            return np.asarray(cho_solve_banded(factor, ordered, check_finite=False)[places])

        coupling, norm, through = self.coupling, self.norm, plain(self.coupling)
        return lambda values: plain(values) - through * (through @ values) / (norm + through @ coupling)


def _stride(values: Floats, steps: Floats, share: float) -> float:
    """That share of the longest stride that keeps the values positive, or 1."""
    return share / max(-float((steps / values).min()), share)


@summing_kernel
def _eliminate(
    starts: Ints,
    rows: Floats,
    unknowns: Floats,
    stiffness: Floats,
    prices: Floats,
    roots: Floats,
    cones: Floats,
    whitened: Floats,
) -> None:
    """The inverse Cholesky factor of each source's block, and that times each of its constraints' stiff rows."""
    block, cone, root = np.empty(16), np.ones(4), np.empty(16)
    for x in range(len(unknowns)):
        own = len(rows) + x
        for i in range(1, 4):
            cone[i] = -2 * unknowns[x, i]
        for i in range(16):
            block[i], root[i] = stiffness[own] * cone[i >> 2] * cone[i & 3], 0.0
        for edge in range(starts[x], starts[x + 1]):
            a, b, c, d = rows[edge, 0], rows[edge, 1], rows[edge, 2], rows[edge, 3]
            for i in range(4):
                pull = stiffness[edge] * rows[edge, i]
                block[4 * i] += pull * a
                block[4 * i + 1] += pull * b
                block[4 * i + 2] += pull * c
                block[4 * i + 3] += pull * d
        for i in range(4):
            pivot = block[5 * i] * (1 + 1e-13) + (2 * prices[own] if i else 0.0)
            least = 1e-14 * pivot
            for j in range(i):
                entry = 0.0
                for h in range(4):
                    entry += root[4 * j + h] * block[4 * i + h]
                pivot -= entry * entry
                for h in range(4):
                    root[4 * i + h] -= entry * root[4 * j + h]
            root[5 * i], scale, total = 1.0, 1 / math.sqrt(max(pivot, least)), 0.0
            for h in range(4):
                root[4 * i + h] *= scale
                roots[x, i, h] = root[4 * i + h]
                total += root[4 * i + h] * cone[h]
            cones[x, i] = stiffness[own] * total
        for edge in range(starts[x], starts[x + 1]):
            pull = stiffness[edge]
            a, b, c, d = pull * rows[edge, 0], pull * rows[edge, 1], pull * rows[edge, 2], pull * rows[edge, 3]
            whitened[edge, 0] = root[0] * a
            whitened[edge, 1] = root[4] * a + root[5] * b
            whitened[edge, 2] = root[8] * a + root[9] * b + root[10] * c
            whitened[edge, 3] = root[12] * a + root[13] * b + root[14] * c + root[15] * d


@summing_kernel
def _subtract_products(starts: Ints, targets: Keys, places: Ints, whitened: Floats, band: Floats) -> None:
    for x in range(len(starts) - 1):
        for edge in range(starts[x], starts[x + 1]):
            a, b, c, d = whitened[edge, 0], whitened[edge, 1], whitened[edge, 2], whitened[edge, 3]
            here = places[targets[edge]]
            for other in range(np.uint64(starts[x]), np.uint64(edge + 1)):
                there = places[targets[other]]
                product = a * whitened[other, 0] + b * whitened[other, 1] + c * whitened[other, 2]
                band[np.uint64(min(here, there)), np.uint64(abs(here - there))] -= product + d * whitened[other, 3]


@summing_kernel
def _gather(starts: Ints, keys: Keys, whitened: Floats, values: Floats, moves: Floats) -> None:
    """Adds to each source's move its edges' rows, each times the value under its key."""
    for x in range(len(moves)):
        a, b, c, d = moves[x, 0], moves[x, 1], moves[x, 2], moves[x, 3]
        for edge in range(np.uint64(starts[x]), np.uint64(starts[x + 1])):
            value = values[keys[edge]]
            a, b = a + value * whitened[edge, 0], b + value * whitened[edge, 1]
            c, d = c + value * whitened[edge, 2], d + value * whitened[edge, 3]
        moves[x, 0], moves[x, 1], moves[x, 2], moves[x, 3] = a, b, c, d


@summing_kernel
def _scatter(starts: Ints, keys: Keys, whitened: Floats, moves: Floats, out: Floats) -> None:
    """The transpose of `_gather`."""
    for x in range(len(moves)):
        a, b, c, d = moves[x, 0], moves[x, 1], moves[x, 2], moves[x, 3]
        for edge in range(np.uint64(starts[x]), np.uint64(starts[x + 1])):
            out[keys[edge]] += (
                a * whitened[edge, 0] + b * whitened[edge, 1] + c * whitened[edge, 2] + d * whitened[edge, 3]
            )
