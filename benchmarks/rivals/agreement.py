"""Checks our `bico` and `lightweight` against the packages bico and coresets.

`python -m benchmarks.rivals.agreement` runs it alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import corebound as cb
from benchmarks.common import Figure, on_all_cores
from benchmarks.rivals import environment, peer_summaries
from corebound.algorithms.lightweight import chances
from corebound.harness.instances import INSTANCES
from corebound.solvers.seeding import assign

K, SIZE, SEEDS = 10, 500, range(5)
PACKAGES = {"bico": "bico", "lightweight": "coresets lightweight"}


class Agreement(NamedTuple):
    """Pairs are ours and the package's, each a mean over seeds."""

    instance: str
    method: str
    points: tuple[float, float]
    errors: tuple[float, float]
    weight_gap: float | None  # The greatest relative difference between their weight of a draw and ours.


def agreements() -> list[Agreement]:
    environment()  # Installed once, before the workers need it.
    return on_all_cores(_agreement, [(name, method) for name in ("letter", "optdigits") for method in PACKAGES])


def _agreement(name: str, method: str) -> Agreement:
    points = INSTANCES.create(name).make(0)
    theirs = peer_summaries(points.coords, [(PACKAGES[method], SIZE, seed) for seed in SEEDS], K)
    ours = [cb.build(points, method, k=K, z=2, size=SIZE, seed=seed) for seed in SEEDS]
    (size, error), (their_size, their_error) = _means(points, ours), _means(points, theirs)
    gap = max(_weight_gap(points, summary) for summary in theirs) if method == "lightweight" else None
    return Agreement(name, method, (size, their_size), (error, their_error), gap)


def _means(points: cb.Points, summaries: list[cb.Points]) -> tuple[float, float]:
    errors = [cb.certify(points, each, K, 2, "gradient", effort=0.3, time_limit=600).lower for each in summaries]
    return float(np.mean([each.distinct().n for each in summaries])), float(np.mean(errors))


def _weight_gap(points: cb.Points, draws: cb.Points) -> float:
    rows = assign(draws.coords, points.coords)[0]
    return float(np.abs(draws.weights * SIZE * chances(points, 2)[rows] - 1).max())


def figures(found: list[Agreement]) -> Iterator[Figure]:
    for row in found:
        yield Figure(f"{row.instance}, {row.method}: our error / the package's", row.errors[0] / row.errors[1], 1.15)
        if row.weight_gap is not None:
            yield Figure(f"{row.instance}, {row.method}: greatest difference in a draw's weight", row.weight_gap, 1e-9)


if __name__ == "__main__":
    print(*figures(agreements()), sep="\n")
