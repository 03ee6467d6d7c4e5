"""`discrepancy` and `sensitivity`.

Errors are for one median, and are the worst that `gradient` finds, so they are lower bounds, for every method alike.
Compress++ runs as in the [comparison with peers](../docs/comparison.md).
"""

import time
from collections.abc import Iterator
from functools import cache, partial
from itertools import product

import numpy as np
from scipy.stats import gmean

import corebound as cb
from benchmarks.common import Figure, digits, markdown, on_all_cores, peak_gigabytes, publish, reference_sets, seconds
from benchmarks.rivals import peer_summaries, run_peers
from corebound.checks import Floats

SIZE, PEER, SIZES = 1024, "Compress++", [32, 64, 128, 256, 512]
Rows = Iterator[list[object]]


@cache
def gaussian(n: int, d: int) -> Floats:
    return np.random.default_rng(0).standard_normal((n, d))


def typical_error(coords: Floats, method: str, size: int, seeds: int) -> float:
    """The geometric mean over seeds."""
    points = cb.Points(coords)
    if method == PEER:
        summaries = peer_summaries(coords, [(PEER, size, seed) for seed in range(seeds)])
    else:
        summaries = [cb.build(points, method, size=size, seed=seed) for seed in range(seeds)]
    return float(gmean([cb.certify(points, summary, adversary="gradient").lower for summary in summaries]))


def against_peers() -> Rows:
    sets, methods = reference_sets(), ("discrepancy", PEER, "uniform")
    (peer,) = run_peers(sets["gauss3"], [(PEER, SIZE, 0)])
    builds = [partial(cb.build, sets["gauss3"], method, size=SIZE) for method in methods[::2]]
    ours, uniform = (seconds(build, 2, time.process_time) for build in builds)
    found = on_all_cores(typical_error, [(coords, method, SIZE, 2) for coords in sets.values() for method in methods])
    errors = np.reshape(found, (len(sets), len(methods)))
    print(Figure("gauss3: discrepancy / Compress++, time", ours / peer.seconds, at_most=0.5))
    print(Figure("discrepancy / uniform, error found", gmean(errors[:, 0] / errors[:, 2]), at_most=0.2))
    yield ["Set", "`discrepancy`", PEER, "`uniform`"]
    yield from ([name, *map(digits, row)] for name, row in zip(sets, errors, strict=True))
    yield ["CPU seconds on gauss3", *(digits(taken, 2) for taken in (ours, peer.seconds, uniform))]


def laws() -> Rows:
    methods = {"discrepancy": (3, (1.3, None)), "uniform": (12, (2.4, 1.6))}  # Seeds, and the exponent's target.
    cases = list(product((2, 8, 32), methods))
    calls = [(gaussian(8192, d), method, size, methods[method][0]) for d, method in cases for size in SIZES]
    yield ["d", "Method", *(f"Size {size}" for size in SIZES), "a in size ~ ε^-a"]
    for (d, method), errors in zip(
        cases, np.reshape(on_all_cores(typical_error, calls), (-1, len(SIZES))), strict=True
    ):
        exponent = -1 / np.polyfit(np.log(SIZES), np.log(errors), 1)[0]
        print(Figure(f"Gaussian, d={d}: a in size ~ eps^-a, {method}", exponent, *methods[method][1]))
        yield [d, f"`{method}`", *(digits(error, 2) for error in errors), f"{exponent:.2f}"]


def halving() -> Rows:
    yield ["n", "d", "Seconds", "Peak GB of the process"]
    shapes = [(250_000, 3), (10**6, 3), (100_000, 100)]
    peaks = [peak_gigabytes(partial(_halved, n, d)) for n, d in shapes]
    cb.build(gaussian(2000, 3), "discrepancy", size=64)
    times = [seconds(partial(cb.build, gaussian(n, d), "discrepancy", size=SIZE), 1) for n, d in shapes]
    print(Figure("discrepancy, n=1e6, d=3: peak GB of the process", peaks[1], at_most=1))
    print(Figure("discrepancy, d=3: time at n=1e6 / time at n=2.5e5", times[1] / times[0], at_most=5))
    for (n, d), taken, peak in zip(shapes, times, peaks, strict=True):
        yield [f"{n:,}", d, digits(taken, 2), digits(peak, 2)]


def _halved(n: int, d: int) -> None:
    cb.build(gaussian(n, d), "discrepancy", size=SIZE)


def seeding() -> Rows:
    from sklearn.cluster import kmeans_plusplus

    yield ["n", "d", "k", "`sensitivity`, z=1", "z=2", "scikit-learn's `kmeans_plusplus` alone"]
    for n, d, k in ((10**6, 2, 10), (10**6, 16, 10), (10**5, 100, 100)):
        coords = gaussian(n, d)
        ours = [seconds(partial(cb.build, coords, "sensitivity", k=k, z=z, size=SIZE), 2) for z in (1, 2)]
        theirs = seconds(partial(kmeans_plusplus, coords, k, random_state=0), 2)
        print(Figure(f"n={n:,}, d={d}, k={k}: sensitivity / kmeans_plusplus, time", max(ours) / theirs, at_most=2))
        yield [f"{n:,}", d, k, *(digits(taken, 2) for taken in (*ours, theirs))]


def main() -> None:
    tables = {
        f"`discrepancy`: seconds and memory\n\nGaussian points, to size {SIZE:,}.": halving,
        f"`sensitivity`: seconds\n\nGaussian points, to size {SIZE:,}.": seeding,
        f"Errors at size {SIZE:,}\n\n65,536 points; the geometric mean of two seeds.": against_peers,
        "Errors by size\n\n8,192 Gaussian points; the geometric mean of 3 seeds, or for `uniform` of 12.": laws,
    }
    text = "\n\n".join(f"## {heading}\n\n{markdown(list(rows()))}" for heading, rows in tables.items())
    publish([], __doc__, lambda _: text)


if __name__ == "__main__":
    main()
