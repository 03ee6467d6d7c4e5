"""`solve`: cluster a summary, or any other weighted points."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from corebound import checks
from corebound.checks import Floats, Ints
from corebound.errors import UnsupportedError
from corebound.numerics.environment import require_ieee
from corebound.points import Points, as_points
from corebound.problem import Problem
from corebound.replay import cost
from corebound.solvers.centres import best_centres
from corebound.solvers.floor import optimum_floor
from corebound.solvers.seeding import assign


@dataclass(frozen=True, eq=False)
class Solution:
    """`centres` of shape (k, d), and their `cost` on the points that were solved: an upper bound on their optimum."""

    centres: Floats
    cost: float
    _points: Points = field(repr=False)
    _problem: Problem = field(repr=False)

    @cached_property
    def labels(self) -> Ints:
        """For each row that was given, of any weight, the row of `centres` that is nearest to it."""
        return assign(self._points.coords, self.centres)[0]

    @cached_property
    def floor(self) -> float:
        """A proved lower bound on that optimum, so the centres are within a factor `cost / floor` of the best."""
        require_ieee()
        return optimum_floor(self._problem, quick=False)


def solve(summary: Any, k: int | None = None, z: float | None = None, seed: checks.Seed = 0) -> Solution:
    """Centres of least cost: exact on the line with z = 1 or 2, converged for k=1, and otherwise a local minimum.

    `k` and `z` default to those that the summary was built for, or else to 1.

    If the summary errs by at most eps < 1 for this k and z, these centres cost between cost / (1 + eps) and
    cost / (1 - eps) on its input. If they are within a factor a of the best for the summary, they are within
    a * (1 + eps) / (1 - eps) of the best for the input.
    """
    points, rng = as_points(summary), np.random.default_rng([checks.seed(seed), 0x501E])
    if points.signed:
        raise UnsupportedError(
            f"solve needs weights that are not negative, and row {np.argmax(points.weights < 0)} has one that is; "
            "build the summary with a method that gives none"
        )
    problem = Problem.checked(points, *points.question(k, z))
    checks.fits_memory("the solution", 32 * problem.k * problem.d)
    centres = checks.floats("centres", best_centres(problem, rng))
    return Solution(centres, cost(problem.points, centres, problem.z), points, problem)
