"""No k centres may cost less than a floor, whatever its search came up with."""

import math
from fractions import Fraction

import numpy as np
import pytest
from awkward import SHAPES, awkward_input
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import corebound as cb
from corebound.harness.cli import main
from corebound.problem import Problem
from corebound.solvers.floor import best_floor, boxes, pairs, spectra
from corebound.solvers.floor.boxes import Limits, Terms, least_sum
from corebound.solvers.floor.corners import KEPT, corners_of
from corebound.solvers.floor.located import QUICK

seeds = st.integers(0, 2**32)
exact = np.vectorize(Fraction, otypes=[object])


def values(terms, centres):
    """Each term at each centre, from the definition."""
    table = terms.masses * cdist(centres, terms.coords) ** terms.z
    for term, place in enumerate(terms.coords):
        for mass, variance, *offset in terms.pieces[terms.starts[term] : terms.starts[term + 1]]:
            lifted = np.sqrt(((place + offset - centres) ** 2).sum(axis=1) + variance)
            table[:, term] -= mass * (lifted - np.linalg.norm(place - centres, axis=1))
    return table


def random_terms(rng, n, d, z):
    coords, masses = rng.uniform(-1, 1, (n, d)), rng.random(n) * 10.0 ** rng.integers(-3, 1)
    if z != 1:
        return Terms.plain(coords, masses, z)
    starts = np.append(0, np.cumsum(rng.integers(0, 4, n)))
    count, reach = starts[-1], 10 ** rng.uniform(-2, 0)
    variances = reach**2 * rng.random(count) * rng.integers(0, 2, count)
    pieces = np.column_stack([rng.random(count), variances, reach * rng.normal(size=(count, d))])
    return Terms(coords, masses, z, starts, pieces)


@pytest.mark.parametrize("z", [1, 2, 3.5])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_one_box_bounds_what_any_centre_in_it_collects(d, z):
    """With one term and a high bid the bound is its plane, so a missing remainder shows."""
    rng = np.random.default_rng(d)
    for trial in range(150 if z == 1 else 20):
        terms, middle = random_terms(rng, 1 + trial % 2 * 5, d, z), rng.uniform(-1, 1, d)
        half = 10 ** rng.uniform(-2.5, 0) * rng.random(d) ** rng.integers(0, 4)
        centres = middle + half * np.clip(rng.uniform(-2, 2, (200, d)), -1, 1)
        table = values(terms, centres)
        bids = table[0] + rng.normal(size=len(table[0])) * np.ptp(table, axis=0) + 10 * (trial % 4 == 0)
        least, _ = least_sum(terms, bids, 1, (middle - half, middle + half), Limits(math.inf, 0, 0, math.inf))
        assert least <= bids.sum() - np.maximum(bids - table, 0).sum(axis=1).max()


@pytest.mark.parametrize("z", [1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_boxes_close_in_on_the_best_centre_of_a_fine_grid(seed, z):
    rng = np.random.default_rng(seed)
    terms, grid = random_terms(rng, 30, 2, z), np.mgrid[-1:1:120j, -1:1:120j].reshape(2, -1).T
    table = values(terms, grid)
    bids = np.quantile(table, 0.4, axis=0)
    most, box = np.maximum(bids - table, 0).sum(axis=1).max(), (-np.ones(2), np.ones(2))
    least, _ = least_sum(terms, bids, 3, box, Limits(math.inf, most / 30, 1e8, math.inf))
    assert bids.sum() - 3.2 * most <= least <= bids.sum() - 3 * most


def test_boxes_refuse_what_could_overflow():
    terms, box = Terms.plain(np.zeros((1, 1)), np.ones(1), 2), (-np.ones(1), np.ones(1))
    for bid in (math.nan, 2 * boxes._LARGE):
        assert least_sum(terms, np.array([bid]), 1, box, Limits(math.inf, 0, 1e4, math.inf))[0] == -math.inf


@settings(max_examples=25)
@given(seeds, st.integers(1, 3), st.sampled_from([0, 0.5]))
def test_corners_keep_mass_and_mean_and_add_their_spreads(seed, d, offset):
    rng = np.random.default_rng(seed)
    coords = np.round(rng.uniform(-0.4, 0.4, (30, d)), rng.choice([1, 17])) * (1e-12 if offset else 1) + offset
    weights, levels = rng.random(30), rng.choice([KEPT, -70, -43, -3, -1, 1], 30).astype(np.int16)
    corners = corners_of(coords, weights, levels)
    assert len(np.unique(corners.coords, axis=0)) == len(corners.coords)
    assert corners.weights.sum() <= weights.sum() < corners.weights.sum() * (1 + 1e-12)
    centres = np.vstack([coords, corners.coords, rng.uniform(-1, 1, (20, d))])
    added = cdist(centres, corners.coords) ** 2 @ corners.weights - cdist(centres, coords) ** 2 @ weights
    assert added == pytest.approx(np.full(len(centres), corners.spreads.sum()), rel=1e-9, abs=1e-11)


@pytest.mark.parametrize("place", [0.01, 0.2, 0.5])
def test_the_blur_takes_back_what_corners_add_to_a_distance(place):
    corners = corners_of(np.full((1, 2), place / 2), np.ones(1), np.array([-1], np.int16))
    terms = Terms(corners.coords, corners.weights, 1, np.arange(5), corners.blur())
    grid = np.mgrid[-1:1:81j, -1:1:81j].reshape(2, -1).T
    assert (values(terms, grid).sum(axis=1) <= np.linalg.norm(grid - place / 2, axis=1)).all()


def test_a_lying_eigensolver_is_paid_for(monkeypatch):
    matrix = np.diag([5.0, 3, -1])
    assert 8 <= spectra.top_sum(matrix, 2) <= spectra.top_sum(matrix, 3) < 8 + 1e-9
    for lie in (np.array([-1.0, 2, 5]), np.eye(3)[::-1]), (np.array([-1.0, 3, 5]) / 4, 2 * np.eye(3)[::-1]):
        monkeypatch.setattr(np.linalg, "eigh", lambda _, lie=lie: lie)
        assert spectra.top_sum(matrix, 2) >= 8


def optimum(points, k):
    """For z=2, over all partitions, in exact arithmetic."""
    x, w, n = exact(points.coords), exact(points.weights), points.n
    alone = [Fraction(0)]
    for members in range(1, 2**n):
        rows = [row for row in range(n) if members >> row & 1]
        alone.append(w[rows] @ (x[rows] ** 2).sum(axis=1) - ((w[rows] @ x[rows]) ** 2).sum() / w[rows].sum())
    best = alone
    for _ in range(k - 1):
        best = [min(best[a ^ b] + alone[b] for b in range(a + 1) if a & b == b) for a in range(2**n)]
    return best[-1]


@settings(max_examples=20)
@given(seeds, st.sampled_from(SHAPES), st.sampled_from([2, 3, 4, 9]), st.integers(1, 3), st.sampled_from([0, 1e9]))
def test_every_floor_is_under_the_exact_optimum(seed, shape, d, k, offset):
    plain = awkward_input(np.random.default_rng(seed), shape, 6, d)
    points = cb.Points((plain.coords + offset) / 2**40, plain.weights / 2**10)
    problem, best = Problem(points, k, 2.0), optimum(points, k)
    assert best / 10 < best_floor(problem, checkable=True).cost(problem) <= best
    assert spectra.by_scatter(problem) <= best
    assert spectra.by_relaxation(problem, points.coords[:1], 0, points.n, math.inf)[0] <= best


@pytest.mark.parametrize("z", [1, 2, 3])
def test_the_relaxation_holds_whatever_its_multipliers(monkeypatch, z):
    rng = np.random.default_rng(0)
    points = cb.Points(rng.normal(0, 0.01, (12, 5)) + np.eye(5)[rng.integers(3, size=12)] / 2, rng.random(12))
    problem, cost = Problem(points, 3, z), cb.solve(points, 3, z).cost
    for size in (1e-4, 1e-2, 1):
        monkeypatch.setattr(spectra, "_multipliers", lambda costs, *_, size=size: size * rng.normal(size=costs.shape))
        assert spectra.by_relaxation(problem, points.coords[:1], 0, points.n, math.inf)[0] <= cost


@pytest.mark.parametrize(
    ("n", "spreads", "z", "factor"),
    [
        (20_000, [1, 1], 2, 1.06),
        (20_000, [1, 1], 1, 1.06),
        (500, [1] * 12, 2, 1.25),
        (3000, [9, 9] + [0.1] * 8, 2, 1.1),
    ],
)
def test_a_solution_proves_itself_near_the_optimum(n, spreads, z, factor):
    solution = cb.solve(np.random.default_rng(0).standard_normal((n, len(spreads))) * spreads, 5, z)
    assert solution.floor <= solution.cost <= factor * solution.floor


def test_the_floor_on_a_long_line_is_under_the_exact_solution():
    for z in (1, 2):
        solution = cb.solve(np.random.default_rng(0).lognormal(size=8000), 6, z)
        assert solution.floor <= solution.cost <= 1.03 * solution.floor


def test_labels_cover_rows_of_no_weight_and_few_points_have_no_floor():
    solution = cb.solve(cb.Points([[0, 0], [9, 9], [0, 1], [8, 9]], [1, 0, 1, 2]), k=2, z=2)
    assert solution.centres[solution.labels].tolist() == [[0, 0.5], [8, 9], [0, 0.5], [8, 9]]
    assert 0.49 < solution.floor <= solution.cost == 0.5
    assert cb.solve([[1, 1], [2, 2]], k=2).floor == 0


def test_the_command_tells_the_floor_and_writes_labels(tmp_path, capsys):
    data, labels = tmp_path / "data.csv", tmp_path / "labels.csv"
    data.write_text("x,y\n0,0\n9,9\n0,1\n8,9\n")
    arguments = ["solve", str(data), "-k", "2", "-z", "2", "--labels"]
    assert main([*arguments, str(labels)]) == 0
    assert "at most 1.0" in capsys.readouterr().out
    assert labels.read_text().split() in (["label", *"0101"], ["label", *"1010"])
    assert main([*arguments, str(data)]) == main([*arguments, str(labels), "-o", str(labels)]) == 2
    assert data.read_text().startswith("x,y") and labels.read_text().startswith("label")


def test_far_outliers_do_not_spoil_the_relaxation():
    points = cb.Points(np.random.default_rng(0).standard_t(1.5, (1200, 8)))
    solution = cb.solve(points, 4, 2)
    problem = Problem(cb.Points(points.coords / 2**20), 4, 2.0)
    floor, evidence = spectra.by_relaxation(problem, solution.centres / 2**20, 0, 128, math.inf)
    assert len(evidence["rows"]) > points.n and 0.6 * solution.cost < floor * 2**40 <= solution.cost


def test_a_poor_floor_gets_more_work_and_stands_if_that_runs_out_of_time(monkeypatch):
    def floor(rescue):
        problem = Problem(cb.Points(np.random.default_rng(0).standard_normal((2000, 8))), 10, 2.0)
        return best_floor(problem, effort=QUICK._replace(parts=1, rescue=rescue)).cost(problem), problem

    def late(*_):
        raise TimeoutError

    monkeypatch.setattr(pairs, "radius", lambda *_: (1.9, {}))  # A fair floor is left as it is.
    assert floor(1)[0] == floor(100)[0]
    monkeypatch.setattr(pairs, "radius", lambda *_: (0.5, {}))
    (poor, problem), (rescued, _) = floor(1), floor(100)
    assert 0 < 1.3 * poor < rescued <= cb.solve(problem.points, 10, 2).cost
    monkeypatch.setattr(spectra, "by_relaxation", late)
    assert floor(100)[0] == poor
