import itertools
import math

import numba
import numpy as np
import pytest
from awkward import SHAPES, awkward_input
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import chisquare

import corebound as cb
from corebound.problem import Problem
from corebound.solvers.floor import exact, optimum_floor, radius_floor
from corebound.solvers.seeding import assign, seed_centres


@pytest.mark.parametrize(("n", "d", "k"), [(1, 1, 1), (700, 2, 9), (33, 7, 40), (90, 301, 5), (500, 1, 1100)])
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_assign_finds_the_nearest_centre(n, d, k, scale):
    rng = np.random.default_rng(d)
    coords, centres = rng.standard_normal((n, d)), rng.standard_normal((k, d))
    labels, distances = assign(coords * scale, centres * scale)
    table = cdist(coords, centres)
    assert (labels == table.argmin(axis=1)).all()
    assert distances / scale == pytest.approx(table.min(axis=1), rel=1e-8)


def test_seeding_draws_by_weight_times_distance_to_the_power():
    points = cb.Points([[0, 0], [1, 0], [3, 1], [3.5, 0]], [1, 2, 1, 3])
    powers, rng = cdist(points.coords, points.coords) ** 1.5, np.random.default_rng(0)
    expected = {}
    for rows in itertools.permutations(range(4), 3):
        masses = [points.weights * (powers[list(rows[:i])].min(axis=0) if i else 1) for i in range(3)]
        expected[rows] = math.prod(mass[row] / mass.sum() for mass, row in zip(masses, rows, strict=True))
    drawn = [tuple(seed_centres(points, 3, 1.5, rng).rows) for _ in range(3000)]
    assert chisquare([drawn.count(rows) for rows in expected], [3000 * p for p in expected.values()]).pvalue > 1e-3


def test_seeding_labels_every_point_and_stops_at_the_distinct_ones():
    coords = np.random.default_rng(0).integers(5, size=(400, 2)).astype(float)
    for k in (7, 40):
        rows, labels, distances = seed_centres(cb.Points(coords), k, 2, np.random.default_rng(1))
        assert len(np.unique(coords[rows], axis=0)) == len(rows) == min(k, 25)
        assert distances == pytest.approx(cdist(coords, coords[rows]).min(axis=1))
        assert distances == pytest.approx(np.linalg.norm(coords - coords[rows][labels], axis=1))


@pytest.mark.parametrize("z", [1, 1.5, 2, 5])
@pytest.mark.parametrize("shape", SHAPES)
def test_one_centre_is_solved_to_the_optimum(shape, z):
    points = awkward_input(np.random.default_rng(2), shape, 60, 3)
    solution = cb.solve(points, z=z)

    def cost(centre):
        return points.weights @ np.linalg.norm(points.coords - centre, axis=1) ** z

    assert solution.cost == pytest.approx(cost(solution.centres[0]))
    assert solution.cost <= minimize(cost, solution.centres[0] + 0.01, method="Nelder-Mead").fun * (1 + 1e-7)


def test_a_median_on_a_heavy_point_is_exact():
    assert cb.solve(cb.Points([[0.1, 0.2], [1, 0], [0, 5]], [2, 1, 1])).centres.tolist() == [[0.1, 0.2]]


@pytest.mark.parametrize(
    ("n", "z", "scale", "offset"), [(600, 1, 1e-100, 0), (600, 2, 1, 1e9), (600, 3, 1e90, 0), (30_000, 1, 1, 0)]
)
def test_solve_recovers_planted_clusters(n, z, scale, offset):
    rng = np.random.default_rng(3)
    planted = 12.0 * np.array(list(itertools.product(range(4), repeat=2)))
    points = cb.Points((planted[rng.integers(16, size=n)] + rng.standard_normal((n, 2))) * scale + offset)
    assert cb.solve(points, k=16, z=z).cost <= cb.cost(points, planted * scale + offset, z)


def test_solve_on_the_line_and_with_spare_centres():
    solution = cb.solve([0, 1, 2, 10, 14], k=2, z=2)
    assert (solution.centres.tolist(), solution.cost) == ([[1], [12]], 10)
    spare = cb.solve(cb.Points([[1, 2], [1, 2], [3, 4], [9e99, 0]], [1, 1, 1, 0]), k=5)
    assert (spare.centres.shape, spare.cost) == ((5, 2), 0)


def test_solve_refuses_signed_weights():
    with pytest.raises(cb.UnsupportedError, match="row 1"):
        cb.solve(cb.Points([0, 1, 2], [1, -1, 1]))


def test_threads_do_not_change_a_solution(monkeypatch):
    points, solutions = cb.Points(np.random.default_rng(4).standard_normal((200_000, 4))), []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        solutions.append((cb.solve(points, z=1.5).centres, *assign(points.coords, points.coords[:90])))
        monkeypatch.undo()
    assert all(map(np.array_equal, *solutions))


def best_partition(points, k):
    """The exact k-means optimum."""
    labels = np.array(list(itertools.product(range(k), repeat=points.n)))
    members = (labels[:, None] == np.arange(k)[:, None]) * points.weights
    pairs = np.einsum("aci,ij,acj->ac", members, cdist(points.coords, points.coords, "sqeuclidean"), members)
    return (pairs / np.maximum(2 * members.sum(axis=2), 1e-300)).sum(axis=1).min()


@given(st.integers(0, 2**32), st.sampled_from(SHAPES), st.integers(1, 3), st.integers(1, 4))
def test_the_floor_is_just_under_the_exact_optimum(seed, shape, k, d):
    points = awkward_input(np.random.default_rng(seed), shape, 7, d)
    optimum = best_partition(points, k)
    assert optimum / 10 < optimum_floor(Problem(points, k, 2)) <= optimum


@given(
    st.integers(0, 2**32),
    st.sampled_from(SHAPES),
    st.sampled_from([1, 2, 5]),
    st.sampled_from([1, 1.5, 2, 3]),
    st.sampled_from([1e-100, 1, 1e90]),
)
def test_the_floor_is_positive_and_under_a_solution(seed, shape, k, z, scale):
    plain = awkward_input(np.random.default_rng(seed), shape, 400, 1 + seed % 4)
    points = cb.Points(plain.coords * scale, plain.weights)
    assert 0 < optimum_floor(Problem(points, k, z)) <= cb.solve(points, k, z).cost


@pytest.mark.parametrize("z", [2, 3, 4, 32])
def test_the_floor_is_tight_on_two_points_and_never_rounds_past_it(z):
    rng = np.random.default_rng(5)
    for half, weight in rng.uniform(0.5, 2, (20, 2)):
        problem = Problem(cb.Points([-half, half], [weight, weight]), 1, z)
        assert 0.95 * half < radius_floor(problem) < half


def test_the_floor_counts_no_point_twice():
    # Two heavy points make nearly all of the optimum, and each group that held both would prove that much.
    points = cb.Points([-1, 1, *np.linspace(-1e-3, 1e-3, 198)], [1e6, 1e6] + [1] * 198)
    assert 0.9 * 2e6 < optimum_floor(Problem(points, 1, 2)) < 2e6 + 1


def test_the_floor_stays_close_on_a_large_input():
    points = cb.Points(np.random.default_rng(6).standard_normal((50_000, 3)))
    assert 0.9 < optimum_floor(Problem(points, 1, 2)) / cb.solve(points, 1, 2).cost < 1
    assert 0.4 < optimum_floor(Problem(points, 5, 1)) / cb.solve(points, 5, 1).cost < 1


@pytest.mark.parametrize("weight", [1e-16, 1, 1e16])
@pytest.mark.parametrize("step", [1e-100, 1])
def test_one_extra_point_among_ties_gives_a_positive_floor(step, weight):
    coords = np.tile([[0, 0], [5, 5], [1e100, 0]], (3000, 1))
    assert optimum_floor(Problem(cb.Points(coords), 3, 1)) == 0
    points = cb.Points([*coords, [0, step]], [1] * 9000 + [weight])
    assert 0 < optimum_floor(Problem(points, 3, 1)) <= min(weight, 3000) * step


def test_the_tight_floor_holds_from_the_far_end_of_a_long_slope(monkeypatch):
    monkeypatch.setattr(exact, "best_centres", lambda *_: np.array([[0.495]]))  # In units of 2.
    assert 0.99 < optimum_floor(Problem(cb.Points([0, 1], [1.1, 1]), 1, 1)) <= 1
