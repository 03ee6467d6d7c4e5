"""Proofs for any k, and the floor on the optimum.

`lower` is what `gradient` finds, so the error lies between the two ends. Seconds are for one call on new points, with
compilation left out. In the first table they are those of the upper end alone, floor included. A solution's factor is
its cost over its floor. The mixtures have 25 Gaussian clusters of unequal weight and width, on axes whose variances
fall as 1/i. The sheet is three-dimensional, curved and slightly noisy. The patches are 4 by 4 pixels of scikit-learn's
photograph of a flower. [The derivation](../docs/derivations/barycentric.md) explains the bound.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d

import corebound as cb
from benchmarks.common import Figure, digits, markdown, publish, reference_sets, timed
from benchmarks.shapes import mixture, sheet
from corebound.adversaries.barycentric import Barycentric
from corebound.certificate import Budget
from corebound.harness.instances.cities import Cities
from corebound.harness.instances.letter import Letter
from corebound.problem import Problem

Table = Iterator[list[object]]

# The set, the construction, its size, k, z, and the ratio to stay under.
PROOFS = [
    *((name, "centroids", 1024, 10, 2, 3) for name in ("cities-lonlat", "gauss2", "china-rgb", "letter")),
    ("cities-lonlat", "centroids", 4096, 50, 2, 6),
    ("china-rgb", "centroids", 1024, 10, 1, 4.5),
    *((name, "auto", 256, 10, 2, 4.5) for name in ("gauss2", "gauss3")),
    ("large mixture", "centroids", 1024, 10, 2, None),
    *((name, "auto", 1024, 10, 2, None) for name in ("mixture", "sheet")),
    *(("patches", method, 1024, 20, 2, None) for method in ("centroids", "auto")),
    ("mixture", "auto", 1024, 10, 1, None),
]
BUILDS = [
    *(("cities-lonlat", 0.05, 200), ("cities-lonlat", 0.01, 1000), ("gauss2", 0.05, 360), ("china-rgb", 0.05, 800)),
    *((name, 0.1, None) for name in ("large mixture", "mixture", "sheet")),
]
FLOORS = [("cities-lonlat", 10, 2, 1.1), ("cities", 100, 1, 1.15), ("letter", 10, 2, 1.25), ("sheet", 10, 2, None)]


def proofs(sets: dict[str, cb.Points]) -> Table:
    yield ["Set", "n", "d", "Summary", "k", "z", "lower", "upper", "Ratio", "Seconds"]
    for name, method, size, k, z, most in PROOFS:
        points = sets[name]
        summary = cb.build(points, method, k, z, size)
        lower = cb.certify(points, summary, adversary="gradient", effort=0.5).lower
        problem = Problem(points.labelled(), k, z)  # A twin, which has no floor yet.
        bound, taken = timed(partial(Barycentric().prove, problem, summary, Budget()))
        print(Figure(f"{name}, {method} {size}, k={k}, z={z}: upper / lower", bound.upper / lower, most), flush=True)
        figures = map(digits, (lower, bound.upper, bound.upper / lower))
        yield [name, f"{points.n:,}", points.d, f"`{method}`, {size:,}", k, z, *figures, digits(taken, 2)]


def builds(sets: dict[str, cb.Points]) -> Table:
    yield ["`build(k=10, z=2)` on", "n", "d", "eps", "Points", "lower", "upper", "Seconds"]
    for name, eps, most in BUILDS:
        summary, taken = timed(partial(cb.build, sets[name].coords, k=10, z=2, eps=eps))
        assert summary.proof is not None
        print(Figure(f"{name}, eps={eps}: points", summary.n, most), flush=True)
        ends = map(digits, (summary.proof.lower, summary.proof.upper))
        yield [name, f"{sets[name].n:,}", summary.d, eps, f"{summary.n:,}", *ends, digits(taken, 2)]


def floors(sets: dict[str, cb.Points]) -> Table:
    yield ["`solve` on", "n", "d", "k", "z", "Factor", "Seconds for the floor"]
    for name, k, z, most in FLOORS:
        solution = cb.solve(sets[name], k, z)
        floor, taken = timed(partial(getattr, solution, "floor"))
        print(Figure(f"{name}, k={k}, z={z}: cost / floor", solution.cost / floor, most), flush=True)
        yield [name, f"{sets[name].n:,}", sets[name].d, k, z, f"{solution.cost / floor:.3f}", digits(taken, 2)]


if __name__ == "__main__":
    arrays = reference_sets() | {"large mixture": mixture(10**6, 2), "mixture": mixture(10**4, 10)}
    patches = extract_patches_2d(load_sample_image("flower.jpg"), (4, 4), max_patches=10**5, random_state=0)
    arrays["patches"] = patches.reshape(len(patches), -1).astype(float)
    given = {name: cb.Points(coords) for name, coords in (arrays | {"sheet": sheet(20_000, 100)}).items()}
    given |= {"letter": Letter().make(0), "cities": Cities(d=2).make(0).support()}
    for d, z in np.ndindex(2, 2):  # Compiles the kernels.
        cb.build(mixture(600, 2 + 4 * d), k=3, z=z + 1, eps=0.6)
    tables = [markdown(list(table(given))) for table in (proofs, builds, floors)]
    publish([], __doc__, lambda _: "\n\n".join(tables))
