"""What every registered construction and adversary must do. A new one is tested here without being listed."""

import math

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import corebound as cb
from corebound.problem import Problem
from corebound.registry import ADVERSARIES, CONSTRUCTIONS

SHAPES = [(1, 1, 1), (1, 2, 2), (2, 1, 1), (2, 1, 2), (3, 2, 1)]  # d, k, z


def sample(d, n=120):
    rng = np.random.default_rng(d)
    return rng.standard_t(4, (n, d)), rng.integers(1, 4, n).astype(float)


def cases(registry):
    """Each method, with the first and the last shape that it accepts."""
    for name in registry.names:
        method = registry.create(name)
        shapes = [(d, k, z) for d, k, z in SHAPES if not method.refusal(Problem(cb.Points(sample(d)[0]), k, z))]
        for shape in dict.fromkeys(shapes[:1] + shapes[-1:]):
            yield pytest.param(name, *shape, id=f"{name}-d{shape[0]}k{shape[1]}z{shape[2]}")


constructions = pytest.mark.parametrize(("name", "d", "k", "z"), list(cases(CONSTRUCTIONS)))
adversaries = pytest.mark.parametrize(("name", "d", "k", "z"), list(cases(ADVERSARIES)))


def error_at(points, summary, centres, z):
    """In extended precision, with none of the product's code."""
    costs = [
        np.sqrt(((side.coords.astype(np.longdouble)[:, None] - centres) ** 2).sum(axis=2)).min(axis=1) ** z
        @ side.weights
        for side in (points, summary)
    ]
    return abs(costs[1] - costs[0]) / costs[0] if costs[0] else math.inf if costs[1] else 0


def same(one, other):
    return np.array_equal(one.coords, other.coords) and np.array_equal(one.weights, other.weights)


def certify(points, summary, name, k, z):
    proof = cb.certify(points, summary, k=k, z=z, adversary=name, gap=0.2, time_limit=0.3)
    assert proof.witness.shape == (k, points.d) and np.isfinite(proof.witness).all()
    assert 0 <= proof.lower <= error_at(points, summary, proof.witness, z)
    assert proof.lower <= proof.upper and (proof.proved_by is None) == math.isinf(proof.upper)
    return proof


@constructions
def test_a_summary_keeps_to_its_size_and_its_seed(name, d, k, z):
    coords, weights = sample(d)
    before = coords.copy(), weights.copy()
    summary = cb.build(cb.Points(coords, weights), name, k, z, size=24, seed=3)
    assert 1 <= summary.n <= 24 and summary.d == d
    assert CONSTRUCTIONS.find(name).signed or not summary.signed
    assert summary.rows is None or np.array_equal(coords[summary.rows], summary.coords)
    assert error_at(cb.Points(coords, weights), summary, coords[:k], z) < 1
    assert np.array_equal(coords, before[0]) and np.array_equal(weights, before[1])
    with threadpool_limits(1):
        assert same(summary, cb.build(cb.Points(coords, weights), name, k, z, size=24, seed=3))


@constructions
def test_a_far_row_of_weight_zero_changes_no_summary(name, d, k, z):
    coords, weights = sample(d)
    padded = cb.Points(np.vstack([np.full(d, 1e300), coords]), np.append(0, weights))
    summary, plain = (cb.build(points, name, k, z, size=24) for points in (padded, cb.Points(coords, weights)))
    assert same(summary, plain)
    assert plain.rows is None or np.array_equal(summary.rows, plain.rows + 1)


@constructions
def test_few_distinct_points_come_back_as_they_are(name, d, k, z):
    three = np.arange(3 * d, dtype=np.float32).reshape(3, d)
    for coords, counts in ((three[:1], [1]), (three[[1] * 9], [9]), (three[[0, 1, 2, 2]].astype(int), [1, 1, 2])):
        for goal in ({"size": 3}, {"size": 1000}, {"eps": 1e-6}):
            summary = cb.build(coords, name, k, z, **goal)
            if "size" in goal or (k, z) != (1, 2):  # For one mean, other points can be exact too.
                assert np.array_equal(summary.coords, np.unique(coords, axis=0))
                assert summary.weights.tolist() == counts
            assert "size" in goal or summary.proof.upper <= 1e-6


@constructions
@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_a_summary_survives_extreme_scales_and_weights(name, d, k, z, scale):
    coords, weights = sample(d, 60)
    weights[7] = 1e16
    points = cb.Points(coords * scale, weights)
    summary = cb.build(points, name, k, z, size=16)
    assert summary.n <= 16
    assert 0.2 < cb.cost(summary, coords[:k] * scale, z) / cb.cost(points, coords[:k] * scale, z) < 5


@pytest.mark.parametrize("name", CONSTRUCTIONS.names)
def test_a_requested_error_comes_with_its_proof(name):
    points = cb.Points(*sample(1, 400))
    summary = cb.build(points, name, eps=0.1)
    assert cb.certify(points, summary, adversary="lp").lower <= summary.proof.upper <= 0.1
    assert summary.n < 400


@adversaries
def test_a_weight_of_two_is_a_repeated_row_and_zero_is_nothing(name, d, k, z):
    coords, weights = sample(d, 40)
    summary = cb.Points(coords[:6] + 0.1, np.full(6, weights.sum() / 6.2))
    far = np.full(d, -1e300)
    proofs = [
        certify(cb.Points(coords, weights), summary, name, k, z),
        certify(cb.Points(coords.repeat(weights.astype(int), axis=0)), summary, name, k, z),
        certify(
            cb.Points(np.vstack([coords, far]), np.append(weights, 0)),
            cb.Points(np.vstack([summary.coords, far]), np.append(summary.weights, 0)),
            *(name, k, z),
        ),
    ]
    queries = np.random.default_rng(0).standard_t(2, (200, k, d))
    found = max(error_at(cb.Points(coords, weights), summary, query, z) for query in queries)
    assert min(proof.lower for proof in proofs) > 0
    assert max(found, *(proof.lower for proof in proofs)) <= min(proof.upper for proof in proofs)


@adversaries
def test_the_input_is_its_own_exact_summary(name, d, k, z):
    for coords in (sample(d)[0], np.ones((1, d), int), np.ones((5, d), np.float32)):
        proof = certify(cb.Points(coords), cb.Points(coords[::-1]), name, k, z)
        assert (proof.lower, proof.upper) == (0, 0)


@adversaries
def test_a_heavy_point_does_not_hide_the_light_ones(name, d, k, z):
    coords, weights = sample(d, 12)
    weights[0] = 1e16
    points, summary = cb.Points(coords, weights), cb.Points(coords, np.append(1e16, weights[1:] * 1.5))
    # With a centre on the heavy point only the light ones count, and those are half as heavy again.
    assert certify(points, summary, name, k, z).upper >= 0.5


@adversaries
def test_at_most_k_points_have_a_closed_form(name, d, k, z):
    coords = sample(d, k)[0]
    points = cb.Points(coords.repeat(2, axis=0))
    proof = certify(points, cb.Points(coords, np.append(2.5, np.full(k - 1, 2))), name, k, z)
    assert (proof.lower, proof.upper) == (pytest.approx(0.25), pytest.approx(0.25))
    for weight in (1e-9, -1e-9):
        stray = cb.Points(np.vstack([coords, coords[0] + 1]), np.append(np.full(k, 2), weight))
        assert certify(points, stray, name, k, z).lower == math.inf
