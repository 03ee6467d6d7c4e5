"""The worst two centres on the line as a mixed-integer programme: the baseline for `chain`."""

import cvxpy
import numpy as np

import corebound as cb
from corebound.checks import Floats


def worst_error_by_milp(x: Floats, summary: cb.Points, gap: float) -> float:
    """Dinkelbach's iteration. Both centres and their midpoint each pick a gap between points, in incremental form."""
    knots = np.unique(np.append(x, summary.coords))
    knots = np.concatenate([[knots[0] - np.ptp(knots)], knots, [knots[-1] + np.ptp(knots)]])
    filled, passed = (
        cvxpy.Variable((3, len(knots) - 1), bounds=[0, 1]),
        cvxpy.Variable((3, len(knots) - 2), boolean=True),
    )
    left, middle, right = (knots[0] + filled[i] @ np.diff(knots) for i in range(3))
    constraints = [filled[:, 1:] <= passed, passed <= filled[:, :-1], 2 * middle == left + right]
    constraints += [filled[:-1] <= filled[1:]]

    def cost(values: Floats, weights: Floats) -> cvxpy.Expression:
        rises = np.diff(np.maximum(knots[:, None] - values, 0) @ weights)
        return 2 * (filled[0] - filled[1] + filled[2]) @ rises - weights.sum() * right + weights @ values

    full, worst = cost(x, np.ones(len(x))), 0.0
    excess = cost(summary.coords[:, 0], summary.weights) - full
    for sign in (-1, 1):
        while True:
            problem = cvxpy.Problem(cvxpy.Maximize(sign * excess - worst * (1 + gap) * full), constraints)
            if problem.solve(solver=cvxpy.HIGHS) <= 0:
                break
            worst = float(abs(excess.value) / full.value)
    return worst
