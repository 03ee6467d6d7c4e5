"""Proofs by `branch_and_bound` in two and three dimensions.

The sets have 65,536 points unless stated. A unit is the time that scipy's `cdist` takes to price one centre on the
input. A proof starts from the bare array, so it includes building the tree, and it uses every core.
"""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

import corebound as cb
from benchmarks.common import Figure, publish, reference_sets, seconds
from corebound.checks import Floats


def unit(coords: Floats) -> float:
    return seconds(lambda: cdist(coords[:1], coords).sum(), 50)  # Several times faster than the other way round.


def closing_time(coords: Floats, summary: cb.Points, k: int, gap: float, repeats: int = 3) -> float:
    """Seconds from the bare array to the gap, the tree included. Infinite if the default time limit passes first."""
    proofs = []
    taken = seconds(lambda: proofs.append(cb.certify(coords, summary, k, 1, "branch_and_bound", gap)), repeats)
    return taken if proofs[-1].stopped == "gap" else np.inf


def peak_bytes(coords: Floats, summary: cb.Points) -> int:
    tracemalloc.start()
    cb.certify(coords, summary, adversary="branch_and_bound", gap=0.05)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def tenfold(coords: Floats) -> Floats:
    """Ten copies of each point, moved apart by a hundredth of the spread."""
    copies = np.tile(coords, (10, 1))
    return copies + np.random.default_rng(0).standard_normal(copies.shape) * coords.std(axis=0) / 100


def one_centre() -> Iterator[Figure]:
    refitted = partial(cb.build, method="centroids", size=256, refit=True)
    for name, coords in reference_sets().items():
        summary, larger = refitted(coords), tenfold(coords)
        taken, most = closing_time(coords, summary, 1, 0.05), 2000 if coords.shape[1] == 2 else 20_000
        yield Figure(f"{name}, 256 refitted centroids: proved error", cb.certify(coords, summary).upper)
        yield Figure(f"{name}: units to a 5% gap", taken / unit(coords), at_most=most)
        tighter = closing_time(coords, cb.build(coords, "fitted", size=256), 1, 0.05)
        yield Figure(f"{name}: the same for 256 fitted points, whose error is less", tighter / unit(coords), most)
        other = refitted(larger)
        yield Figure(f"{name}: time at ten times the points / time", closing_time(larger, other, 1, 0.05) / taken, 3)
        growth = peak_bytes(larger, other) / peak_bytes(coords, summary)
        yield Figure(f"{name}: memory at ten times the points / memory", growth, at_most=10)


def two_centres() -> Iterator[Figure]:
    for name in ("gauss2", "cities-lonlat"):
        coords = reference_sets()[name][::8].copy()
        sample, means = (cb.build(coords, method, k=2, size=256) for method in ("uniform", "centroids"))
        units = closing_time(coords, sample, 2, 0.1, 2) / unit(coords)
        yield Figure(f"{name}, n=8,192, k=2, a uniform sample of 256: units to a 10% gap", units, at_most=200_000)
        what = f"{name}, n=8,192, k=2, 256 centroids"
        yield Figure(f"{what}: time to a factor of 2 / the limit of 60 s", closing_time(coords, means, 2, 1, 1) / 60, 1)
        proof = cb.certify(coords, means, 2, 1, "branch_and_bound")
        yield Figure(f"{what}: upper / lower at the default settings", proof.upper / proof.lower, at_most=2)


if __name__ == "__main__":
    publish((figure for part in (one_centre, two_centres) for figure in part()), __doc__)
