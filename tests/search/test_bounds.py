"""No query may beat an upper bound. The cases where a bound is tight are those that catch a missing term."""

import math
from fractions import Fraction

import numpy as np
import pytest
from awkward import SUMMARIES, errors, pairs, slanted, worst_found
from hypothesis import given
from hypothesis import strategies as st

import corebound as cb
from corebound.adversaries import energy, transport
from corebound.adversaries.energy import Energy
from corebound.adversaries.transport import Transport
from corebound.certificate import Budget
from corebound.numerics import clock
from corebound.problem import Problem
from corebound.solvers.floor import radius_floor

exact = np.vectorize(Fraction, otypes=[object])


def bound(adversary, points, summary, k, z, **budget):
    return adversary().bound(Problem(points, k, z), summary, Budget(**budget))


def proves_one_mean(points, summary, upper):
    """Whether |cost(summary) - cost(input)| <= upper * cost(input) for k=1, z=2, in exact arithmetic."""
    coords = exact(np.vstack([points.coords, summary.coords]))
    for sign in (1, -1):
        weights = np.append(exact(points.weights) * (Fraction(upper) + sign), -sign * exact(summary.weights))
        mass, first, second = weights.sum(), weights @ coords, weights @ (coords * coords).sum(axis=1)
        if mass < 0 or second < 0 or first @ first > mass * second:
            return False
    return True


@given(pairs())
def test_spectral_is_exact(pair):
    proof = cb.certify(*pair, z=2, adversary="spectral")
    assert proves_one_mean(*pair, proof.upper)
    assert not proves_one_mean(*pair, proof.lower)
    assert not proves_one_mean(*pair, proof.upper * (1 - 1e-9) - 1e-12)
    assert proof.upper <= proof.lower * (1 + 1e-4) + 1e-12


@pytest.mark.parametrize("offset", [0, 1e9])
def test_spectral_and_energy_allow_for_rounding_on_a_summary_that_matches_the_moments(offset):
    for seed in range(20):
        points = cb.Points(np.random.default_rng(seed).standard_normal(30) + offset)
        summary = cb.Points(points.coords.mean() + points.coords.std() * np.array([-1, 1]), [15, 15])
        proof = cb.certify(points, summary, z=2, adversary="spectral")
        assert proves_one_mean(points, summary, proof.upper)
        assert proof.upper < proof.lower + 1e-12
        assert proves_one_mean(points, summary, bound(Energy, points, summary, 1, 2))


def test_spectral_by_hand():
    # The costs are 2 + 2c² and 2c², so the error is 1 at the mean.
    proof = cb.certify([[-1, 7], [1, 7]], cb.Points([[0, 7]], [2]), z=2, adversary="spectral")
    assert (proof.lower, proof.upper) == pytest.approx((1, 1))
    assert proof.witness.tolist() == [[0, 7]]


def test_spectral_with_weights_of_1e16_beside_1():
    points = cb.Points([[0.1, 0.3], [1, 2], [3, -1]], [1e16, 1, 1])
    summary = cb.Points([[0.1, 0.3], [1, 2]], [1e16, 2])
    proof = cb.certify(points, summary, z=2, adversary="spectral")
    assert proves_one_mean(points, summary, proof.upper)
    assert proof.stopped == "gap"


@given(pairs())
def test_energy_is_exact_for_squares(pair):
    upper = bound(Energy, *pair, 1, 2)
    assert proves_one_mean(*pair, upper)
    assert not proves_one_mean(*pair, upper * (1 - 1e-5) - 1e-5)


@given(pairs(), st.sampled_from([1, 1, 1.5]))
def test_no_search_beats_energy(pair, z):
    assert worst_found(*pair, 1, z, np.random.default_rng(0), steps=30) <= bound(Energy, *pair, 1, z) < math.inf


@pytest.mark.parametrize("n", [5, 6, 7, 8, 9, 10, 11, 12, 1100])
def test_the_sums_of_energy_enclose_their_exact_values(n):
    rng = np.random.default_rng(n)
    coords, weights = rng.standard_normal((n, 1)), rng.random(n)
    x, w = exact(coords[:, 0]), exact(weights)
    pairs = 2 * (w.sum() * (w @ (x * x)) - (w @ x) ** 2)
    sums, whole = energy._Sums(Problem(cb.Points(coords), 1, 2), n, math.inf), energy._Set(coords, weights)
    low, high = sums.span(sums.within(whole))
    assert pairs * (1 - 1e-11) < low <= pairs <= high < pairs * (1 + 1e-11)
    assert pairs * (1 - 1e-11) < sums.blockwise(whole, n) <= pairs


@pytest.mark.parametrize(("between", "farthest"), [((1, 2), 1 + 3**0.5), ((-2, -1), 3 + 3**0.5)])
def test_energy_tries_both_ends_of_the_cross_term(between, farthest):
    one = Fraction(1)
    assert energy._farthest_root(one, tuple(map(Fraction, between)), one, one) == pytest.approx(farthest)


@pytest.mark.parametrize("uneven", [0, 2])
def test_energy_in_blocks_is_valid_and_little_looser(monkeypatch, uneven):
    rng = np.random.default_rng(1)
    points = cb.Points(np.sort(rng.standard_normal((6000, 4)), axis=0), rng.lognormal(0, uneven / 2, 6000))
    summary = cb.build(points, "uniform", size=40)
    whole = bound(Energy, points, summary, 1, 1)
    monkeypatch.setattr(energy, "_CHEAP", 0)
    assert whole < bound(Energy, points, summary, 1, 1) < 1.3 * whole
    assert bound(Energy, points, summary, 1, 1, eps=1.001 * whole) <= 1.001 * whole


@given(pairs(), st.sampled_from([1, 2, 4]), st.sampled_from([1, 1, 2, 3.5]))
def test_no_search_beats_transport(pair, k, z):
    assert worst_found(*pair, k, z, np.random.default_rng(0), steps=30) <= bound(Transport, *pair, k, z) < math.inf


@pytest.mark.parametrize(("stretch", "ratio"), [(1.01, 1), (1.3, 1), (1.3, 4), (1, 0.5), (1, -2)])
@pytest.mark.parametrize("z", [2, 4])
def test_transport_is_tight_on_a_stretched_copy(stretch, ratio, z):
    points = cb.Points([[-1, 0], [1, 0]])
    error = abs(ratio * stretch**z - 1)
    upper = bound(Transport, points, cb.Points(points.coords * stretch, [ratio] * 2), 1, z)
    assert error <= upper <= 1.1 * error


@pytest.mark.parametrize("far", [0, 1000])
def test_transport_prices_a_dipole(far):
    points = cb.Points([[-1, 0], [1, 0]])
    summary = cb.Points([*points.coords, [0, far], [0, far + 1e-3]], [1, 1, -50, 50])
    queries = np.array([[[0, -height]] for height in (0, 0.3, 1, 3)])
    assert errors(points, summary, queries, 2).max() <= bound(Transport, points, summary, 1, 2)


@pytest.mark.parametrize("z", [1, 2])
def test_transport_pays_for_what_its_plan_leaves(monkeypatch, z):
    monkeypatch.setattr(transport, "_ROUNDS", 0)
    points, summary = cb.Points([[-1, 0], [1, 0]]), cb.Points([[0, 30]], [2])
    assert errors(points, summary, np.zeros((1, 1, 2)), z) <= bound(Transport, points, summary, 1, z) < math.inf


@given(pairs(), st.sampled_from([1, 2, 2.5]))
def test_no_plan_can_make_transport_false(pair, z):
    rng, problem = np.random.default_rng(0), Problem(pair[0], 2, z)
    plan = transport.greedy_plan(*transport._difference(*pair), math.inf)
    ends = (np.where(rng.random(len(rows)) < 0.2, rng.integers(pair[0].n, size=len(rows)), rows) for rows in plan[:2])
    spoilt = transport.Moves(*ends, plan.masses * rng.choice([1, 1, 0, -1, 2, math.nan], len(plan.masses)))
    upper = transport.bound_from(spoilt, problem, pair[1], radius_floor(problem))
    assert worst_found(*pair, 2, z, rng, steps=30) <= upper < math.inf


def test_transport_counts_the_mass_that_rounding_leaves_behind():
    rng = np.random.default_rng(4)
    excess = np.append(-rng.random(60), 20 * rng.random(3))
    sources, targets, moved = transport.greedy_plan(rng.standard_normal((63, 2)), excess, math.inf)
    left = exact(excess)
    np.add.at(left, sources, exact(moved))
    np.subtract.at(left, targets, exact(moved))
    assert (abs(left) <= exact(transport._unplanned(excess, sources, targets, moved))).all()


def test_bounds_out_of_time_are_wider_and_never_wrong():
    rng = np.random.default_rng(2)
    points = cb.Points(rng.standard_normal((30_000, 3)))
    summary = cb.build(points, "uniform", size=400)
    lower = cb.certify(points, summary, adversary="sampled", queries=50).lower
    for adversary in (Energy, Transport):
        for seconds in (0, 0.02):
            assert lower <= bound(adversary, points, summary, 1, 1, deadline=clock.now() + seconds)


@pytest.mark.parametrize(("k", "z"), [(1, 1), (1, 2), (3, 1), (3, 2)])
@pytest.mark.parametrize("kind", SUMMARIES)
def test_a_slanted_line_is_bounded_by_no_less_than_its_exact_error(kind, k, z):
    line, plane = slanted("heavy", 80, kind, 12)
    on_line = cb.certify(*line, k, z, gap=1e-6)
    assert on_line.stopped == "gap"
    for name in ["transport"] + ["energy", "auto"] * (k == 1):
        proof = cb.certify(*plane, k, z, name)
        assert proof.upper >= on_line.lower
        assert proof.lower >= 0.95 * on_line.upper


@pytest.mark.parametrize("name", ["spectral", "energy", "transport", "gradient", "sampled"])
@pytest.mark.parametrize(
    ("coords", "weights", "scale"),
    [
        ([[0, 1]], [0], 1),
        ([[0, 1], [1, 0]], [5, -5], 1),
        ([[0, 1], [1e300, -1e300]], [3, 1], 1),
        ([[0, 1], [1, 0]], [1e300, 1e-300], 1),
        ([[0, 1], [1, 0]], [2, 2], 1e-320),
        ([[0, 1], [1, 0]], [2, 2], 3e305),
    ],
)
def test_absurd_summaries_and_scales_get_a_valid_interval(name, coords, weights, scale):
    points = cb.Points(np.array([[0, 0], [1, 2], [3, 1], [2, 2]]) * scale)
    summary = cb.Points(np.array(coords) * scale, weights)
    proof = cb.certify(points, summary, z=2, adversary=name)
    assert not proves_one_mean(points, summary, proof.lower)
    assert proof.upper == math.inf or proves_one_mean(points, summary, proof.upper)
