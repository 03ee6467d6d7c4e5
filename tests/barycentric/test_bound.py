"""No query may beat the bound, the checker confirms it, and neither trusts the search."""

import math
import time

import numpy as np
import pytest
from awkward import awkward_input, awkward_summary, pairs, slanted, worst_found
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import corebound as cb
from corebound import checker
from corebound.adversaries.barycentric import Barycentric, interior, sides
from corebound.certificate import Budget
from corebound.checker import barycentric as part
from corebound.checker.case import BadInput, Case, Set
from corebound.numerics import clock
from corebound.problem import Problem
from corebound.solvers import nearby
from corebound.two_sides import centred


def prove(points, summary, k, z, **budget):
    return Barycentric().prove(Problem(points, k, float(z)), summary, Budget(**{"work": 1} | budget))


def checked(points, summary, k, z, evidence, seconds=math.inf):
    sets = (Set(each.coords, each.weights) for each in (points, summary))
    with np.errstate(all="ignore"):
        return part.bound(Case(*sets, k, float(z), math.inf, dict(evidence), time.monotonic() + seconds))


def gaussian(n, d, size):
    points = cb.Points(np.random.default_rng(d).standard_normal((n, d)))
    return points, cb.build(points, "centroids", size=size)


@settings(max_examples=15)
@given(pairs(), st.sampled_from([1, 2, 4]), st.sampled_from([1, 2]))
def test_no_search_beats_the_bound_or_the_checker(pair, k, z):
    assume(not pair[1].signed)
    bound = prove(*pair, k, z)
    found = worst_found(*pair, k, z, np.random.default_rng(0), starts=40, steps=30)
    assert found <= checked(*pair, k, z, bound.evidence) <= bound.upper < math.inf


@pytest.mark.parametrize("z", [1, 2])
@pytest.mark.parametrize(("shape", "kind"), [("heavy", "means"), ("clusters", "subset"), ("normal", "heavier")])
def test_the_bound_is_over_the_exact_error_on_a_line_and_a_slanted_one(shape, kind, z):
    line, plane = slanted(shape, 400, kind, 10)
    exact = cb.certify(*line, 3, z, "chain", gap=1e-4)
    for pair in line, plane:
        assert exact.lower <= prove(*pair, 3, z).upper <= 8 * exact.upper


@pytest.mark.parametrize("z", [1, 2])
@pytest.mark.parametrize("factor", [0.8, 1.25])
def test_a_reweighted_copy_is_bounded_by_its_factor(factor, z):
    points = cb.Points(np.random.default_rng(0).random((30, 2)))
    upper = prove(points, cb.Points(points.coords, np.full(30, factor)), 3, z).upper
    assert abs(factor - 1) <= upper <= 1.02 * abs(factor - 1)


@pytest.mark.parametrize("z", [1, 2])
def test_both_signs_are_tight_on_pairs_that_are_merged_or_parted(z):
    def twins(gap):
        return cb.Points([[x, y * gap] for x in (0, 100) for y in (-1, 1)])

    for gap in (0.9, 1.1):  # The best centres lie between the twins.
        assert abs(gap**z - 1) <= prove(twins(1), twins(gap), 2, z, work=60).upper <= 1.6 * abs(gap**z - 1)


@pytest.mark.parametrize("z", [1, 2])
def test_a_plan_of_random_flows_is_only_looser(monkeypatch, z):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(interior.Programme, "flows", lambda self, *_: rng.random(len(self.squares)) ** 8)
    monkeypatch.setattr(sides, "reaches", lambda groups, *_: (rng.random(len(groups.masses)), 1.0))
    for d in (1, 2, 5):
        points = awkward_input(rng, "normal", 40, d)
        summary = awkward_summary(rng, "means", points, 8)
        assert worst_found(points, summary, 2, z, rng, steps=20) <= prove(points, summary, 2, z).upper < math.inf


@pytest.mark.parametrize(("d", "z", "ratio"), [(2, 2, 2.5), (2, 1, 3.5), (10, 2, 2.5)])
def test_centroids_are_proved_within_a_small_factor_and_the_file_is_confirmed(tmp_path, d, z, ratio):
    points, summary = gaussian(2500 if d <= 3 else 500, d, 40)
    proof = cb.certify(points, summary, 3, z, time_limit=math.inf)
    assert proof.proved_by == "barycentric" and proof.upper <= ratio * proof.lower
    cb.save(proof, tmp_path / "a.proof")
    verdict = checker.check(points.coords, (summary.coords, summary.weights), tmp_path / "a.proof", math.inf)
    assert (verdict.status, verdict.by) == (0, "barycentric")


def test_descent_proves_nearly_what_the_interior_method_does(monkeypatch):
    pair = gaussian(1500, 2, 30)
    banded = prove(*pair, 3, 2).upper
    monkeypatch.setattr(interior, "_BAND_WORK", 0)
    assert 0.9 * banded < prove(*pair, 3, 2).upper < 1.5 * banded


@pytest.mark.parametrize(("d", "z"), [(2, 1), (2, 2), (6, 2)])
@pytest.mark.parametrize("factor", [0.6, 1.5])  # Each takes the greatest weight past a power of two.
def test_a_centred_proof_holds_for_the_scaled_summary(d, z, factor):
    points, summary = gaussian(300, d, 20)
    summary = cb.Points(summary.coords, summary.weights * factor)
    before = prove(points, summary, 2, z, work=60)
    scaled, upper, evidence = centred(points, summary, before.evidence)
    found = worst_found(points, scaled, 2, z, np.random.default_rng(0), starts=30, steps=20)
    assert found <= checked(points, scaled, 2, z, evidence) <= upper < before.upper


def test_weight_that_must_travel_far_is_planned_for_in_high_dimension():
    rng = np.random.default_rng(0)
    coords = rng.standard_normal((400, 8)) + np.repeat([0, 3], 200)[:, None]
    points, summary = cb.Points(coords), cb.Points(coords, np.repeat([1.05, 0.95], 200))
    assert worst_found(points, summary, 2, 2, rng, steps=20) <= prove(points, summary, 2, 2, work=60).upper < 0.1


def test_nearby_points_are_mostly_the_nearest_even_in_far_clusters(monkeypatch):
    monkeypatch.setattr(nearby, "_CANDIDATES", 300)
    rng = np.random.default_rng(0)
    coords = rng.standard_normal((2000, 6)) * 1e-7 + rng.random((2, 6))[rng.integers(2, size=2000)]
    found = nearby.nearby(coords[:500], coords[500:], 3, math.inf)
    assert (found == cdist(coords[:500], coords[500:]).argsort(axis=1)[:, :3]).mean() > 0.95


@pytest.mark.parametrize(("d", "z"), [(1, 1), (2, 2), (6, 2), (6, 1)])
def test_forged_evidence_confirms_nothing_false(d, z):
    points, summary = gaussian(200, d, 6)
    evidence, rng = prove(points, summary, 2, z).evidence, np.random.default_rng(0)
    found, refused = worst_found(points, summary, 2, z, rng, steps=30), 0
    for name, array in evidence.items():
        for forged in (
            array * 0,
            array * 2,
            -array,
            array.ravel()[1:],
            rng.permutation(array.ravel()).reshape(array.shape),
        ):
            try:
                # Out of time, the checker takes the first box as it is: a forged price cannot make it dig for long.
                assert not checked(points, summary, 2, z, {**evidence, name: forged}, seconds=-1) < found
            except BadInput:
                refused += 1
    assert refused > 5


def test_the_checker_prices_the_sets_that_it_is_given():
    points, summary = gaussian(300, 2, 12)
    bound = prove(points, summary, 3, 2)
    for other in cb.Points(summary.coords * 0.5, summary.weights), cb.Points(summary.coords, summary.weights * 0.6):
        found = worst_found(points, other, 3, 2, np.random.default_rng(0), steps=20)
        assert not checked(points, other, 3, 2, bound.evidence, seconds=-1) < found


def test_what_it_cannot_take_or_finish_is_unbounded_or_wider():
    points, summary = gaussian(30_000, 2, 200)
    assert prove(points, cb.Points(summary.coords, summary.weights - 100), 3, 2).upper == math.inf
    assert prove(points, cb.Points(summary.coords * 1e200, summary.weights), 3, 2).upper == math.inf
    found = cb.certify(points, summary, 3, 2, "sampled", queries=20).lower
    assert found <= prove(points, summary, 3, 2, deadline=clock.now()).upper
    with pytest.raises(cb.UnsupportedError, match="z=1 or z=2"):
        cb.certify(points, summary, 3, 3, "barycentric")
