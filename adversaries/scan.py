"""The exact error for 1-median on the line."""

from dataclasses import dataclass

import numpy as np

from corebound.adversaries._line_pair import Duel, as_witness, duel_of, error_at_infinity, far_query
from corebound.certificate import Budget, Finding
from corebound.checks import Floats
from corebound.line.costs import piece
from corebound.line.table import LEFT, RIGHT, rank
from corebound.methods import Adversary, Turn
from corebound.numerics.doubled import Doubled, add, exact_sum, mul, sub
from corebound.numerics.jit import inner, kernel
from corebound.numerics.rounding import above, below
from corebound.points import Points
from corebound.problem import Problem, Scope

_BATCH = 100_000
# A centre, its absolute error rounded up, its cost rounded down, and a slope of the cost there.
Visit = tuple[float, float, float, Doubled]


@dataclass(frozen=True)
class Scan(Adversary):
    """The exact error for 1-median on the line, to rounding.

    Both costs are linear between points, so the worst centre is a point of either set or lies at infinity. Between two
    summary points, whole runs of input points are skipped where convexity shows that none of them can be the worst.
    """

    scope = Scope(d=1, k=1, z=(1,))

    def turn(self, problem: Problem) -> Turn | None:
        return Turn(1)

    def attack(self, problem: Problem, summary: Points, budget: Budget) -> Finding:
        duel, units = duel_of(problem, summary)
        knots = np.unique(np.concatenate([duel.summary.x, [duel.low, duel.high]]))
        worst, upper = error_at_infinity(duel)
        state = np.array([worst, upper, far_query(duel)[0]])
        for start in range(0, len(knots) - 1, _BATCH):
            _scan(duel, knots[start : start + _BATCH + 1], state)
        return Finding(as_witness(state[2:], units), float(state[1]), "rounding")


@inner
def _visit(duel: Duel, x: float, index: int, other: tuple[Doubled, Doubled], state: Floats) -> Visit:
    """Enclose a centre's error and record it. The estimate only sets the level below which runs are skipped."""
    offset = exact_sum(x, -duel.full.anchor)
    slope, intercept = piece(duel.full, index)
    cost = add(mul(slope, offset), intercept)
    excess = abs(sub(add(mul(other[0], offset), other[1]), cost).real)
    noise = 4 * (duel.first_noise + duel.mass_noise * abs(offset.real))
    visit = x, above(excess + noise, 2), below(cost.real, 2) - noise, slope
    estimate = excess / cost.real if cost.real > 0 else np.inf if excess > 0 else 0.0
    if estimate > state[0]:
        state[0], state[2] = estimate, x
    state[1] = max(state[1], _ratio(visit, 0.0))
    return visit


@inner
def _ratio(visit: Visit, sag: float) -> float:
    _, most, least, _ = visit
    return above((most + sag) / (least - sag), 3) if least > sag else np.inf


@kernel
def _scan(duel: Duel, knots: Floats, state: Floats) -> None:
    """Raise `state` (the worst error, a bound on it, and its centre) over the stretch that these knots span."""
    line, visits = duel.full, []
    for knot in knots:
        other = piece(duel.summary, rank(duel.summary.x, complex(knot), LEFT))
        visits.append(_visit(duel, knot, rank(line.x, complex(knot), LEFT), other, state))
    for i in range(len(knots) - 1):
        low, high = complex(knots[i]), complex(knots[i + 1])
        other = piece(duel.summary, rank(duel.summary.x, low, RIGHT))
        stack = [(rank(line.x, low, RIGHT), rank(line.x, high, LEFT), visits[i], visits[i + 1])]
        while stack:
            start, stop, left, right = stack.pop()
            if start >= stop or left[0] == right[0]:
                continue
            # The cost lies under its chord by at most a quarter of the length times the change in slope. That makes
            # the bound on the error a ratio of two lines, which is largest at an end.
            bend = sub(right[3], left[3]).real + 4 * duel.mass_noise
            sag = above(bend * (right[0] - left[0]) / 4 + duel.first_noise, 5)
            if max(_ratio(left, sag), _ratio(right, sag)) > state[0]:
                middle = (start + stop) >> 1
                visit = _visit(duel, line.x[middle], middle, other, state)
                stack.append((start, middle, left, visit))
                stack.append((middle + 1, stop, visit, right))
    state[1] = max(state[1], state[0])
