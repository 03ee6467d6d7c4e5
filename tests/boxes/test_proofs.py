"""`branch_and_bound` and `grid` as a caller sees them."""

import math

import numpy as np
import pytest
from awkward import SHAPES, awkward_input, awkward_summary, errors, pairs, slanted, worst_found
from hypothesis import given, settings
from hypothesis import strategies as st

import corebound as cb
from corebound.adversaries.branch_and_bound import BranchAndBound
from corebound.adversaries.branch_and_bound.cover import SIDE
from corebound.adversaries.branch_and_bound.search import BoxSearch
from corebound.adversaries.branch_and_bound.taylor.search import HalvingSearch
from corebound.adversaries.branch_and_bound.two_centres.steering import PLAN
from corebound.certificate import Budget
from corebound.harness.cli import main
from corebound.numerics import threads
from corebound.problem import Problem

both = pytest.mark.parametrize("name", ["branch_and_bound", "grid"])


@given(pairs((2, 2, 3), 10), st.sampled_from([1, 1, 1.5, 2, 3]))
def test_one_centre_closes_and_no_search_beats_it(pair, z):
    proof = cb.certify(*pair, 1, z, "branch_and_bound", gap=0.02)
    assert worst_found(*pair, 1, z, np.random.default_rng(0), steps=30) <= proof.upper <= 1.02 * proof.lower


@settings(max_examples=settings().max_examples // 2)
@given(pairs((2,), 10), st.integers(1, 3), st.sampled_from([1.0, 2.0]))
def test_no_hint_can_make_a_bound_false(pair, k, z):
    rng, refine = np.random.default_rng(0), BoxSearch._round

    def scrambled(search):
        hints = search.cover.boxes.hints
        hints[:] = 10 ** rng.uniform(-9, 0, hints.shape)
        hints[:, SIDE] = (
            rng.integers(1, 4, (len(hints), 2)) @ [PLAN, 1] if k == 2 else rng.integers(2 * k, size=len(hints))
        )
        refine(search)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BoxSearch, "_round", scrambled)
        found = BranchAndBound().attack(Problem(pair[0], k, z), pair[1], Budget(work=0.03))
    assert worst_found(*pair, k, z, rng, steps=30) <= found.upper < math.inf


def test_a_tiny_error_closes_though_the_first_box_is_vast():
    rng = np.random.default_rng(0)
    points = awkward_input(rng, "outlier", 40, 2)
    summary = cb.build(points, "centroids", size=10)
    proof = cb.certify(points, summary, 1, 2, "branch_and_bound", time_limit=5)
    assert proof.stopped == "gap" and proof.lower <= cb.certify(points, summary, 1, 2).upper < 1e-5


@both
@given(pairs((1, 2, 2, 3), 10), st.integers(1, 3), st.sampled_from([1, 1, 2, 2.5]), st.sampled_from([0, 0.05, 0.05]))
def test_no_search_beats_an_unfinished_proof(name, pair, k, z, seconds):
    proof = cb.certify(*pair, k, z, name, time_limit=seconds, **{"cells": 2000} if name == "grid" else {})
    assert worst_found(*pair, k, z, np.random.default_rng(0), steps=30) <= proof.upper < math.inf


@both
def test_a_tree_that_the_time_limit_cuts_off_leaves_a_finite_bound(name, monkeypatch):
    rng = np.random.default_rng(0)
    points = awkward_input(rng, "normal", 300, 2)
    summary = awkward_summary(rng, "means", points, 10)
    monkeypatch.setattr(threads, "_CHUNK_WORK", 1e5)
    monkeypatch.setattr(BoxSearch, "_seed", None)  # Nothing that comes after the tree is begun.
    proof = cb.certify(points, summary, 1, 1, name, time_limit=0)
    assert proof.stopped == "time_limit" and worst_found(points, summary, 1, 1, rng) <= proof.upper < math.inf


@both
@pytest.mark.parametrize(("length", "weight"), [(2.0**-330, 2.0**-300), (2.0**330, 2.0**300)])
def test_the_bound_with_no_time_does_not_depend_on_the_units(name, length, weight):
    rng = np.random.default_rng(0)
    points = awkward_input(rng, "normal", 40, 2)
    pair = points, awkward_summary(rng, "means", points, 10)
    scaled = [cb.Points(each.coords * length, each.weights * weight) for each in pair]
    plain, extreme = (cb.certify(*sets, 1, 3, name, time_limit=0).upper for sets in (pair, scaled))
    assert plain < math.inf and extreme == pytest.approx(plain)


@both
@pytest.mark.parametrize(("k", "z"), [(1, 1), (1, 2), (2, 1), (2, 2)])
@pytest.mark.parametrize("kind", ["subset", "signed", "heavier"])
def test_a_slanted_line_is_bounded_by_no_less_than_its_exact_error(name, kind, k, z):
    line, plane = slanted("normal", 30, kind, 4)
    proof = cb.certify(*plane, k, z, name, gap=0.1)
    assert proof.upper >= cb.certify(*line, k, z, gap=1e-6).lower
    assert name == "grid" or proof.stopped == "gap"


@pytest.mark.parametrize("z", [1, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_two_centres_on_the_line_agree_with_chain(shape, z):
    rng = np.random.default_rng(5)
    points = awkward_input(rng, shape, 50, 1)
    summary = awkward_summary(rng, "means", points, 5)
    exact, proof = (
        cb.certify(points, summary, 2, z, gap=1e-6),
        cb.certify(points, summary, 2, z, "branch_and_bound", 0.05, 10),
    )
    assert proof.lower <= exact.upper and exact.lower <= proof.upper
    assert proof.stopped == "gap"


@pytest.mark.parametrize("z", [1, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_two_centres_in_the_plane_close(shape, z):
    rng = np.random.default_rng(6)
    points = awkward_input(rng, shape, 50, 2)
    summary = awkward_summary(rng, "signed", points, 6)
    proof = cb.certify(points, summary, 2, z, "branch_and_bound", gap=0.1)
    assert worst_found(points, summary, 2, z, rng) <= proof.upper <= 1.1 * proof.lower


@pytest.mark.parametrize("k", [1, 2])
def test_threads_do_not_change_the_interval(k):
    points = cb.Points(np.random.default_rng(0).standard_t(3, (3000, 2)))
    summary = cb.build(points, "centroids", size=40 if k == 1 else 6)
    one, many = (cb.certify(points, summary, k, 1, "branch_and_bound", 0.2, threads=count) for count in (1, 3))
    assert (one.lower, one.upper, one.stopped) == (many.lower, many.upper, "gap")


@both
def test_the_worst_centre_can_lie_far_outside_both_sets(name):
    # The error at (-x, 0) is about 0.3 + 0.065 / x - 0.17 / x**2, which peaks near x = 5.
    ring = np.array([[0, 1], [0, -1], [1, 0], [-1, 0]])
    points, summary = cb.Points(ring), cb.Points(0.7 * ring + [0.05, 0], [1.3] * 4)
    proof = cb.certify(points, summary, adversary=name, gap=1e-4)
    assert proof.upper >= errors(points, summary, np.array([[[-5, 0]]]), 1)[0] > 0.306
    assert -7 < proof.witness[0, 0] < -4


def test_the_grid_leaves_no_gaps(monkeypatch):
    seen, judged = [], HalvingSearch.judged

    def watched(search, boxes, **settings):
        seen.extend([search.cover.boxes, boxes])
        return judged(search, boxes, **settings)

    monkeypatch.setattr(HalvingSearch, "judged", watched)
    rng = np.random.default_rng(0)
    cb.certify(rng.standard_normal((30, 2)), cb.Points(rng.standard_normal((5, 2)), [6] * 5), 2, 1, "grid", cells=700)
    whole, cells = seen
    moves = whole.halves * rng.uniform(-1, 1, (300, 1, 2, 2)) ** 5
    offsets = whole.centres + np.cumsum(moves, axis=2) - cells.centres
    offsets[:, :, 1] -= offsets[:, :, 0]
    assert (np.abs(offsets) <= cells.halves).all(axis=(2, 3)).any(axis=1).all()


def test_a_finer_grid_is_tighter():
    points = cb.Points(np.random.default_rng(0).standard_normal((2000, 2)))
    summary = cb.build(points, "centroids", size=30)
    exact = cb.certify(points, summary, gap=1e-3)
    coarse, fine = (cb.certify(points, summary, adversary="grid", cells=cells) for cells in (400, 40_000))
    assert 0.9 * exact.lower < fine.lower <= exact.upper
    assert exact.lower <= fine.upper < min(coarse.upper, 1.5 * exact.upper)
    with pytest.raises(cb.UnsupportedError, match=r"grid needs k\*d<=14 with 16384 cells, not 16"):
        cb.certify(points, summary, k=8, adversary="grid")


@pytest.mark.parametrize("d", [1, 2])
def test_the_picture_of_the_error(d, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    points = cb.Points(np.random.default_rng(0).standard_normal((500, d)), columns=["$x$", "y"][:d])
    cb.save(points, "p.csv")
    cb.save(cb.build(points, "differences", size=20), "s.csv")
    assert main(["certify", "p.csv", "s.csv", "--plot", "error.svg"]) == 0
    picture = (tmp_path / "error.svg").read_text()
    assert all(f"<!-- {text}" in picture for text in ("witness (", "summary", "$x$"))
    assert main(["certify", "p.csv", "s.csv", "-k", "2", "--plot", "two.png"]) == 2
    assert "needs k=1 and d<=2" in capsys.readouterr().err
