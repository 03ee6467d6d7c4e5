"""Building and proving on the line.

Times start from the bare, unsorted array, so they include the sort. Those of `np.sort`, of one median and of `chain` at
k ≥ 10 with z=1 are the least of several runs. An interval is the proved `[lower, upper]` of the summary's error.
"""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.optimize import differential_evolution

import corebound as cb
from benchmarks.common import Figure, digits, markdown, publish, seconds, timed
from benchmarks.line_milp import worst_error_by_milp
from corebound.checks import Floats


def laws(n: int) -> Iterator[tuple[str, Floats]]:
    rng = np.random.default_rng(n)
    yield "Gaussian", rng.standard_normal(n)
    yield "lognormal", rng.lognormal(size=n)
    yield "Student t(2)", rng.standard_t(2, n)


def interval(proof: cb.Certificate) -> str:
    return f"[{proof.lower:.3e}, {proof.upper:.3e}]"


def build_and_certify(x: Floats, method: str, eps: float) -> tuple[int, cb.Certificate]:
    points = cb.Points(x)
    summary = cb.build(points, method, eps=eps)
    return summary.n, cb.certify(points, summary)


def one_centre() -> str:
    rows = [["Input", "n", "Method", "eps", "Size", "Interval", "Build and certify, s", "`np.sort`, s"]]
    for n, eps in (100, 1e-2), (10**5, 1e-4), (10**7, 1e-4):
        for name, x in laws(n):
            sort = seconds(partial(np.sort, x))
            for method in ("minimum_link", "adaptive_buckets")[: 1 + (n == 10**7)]:
                job = partial(build_and_certify, x, method, eps)
                (size, proof), taken = job(), seconds(job, 3 if n == 10**7 else 20)
                rows += [[name, f"{n:,}", f"`{method}`", f"{eps:g}", str(size), interval(proof)]]
                rows[-1] += digits(taken, 2), digits(sort, 2)
                if n == 10**7:
                    print(Figure(f"{name}, n=1e7, {method}: build + certify / np.sort", taken / sort, at_most=3))
                if n == 100:
                    print(Figure(f"{name}, n=100: build + certify, ms", 1e3 * taken, at_most=2))
    tracemalloc.start()
    build_and_certify(x, "auto", 1e-4)
    peak = tracemalloc.get_traced_memory()[1] / x.nbytes
    tracemalloc.stop()
    print(Figure("n=1e7: peak memory of build + certify / input", peak, at_most=10))
    return f"## One median\n\n{markdown(rows)}\n\nAt n=10,000,000 the peak memory is {peak:.1f} times the input's."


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


def many_centres() -> str:
    rows = [["Input", "k", "z", "Interval", "`chain`, s", "Evolution finds", "Evolution, s"]]
    for name, x in laws(10**6):
        sort = seconds(partial(np.sort, x), 5)
        for k, z, most in (2, 1, None), (10, 1, 10), (10, 2, None), (50, 1, 100):
            summary = cb.build(x, "buckets", k=min(k, 10), z=z, size=1000)
            prove = partial(cb.certify, x, summary, k=k, adversary="chain")
            proof, taken = prove(), seconds(prove, 3 if most else 1)
            assert proof.stopped == "gap"
            rows += [[name, str(k), str(z), interval(proof), digits(taken, 2), "", ""]]
            print(Figure(f"{name}, n=1e6, 1,000 buckets, k={k}, z={z}: chain / np.sort", taken / sort, at_most=most))
            if k <= 10 and z == 1:
                found, peer = timed(partial(evolve, x, summary, k))
                rows[-1][-2:] = f"{found:.3e}", digits(peer, 2)
                print(Figure(f"{name}, k={k}: evolution's time / chain's", peer / taken, at_least=10 if most else None))
    text = """Each summary is 1,000 `buckets` of 1,000,000 points, built for at most 10 centres. `chain` closes its
gap to 1%. Beside it is scipy's differential evolution at its default settings, on prefix sums, which proves nothing."""
    return f"## Many centres\n\n{text}\n\n{markdown(rows)}"


def against_milp() -> str:
    x = np.random.default_rng(0).standard_normal(300)
    summary = cb.build(x, "buckets", k=2, size=20)
    prove = partial(cb.certify, x, summary, k=2, adversary="chain")
    (found, peer), taken = timed(partial(worst_error_by_milp, x, summary, gap=0.01)), seconds(prove, 5)
    assert prove().lower / 1.02 <= found <= prove().upper * (1 + 1e-6)
    print(Figure("Gaussian, n=300, 20 buckets, k=2: HiGHS MILP's time / chain's", peer / taken, at_least=1000))
    return f"""## Against a mixed-integer programme

For 20 `buckets` of 300 Gaussian points at k=2, `chain` reaches a gap of 1% in {digits(taken, 2)} s. HiGHS takes
{digits(peer, 2)} s on the programme of `benchmarks/line_milp.py`."""


if __name__ == "__main__":
    sections = [one_centre(), many_centres(), against_milp()]
    publish([], __doc__, lambda page: "\n\n".join(sections))
