import sys
import threading
import tracemalloc

import numba
import numpy as np
import pytest
import rich.status
from awkward import PLACINGS, SHAPES, awkward_input, errors
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from soft_minimum import soft_attack

import corebound as cb
from corebound.algorithms._energy import Blurred, best_places, best_weights, field
from corebound.algorithms.support import block
from corebound.api import progress
from corebound.harness.instances import INSTANCES
from corebound.numerics import clock


def gaussian(n, d):
    return cb.Points(np.random.default_rng(d).standard_normal((n, d)))


def attacked(points, summary, k, z):
    return errors(points, summary, soft_attack(points, summary, k, z, starts=4, steps=60)[None], z)[0]


def assert_valid(points, summary, size, subset):
    assert summary.n <= size and summary.weights.min() > 0 and summary.total == pytest.approx(points.total, rel=1e-9)
    if subset:
        assert np.array_equal(points.coords[summary.rows], summary.coords) and len(set(summary.rows)) == summary.n


def test_the_field_is_the_blurred_distance_and_its_gradient():
    rng = np.random.default_rng(0)
    one, other = (Blurred(rng.standard_normal((n, 3)), rng.dirichlet(np.ones(n)), rng.random(n)) for n in (9, 5000))

    def slow(coords):
        return np.sqrt(cdist(coords, other.coords) ** 2 + one.blurs[:, None] + other.blurs) @ other.weights

    sums, slopes = field(one.duals(), other.rows(), other.weights)
    assert np.allclose(sums, slow(one.coords), rtol=1e-5)
    assert np.allclose(
        slopes.T, [(slow(one.coords + 1e-6 * axis) - slow(one.coords)) / 1e-6 for axis in np.eye(3)], atol=1e-4
    )


def test_places_and_weights_that_match_the_target_are_found_again():
    rng = np.random.default_rng(1)
    target = Blurred(rng.standard_normal((12, 4)), rng.dirichlet(np.full(12, 5)), np.full(12, 0.1))
    start = target._replace(coords=target.coords + 0.1 * rng.standard_normal((12, 4)))
    assert np.allclose(best_places(start, target, np.inf), target.coords, atol=0.01)
    distances = cdist(target.coords, target.coords)
    assert np.allclose(
        best_weights(distances, distances @ target.weights, np.full(12, 1 / 12), 0.0), target.weights, atol=1e-4
    )


@pytest.mark.parametrize(("z", "subset", "gain"), [(2, False, 2), (1, False, 2), (2, True, 1.5)])
def test_support_beats_the_baselines_under_an_independent_attack(z, subset, gain):
    points = gaussian(3000, 12)
    ours = attacked(points, cb.build(points, "support", k=5, z=z, size=150, subset=subset), 5, z)
    for name in ("uniform", "streamkm", "centroids"):
        assert gain * ours < attacked(points, cb.build(points, name, 5, z, 150), 5, z)


@given(
    st.integers(0, 2**32),
    st.sampled_from(SHAPES),
    st.sampled_from([1, 2, 13, 200]),
    st.sampled_from([1, 2, 7]),
    st.sampled_from([1, 2, 3, 12, 60]),
    st.sampled_from(PLACINGS),
    st.booleans(),
)
def test_awkward_inputs_keep_the_promises(seed, shape, d, z, size, placing, subset):
    points = awkward_input(np.random.default_rng(seed), shape, 120, d)
    points = cb.Points(points.coords * placing[0] + placing[1], points.weights)
    assert_valid(points, cb.build(points, "support", 3, z, size, subset=subset), size, subset)


@pytest.mark.parametrize("n", [500, 20_000])
def test_mass_and_mean_are_kept_and_the_variance_nearly(n):
    points = awkward_input(np.random.default_rng(3), "clusters", n, 5)
    summary = cb.build(points, "support", 4, 2, size=60)
    assert np.allclose(summary.weights @ summary.coords, points.weights @ points.coords, rtol=1e-9, atol=0)
    assert errors(points, summary, np.random.default_rng(0).standard_normal((20, 1, 5)), 2).max() < 1e-5


def test_a_far_outlier_does_not_cost_the_bulk_its_accuracy():
    points = gaussian(2000, 4)
    spoiled = cb.Points(np.vstack([points.coords, np.full(4, 1e9)]))
    summary = cb.build(spoiled, "support", 4, 2, size=101)
    bulk = summary.take(np.flatnonzero(summary.coords[:, 0] < 100))
    assert bulk.n == 100 and bulk.total == pytest.approx(2000)
    assert attacked(points, bulk, 3, 2) < 1.5 * attacked(points, cb.build(points, "support", 3, 2, size=100), 3, 2)


@pytest.mark.parametrize("subset", [False, True])
def test_blocks_give_one_summary_at_any_thread_count(subset, monkeypatch):
    summaries = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        summaries.append(cb.build(gaussian(5000, 3), "support", size=64, subset=subset, block=16))
    assert np.array_equal(*(each.coords for each in summaries)) and np.array_equal(
        *(each.weights for each in summaries)
    )


@pytest.mark.filterwarnings("ignore:time_limit")
@pytest.mark.parametrize(
    ("method", "options"),
    [("support", {}), ("support", {"subset": True}), ("fitted", {}), ("fitted", {"subset": True}), ("centroids", {})],
)
def test_a_build_that_runs_out_of_time_anywhere_stops_there_with_a_valid_summary(method, options, monkeypatch):
    points, ticks = gaussian(2000, 3), []
    monkeypatch.setattr(clock, "now", lambda: ticks.append(0) or len(ticks))  # A second passes with each look.
    cb.build(points, method, size=30, time_limit=1e9, **options)
    whole = len(ticks)
    for limit in (0, 3, whole // 8, whole // 4, whole // 2, 3 * whole // 4):
        ticks.clear()
        summary = cb.build(points, method, size=30, time_limit=limit, **options)
        assert_valid(points, summary, 30, "subset" in options)
        assert summary.n > 25 and len(ticks) < limit + max(whole / 5, 8)
        assert errors(points, summary, points.coords[:9, None], 1).max() < 0.4


@pytest.mark.parametrize("k", [2, 5])
def test_a_wide_array_needs_a_few_times_its_memory(k):
    points = gaussian(40, 60_000)
    cb.build(gaussian(40, 60), k=k, size=10)  # Compiles.
    tracemalloc.start()
    try:
        assert cb.build(points, k=k, size=10).n == 10
        assert tracemalloc.get_traced_memory()[1] < 8 * points.coords.nbytes
    finally:
        tracemalloc.stop()


def test_a_slow_build_shows_its_stage_on_a_terminal_only(monkeypatch, capsys):
    shown = threading.Event()
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(rich.status.Status, "start", lambda status: lines.append(status.status) or shown.set())
    lines = []
    cb.build(gaussian(500, 2), "support", size=20, block=10)
    assert not lines and not capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress.progress("building") as report:
        report("1 of 2 blocks")
        assert shown.wait(60)
    assert lines[0].__rich__().startswith("building: 1 of 2 blocks after ")


@pytest.mark.parametrize("size", [40, 216, 1200])
def test_a_product_of_sets_is_served_better_than_by_a_sample(size):
    points = INSTANCES.create("one_hot_blocks", k=6, blocks=5).make(0)
    ours, sample = (attacked(points, cb.build(points, name, 6, 2, size), 6, 2) for name in ("support", "uniform"))
    assert ours < sample


@pytest.mark.parametrize(("d", "size"), [(50, 200), (300, 100)])
def test_a_flat_spectrum_is_served_better_than_by_a_sample(d, size):
    points = gaussian(1500, d)
    ours, sample = (attacked(points, cb.build(points, name, 8, 2, size), 8, 2) for name in ("support", "uniform"))
    assert 1.2 * ours < sample


def test_a_light_point_that_strays_in_the_fit_is_held_near_the_data(monkeypatch):
    def strayed(start, target, deadline):
        places = best_places(start, target, deadline)
        places[np.argmin(start.weights)] += 100
        return places

    monkeypatch.setattr(block, "best_places", strayed)
    coords = np.random.default_rng(0).random((3000, 5))
    assert np.abs(cb.build(coords, "support", k=3, z=3, size=60).coords - 0.5).max() < 1.5


def test_a_curve_is_served_as_well_as_by_centroids():
    rng = np.random.default_rng(0)
    points = cb.Points(np.sin(6 * rng.random((4000, 1)) * np.arange(1, 6) / 2) + rng.normal(0, 0.01, (4000, 5)))
    ours, means = (
        cb.certify(points, cb.build(points, name, 3, 2, 150), adversary="gradient").lower
        for name in ("support", "centroids")
    )
    assert ours < 1.1 * means
