"""Searches and solvers in space.

`gradient` is set against the proofs, and against scipy's L-BFGS-B from many starts. The solvers are set against
scikit-learn. Seconds are wall time on every core, the least of two or three runs.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin_min

import corebound as cb
from benchmarks.common import Figure, digits, markdown, publish, reference_sets, seconds
from corebound.solvers.seeding import assign, seed_centres
from tests.multistart import multistart


def data(shape: str, n: int, d: int) -> cb.Points:
    rng = np.random.default_rng([n, d])
    if shape == "heavy-tailed":
        return cb.Points(rng.standard_t(2.5, (n, d)) * np.geomspace(1, 0.1, d), rng.lognormal(0, 1, n))
    clusters = 4 * rng.standard_normal((7, d))[rng.integers(7, size=n)] if shape == "mixture" else 0
    return cb.Points(rng.standard_normal((n, d)) + clusters)


SHAPES = ("Gaussian", "heavy-tailed", "mixture")


def against_proofs() -> Iterator[Figure]:
    shares = []
    for coords in reference_sets().values():
        cases = [(coords, 1, method) for method in ("uniform", "centroids", "discrepancy", "fitted")]
        if coords.shape[1] == 2:
            cases += [(coords[::8], 2, method) for method in ("uniform", "sensitivity", "centroids")]
        for rows, k, method in cases:
            points = cb.Points(rows)
            summary = cb.build(points, method, k, size=256)
            proof = cb.certify(points, summary, k, adversary="branch_and_bound", gap=0.02, time_limit=3)
            if proof.stopped == "gap":
                shares.append(cb.certify(points, summary, k, adversary="gradient").lower / proof.upper)
    what = f"gradient, in the {len(shares)} cases that branch_and_bound closes to 2%"
    yield Figure(f"{what}: share with 95% of upper", np.mean(np.array(shares) >= 0.95), at_least=0.9)
    yield Figure(f"{what}: least share of upper", min(shares))


def against_multistart() -> Iterator[Figure]:
    for d, k, z in [(30, 4, 1), (30, 4, 2), (3, 10, 1), (256, 1, 1)]:
        shares = []
        for shape in SHAPES:
            points = data(shape, 2000, d)
            for method in ("uniform", "centroids"):
                summary = cb.build(points, method, k, z, size=128)
                found = cb.certify(points, summary, k, z, "gradient").lower
                shares.append(found / multistart(points, summary, k, z, starts=64)[0])
        yield Figure(f"gradient / L-BFGS from 64 starts, d={d}, k={k}, z={z}: least of 6", min(shares), at_least=0.9)


def sampled_queries() -> Iterator[Figure]:
    for k in (2, 10):
        points = data("mixture", 20_000, 1)
        summary = cb.build(points, "buckets", k, size=256)
        found = [cb.certify(points, summary, k, adversary="sampled", seed=seed).lower for seed in range(9)]
        share = np.median(found) / cb.certify(points, summary, k).upper
        yield Figure(f"sampled on 256 buckets of the line, k={k}: median share of the error", share)


def search_times() -> Iterator[list[str]]:
    yield ["Search of a uniform sample, z=1", "n", "d", "k", "Size", "Seconds"]
    for n, d, k in [(10**6, 2, 1), (10**6, 2, 4), (10**4, 30, 4), (4096, 1024, 1)]:
        points = data("Gaussian", n, d)
        spent = seconds(partial(cb.certify, points, cb.build(points, "uniform", size=256), k, 1, "gradient"), 2)
        yield ["`gradient`", f"{n:,}", f"{d:,}", str(k), "256", digits(spent, 2)]
    points = data("Gaussian", 10**6, 30)
    spent = seconds(partial(cb.certify, points, cb.build(points, "uniform", size=4096), 10, time_limit=2), 2)
    print(Figure("auto, n=1,000,000, d=30, k=10, 4,096 points: time / a limit of 2 s", spent / 2, at_most=1.25))
    yield ["`auto`, with a limit of 2 s", "1,000,000", "30", "10", "4,096", digits(spent, 2)]


def solver_times() -> Iterator[list[str]]:
    yield ["Task, on a mixture", "n", "d", "k", "Seconds", "scikit-learn, seconds", "Cost / scikit-learn's"]

    def row(task: str, shape: tuple[int, int, int], calls: list[Callable[[], object]], cost: str = "") -> list[str]:
        return [task, *(f"{each:,}" for each in shape), *(digits(seconds(call, 2), 2) for call in calls), cost]

    for d in (2, 16):
        points, rng = data("mixture", 10**6, d), np.random.default_rng(0)
        coords = points.coords.copy()
        ours, theirs = partial(seed_centres, points, 10, 2, rng), partial(kmeans_plusplus, coords, 10, random_state=0)
        print(Figure(f"seeding, n=1,000,000, d={d}, k=10: time / kmeans_plusplus", seconds(ours) / seconds(theirs), 1))
        yield row("Seeding", (10**6, d, 10), [ours, theirs])
        for k in (10, 4000):
            calls = [partial(each, coords[:200_000], coords[-k:]) for each in (assign, pairwise_distances_argmin_min)]
            yield row("Nearest centres", (200_000, d, k), calls)
    for n, d, k in [(256, 8, 20), (200_000, 3, 10)]:
        points, means = data("mixture", n, d), KMeans(k, n_init=10, random_state=0)
        ours, theirs = partial(cb.solve, points, k, 2), partial(means.fit, points.coords.copy())
        yield row("`solve`, against ten starts", (n, d, k), [ours, theirs], f"{ours().cost / theirs().inertia_:.3f}")


def times(page: Path) -> str:
    return "\n\n".join(markdown(list(rows())) for rows in (search_times, solver_times))


if __name__ == "__main__":
    parts = (against_proofs, against_multistart, sampled_queries)
    publish((figure for part in parts for figure in part()), __doc__, times)
