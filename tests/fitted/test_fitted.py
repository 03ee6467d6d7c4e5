from fractions import Fraction

import numba
import numpy as np
import pytest
from awkward import SHAPES, awkward_input, costs, worst_found
from hypothesis import given, settings
from hypothesis import strategies as st

import corebound as cb
from corebound.algorithms._cells import Partition
from corebound.algorithms.fitted import training
from corebound.algorithms.fitted.costs import Costs
from corebound.algorithms.fitted.objective import Objective
from corebound.algorithms.fitted.opponent import Pool, Target
from corebound.errors import UnprovedError
from corebound.harness.instances import INSTANCES

seeds, shapes = st.integers(0, 2**32), st.sampled_from(SHAPES)


def gaussian(n, d):
    return cb.Points(np.random.default_rng(d).standard_normal((n, d)))


def worst(points, summary, k=1, z=1):
    return worst_found(points, summary, k, z, np.random.default_rng(0))


def same(one, other):
    return np.array_equal(one.coords, other.coords) and np.array_equal(one.weights, other.weights)


@given(seeds, shapes, st.integers(1, 4), st.integers(1, 40), st.sampled_from([1, 2, 3]))
def test_cells_hold_each_point_once_and_know_their_figures(seed, shape, d, count, z):
    points = awkward_input(np.random.default_rng(seed), shape, 60, d)
    partition = Partition(points, z)
    cells = partition.grown(count)
    assert len(cells) == min(count, points.distinct().n)
    groups = [partition.rows[start:stop] for start, stop in cells.spans]
    assert sorted(np.concatenate(groups)) == list(range(points.n))
    means = [np.average(points.coords[rows], axis=0, weights=points.weights[rows]) for rows in groups]
    spreads = [cb.cost(points.take(rows), mean[None], z) for rows, mean in zip(groups, means, strict=True)]
    assert np.allclose(partition.frame.outward(cells.means), means)
    assert np.allclose(cells.costs * points.total / partition.frame.scale**z, spreads)
    blocks = partition.blocks(4)
    assert max(map(len, blocks)) <= 4
    assert sum(len(partition.grown(50).within(block)) for block in blocks) == len(partition.grown(50))


@pytest.mark.parametrize("far", [-300.0, 300.0])
def test_one_cut_gives_a_far_outlier_its_own_cell(far):
    coords = np.random.default_rng(0).standard_normal((2000, 2))
    coords[0] = far, 0
    assert sorted(np.diff(Partition(cb.Points(coords), 2).grown(2).spans).ravel()) == [1, 1999]


def test_centroids_of_two_groups_by_hand():
    points = cb.Points([[0, 0], [3, 0], [100, 0], [100, 4]], [2, 1, 1, 1])
    summary = cb.build(points, "centroids", size=2).distinct()
    assert np.allclose(summary.coords, [[1, 0], [100, 2]]) and np.allclose(summary.weights, [3, 2])


def test_refitting_centroids_lowers_their_error():
    points = gaussian(2000, 2)
    plain, refitted = (cb.build(points, "centroids", size=100, refit=refit) for refit in (False, True))
    assert not refitted.signed and refitted.total == pytest.approx(points.total, rel=1e-13)
    assert worst(points, refitted) < worst(points, plain) / 2


@pytest.mark.parametrize(("k", "z"), [(1, 1), (3, 1), (2, 2), (1, 2.5)])
def test_the_objective_has_the_gradient_that_it_reports(k, z):
    rng = np.random.default_rng(k)
    points, queries = cb.Points(rng.standard_normal((50, 3)), rng.random(50)), rng.standard_normal((30, k, 3))
    full = Costs(np.array(points.coords), np.array(points.weights), z)
    assert np.allclose(full.at(queries), costs(points, queries, z).astype(float))
    target, start = Target(full, full, full, k, 0.0, None), Costs(rng.standard_normal((7, 3)), rng.uniform(2, 5, 7), z)
    objective = Objective(target, Pool.priced(target, queries), start, rng.random(7), 2)
    place, step = rng.standard_normal(28) / 10, rng.standard_normal(28) * 1e-6
    change = (objective(place + step)[0] - objective(place - step)[0]) / 2
    assert objective(place)[1] @ step == pytest.approx(change, rel=1e-3)


@pytest.mark.parametrize(
    ("d", "k", "z", "subset", "gain"),
    [(2, 1, 1, False, 8), (3, 1, 1, True, 8), (20, 1, 1, False, 20), (2, 2, 1, False, 2), (2, 3, 2, False, 1.3)],
)
def test_fitted_beats_centroids_under_an_independent_search(d, k, z, subset, gain):
    points = gaussian(1500, d)
    summary = cb.build(points, "fitted", k, z, size=40, subset=subset)
    assert summary.n == 40 and summary.weights.min() > 0 and summary.total == pytest.approx(points.total, rel=1e-13)
    assert gain * worst(points, summary, k, z) < worst(points, cb.build(points, "centroids", k, z, size=40), k, z)


@settings(max_examples=settings().max_examples // 2)
@given(
    seeds,
    shapes,
    st.sampled_from([1, 2, 13]),
    st.integers(1, 3),
    st.sampled_from([1, 2, 7]),
    st.integers(1, 12),
    st.booleans(),
)
def test_awkward_inputs_keep_the_promises(seed, shape, d, k, z, size, subset):
    points = awkward_input(np.random.default_rng(seed), shape, 40, d)
    summary = cb.build(points, "fitted", k, z, size=size, subset=subset)
    assert summary.n <= size and not summary.signed and summary.total == pytest.approx(points.total, rel=1e-9)
    assert not subset or np.array_equal(points.coords[summary.rows], summary.coords)


def test_blocks_give_one_summary_at_any_thread_count(monkeypatch):
    points = gaussian(1500, 2)
    together = worst(points, cb.build(points, "fitted", size=64))
    monkeypatch.setattr(training, "_BLOCK", 24)
    summaries = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        summaries.append(cb.build(points, "fitted", size=64))
    assert same(*summaries)
    assert worst(points, summaries[0]) < 3 * together


@given(seeds, shapes, st.integers(1, 6), st.booleans())
def test_one_mean_has_an_exact_summary(seed, shape, d, subset):
    rng = np.random.default_rng(seed)
    points = awkward_input(rng, shape, 300, d)
    summary = cb.build(points, z=2, size=d + 2, subset=subset)
    assert subset or summary.n == 2
    assert worst_found(points, summary, 1, 2, rng, steps=3) < 1e-9


def test_far_from_the_origin_the_exact_summary_is_a_subset():
    points = cb.Points(gaussian(500, 2).coords + 1e12)
    summary = cb.build(points, z=2, eps=1e-9)
    assert summary.n <= 4 and summary.proof.upper <= 1e-9

    def cost(side):
        steps = [[Fraction(x) - 10**12 for x in row] for row in side.coords.tolist()]
        return sum(Fraction(w) * (x * x + y * y) for w, (x, y) in zip(side.weights.tolist(), steps, strict=True))

    assert abs(cost(summary) / cost(points) - 1) <= 1e-9


@pytest.mark.parametrize(("subset", "share"), [(False, 0.8), (True, 0.85)])
def test_on_the_line_two_medians_need_fewer_points_than_buckets(subset, share):
    points = gaussian(20000, 1)
    summary = cb.build(points, "fitted", k=2, eps=3e-4, subset=subset)
    assert worst(points, summary, 2) <= summary.proof.upper <= 3e-4
    assert summary.n <= share * cb.build(points, "buckets", k=2, eps=3e-4).n


def test_on_the_line_widely_ranging_data_keep_their_digits():
    points = INSTANCES.create("geometric_intervals", intervals=40, cells=16).make(0)
    fitted, buckets = (cb.build(points, method, k=2, eps=2e-3) for method in ("fitted", "buckets"))
    assert fitted.n <= buckets.n < points.n


def test_an_error_in_the_plane_comes_with_its_proof():
    points = awkward_input(np.random.default_rng(0), "heavy", 2000, 2)
    summary = cb.build(points, eps=0.01)
    assert summary.n < 30
    assert worst(points, summary) <= summary.proof.upper <= 0.01


def test_a_fit_that_cannot_finish_in_time_says_so():
    with pytest.raises(UnprovedError, match="size="):
        cb.build(gaussian(5000, 2), "fitted", eps=1e-4, time_limit=0)


@pytest.mark.parametrize(
    ("d", "k", "size", "choice"),
    [(1, 1, 9, "minimum_link"), (1, 2, 9, "fitted"), (1, 7, 9, "buckets"), (2, 2, 9, "fitted"), (2, 9, 9, "support")],
)
def test_auto_is_the_documented_choice(d, k, size, choice):
    points = gaussian(200, d)
    assert same(cb.build(points, k=k, size=size), cb.build(points, choice, k=k, size=size))


@pytest.mark.parametrize("subset", [False, True])
@pytest.mark.parametrize(("k", "size"), [(1, 1), (3, 1), (3, 2)])
def test_the_default_has_a_summary_of_any_size_on_the_line(k, size, subset):
    assert cb.build([0, 0, 1, 1, 4], k=k, size=size, subset=subset).n <= size


def test_centroids_that_lose_their_weight_leave_no_rows():
    points = cb.Points([0, 1, 2, 3, 4, 5], [1e16, 1, 1, 1, 1, 1e16])
    summary = cb.build(points, "centroids", size=4, refit=True)
    assert summary.n < 4 and summary.rows is None
