import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import corebound as cb
from corebound.algorithms.discrepancy import halving, kernels
from corebound.algorithms.discrepancy.walk import round_together
from corebound.harness.instances import INSTANCES


def error_at(points, summary, centres, z=1):
    full = cdist(centres, points.coords) ** z @ points.weights
    return np.abs(cdist(centres, summary.coords) ** z @ summary.weights / full - 1).max()


def ball(rng, n, d):
    coords = rng.standard_normal((n, d))
    return coords / np.linalg.norm(coords, axis=1).max()


def test_tensor_kernel_is_the_series_of_the_feature_map():
    coords = ball(np.random.default_rng(0), 30, 3)
    phi = np.column_stack([(coords**2).sum(axis=1) / 2, coords / 2**0.5, np.full(30, 0.5)])
    terms = [1] + [1 / (order * np.log(order + 1) ** 2) for order in range(1, 33)]
    matrix = kernels.tensor(coords[None])[0]
    assert np.allclose(matrix, np.polynomial.polynomial.polyval(phi @ phi.T, terms) / sum(terms), rtol=1e-12)
    assert matrix.diagonal().max() == pytest.approx(1)


@pytest.mark.parametrize("kernel", kernels.KERNELS.values())
def test_kernels_are_positive_on_differences(kernel):
    centring = np.eye(40) - 1 / 40
    matrix = kernel(ball(np.random.default_rng(1), 40, 2)[None])[0]
    assert np.linalg.eigvalsh(centring @ matrix @ centring).min() > -1e-12


def test_the_walk_is_unbiased_and_its_discrepancy_does_not_grow_with_the_count():
    rng = np.random.default_rng(2)
    for count, runs in ((16, 2000), (256, 20)):
        vectors, lengths, chances = ball(rng, count, 4), rng.uniform(0.2, 1, count), rng.random(count)
        grams = np.tile(vectors @ vectors.T, (runs, 1, 1))
        moves = round_together(grams, np.tile(lengths, (runs, 1)), np.tile(chances, (runs, 1)), 0, rng) - chances
        assert np.abs(moves.mean(axis=0)).max() < 2.2 / runs**0.5
        assert (((moves * lengths) @ vectors) ** 2).sum(axis=1).mean() < 0.3  # Independent rounding gives 3 at 256.


@given(
    seed=st.integers(0, 10**6),
    d=st.sampled_from([1, 2, 5]),
    z=st.sampled_from([1, 1.5, 2, 32]),
    size=st.integers(1, 70),
    scale=st.sampled_from([1e-300, 1.0, 1e280]),
    tail=st.sampled_from([0, 1, 8]),
    weight_tail=st.sampled_from([0, 1, 100]),
    ties=st.booleans(),
    kernel=st.sampled_from(list(kernels.KERNELS)),
)
def test_any_input_gives_a_subset_of_the_same_weight(seed, d, z, size, scale, tail, weight_tail, ties, kernel):
    rng = np.random.default_rng(seed)
    coords = rng.standard_normal((150, d)) * np.exp(tail * rng.standard_normal((150, 1)))
    points = cb.Points((coords.round() if ties else coords) * scale, np.exp(weight_tail * rng.standard_normal(150)))
    summary = cb.build(points, "discrepancy", z=z, size=size, seed=seed, kernel=kernel)
    assert summary.distinct().n == summary.n <= size
    assert np.array_equal(summary.coords, points.coords[summary.rows])
    assert (summary.weights > 0).all()
    assert summary.total == pytest.approx(points.total)
    assert summary.n == size or ties or tail or weight_tail


@pytest.mark.parametrize("kernel", kernels.KERNELS)
@pytest.mark.parametrize("z", [1, 2, 3])
def test_it_beats_uniform_sampling_on_weighted_heavy_tails(z, kernel):
    rng = np.random.default_rng(3)
    points = cb.Points(rng.standard_t(2, (3000, 2)) + 1e9, rng.lognormal(0, 1, 3000))
    halved, sampled = (
        np.mean(
            [
                error_at(points, cb.build(points, z=z, size=128, seed=s, **how), points.coords[:200], z)
                for s in (0, 1, 2)
            ]
        )
        for how in ({"method": "discrepancy", "kernel": kernel}, {"method": "uniform"})
    )
    assert halved < sampled / 5


def test_far_points_become_one_that_keeps_their_cost():
    coords = np.append(np.random.default_rng(4).standard_normal(500), [1e9, -1e12, 1e15])
    points = cb.Points(coords, np.append(np.ones(500), [1e-7, 1e-10, 1e-13]))
    summary = cb.build(points, "discrepancy", size=32)
    assert summary.rows[:-1].max() < 500
    assert summary.weights[-1] * 1e15 == pytest.approx(300)
    assert error_at(points, summary, points.coords) < 0.02


def test_the_largest_matrix_is_one_block(monkeypatch):
    orders = []
    monkeypatch.setattr(
        halving, "round_together", lambda *given: orders.append(len(given[0][0])) or round_together(*given)
    )
    coords = np.random.default_rng(5).standard_normal((20_000, 2))
    for block, largest in ((1024, 256), (16, 16)):
        orders.clear()
        cb.build(coords, "discrepancy", size=64, block=block)
        assert largest / 2 < max(orders) <= largest


def test_threads_do_not_change_the_summary():
    coords, rows = np.random.default_rng(6).standard_normal((600, 40)), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            rows.append(cb.build(coords, "discrepancy", size=256).rows)
    assert np.array_equal(*rows)


@pytest.mark.parametrize(
    ("method", "least", "most"),
    [("discrepancy", 0.4, 1.3), ("uniform", 1.6, 2.5), ("sensitivity", 1.6, 2.5), ("differences", 1.6, 2.5)],
)
def test_size_exponents(method, least, most):
    points = cb.Points(np.random.default_rng(7).standard_normal((8192, 2)))
    centres, sizes = np.vstack([points.coords[:60], 10 * points.coords[:10]]), [32, 64, 128, 256, 512]
    seeds = range(2 if method == "discrepancy" else 30)
    errors = [[error_at(points, cb.build(points, method, size=m, seed=s), centres) for s in seeds] for m in sizes]
    assert least < -1 / np.polyfit(np.log(sizes), np.log(errors).mean(axis=1), 1)[0] < most


def test_one_halving_errs_like_the_root_of_the_dimension():
    dimensions, errors = [64, 256, 1024], []
    for d in dimensions:
        points = INSTANCES.create("sphere", n=1024, d=d).make(0)
        summary = cb.build(points, "discrepancy", size=512)
        # In high dimension the worst centre lies along the drift of the mean.
        drift = summary.weights @ summary.coords - points.coords.sum(axis=0)
        errors.append(error_at(points, summary, np.outer([-1, 1], drift / np.linalg.norm(drift))))
    assert 0.3 < np.polyfit(np.log(dimensions), np.log(errors), 1)[0] < 0.65


@pytest.mark.parametrize(
    ("options", "message"),
    [({"kernel": "gauss"}, "tensor or distance"), ({"block": 0}, "block"), ({"k": 2}, "needs k=1")],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        cb.build(np.arange(9), "discrepancy", size=3, **options)
