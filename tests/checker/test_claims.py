"""The checker confirms what the provers prove, and nothing that is false. EXAMPLES=2000 tries more cases."""

import itertools
import math
import os
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import awkward
import exact_line
import numpy as np
import pytest
from proof_files import verdict_on
from scipy.special import binom

import corebound as cb
from corebound import checker
from corebound.adversaries import scan, spectral
from corebound.adversaries.barycentric.inequality import Coupling
from corebound.adversaries.branch_and_bound.taylor.bounds import Bounder
from corebound.adversaries.chain import cover, search
from corebound.checker import line, plane, ramps, size
from corebound.checker.case import Case, Set
from corebound.harness.instances.geometric_intervals import GeometricIntervals
from corebound.solvers.floor import located
from corebound.sphere import rungs

CASES = int(os.environ.get("EXAMPLES", 20))


def awkward_case(rng, d):
    points = awkward.awkward_input(rng, rng.choice(awkward.SHAPES), 40, d)
    summary = awkward.awkward_summary(rng, rng.choice(awkward.SUMMARIES), points, 12)
    (scale, offset), unit = awkward.PLACINGS[rng.integers(4)], rng.choice([1, 1, 1e-90, 1e90])
    return [cb.Points(each.coords * scale + offset, each.weights * unit) for each in (points, summary)]


def understated(proof, error):
    """A claim 0.1% below this error, with a witness that does not give it away."""
    return replace(proof, lower=0.0, upper=float(error) * 0.999, witness=0 * proof.witness + 1e3 * proof.witness.max())


def check_both_ways(points, summary, proof, folder, error=None):
    assert verdict_on(points, summary, proof, folder).status == 0
    if 0 < (error := error or proof.lower) < 1e100:
        verdict = verdict_on(points, summary, understated(proof, error), folder, time_limit=0.3)
        assert verdict.status == 1 or (verdict.status == 3 and verdict.upper >= error)


def test_small_cases_on_the_line_against_the_rational_answer(tmp_path):
    for seed in range(CASES):
        rng = np.random.default_rng([seed, 1])
        points, summary = exact_line.random_case(rng, rng.choice([0, 0, 1e9]), rng.choice([0, 0, 1e6]))
        k, adversary = rng.integers(1, 4), rng.choice(["auto", "auto", "auto", "lp"])
        proof = cb.certify(points, summary, k, 1, adversary)
        check_both_ways(points, summary, proof, tmp_path, exact_line.worst_error(points, summary, k))


@pytest.mark.parametrize(("d", "ks", "zs"), [(1, [2, 3], [1, 2]), (2, [1], [1, 1, 1.5, 3]), (7, [1], [2])], ids=str)
def test_awkward_cases(d, ks, zs, tmp_path):
    for seed in range(CASES):
        rng = np.random.default_rng([seed, d])
        points, summary = awkward_case(rng, d)
        check_both_ways(points, summary, cb.certify(points, summary, rng.choice(ks), rng.choice(zs)), tmp_path)


@pytest.mark.parametrize("z", [1, 2])
def test_passes_that_add_floats_decide_as_the_exact_ones_do(z, monkeypatch, tmp_path):
    monkeypatch.setattr(line, "_MOST_EXACT", 0)
    for seed in range(CASES // 4):
        points, summary = awkward_case(np.random.default_rng([seed, z, 5]), 1)
        check_both_ways(points, summary, cb.certify(points, summary, 4, z), tmp_path)


@pytest.mark.parametrize("shift", [0, 70])
def test_floats_add_up_to_at_least_the_exact_sum(shift):
    rng = np.random.default_rng(shift)
    for _ in range(CASES):
        terms = rng.integers(-(2**62), 2**62, 10_000).astype(object) << rng.integers(rng.choice([1, 90]), size=10_000)
        terms = np.append(terms, 1 - terms.sum())
        assert line._as_floats(shift, terms).cumsum()[-1] > 0


@pytest.mark.parametrize(
    ("method", "k", "z"), [("auto", 1, 1), ("auto", 1, 2), ("auto", 4, 1), ("auto", 4, 2), ("uniform", 2, 1)]
)
def test_what_build_proves_on_the_line_is_confirmed(method, k, z, tmp_path):
    points = cb.Points(np.random.default_rng(k).lognormal(size=5000))
    summary = cb.build(points, method, k, z, eps=0.2 if method == "uniform" else 0.005)
    assert verdict_on(points, summary, summary.proof, tmp_path).status == 0


def test_a_range_of_many_scales_is_confirmed(tmp_path):
    points = GeometricIntervals(40).make(0)
    summary = cb.build(points, "buckets", k=2, nominal_eps=0.002)
    check_both_ways(points, summary, cb.certify(points, summary), tmp_path)


@pytest.mark.parametrize(("d", "k", "z"), [(1, 2, 1), (3, 9, 1.7), (3, 2, 2)])
def test_equal_places_are_settled_by_their_weights(d, k, z, tmp_path):
    rng = np.random.default_rng(0)
    points = cb.Points(rng.normal(size=(6, d))[rng.integers(6, size=200)], rng.random(200))
    merged = points.distinct()
    summary = merged if k < 6 else cb.Points(merged.coords[1:], merged.weights[1:] * 2.5)
    proof = cb.certify(points, summary, k, z)
    verdict = verdict_on(points, summary, proof, tmp_path)
    assert (proof.proved_by, verdict.status, verdict.by) == ("weights", 0, "weights")
    assert verdict_on(points, summary, understated(proof, proof.upper), tmp_path, time_limit=0).status != 0


def test_an_infinite_error_is_confirmed(tmp_path):
    points, summary = cb.Points([0, 1]), cb.Points([0.5], [2])
    assert verdict_on(points, summary, cb.certify(points, summary, k=2), tmp_path)[2:4] == (math.inf, math.inf)


@pytest.mark.parametrize("d", [1, 2])
def test_a_check_cut_short_says_which_wider_bound_it_confirms(d, monkeypatch, tmp_path):
    points = cb.Points(np.random.default_rng(0).normal(size=(2000, d)))
    summary = cb.build(points, "centroids", k=4 if d == 1 else 1, size=100)
    proof = cb.certify(points, summary)
    ticks = itertools.count(step=0.002)
    for module in (checker, checker.case):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    verdict = verdict_on(points, summary, proof, tmp_path, time_limit=0)
    assert next(ticks) < 4
    assert (verdict.status, verdict.lower) == (3, proof.lower)
    assert proof.upper < verdict.upper < math.inf and repr(verdict.upper) in verdict.text


def test_a_lower_end_past_the_witness_does_not_hold(tmp_path):
    points, summary = awkward_case(np.random.default_rng(0), 3)
    proof = cb.certify(points, summary, z=2)
    assert verdict_on(points, summary, replace(proof, lower=proof.lower * 1.000001, upper=1e9), tmp_path).status == 1


def _low_links(monkeypatch):
    def lowered(*arguments, honest=cover.bound_links):
        honest(*arguments)
        arguments[-2][:] = -1e9

    monkeypatch.setattr(cover, "bound_links", lowered)


def _lost_pairs(monkeypatch):
    monkeypatch.setattr(cover, "_survivors", lambda pairs, numbers: pairs[:0])
    monkeypatch.setattr(search, "improve", lambda claim, path, *_: path[:1].repeat(len(path)))


def _skipped_runs(monkeypatch):
    monkeypatch.setattr(scan, "_scan", lambda duel, knots, state, honest=scan._scan: honest(duel, knots[:2], state))


def _lost_cells(monkeypatch):
    monkeypatch.setattr("corebound.adversaries.lp._blocks", lambda cells: [[next(iter(cells))]])


def _lost_drift(monkeypatch):
    monkeypatch.setattr(spectral, "_form", lambda *given, honest=spectral._form: honest(*given)._replace(cross=0.0))


@pytest.mark.parametrize(
    ("plant", "k", "z", "settings"),
    [
        (_low_links, 3, 1, {}),
        (_low_links, 3, 2, {}),
        (_lost_pairs, 3, 1, {}),
        (_skipped_runs, 1, 1, {}),
        (_lost_cells, 2, 1, {"adversary": "lp", "screening": False}),
        (_lost_drift, 1, 2, {}),
    ],
)
def test_a_fault_planted_in_a_bound_is_caught(plant, k, z, settings, monkeypatch, tmp_path):
    points = cb.Points(np.random.default_rng(2).normal(size=300))
    summary = cb.build(points, "uniform", size=30)
    honest = cb.certify(points, summary, k, z)
    plant(monkeypatch)
    faulty = cb.certify(points, summary, k, z, **settings)
    assert faulty.upper < honest.lower
    assert verdict_on(points, summary, faulty, tmp_path).status == 1


def _settled_boxes(monkeypatch):
    def capped(*given, honest=Bounder.uppers):
        return np.minimum(honest(*given), np.abs(given[-1]))  # No box passes the level that it is asked about.

    monkeypatch.setattr(Bounder, "uppers", capped)


def _low_eigenvalues(monkeypatch):
    monkeypatch.setattr(rungs, "eigenvalue_bound", lambda *given, honest=rungs.eigenvalue_bound: honest(*given) / 2)


def _forgiven_debt(monkeypatch):
    def lowered(plan, t, honest=Coupling.squared):
        *rest, debt = honest(plan, t)
        return *rest, 0.9 * debt

    monkeypatch.setattr(Coupling, "squared", lowered)


def _high_floor(monkeypatch):
    def raised(*given, honest=located.least_sum):
        least, evidence = honest(*given)
        return 1.03 * least, evidence

    monkeypatch.setattr(located, "least_sum", raised)


@pytest.mark.parametrize(
    ("plant", "adversary", "d", "k", "z", "status"),
    [
        (_settled_boxes, "branch_and_bound", 2, 1, 1, 1),
        (_settled_boxes, "branch_and_bound", 2, 1, 3, 1),
        (_low_eigenvalues, "sphere", 8, 1, 1, 3),
        (_forgiven_debt, "barycentric", 2, 3, 2, 3),
        (_high_floor, "barycentric", 2, 3, 2, 3),
    ],
)
def test_a_fault_planted_in_a_bound_in_space_is_caught(plant, adversary, d, k, z, status, monkeypatch, tmp_path):
    """The plane refutes a false claim. The parts that follow evidence decline it, though it may happen to be true."""
    x = np.random.default_rng(2).normal(size=(200, d))
    summary = cb.build(x, "uniform" if k == 1 else "centroids", size=12)
    if k == 1:  # Too wide, so that the worst centre is not one of its points, which the search tries first.
        summary = cb.Points(1.5 * summary.coords, summary.weights)
    honest = cb.certify(x, summary, k, z, adversary, time_limit=math.inf)
    plant(monkeypatch)
    faulty = cb.certify(x, summary, k, z, adversary, time_limit=math.inf)
    assert faulty.upper < (honest.lower if status == 1 else honest.upper)
    assert [verdict_on(cb.Points(x), summary, proof, tmp_path).status for proof in (honest, faulty)] == [0, status]


def test_a_touching_line_is_exact():
    for seed in range(CASES):
        rng = np.random.default_rng(seed)
        sets = [
            Set(rng.integers(-20, 20, (n, 1)) * 1.0, rng.integers(low, 9, n) + 0.5) for n, low in ((30, 0), (4, -4))
        ]
        claim = ramps.Claim(
            *(ramps.Line(each, 1, -60, -60) for each in sets), int(rng.choice([-1, 1])), rng.random() * 2
        )
        places = np.arange(-25, 26).astype(object) << 60
        (low, high), slope = np.sort(rng.choice(51, 2, replace=False)), claim.ours * (int(rng.integers(-40, 40)) << 60)
        weighted = [(sets[0], claim.theirs), (sets[1], claim.ours)]
        terms = [
            (int(x) << 60, int(2 * w) * factor << 59) for s, factor in weighted for (x,), w in zip(*s, strict=True)
        ]
        heights = [sum(w * max(at - x, 0) for x, w in terms) - slope * at for at in places[low : high + 1]]
        for up, extreme in ((1, max), (-1, min)):
            ends = places[[low, high], None]
            assert claim.touch(ends, np.array([slope], object), up)[0] == extreme(heights)


@pytest.mark.parametrize("z", [1, 1.3, 2.9, 4])
def test_the_series_in_the_plane_is_within_its_slack(z):
    rng, share = np.random.default_rng(0), 6 * abs(binom(z / 2, 16)) / 3**16 + 1e-12
    centres = np.exp(2j * np.pi * np.arange(400) / 400) / 10
    # All just far enough for the series, and in line, which is its worst case. Then scattered, at every distance.
    for y in (np.full(200, 0.30001 + 0j), rng.standard_cauchy((2000, 2)) @ np.array([1, 1j]) / 20):
        exact = (abs(centres[:, None] - y) ** z).sum(axis=1)
        assert abs(plane._costs(y, np.ones(len(y)), centres, z) - exact).max() <= share * (abs(y) ** z).sum()


def test_size_bounds_are_confirmed(tmp_path):
    for seed in range(CASES):
        rng = np.random.default_rng(seed)
        points, eps, k = awkward_case(rng, 1)[0], 10 ** rng.uniform(-5, -0.5), int(rng.integers(1, 4))
        least = cb.size_lower_bound(points, eps, k, proof=tmp_path / "size.proof")
        verdict = checker.check((points.coords, points.weights), None, tmp_path / "size.proof")
        assert (verdict.status, verdict.lower) == (0, least)


def test_a_size_bound_that_counts_idle_windows_is_not_confirmed(monkeypatch, tmp_path):
    x = np.random.default_rng(0).normal(size=3000)
    monkeypatch.setattr("corebound.line.window_search._MARGIN", -0.4)
    monkeypatch.setattr("corebound.api.size_bound.forced", lambda line, eps, windows: windows)
    assert cb.size_lower_bound(x, 1e-3, proof=tmp_path / "size.proof") > cb.build(x, "minimum_link", eps=1e-3).n
    assert checker.check(x, None, tmp_path / "size.proof").status == 3


def test_no_windows_confirm_a_size_that_a_summary_beats():
    for seed in range(4 * CASES):
        rng = np.random.default_rng(seed)
        (points, summary), k = exact_line.random_case(rng, most=12), int(rng.integers(1, 3))
        if not (error := exact_line.worst_error(points, summary, k)) < Fraction(9, 10):
            continue
        places = np.append(points.coords, rng.normal(size=5) * 10)
        windows = np.sort(rng.choice(places, (300, 3)))
        evidence = {"size.windows": windows[np.argsort(windows[:, 2])], "size.frame": np.array([1.0, 0.0])}
        evidence["size.held"], data = rng.choice(places, 1), Set.of("data", (points.coords, points.weights), None)
        assert size.bound(Case(data, data, k, 1, float(error) * 1.000001, evidence, 0)) <= summary.n
