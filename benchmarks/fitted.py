"""`fitted` against corebound's other constructions.

An error is the worst that `gradient` finds, as the mean of three seeds of the construction. In the second table, sizes
are at equal proved error, for 65,536 points, k=2 and z=1. Seconds are CPU time. These inputs were tuned on.
"""

import time
from collections.abc import Iterator
from functools import partial
from statistics import fmean

import numpy as np

import corebound as cb
from benchmarks.common import Figure, digits, markdown, peak_gigabytes, publish, reference_sets, timed
from corebound.checks import Floats


def built(coords: Floats, method: str, k: int, z: float, size: int, seed: int = 0) -> tuple[cb.Points, float]:
    return timed(partial(cb.build, coords, method, k, z, size, seed=seed), time.process_time)


def errors() -> Iterator[list[str]]:
    yield ["Input", "n", "d", "k", "z", "Size", "Error", "Seconds", "Other", "Its error", "Its seconds"]
    rng, sets = np.random.default_rng(1), reference_sets()
    cases = [(name, sets[name], k, 1, 256, "centroids") for name in ("gauss2", "cities-lonlat") for k in (2, 5)]
    for d, k, z in [(2, 1, 3), (8, 1, 1), (30, 1, 1), (3, 2, 1), (3, 3, 2), (3, 7, 1), (10, 2, 1)]:
        normal = rng.standard_normal((4096, d))
        cases += [("Gaussian", normal, k, z, 64, "support"), ("lognormal", np.exp(normal), k, z, 64, "support")]
    for k, z in ((2, 1), (6, 1), (10, 1), (2, 2), (10, 2)):
        cases.append(("Gaussian", rng.standard_normal((4096, 1)), k, z, 64, "buckets"))
    for name, coords, k, z, size, other in cases:
        cells, found = [], []
        for method in ("fitted", other):
            summaries, taken = zip(*(built(coords, method, k, z, size, seed) for seed in range(3)), strict=True)
            found.append(fmean(cb.certify(coords, each, k, z, "gradient", seed=3).lower for each in summaries))
            cells.append([digits(found[-1], 2), digits(min(taken), 2)])
        if other == "centroids":
            print(
                Figure(f"{name}, k={k}: error of centroids / fitted", found[1] / found[0], at_least=3 if k == 2 else 2)
            )
        yield [name, *(f"{each:,}" for each in (*coords.shape, k, z, size)), *cells[0], f"`{other}`", *cells[1]]


def line() -> Iterator[list[str]]:
    yield ["On the line", "Proved ε", "Size of `fitted`", "Size of `buckets`"]
    rng, n = np.random.default_rng(0), 65536
    sets = {
        "gaussian": rng.standard_normal(n),
        "lognormal": rng.lognormal(size=n),
        "student-t2": rng.standard_t(2, n),
        "two gaussians": rng.standard_normal(n) + 8 * rng.integers(2, size=n),
        "uniform": rng.random(n),
        "longitudes": reference_sets()["cities-lonlat"][:, 0],
    }
    for name, coords in sets.items():
        for eps in (1e-3, 1e-4):
            fitted, buckets = (cb.build(coords, method, k=2, eps=eps).n for method in ("fitted", "buckets"))
            print(Figure(f"line, {name}, k=2, proved eps={eps:g}: size of fitted / buckets", fitted / buckets, 0.8))
            yield [name, f"{eps:g}", f"{fitted:,}", f"{buckets:,}"]


def scale() -> Iterator[list[str]]:
    yield ["One median, Gaussian, d=3: n", "Size", "Seconds", "Peak memory of the process, GB"]
    coords = np.random.default_rng(0).standard_normal((10**6, 3))
    peak = peak_gigabytes(partial(cb.build, coords, "fitted", size=256))
    print(Figure("a million points, d=3, size 256: peak memory of the process, GB", peak, at_most=1))
    built(coords[:1000], "fitted", 1, 1, 16)  # Loads the kernels.
    for n, size in ((65536, 256), (65536, 2560), (10**6, 256)):
        taken = built(coords[:n], "fitted", 1, 1, size)[1]
        yield [f"{n:,}", f"{size:,}", digits(taken, 2), digits(peak, 2) if n == 10**6 else ""]
    for subset in (False, True):
        exact = cb.build(coords, z=2, eps=1e-9, subset=subset)
        print(Figure(f"a million points, d=3, k=1, z=2, subset={subset}: size for a proved eps=1e-9", exact.n, 5))


if __name__ == "__main__":
    last, *first = (markdown(list(rows())) for rows in (scale, errors, line))  # Memory is measured first.
    publish([], __doc__, lambda page: "\n\n".join([*first, last]))
