"""Building and proving on the line.

Times start from the bare, unsorted array, so they include the sort, and each is the least of several runs. Differential
evolution runs at scipy's default settings on prefix sums. The MILP is in `benchmarks/line_milp.py`.
"""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.optimize import differential_evolution

import corebound as cb
from benchmarks.common import Figure, publish, seconds
from benchmarks.line_milp import worst_error_by_milp
from corebound.checks import Floats


def laws(n: int) -> Iterator[tuple[str, Floats]]:
    rng = np.random.default_rng(n)
    yield "Gaussian", rng.standard_normal(n)
    yield "lognormal", rng.lognormal(size=n)
    yield "Student t(2)", rng.standard_t(2, n)


def build_and_certify(x: Floats, method: str = "auto", eps: float = 1e-4) -> None:
    points = cb.Points(x)
    cb.certify(points, cb.build(points, method, eps=eps))


def one_centre() -> Iterator[Figure]:
    for name, x in laws(10**7):
        sort = seconds(partial(np.sort, x))
        for method in ("minimum_link", "adaptive_buckets"):
            ratio = seconds(partial(build_and_certify, x, method)) / sort
            yield Figure(f"{name}, n=1e7, {method} at eps=1e-4: build + certify / np.sort", ratio, at_most=3)
    tracemalloc.start()
    build_and_certify(x)
    yield Figure("n=1e7: peak memory of build + certify / input", tracemalloc.get_traced_memory()[1] / x.nbytes, 10)
    tracemalloc.stop()
    yield Figure("n=100: build + certify, ms", 1e3 * seconds(partial(build_and_certify, x[:100], eps=1e-2), 50), 2)


def evolve(x: Floats, summary: cb.Points, k: int) -> float:
    """The worst error that scipy's differential evolution finds at its default settings, on prefix sums."""
    tables = []
    for values, weights in ((np.sort(x), np.ones(len(x))), (summary.coords[:, 0], summary.weights)):
        tables.append((values, np.append(0, np.cumsum(weights)), np.append(0, np.cumsum(weights * values))))

    def negated_error(centres: Floats) -> float:
        centres = np.sort(centres)
        at, costs = np.concatenate([centres, (centres[1:] + centres[:-1]) / 2]), []
        for values, masses, moments in tables:
            index = np.searchsorted(values, at)
            ramps = at * masses[index] - moments[index]
            costs.append(2 * ramps[:k].sum() - 2 * ramps[k:].sum() - masses[-1] * centres[-1] + moments[-1])
        return -float(abs(costs[1] / costs[0] - 1))

    return -float(differential_evolution(negated_error, [(x.min(), x.max())] * k, rng=0).fun)


def many_centres() -> Iterator[Figure]:
    for name, x in laws(10**6):
        sort, summary = seconds(partial(np.sort, x), 5), cb.build(x, "buckets", k=10, size=1000)
        for k, most in ((10, 10), (50, 100)):
            prove = partial(cb.certify, x, summary, k=k, adversary="chain")
            proof, taken = prove(), seconds(prove)
            assert proof.stopped == "gap"
            yield Figure(f"{name}, n=1e6, 1,000 buckets, k={k}: chain to 1% / np.sort", taken / sort, at_most=most)
            if k == 10:
                ratio = seconds(partial(evolve, x, summary, k), 1) / taken
                yield Figure(f"{name}, k=10: differential evolution's time / chain's", ratio, at_least=10)
                yield Figure(f"{name}, k=10: share of the error that it finds", evolve(x, summary, k) / proof.lower)


def against_milp() -> Iterator[Figure]:
    x = np.random.default_rng(0).standard_normal(300)
    summary = cb.build(x, "buckets", k=2, size=20)
    prove, found = partial(cb.certify, x, summary, k=2, adversary="chain"), []
    ratio = seconds(lambda: found.append(worst_error_by_milp(x, summary, gap=0.01)), 1) / seconds(prove, 5)
    assert prove().lower / 1.02 <= found[0] <= prove().upper * (1 + 1e-6)
    yield Figure("Gaussian, n=300, 20 buckets, k=2: HiGHS MILP's time / chain's, both to 1%", ratio, at_least=1000)


if __name__ == "__main__":
    publish((figure for part in (one_centre, many_centres, against_milp) for figure in part()), __doc__)
