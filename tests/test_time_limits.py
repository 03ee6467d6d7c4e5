"""Every registered construction stops soon after its time limit, with a valid summary. No real clock is read."""

import itertools
import sys
import threading
from functools import cache

import numpy as np
import pytest

import corebound as cb
from corebound.algorithms import _limits
from corebound.numerics import clock, threads
from corebound.problem import Problem
from corebound.registry import CONSTRUCTIONS

N, SIZE = 4000, 400
pytestmark = pytest.mark.filterwarnings("ignore:time_limit")


@cache
def data(d):
    rng = np.random.default_rng(d)
    return rng.standard_normal((N, d)) + 30 * rng.standard_normal((60, d))[rng.integers(0, 60, N)]


def shape(name):
    """The hardest d and k that it takes."""
    refusal = CONSTRUCTIONS.create(name).refusal
    shapes = ((d, k) for d in (12, 3, 1) for k in (50, 1))
    return next((d, k) for d, k in shapes if not refusal(Problem(cb.Points(data(d)), k, 1.0)))


@pytest.fixture
def expiring(monkeypatch):
    """Builds with a clock that passes the limit at that reading. Gives the summary, and the calls made from then on.

    The steps of all long loops are made short, so that their work shows as calls.
    """
    monkeypatch.setattr(threads, "_CHUNK_WORK", 1e5)
    monkeypatch.setattr(_limits, "_STEP_WORK", 1e5)

    def build(name, d, k, reading):
        readings, calls, late = itertools.count(), itertools.count(), []

        def now():
            if next(readings) >= reading and not late:
                late.append(1e9)
                sys.setprofile(count)
            return late[0] if late else 0.0

        def count(frame, event, _):
            if late and event.endswith("call") and "corebound" in frame.f_globals.get("__name__", ""):
                next(calls)

        monkeypatch.setattr(clock, "now", now)
        threading.setprofile(count)
        sys.setprofile(count)
        try:
            return cb.build(data(d), name, k, size=SIZE), next(calls)
        finally:
            sys.setprofile(None)
            threading.setprofile(None)

    return build


@pytest.mark.parametrize("name", CONSTRUCTIONS.names)
def test_a_build_ends_within_a_few_passes_of_its_time_limit(expiring, name):
    d, k = shape(name)
    a_pass = min(expiring("lightweight", d, k, 1)[1] for _ in range(2))  # The first may import.
    cb.build(data(d), name, k, size=SIZE, time_limit=0)
    for reading, passes in ((1, 2.2), (3, 2.2), (9, 2.2), (60, 6)):  # Late on, a step of a fit may be under way.
        summary, calls = expiring(name, d, k, reading)
        assert calls <= passes * a_pass
        assert SIZE / 4 <= summary.n <= SIZE
        assert summary.rows is None or np.array_equal(data(d)[summary.rows], summary.coords)
        assert cb.cost(summary, data(d)[:k]) == pytest.approx(cb.cost(data(d), data(d)[:k]), rel=0.25)
