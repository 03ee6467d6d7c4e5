import math
import pickle
import signal
import subprocess
import sys
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from exact_line import generators, query_error, random_case
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import corebound as cb
from corebound.adversaries.scan import Scan
from corebound.algorithms.centroids import Centroids
from corebound.api.certify import measure
from corebound.certificate import Certificate, Finding
from corebound.problem import Problem
from corebound.replay import replay
from corebound.size_search import Job

X = np.arange(10.0)
PLANE = X.reshape(5, 2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cb.Points([1, math.nan]), "NaN in row 1"),
        (lambda: cb.Points([[1, 2], [3, -math.inf]]), "infinity in row 1"),
        (lambda: cb.Points(np.ma.masked_equal([1, 2], 2)), "NaN in row 1"),
        (lambda: cb.Points([1e307]), "beyond"),
        (lambda: cb.Points([]), "empty"),
        (lambda: cb.Points([[1, 2], [3]]), "rectangular"),
        (lambda: cb.Points(["a"]), "real numbers"),
        (lambda: cb.Points([1j]), "complex"),
        (lambda: cb.Points(np.zeros((2, 2, 2))), r"shape \(n,\) or \(n, d\)"),
        (lambda: cb.Points(X, [1, 2]), r"weights must have shape \(10,\)"),
        (lambda: cb.Points([1], [math.nan]), "weights contain NaN"),
        (lambda: cb.Points(np.broadcast_to(0.0, 10**10)), "past the limit"),
        (lambda: cb.Points(np.broadcast_to(0.0, (10**9, 10**4))), "this machine has"),
        (lambda: cb.build(cb.Points([1, 2], [1, -1]), size=1), "negative: row 1"),
        (lambda: cb.build(cb.Points([1, 2], [0, 0]), size=1), "all input weights are zero"),
        (lambda: cb.build(X), "exactly one of size and eps"),
        (lambda: cb.build(X, size=2, eps=0.1), "exactly one of size and eps"),
        (lambda: cb.build(X, "buckets", size=2, nominal_eps=0.1), "exactly one of size, eps and nominal_eps"),
        (lambda: cb.build(X, size=0), "size must be"),
        (lambda: cb.build(X, size=2.5), "size must be"),
        (lambda: cb.build(X, eps=1), "eps must be"),
        (lambda: cb.build(X, eps=math.nan), "eps must be"),
        (lambda: cb.build(X, size=2, k=0), "k must be"),
        (lambda: cb.build(X, size=2, k=True), "k must be"),
        (lambda: cb.build(X, size=2, k=10**6), "k must be"),
        (lambda: cb.build(X, size=2, z=0.5), "z must be"),
        (lambda: cb.build(X, size=2, seed=-1), "seed must be"),
        (lambda: cb.build(X, "bucket", size=2), "did you mean 'buckets'"),
        (lambda: cb.build(X, "uniform", size=2, colour=1), "no option 'colour'"),
        (lambda: cb.build(X, "minimum_link", size=2, subset="no"), "true or false"),
        (lambda: cb.build(PLANE, "buckets", size=2), "buckets needs d=1, not d=2"),
        (lambda: cb.certify(X, X, k=2, adversary="scan"), "scan needs k=1"),
        (lambda: cb.certify(X, X, k=11, adversary="lp", screening=False), "without screening needs k<=10"),
        (lambda: cb.certify(X, PLANE), "dimension 2 but the input has dimension 1"),
        (lambda: cb.certify(X, X, gap=-1), "gap must be"),
        (lambda: cb.cost(PLANE, [1, 2, 3]), r"shape \(k, 2\)"),
        (lambda: cb.size_lower_bound(PLANE, 0.1), "needs d=1"),
    ],
)
def test_bad_input_gets_a_short_error_that_names_the_cause(call, cause):
    with pytest.raises(cb.InputError, match=cause) as caught:
        call()
    assert isinstance(caught.value, ValueError) and len(str(caught.value)) < 240


def test_points_are_a_frozen_copy():
    given = X.copy()
    points = pickle.loads(pickle.dumps(cb.Points(given, given)))
    given[0] = 5
    assert points.coords[0, 0] == points.weights[0] == 0
    assert not points.coords.flags.writeable and not points.weights.flags.writeable


def test_a_data_frame_lends_its_column_names_to_the_summary():
    assert cb.build(pd.DataFrame(PLANE, columns=["a", "b"]), "uniform", size=2).columns == ("a", "b")


@given(generators, st.sampled_from([1, 2, 7]), st.sampled_from([1, 1.5, 2, 3]), st.sampled_from([1e-100, 1, 1e100]))
def test_cost_matches_scipy(rng, d, z, scale):
    coords, centres = rng.normal(size=(rng.integers(1, 1200), d)), rng.normal(size=(3, d))
    weights = rng.random(len(coords))
    expected = cdist(coords, centres).min(axis=1) ** z @ weights * scale**z
    assert cb.cost(cb.Points(coords * scale, weights), centres * scale, z) == pytest.approx(expected, rel=1e-11, abs=0)


@given(generators, st.sampled_from([1, 2]), st.sampled_from([0, 1e9]))
def test_a_replay_is_just_under_the_exact_error(rng, z, offset):
    points, summary = random_case(rng, offset, most=40)
    centres = rng.normal(offset, 3, (2, 1))
    exact = query_error(points, summary, centres, z)
    assert exact - Fraction(1e-12) * (1 + exact) <= replay(points.support(), summary, centres, z) <= exact


def test_a_replay_allows_for_weights_that_cancel():
    points, summary = cb.Points(X), cb.Points([0.3, *X, 0.3], [1e12, *np.ones(10), -1e12])
    for centre in np.random.default_rng(0).normal(size=(20, 1, 1)):
        assert replay(points, summary, centre, 1) == 0


@pytest.mark.parametrize("d", [1, 2])
def test_high_powers_are_priced_in_clusters_far_apart(d):
    points = cb.Points(np.outer([0, 2, 1e11], np.eye(d)[0]))
    centres = points.coords[::2]
    assert cb.cost(points, centres, 32) == pytest.approx(2.0**32)
    assert replay(points, cb.Points(points.coords, [1, 1.5, 1]), centres, 32) == pytest.approx(0.5)


def test_a_summary_that_is_the_input_may_have_stray_weights_that_cancel():
    assert cb.certify([0, 1, 2], cb.Points([0, 1, 2, 0.5, 0.5], [1, 1, 1, 1, -1])).upper == 0
    assert 0 < cb.certify([0, 1, 2], cb.Points([0, 1, 2, 0.5, 0.5], [1, 1, 1 + 1e-14, 1, -1])).upper < 2e-14


@pytest.mark.parametrize("k", [1, 2])
def test_the_closed_forms_see_weight_that_a_merge_rounds_away(k):
    points = cb.Points([0, 0, 0, 1], [1e-20, 1, 1e-20, 1])
    assert cb.certify(points, cb.Points([0, 1]), k).upper == pytest.approx(2e-20, rel=1e-9, abs=0)


def test_a_guarantee_past_the_range_of_floats_is_infinite():
    assert cb.guarantee(1e306 * (2 * np.eye(8) - 1), np.zeros(8), 0.1, z=2).upper == math.inf


def test_centres_past_memory_are_refused(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=2**30))
    wide = np.eye(2, 100_000)
    for call in (lambda: cb.certify(wide, wide, k=10_000), lambda: cb.solve(wide, k=10_000)):
        with pytest.raises(cb.UnsupportedError, match="this machine has"):
            call()


def test_few_distinct_points_among_many_rows_are_the_result_when_nothing_smaller_is_proved():
    coords = np.vstack([np.random.default_rng(0).standard_normal((2, 6)), np.zeros((50, 6))])
    loose = Certificate(0.01, 0.5, coords[:1], "energy", "exhausted")

    def certifier(problem, summary, *rest):
        return loose if summary.n < 3 else measure(problem, summary, *rest)

    assert Centroids().construct(Job(Problem(cb.Points(coords)), 0, math.inf, certifier), None, 0.1).n == 3


def test_an_upper_bound_that_its_own_witness_refutes_is_a_bug(monkeypatch):
    monkeypatch.setattr(Scan, "attack", lambda *_: Finding(np.array([[4.5]]), upper=0.5))
    with pytest.raises(AssertionError, match="bug: scan claims"):
        cb.certify(X, cb.Points([4.5], [10]), adversary="scan")


def test_an_error_that_cannot_be_proved_points_to_size():
    coords = np.random.default_rng(0).standard_normal((4000, 20))
    with pytest.raises(cb.UnprovedError, match="size="):
        cb.build(coords, "uniform", k=3, eps=0.3, time_limit=0)


def test_ctrl_c_inside_a_kernel_is_a_keyboard_interrupt():
    script = """
import _thread, gc, threading, numpy as np
from corebound.adversaries.chain.best_path import sweep
import corebound as cb
from corebound.adversaries.chain import cover

def interrupted(*arguments):
    sweep(*arguments)
    gc.collect()  # Python drops an interrupt that meets a finaliser, and compiling leaves many.
    threading.Timer(0.01, _thread.interrupt_main).start()
    while True:
        sweep(*arguments[:3], 5000)

cover.sweep = interrupted
try:
    cb.certify(np.arange(99), cb.Points(np.arange(0, 99, 3), np.full(33, 3)), k=9)
except KeyboardInterrupt:
    print("stopped")
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300).stdout
        == "stopped\n"
    )


def test_ctrl_c_at_any_moment_of_a_proof_is_no_crash():
    script = """
import _thread, contextlib, threading, numpy as np, corebound as cb
x = np.random.default_rng(1).standard_normal(20_000)
summary = cb.build(x, "buckets", 20, size=400)
cb.certify(x, summary, adversary="lp", time_limit=0.1)
for delay in np.linspace(0.002, 0.02, 150):
    with contextlib.suppress(KeyboardInterrupt):
        timer = threading.Timer(delay, _thread.interrupt_main)
        timer.start()
        cb.certify(x, summary, adversary="lp", time_limit=0.1)
        timer.join()
"""
    # An interrupt that arrives late may end the script in Python's own way, but nothing may kill it.
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=300).returncode != -signal.SIGSEGV
    )
