"""The two sides of a proof by `barycentric`, and how they change when a summary's weights are scaled."""

import numpy as np

from corebound.certificate import Evidence
from corebound.numerics.rounding import relative
from corebound.numerics.scaling import scale_below
from corebound.points import Points


def centred(points: Points, summary: Points, evidence: Evidence) -> tuple[Points, float, Evidence]:
    """The summary with its weights scaled so that both sides of this proof are equal, and the proof, scaled too."""
    over, under = evidence["barycentric.sides"]
    low, high = 1 - _widened(points, summary, under), 1 + _widened(points, summary, over)
    factor = 2 / (low + high) if low > 0 else 1.0
    scaled = Points(summary.coords, summary.weights * factor)
    if min(scaled.weight_range[0], summary.weight_range[0]) < 1e-290:  # Such weights may round by far more.
        return summary, *bound_of(points, summary, over, under, evidence)
    unit = weight_unit(points, scaled) / weight_unit(points, summary)
    changes = {"over.t": factor, "under.t": 1 / factor, "over.bids": factor * unit, "under.bids": unit}
    evidence = {
        name: part * by if (by := changes.get(name.partition(".")[2])) else part for name, part in evidence.items()
    }
    return scaled, *bound_of(points, scaled, factor * high - 1, 1 - factor * low, evidence)


def bound_of(points: Points, summary: Points, over: float, under: float, evidence: Evidence) -> tuple[float, Evidence]:
    """The upper end, from the most by which a cost is overstated and understated."""
    upper = _widened(points, summary, max(over, under, 0))
    return upper, {**evidence, "barycentric.sides": np.array([over, under])}


def _widened(points: Points, summary: Points, error: float) -> float:
    """The margin covers subtractions from 1, scaled weights, and a checker whose roundings fall otherwise."""
    return float(error + 1e-5 * abs(error) + relative(256 * (points.n + summary.n + points.d + 50)))


def weight_unit(points: Points, summary: Points) -> float:
    return scale_below(0, points.weight_range, summary.weight_range)
