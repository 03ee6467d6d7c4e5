"""The bound in which each summary point cancels its group, against costs that are priced point by point."""

import numpy as np
import pytest
from awkward import costs, errors, pairs, worst_found
from hypothesis import given
from hypothesis import strategies as st

import corebound as cb
from corebound.adversaries._scaled_pair import Scene
from corebound.adversaries.branch_and_bound.two_centres.groups import _sums, group_bounds, groups_of
from corebound.adversaries.branch_and_bound.two_centres.search import PairSearch
from corebound.problem import Problem

# An input's offsets from one summary point, in steps; their weights; and the weight of that point.
FLAWS = {
    "spread": ([-1, 1], [1, 1], 2),
    "moved": ([1], [1], 1),
    "lopsided": ([-1, 3], [3, 1], 4),
    "stray": ([-0.05, 1, 8], [20, 1, 1e-4], 21),
    "lighter": ([0], [2], 1),
    "heavier": ([0], [1], 2),
}
flaws = pytest.mark.parametrize(("flaw", "z"), [(flaw, z) for flaw in FLAWS for z in (1.0, 2.0)])


def flawed(flaw, rng):
    """A summary with one flaw, so that no term's slack can hide the absence of another."""
    places, step = rng.standard_normal((3, 2)), rng.standard_normal(2) * 10 ** rng.uniform(-2, -0.7)
    steps, weights, weight = FLAWS[flaw]
    points = cb.Points([*(places[0] + np.outer(steps, step)), *places[1:]], [*weights, 1, 1])
    return points, cb.Points(places, [weight, 1, 1])


def staged(points, summary, z, rng, count):
    """The scene, both sets in its units, random boxes, and moves within each, many of them to a corner."""
    scene = Scene(Problem(points, 2, z), summary)
    points, summary = (cb.Points(cloud.axes.T, cloud.weights) for cloud in (scene.input, scene.summary))
    spread, places = np.ptp(points.coords, axis=0).max(), np.vstack([points.coords, summary.coords])
    centres = places[rng.integers(len(places), size=(count, 2))]
    centres = centres + spread * rng.standard_normal(centres.shape) * rng.choice([0, 0.03, 0.3, 1, 5], (count, 2, 1))
    halves = spread * 10 ** rng.uniform(-2.5, 0, (count, 1, 1)) * rng.choice([0, 1, 1], centres.shape)
    moves = np.clip(2 * rng.standard_normal((30, *centres.shape)), -1, 1) * halves
    return scene, points, summary, centres, halves, moves


def bounds_and_errors(pair, z, rng, count, halving):
    scene, points, summary, centres, halves, moves = staged(*pair, z, rng, count)
    with np.errstate(all="ignore"):
        found = np.fmax.reduce([errors(points, summary, centres + move, z) for move in moves])
    groups = groups_of(scene)
    uppers = group_bounds(groups, z, centres, halves, 0.0, scene.fuzz)
    if halving:  # A level a little under a box's own bound has it halved.
        boxes = zip(centres[:, None], halves[:, None], uppers.clip(max=1e9) * rng.uniform(0.5, 1, count), strict=True)
        uppers = np.concatenate([group_bounds(groups, z, *box, scene.fuzz) for box in boxes])
    return uppers, found


@given(pairs((2,), 8), st.sampled_from([1.0, 2.0]), st.booleans())
def test_no_query_in_a_box_beats_its_bound(pair, z, halving):
    uppers, found = bounds_and_errors(pair, z, np.random.default_rng(0), 40, halving)
    assert not (found > uppers).any() and not np.isnan(uppers).any()


@flaws
def test_one_flaw_is_bounded_closely(flaw, z):
    rng = np.random.default_rng(0)
    uppers, found = np.hstack([bounds_and_errors(flawed(flaw, rng), z, rng, 1000, turn % 2) for turn in range(8)])
    assert 0.95 < (found / uppers).max() <= 1


@flaws
def test_the_plane_encloses_the_difference_and_the_floor_lies_under_the_cost(flaw, z):
    rng = np.random.default_rng(1)
    for _ in range(8):
        scene, points, summary, centres, halves, moves = staged(*flawed(flaw, rng), z, rng, 600)
        groups, reaches = groups_of(scene), np.linalg.norm(halves, axis=2)
        offsets = np.ascontiguousarray(groups.places - centres[..., None])
        aparts = np.linalg.norm(centres[:, 0] - centres[:, 1], axis=1) + reaches.sum(axis=1)
        sums = [
            _sums(groups, z, rows, *both, apart) for rows, both, apart in zip(offsets, reaches, aparts, strict=True)
        ]
        middle, slopes, over, under, floor, magnitude = map(np.array, zip(*sums, strict=True))
        noise = scene.fuzz * magnitude
        for move in moves:
            full, ours = (costs(each, centres + move, z) for each in (points, summary))
            residual = ours - full - middle + (slopes * move.reshape(-1, 4)).sum(axis=1)
            assert (-under - noise <= residual).all() and (residual <= over + noise).all()
            assert (floor - noise <= full).all()


def test_a_bisector_halfway_to_a_light_point_attains_the_bound_by_the_variance():
    points = cb.Points([[-0.01, 0], [1, 0], [8, 0]], [100, 1, 1e-6])
    scene = Scene(Problem(points, 2, 2.0), cb.Points([[0, 0]], [points.total]))
    groups, query = groups_of(scene), scene.frame.inward(np.array([[0.0, 0], [1, 0]]))
    over = _sums(groups, 2.0, np.ascontiguousarray(groups.places - query[..., None]), 0.0, 0.0, query[1, 0])[2]
    gained = scene.input.weights[1] * query[1, 0] ** 2
    assert gained <= over <= 1.02 * gained


def test_centroids_close_with_few_corners(monkeypatch):
    rng, refined, counts = np.random.default_rng(0), PairSearch.refined, []
    monkeypatch.setattr(PairSearch, "refined", lambda *given: counts.append(len(given[1].centres)) or refined(*given))
    points = cb.Points(rng.standard_normal((2000, 2)))
    summary = cb.build(points, "centroids", size=100)
    proof = cb.certify(points, summary, 2, 1, "branch_and_bound", gap=1)
    assert worst_found(points, summary, 2, 1, rng) <= proof.upper <= 2 * proof.lower
    assert sum(counts) < 10_000
