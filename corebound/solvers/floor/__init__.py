"""A proved lower bound on the cost of any k centres, for any d, k and z. docs/derivations/floor.md derives it.

It is the best of several floors. Each has a search that need not be right, and a short evaluation that must be.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from corebound.certificate import Evidence
from corebound.numerics import clock
from corebound.numerics.rounding import UNDERFLOW, below, relative
from corebound.numerics.scaling import scale_below
from corebound.numerics.threads import serial_blas
from corebound.points import Points
from corebound.problem import Problem
from corebound.solvers.floor import exact, located, pairs, spectra
from corebound.solvers.floor.boxes import MOST_D
from corebound.solvers.floor.located import QUICK, THOROUGH, Effort
from corebound.solvers.local_search import rough_centres

# Shares of some centres' cost that quick pairs, pairs with more work, and any floor will seldom beat by much.
_GOOD, _FAIR, _TIGHT = 0.55, 0.62, 0.85
_GRACE = 0.3  # Seconds past a deadline in which to find any floor at all.
_SLACK = 1e-10  # Covers roots, powers and logarithms, whose exponents are rounded.


@dataclass(frozen=True)
class Floor:
    """Any k centres cost at least (the total weight) * radius ** z. A length stays in range where a cost would not."""

    radius: float = 0.0
    evidence: Evidence = field(default_factory=dict)

    def cost(self, problem: Problem) -> float:
        if self.radius == 0:
            return 0.0
        exponent = math.log(problem.points.total) + problem.z * math.log(self.radius)
        return math.nextafter(math.exp(min(exponent - _SLACK - relative(2 * problem.points.n), 709)), 0)


def best_floor(problem: Problem, deadline: float = math.inf, effort: Effort = QUICK, checkable: bool = False) -> Floor:
    """The floor, kept with the points. One that a deadline cut short serves again only where there is no time left.

    With `checkable` it comes with evidence. It is positive when there are more than k distinct points, short of
    underflow.
    """
    known, by_formula = problem.points.derived(_known), exact.applies(problem) and not checkable
    key = (problem.k, problem.z, by_formula, effort)
    if key in known and (known[key][1] or clock.now() > deadline):
        return known[key][0]
    floors = [Floor()]
    if problem.points.exceeds(problem.k):
        with serial_blas, suppress(TimeoutError):
            floors += _floors(problem, by_formula, effort, deadline)
    best = max(floors, key=lambda floor: floor.radius)
    known[key] = best, clock.now() <= deadline
    return best


def optimum_floor(problem: Problem, *, quick: bool = True) -> float:
    """At most the cost of any k centres. `quick` gives up a few percent, for a bound that only divides by it."""
    return best_floor(problem, effort=QUICK if quick else THOROUGH).cost(problem)


def radius_floor(problem: Problem, deadline: float = math.inf) -> float:
    """A length r such that any k centres cost at least (total weight) * r**z."""
    return best_floor(problem, deadline).radius


def _known(points: Points) -> dict[tuple[int, float, bool, Effort], tuple[Floor, bool]]:
    """Each floor found, and whether it had all the time that it needed."""
    return {}


def _floors(problem: Problem, by_formula: bool, effort: Effort, deadline: float) -> Iterator[Floor]:
    """Each floor that is worth its time here."""
    given, z = problem.points, problem.z
    length, weight = scale_below(0, *given.box), scale_below(0, given.weight_range)
    # Weights that would underflow are raised, and UNDERFLOW takes that back.
    points = Points(given.coords * length, np.maximum(given.weights * weight, 2.0**-700))
    scaled = Problem(points, problem.k, z)

    def made(method: str, value: float, evidence: Evidence) -> Floor:
        if not value > 2 * UNDERFLOW:
            return Floor()
        mean = below((value - UNDERFLOW) / points.total, points.n + 2)
        radius = math.nextafter(min(mean ** (1 / z) * (1 - _SLACK) / length, 1e308), 0)
        return Floor(radius, named(method, {**evidence, "scale": np.array(length)}))

    value, cost, size = 0.0, 0.0, 0
    with suppress(TimeoutError):
        centres, cost = rough_centres(points, problem.k, z, deadline)
        if by_formula:
            yield made("exact", value := exact.floor(scaled, deadline), {})
        elif points.d > MOST_D:
            yield made("scatter", value := spectra.by_scatter(scaled), {})
        if value < _TIGHT * cost and not by_formula:
            found = located.floor(scaled, effort, max(value, _GOOD * cost), deadline)
            yield made("located", *found)
            value = max(value, found[0])
        if value < _TIGHT * cost and points.d > MOST_D and (size := spectra.part_size(scaled, effort.parts)):
            found = spectra.by_relaxation(scaled, centres, value, size, deadline)
            yield made("relaxation", *found)
            value = max(value, found[0])
        if value > max(_GOOD * cost, 4 * UNDERFLOW):
            return
    for work in (1, effort.parts / 5):  # The first is quick, and stands if the others run out of time.
        radius, evidence = pairs.radius(problem, max(deadline, clock.now() + _GRACE), work)
        yield Floor(radius, named("pairs", evidence))
        value = max(value, Floor(radius * length).cost(scaled))
        if size or value >= _FAIR * cost or clock.now() > deadline:
            return
    if z == 2 and points.d > MOST_D and (size := spectra.part_size(scaled, effort.rescue, frugal=True)):
        yield made("relaxation", *spectra.by_relaxation(scaled, centres, value, size, deadline))


def named(method: str, evidence: Evidence) -> Evidence:
    """The evidence, filed under this name."""
    return {f"{method}.{name}": array for name, array in evidence.items()}
