"""An input and its summary in units in which nothing overflows, for the proofs over all of space."""

import math
from functools import cached_property

import numpy as np

from corebound.checks import Floats, Ints
from corebound.numerics.rounding import relative, term_roundings
from corebound.numerics.scaling import ExactUnits
from corebound.points import Points
from corebound.problem import Problem
from corebound.solvers.seeding import assign

_LIGHTEST, _HEAVIEST = 2.0**-800, 2.0**60


class ScaledSet:
    """A point set in a frame's units. Its coordinates are stored by axis, with shape (d, n)."""

    def __init__(self, points: Points, frame: ExactUnits) -> None:
        with np.errstate(over="ignore"):
            self.axes: Floats = np.ldexp(
                np.subtract(points.coords.T, np.c_[list(frame.shift)], order="C"), -frame.length
            )
            weights = np.ldexp(points.weights, -frame.mass)
        self.weights: Floats = np.copysign(np.maximum(np.abs(weights), _LIGHTEST), weights)

    @cached_property
    def mean(self) -> Floats:
        """Roughly the weighted mean."""
        mean: Floats = np.einsum("ij,j", self.axes, self.weights) / self.weights.sum()
        return mean

    @cached_property
    def radii(self) -> Floats:
        """Each point's distance from the mean."""
        return _lengths(self.axes - self.mean[:, None])


def _lengths(axes: Floats) -> Floats:
    """The length of each column, raised by more than underflow can take from it."""
    lengths: Floats = np.sqrt(np.einsum("ij,ij->j", axes, axes)) + 2.0**-500
    return lengths


class Scene:
    """An input and a summary in one frame, with the input's mean as `origin`.

    Nothing is evaluated farther than a few times `horizon` from the origin. Unless the summary is within it and of
    moderate weight, the scene is not `tame`, and proves nothing. Past the deadline, long work raises `TimeoutError`.
    """

    def __init__(self, problem: Problem, summary: Points, deadline: float = math.inf) -> None:
        self.problem, self.frame, self.deadline = problem, ExactUnits.of(problem.points, summary), deadline
        self.input, self.summary = problem.points.derived(ScaledSet, self.frame), ScaledSet(summary, self.frame)
        self.origin = self.input.mean
        self.horizon = 2.0 ** min(60, 500 / problem.z) / (16 * math.sqrt(problem.d))
        # Covers the relative rounding of a sum over both sets of terms that each rest on several distances.
        self.fuzz = 4 * relative(problem.points.n + summary.n + 32 * term_roundings(problem.d, problem.z))
        with np.errstate(over="ignore"):
            self.summary_radii = _lengths(self.summary.axes - self.origin[:, None])
        self.radius = float(max(self.input.radii.max(), self.summary_radii.max())) * (1 + self.fuzz)
        self.tame = self.radius <= self.horizon and np.abs(self.summary.weights).max() <= _HEAVIEST

    @cached_property
    def partners(self) -> tuple[Ints, Floats]:
        """The summary point nearest to each input point, and how far it is."""
        partners = assign(self.input.axes.T, self.summary.axes.T, self.deadline)[0]
        return partners, _lengths(self.input.axes - self.summary.axes[:, partners])

    def distant_queries(self) -> Floats:
        """Single centres on the horizon, where the error is that of the total weight."""
        queries = np.tile(self.origin, (2, 1))
        queries[:, 0] += (self.horizon, -self.horizon)
        return queries
