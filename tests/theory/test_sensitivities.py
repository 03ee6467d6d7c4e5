import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import corebound as cb
from corebound.algorithms.peeling import shells
from corebound.algorithms.sensitivity import Sensitivity
from corebound.problem import Problem
from corebound.size_search import Job
from corebound.solvers.floor import optimum_floor
from corebound.solvers.seeding import seed_centres

METHODS = ["sensitivity", "peeling"]


@st.composite
def small_inputs(draw):
    rng, d = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(1, 3))
    n = draw(st.sampled_from([2, 5, 30, 300]))
    coords = rng.standard_normal((n, d)) * np.exp(draw(st.sampled_from([0, 3])) * rng.standard_normal((n, 1)))
    weights = np.exp(draw(st.sampled_from([0, 2, 20])) * rng.standard_normal(n))
    return cb.Points(coords.round() if draw(st.booleans()) else coords, weights)


def distances_to_queries(coords, k):
    """A row for each query: centres on points, beside them, at their reflections and far away."""
    rng = np.random.default_rng(0)
    p, q = coords[rng.integers(len(coords), size=(2, 100))]
    distances = cdist(np.vstack([coords, p + 1e-3 * (q - p), 2 * q - p, (p + q) / 2, 1e6 * p[:5] + 1]), coords)
    on_points = rng.integers(len(coords), size=(300, k))
    return distances[np.vstack([on_points, rng.integers(len(distances), size=(600, k))])].min(axis=1)


def brute_force(points, k, z):
    costs = distances_to_queries(points.coords, k) ** z * points.weights
    costs = costs[costs.any(axis=1)]
    return (costs / costs.sum(axis=1, keepdims=True)).max(axis=0, initial=0)


@pytest.mark.parametrize("method", METHODS)
@given(points=small_inputs(), k=st.integers(1, 3), z=st.sampled_from([1, 2, 3.5]), seed=st.integers(0, 9))
def test_bounds_dominate_brute_force(method, points, k, z, seed):
    bounds = cb.sensitivities(points, method, k=k, z=z, seed=seed)
    assert (brute_force(points, k, z) <= bounds * (1 + 1e-12)).all()
    assert bounds.max() <= 1


@pytest.mark.parametrize("method", METHODS)
def test_bounds_dominate_the_true_values_on_the_line(method):
    x = np.random.default_rng(0).standard_t(2, 120)
    squares = (x - x.mean()) ** 2
    assert (1 / 120 + squares / squares.sum() <= cb.sensitivities(x, method, z=2)).all()
    p, q = np.array(list(itertools.product(x, x))).T[:, :, None]
    for k, others in ((1, [p]), (2, [q, 2 * q - p])):
        costs = np.vstack([np.minimum(np.abs(x - p), np.abs(x - other)) for other in others])
        true, bounds = (costs / costs.sum(axis=1, keepdims=True)).max(axis=0), cb.sensitivities(x, method, k=k)
        assert (true <= bounds).all()
        assert bounds.sum() < 25 * true.sum()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("scale", "weight"), [(2.0**-100, 1e-200), (2.0**100, 1e200), (1e-170, 1), (1e170, 1)])
def test_units_do_not_matter(method, scale, weight):
    coords = np.random.default_rng(1).standard_normal((400, 2))
    scaled = cb.sensitivities(cb.Points(coords * scale, np.full(400, weight)), method, z=2)
    assert scaled == pytest.approx(cb.sensitivities(cb.Points(coords, np.ones(400)), method, z=2), rel=0.02)


@pytest.mark.parametrize("method", METHODS)
def test_one_bound_for_each_row(method):
    bounds = cb.sensitivities(cb.Points([5, 1e300, 5, 7], [1, 0, 3, 2]), method, k=2)
    assert bounds == pytest.approx([0.25, 0, 0.75, 1], abs=0, rel=1e-12)


def test_other_constructions_have_no_bounds():
    with pytest.raises(cb.UnsupportedError, match="uniform bounds no sensitivities"):
        cb.sensitivities([1, 2, 3], "uniform")


@pytest.mark.parametrize("z", [1, 2])
def test_the_total_is_the_formula(z):
    problem = Problem(cb.Points(np.random.default_rng(2).standard_normal((500, 2))), 3, z)
    job = Job(problem, 0, math.inf, None)
    centres = problem.points.coords[seed_centres(problem.points, 6, z, job.rng()).rows]
    alpha, rho = cb.cost(problem.points, centres, z) / optimum_floor(problem), 2 ** (z - 1)
    assert Sensitivity(beta=2).bounds(job).sum() == pytest.approx(rho * alpha + rho**2 * (alpha + 1) * 6)


@pytest.mark.parametrize("method", [*METHODS, "differences"])
def test_estimates_are_unbiased(method):
    rng = np.random.default_rng(3)
    points = cb.Points(rng.lognormal(size=200), rng.lognormal(size=200))
    summaries = [cb.build(points, method, k=2, size=30, seed=seed) for seed in range(300)]
    for centres in ([0.5, 3], [-20, -30], [1, 100]):
        costs = np.array([cb.cost(summary, centres) for summary in summaries])
        assert abs(costs.mean() - cb.cost(points, centres)) < 4 * costs.std() / 300**0.5 < 0.1 * costs.mean()


@given(points=small_inputs(), k=st.integers(1, 3), size=st.integers(1, 20))
def test_differences_keep_the_total_weight(points, k, size):
    summary = cb.build(points, "differences", k=k, size=size)
    assert summary.total == pytest.approx(points.total, abs=1e-12 * np.abs(summary.weights).sum())


def test_a_difference_is_at_most_alpha_times_its_share_of_the_rough_cost():
    problem = Problem(cb.Points(np.random.default_rng(4).standard_t(2, 200)), 2)
    rows, labels, gaps = seed_centres(problem.points, 2, 1, np.random.default_rng(0))
    distances = distances_to_queries(problem.points.coords, 2)
    terms = np.abs(distances - distances[:, rows[labels]]) / distances.sum(axis=1, keepdims=True)
    assert (terms <= gaps / optimum_floor(problem) + 1e-15).all()


def test_differences_are_signed_and_beat_sensitivity_sampling():
    x = np.random.default_rng(5).standard_normal(2000)
    summaries = {how: [cb.build(x, how, size=64, seed=s) for s in range(20)] for how in ("differences", "sensitivity")}
    errors = {how: np.mean([cb.certify(x, s, adversary="scan").upper for s in each]) for how, each in summaries.items()}
    assert errors["differences"] < 0.7 * errors["sensitivity"]
    assert any(summary.signed for summary in summaries["differences"])


@given(points=small_inputs(), k=st.integers(1, 3), stretch=st.sampled_from([0.1, 0.5, 4]))
def test_every_layer_is_an_l_infinity_coreset(points, k, stretch):
    distances, peeled = distances_to_queries(points.coords, k)[::6], 0.0
    for shell in shells(points, k, stretch):
        peeled += np.minimum(shell.masses, shell.thickness).sum()
        # The worst layer takes the point of each cell that is nearest to the query.
        nearest = np.full((len(shell.masses), len(distances)), np.inf)
        np.minimum.at(nearest, shell.cells, distances.T[shell.rows])
        for depth in {0.0, min(shell.thickness, shell.masses.max())} if shell.thickness else ():
            left = shell.masses >= depth
            farthest = distances[:, shell.rows[left[shell.cells]]].max(axis=1)
            assert (farthest <= (1 + stretch) * nearest[left].max(axis=0)).all()
    assert points.total * (1 - 1e-9) <= peeled <= points.total * (1 + 1e-13)


@pytest.mark.parametrize(("d", "k", "z"), [(1, 1, 1), (1, 3, 2), (2, 2, 1)])
def test_peeling_totals_grow_with_the_logarithm_of_n(d, k, z):
    points = cb.Points(np.random.default_rng(6).standard_normal((50_000, d)))
    layer, stretch = (2, 0) if d == k == 1 else (max(len(shell.masses) for shell in shells(points, k, 0.5)), 0.5)
    total = cb.sensitivities(points, "peeling", k=k, z=z).sum()
    assert total <= layer * (1 + stretch) ** z * (1 + math.log(points.n)) < points.n / 2


def test_peeling_the_line_by_hand():
    assert cb.sensitivities([3, 0, 1, 9, 4], "peeling") == pytest.approx([1 / 3, 1, 1 / 2, 1, 1 / 2])
