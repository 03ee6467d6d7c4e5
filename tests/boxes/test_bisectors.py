"""Two centres with z=2, where a cell of bisectors stands for all the queries that have one of them."""

import numpy as np
import pytest
from awkward import errors, pairs, worst_found
from hypothesis import given
from hypothesis import strategies as st

import corebound as cb
from corebound.adversaries._scaled_pair import Scene
from corebound.adversaries.branch_and_bound.bisectors.cells import all_bisectors, moments_of, roundings_in
from corebound.adversaries.branch_and_bound.bisectors.search import judge
from corebound.adversaries.branch_and_bound.bisectors.steering import worst_queries
from corebound.adversaries.branch_and_bound.tree import forest_of
from corebound.problem import Problem


def staged(pair):
    scene = Scene(Problem(pair[0], 2, 2.0), pair[1])
    return scene, *(cb.Points(each.axes.T, each.weights) for each in (scene.input, scene.summary))


@given(pairs((1, 2, 2, 3), 10), st.sampled_from([0.0, 0.01]))
def test_the_worst_query_on_any_bisector_in_a_cell_keeps_its_bound(pair, level):
    (scene, points, summary), rng, count = staged(pair), np.random.default_rng(0), 60
    moments, normals = moments_of(scene), rng.standard_normal((count, points.d))
    places = np.vstack([points.coords, summary.coords]) - scene.origin
    centres = np.c_[normals, (normals * places[rng.integers(len(places), size=count)]).sum(axis=1)]
    halves = 10 ** rng.uniform(-4, -0.5, (count, 1)) * rng.choice([0, 1, 1], centres.shape)
    uppers = judge(forest_of(scene, 2, 3), scene.origin, moments, centres, halves, level, roundings_in(scene))[0]
    for planes in centres + halves * np.clip(2 * rng.standard_normal((10, *centres.shape)), -1, 1):
        sums = [
            np.abs(planes[:, :-1] @ (each.coords - scene.origin).T - planes[:, -1:])
            @ np.maximum(sign * each.weights, 0)
            for each, sign in ((points, 1), (summary, 1), (summary, -1))
        ]
        queries = worst_queries(scene, moments, planes, np.transpose(sums))[0]
        assert (errors(points, summary, queries, 2) <= uppers).all()


@given(pairs((1, 2, 3), 10))
def test_the_first_cells_hold_every_bisector_that_meets_either_set(pair):
    (scene, points, summary), rng = staged(pair), np.random.default_rng(0)
    places = np.vstack([points.coords, summary.coords]) - scene.origin
    planes = np.c_[normals := rng.standard_normal(places.shape), (normals * places).sum(axis=1)]
    planes /= np.take_along_axis(normals, np.abs(normals).argmax(axis=1)[:, None], 1)
    cells = all_bisectors(scene)
    assert (np.abs(planes - cells.centres) <= cells.halves).all(axis=2).any(axis=0).all()


@pytest.mark.parametrize(("d", "size"), [(2, 200), (3, 12)])
def test_centroids_close_on_heavy_tails(d, size):
    rng = np.random.default_rng(0)
    points = cb.Points(rng.standard_t(2, (2000, d)))
    summary = cb.build(points, "centroids", size=size)
    proof = cb.certify(points, summary, 2, 2, "branch_and_bound")
    assert worst_found(points, summary, 2, 2, rng) <= proof.upper <= 1.01 * proof.lower


def test_an_outlier_that_drowns_the_moments_still_closes():
    rng = np.random.default_rng(0)
    points = cb.Points([*rng.standard_normal((30, 2)), [1e9, 0]])
    summary = points.take([0, 1, 2, 3, 4, 30], [6, 6, 6, 6, 6, 1])
    proof = cb.certify(points, summary, 2, 2, "branch_and_bound", gap=0.1)
    assert worst_found(points, summary, 2, 2, rng) <= proof.upper <= 1.1 * proof.lower
