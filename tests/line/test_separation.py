"""Theorem 2.10: its instance, its queries, and the exponents that it predicts."""

import numpy as np
import pytest

import corebound as cb
from corebound.harness.instances.geometric_intervals import GeometricIntervals


def bend(points, queries):
    first, middle, last = (cb.cost(points, query) for query in queries)
    return first - 2 * middle + last


@pytest.mark.parametrize("m", [1, 8, 500])
def test_the_slice_is_highest_at_the_origin(m):
    points = GeometricIntervals(m).make(0)
    at_origin = cb.cost(points, [0, 0])
    assert at_origin == pytest.approx(5 * m / 6 - 4 / 9 * (1 - 4.0**-m))
    assert all(cb.cost(points, [0, c]) <= at_origin <= 2 * m for c in points.coords[::997, 0])


@pytest.mark.parametrize(("copies", "expected"), [(1, 1 / 6), (2, 4 / 36), (6, 12 / 36)])
def test_the_queries_bend_the_input_and_not_a_small_summary(copies, expected):
    instance = GeometricIntervals(8, cells=60, copies=copies)
    points = instance.make(0)
    summary = cb.build(points, "buckets", k=2 * copies, size=4 * copies - 1)
    queries = instance.queries(summary)
    assert queries.shape == (3, 2 * copies, 1)
    assert bend(points, queries) == pytest.approx(expected, rel=1e-3)
    assert bend(summary, queries) == pytest.approx(0, abs=1e-8)
    assert max(abs(cb.cost(summary, query) / cb.cost(points, query) - 1) for query in queries) >= 1 / (60 * 8)


@pytest.mark.parametrize("settings", [{"intervals": 509}, {"intervals": 22, "copies": 2}])
def test_what_float64_cannot_hold_is_refused(settings):
    with pytest.raises(cb.UnsupportedError, match="float64 holds at most"):
        GeometricIntervals(**settings)


def test_two_centres_need_one_over_eps():
    bounds, sizes, errors, counts = [], [], [], np.array([8, 16, 32, 64])
    for m in counts:
        points = GeometricIntervals(m).make(0)
        summary = cb.build(points, "buckets", k=2, eps=0.08 / m)
        bounds.append(cb.size_lower_bound(points, 0.08 / m, k=2))
        sizes.append(summary.n)
        errors.append(cb.certify(points, summary, k=2).lower)
    assert (counts <= bounds).all() and (np.array(bounds) <= sizes).all()
    assert 0.9 <= np.polyfit(np.log(counts), np.log(bounds), 1)[0] <= 1.1
    assert 0.9 <= -np.polyfit(np.log(errors), np.log(sizes), 1)[0] <= 1.1
