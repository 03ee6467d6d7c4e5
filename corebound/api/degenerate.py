"""Cases whose error has a closed form, for every d, k and z, so that no adversary has to handle them."""

import math

import numpy as np

from corebound.certificate import Finding
from corebound.checks import Floats
from corebound.numerics.rounding import above
from corebound.points import Points, group_rows
from corebound.problem import Problem

_SAME = 1e-12  # Weights this close differ by the rounding of merged rows alone.


def exact_finding(problem: Problem, summary: Points) -> tuple[Finding, float] | None:
    """A finding and a lower bound that its witness attains, or None if this is a job for an adversary."""
    points = problem.points
    if not points.exceeds(problem.k):
        return _few_points(problem, summary)
    if any(own.tolist() != other.tolist() for own, other in zip(points.box, summary.box, strict=True)):
        return None
    if points.exceeds(summary.n):
        return None
    places, masses, differences = _compare(points, summary)
    if not (np.abs(differences) <= _SAME * masses).all():
        return None
    # Each cost is the same non-negative combination of its weights, so the worst weight bounds the error.
    _, error = _worst(masses[masses > 0], differences[masses > 0])
    return Finding(places[:1], above(error, 3), "rounding", "weights"), 0.0


def _few_points(problem: Problem, summary: Points) -> tuple[Finding, float]:
    """With at most k distinct points, a query can price any one of them alone, or none."""
    places, masses, differences = _compare(problem.points, summary)
    own = masses > 0
    if differences[~own].any():
        return _stray_weight(problem, places[own], places[~own], differences[~own])
    places, masses, differences = places[own], masses[own], differences[own]
    index, error = _worst(masses, differences)
    witness = places.copy()
    witness[index, 0] = _beside(places[index, 0], places[:, 0])
    return Finding(witness, above(error, 3), "rounding", "weights"), 0.0


def _stray_weight(problem: Problem, own: Floats, strays: Floats, weights: Floats) -> tuple[Finding, float]:
    """Centres on the input's points cost it nothing, so the error is infinite unless the stray weights cancel there."""
    spare = [strays[np.argmax(np.abs(weights))]] if len(own) < problem.k else []
    one_sign = (weights >= 0).all() or (weights <= 0).all()
    return (Finding(own), math.inf) if one_sign else (Finding(np.array([*own, *spare])), 0.0)


def _beside(value: float, values: Floats) -> float:
    """A coordinate close enough to `value` that moving a centre there leaves it nearest to its own point."""
    gaps = np.abs(values[values != value] - value)
    step = float(gaps.min()) / 1024 if len(gaps) else max(abs(value) * 2.0**-40, 2.0**-200)
    return max(value + step, math.nextafter(value, math.inf))


def _worst(masses: Floats, differences: Floats) -> tuple[int, float]:
    with np.errstate(over="ignore"):
        errors = np.abs(differences) / masses
    index = int(np.argmax(errors))
    return index, max(float(errors[index]), 1e-300) if differences.any() else 0.0


def _compare(points: Points, summary: Points) -> tuple[Floats, Floats, Floats]:
    """Each distinct place, the input's weight there, and the summary's less the input's, each rounded once."""
    coords = np.concatenate([points.coords, summary.coords])
    order, starts = group_rows(coords)
    signed = np.concatenate([-points.weights, summary.weights])[order]
    own = np.where(order < points.n, -signed, 0.0)
    masses, differences = np.add.reduceat(own, starts), np.add.reduceat(signed, starts)
    if not (np.array_equal(signed, np.rint(signed)) and np.abs(signed).sum() < 2.0**52):
        ends = np.append(starts[1:], len(order))
        for run in np.flatnonzero(ends - starts > 2):
            rows = slice(starts[run], ends[run])
            masses[run], differences[run] = math.fsum(own[rows].tolist()), math.fsum(signed[rows].tolist())
    return coords[order[starts]], masses, differences
