"""One centre in high dimension: the bound of `sphere`, and the summaries of `lifted`.

All figures are for k=1, z=1 and the default settings. Real sets are random rows of the shipped data, and the mixture
has 25 Gaussian clusters. Seconds start from the bare array. Those of `certify` include the search for `lower`.
"""

import math
import statistics
import tracemalloc
from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
from scipy.linalg import cholesky

import corebound as cb
from benchmarks.common import Figure, digits, markdown, publish, seconds, timed
from benchmarks.shapes import mixture
from corebound.checks import Floats
from corebound.harness.instances.letter import Letter
from corebound.harness.instances.optdigits import Optdigits
from corebound.numerics.threads import at_most_threads
from corebound.sphere.rungs import Pair, Rung, linear_algebra

WIDTHS: list[list[object]] = [["Data", "n", "d", "Summary of 256", "`lower`", "`upper`", "Ratio", "Seconds"]]
SIZES: list[list[object]] = [["Data", "n", "d", "Proved ε", "Points", "Seconds"]]
STREAMS: list[list[object]] = [["Data", "n", "d", "Points a second", "Points in the summary"]]


def gaussian(d: int, n: int = 4096) -> Floats:
    return np.random.default_rng(d).standard_normal((n, d))


def sets() -> dict[str, Floats]:
    real = {"letter": Letter().make(0).coords, "optdigits": Optdigits().make(0).coords}
    rows = {name: np.random.default_rng(0).permutation(coords)[:4096] for name, coords in real.items()}
    return {"Gaussian": gaussian(128)} | rows


def widths() -> Iterator[Figure]:
    ratios: dict[bool, list[float]] = {True: [], False: []}
    cases = [(*named, method) for named in sets().items() for method in ("uniform", "discrepancy", "fitted")]
    for name, coords, method in [*cases, ("mixture", mixture(100_000, 30), "auto")]:
        proof, taken = timed(partial(cb.certify, coords, cb.build(coords, method, size=256)))
        if method != "auto":
            ratios[method == "uniform"].append(proof.upper / proof.lower)
        figures = map(digits, (proof.lower, proof.upper, proof.upper / proof.lower))
        WIDTHS.append([name, f"{len(coords):,}", coords.shape[1], f"`{method}`", *figures, digits(taken, 2)])
    yield Figure("upper / lower on uniform samples, at worst", max(ratios[True]), at_most=1.35)
    yield Figure("upper / lower on discrepancy and fitted, median", statistics.median(ratios[False]), at_most=1.7)
    yield Figure("upper / lower on discrepancy and fitted, at worst", max(ratios[False]), at_most=4)


def sizes() -> Iterator[Figure]:
    cases = [(name, coords, 1e-2) for name, coords in sets().items()]
    cases += [("letter", sets()["letter"], 1e-3), ("Gaussian", gaussian(32, 10**6), 1e-2)]
    most = {1e-2: 0, 1e-3: 0}
    for name, coords, eps in cases:
        summary, taken = timed(partial(cb.build, coords, eps=eps))
        most[eps] = max(most[eps], summary.n)
        SIZES.append([name, f"{len(coords):,}", summary.d, f"{eps:g}", summary.n, digits(taken, 2)])
    yield Figure("Points for a proved 0.01, at most", most[1e-2], at_most=48)
    yield Figure("Points for a proved 0.001", most[1e-3], at_most=512)
    yield Figure("Seconds for a proved 0.01 at n=10⁶, d=32", taken, at_most=60)


def proved(coords: Floats, summary: cb.Points, block: int) -> None:
    """With one kernel, in blocks of this size."""
    with linear_algebra(), at_most_threads(1):
        rung = Rung(Pair(cb.Points(coords), summary, 1.0, math.inf), len(coords) // block, False, 0)
        assert rung.proof()[0] < math.inf


def costs() -> Iterator[Figure]:
    coords, matrix = gaussian(128), np.asfortranarray(np.eye(4096) + 1e-4)
    with linear_algebra():
        unit = seconds(lambda: cholesky(matrix, check_finite=False), 2)
    summary = cb.build(coords, "discrepancy", size=256)
    for what, block in (("the first rung", 512), ("one kernel on the whole input", 4096)):
        taken = timed(partial(proved, coords, summary, block))[1]
        yield Figure(f"d=128, 256 points: Choleskys for {what}", taken / unit, at_most=5)
    small, large = gaussian(32, 20_000), gaussian(32, 200_000)
    times = [timed(partial(proved, each, cb.build(each, "uniform", size=64), 256))[1] for each in (small, large)]
    yield Figure("d=32, 64 points: time at n=200,000 / time at n=20,000", times[1] / times[0], at_most=12)
    summary = cb.build(large, "uniform", size=64)
    tracemalloc.start()
    proved(large, summary, 256)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Figure("d=32, n=200,000: peak memory, with a copy of the input / the input", peak / large.nbytes, at_most=4)


def streams() -> None:
    for d in (8, 50):
        coords, stream = gaussian(d, 10**6 // d), cb.Stream(eps=0.01)
        rate = len(coords) / timed(partial(stream.update, coords))[1]
        STREAMS.append(["Gaussian", f"{len(coords):,}", d, digits(rate), stream.summary().n])


if __name__ == "__main__":
    cb.build(gaussian(8, 256), eps=0.05)  # Compiles the kernels.
    for figure in chain(widths(), sizes(), costs()):
        print(figure, flush=True)
    streams()
    tables = {"Intervals from `certify`": WIDTHS, "Sizes from `build(eps=)`": SIZES, "`Stream(eps=0.01)`": STREAMS}
    publish([], __doc__, lambda _: "\n\n".join(f"## {title}\n\n{markdown(rows)}" for title, rows in tables.items()))
