"""Proofs by `branch_and_bound` in two to five dimensions.

Each row is one call of `certify` from the bare array, on every core, with `gap=0.05` and a limit of 6 s. Summaries have
256 points. `gauss` is a standard Gaussian, and `heavy` Student's t with 1.5 degrees of freedom. A ratio above 1.05
means that the limit came first. `sampled` is the usual evaluation, by 1,000 random queries and some solutions. The last
two columns give its time, and the error that it finds as a share of `lower`, which may itself be 5% short.
"""

import tracemalloc
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

import corebound as cb
from benchmarks.common import Figure, markdown, publish, reference_sets, seconds
from corebound.checks import Floats

GAP, LIMIT, N = 0.05, 6, 65_536
REFERENCE = ("gauss2", "cities-lonlat", "gauss3", "china-rgb")


class Case(NamedTuple):
    data: str
    n: int
    k: int
    z: int
    method: str


CASES = [
    *(Case(data, N, 1, 1, method) for data in REFERENCE for method in ("centroids", "fitted")),
    *(Case(data, n, 1, 1, "centroids") for data in ("gauss2", "gauss3") for n in (2048, 10 * N)),
    *(Case(data, N, 1, 1, "uniform") for data in ("gauss4", "gauss5")),
    *(Case(data, N // 8, 2, 1, method) for data in REFERENCE[:2] for method in ("uniform", "centroids")),
    *(Case(data, N, 2, 2, method) for data in (*REFERENCE[:2], "heavy2") for method in ("uniform", "centroids")),
    *(Case(data, N // 8, 2, 2, "centroids") for data in REFERENCE[2:]),
]


@cache
def coords_of(data: str, n: int) -> Floats:
    rng = np.random.default_rng(0)
    if data.startswith(("gauss", "heavy")):
        shape = n, int(data[-1])
        return rng.standard_normal(shape) if data.startswith("gauss") else rng.standard_t(1.5, shape)
    return reference_sets()[data][:: N // n].copy()


@cache
def summary_of(case: Case) -> cb.Points:
    return cb.build(coords_of(case.data, case.n), case.method, case.k, case.z, size=256)


def certified(case: Case, adversary: str) -> cb.Certificate:
    return cb.certify(coords_of(case.data, case.n), summary_of(case), case.k, case.z, adversary, GAP, LIMIT)


@cache
def timed(case: Case, adversary: str = "branch_and_bound") -> tuple[float, cb.Certificate]:
    """The least time of three calls if they are short, and else that of one."""
    summary_of(case)
    proofs = []
    taken = seconds(lambda: proofs.append(certified(case, adversary)), 1)
    return min(taken, seconds(partial(certified, case, adversary), 2)) if taken < 0.2 else taken, proofs[0]


def peak_bytes(case: Case) -> int:
    tracemalloc.start()
    certified(case, "branch_and_bound")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def figures() -> Iterator[Figure]:
    """A unit is the time that scipy's `cdist` takes to price one centre on the input."""
    for k, z in ((1, 1), (2, 1), (2, 2)):  # Compiles.
        for adversary in ("branch_and_bound", "sampled"):
            cb.certify(coords_of("gauss2", 2048), coords_of("gauss2", 2048)[:9], k, z, adversary, gap=1)
    for case in CASES:
        coords, (taken, proof) = coords_of(case.data, case.n), timed(case)
        what = "{}, n={:,}, k={}, z={}, {}".format(*case)
        units = taken / seconds(lambda: cdist(coords[:1], coords).sum(), 50) if proof.stopped == "gap" else np.inf  # noqa: B023
        if case.k == 1 and case.n == N and case.data in REFERENCE:
            yield Figure(f"{what}: units", units, at_most=2000 if coords.shape[1] == 2 else 20_000)
        elif case.n == 10 * N:
            smaller = case._replace(n=N)
            yield Figure(f"{what}: time / that on a tenth", taken / timed(smaller)[0], at_most=3)
            yield Figure(f"{what}: memory / that on a tenth", peak_bytes(case) / peak_bytes(smaller), at_most=10)
        elif (case.k, case.z, case.method) == (2, 1, "uniform"):
            yield Figure(f"{what}: units", units, at_most=200_000)
        elif case.k == 2:
            yield Figure(f"{what}: upper / lower", proof.upper / proof.lower, at_most=2)


def table(page: Path) -> str:
    rows = [
        ["Input", "n", "d", "k", "z", "Summary", "Seconds", "lower", "upper / lower", "`sampled`, seconds", "Found"]
    ]
    for case in sorted(CASES, key=lambda case: (case.k, case.z, summary_of(case).d, case.data, case.n)):
        (taken, proof), (guessing, guess) = timed(case), timed(case, "sampled")
        setting = [case.data, f"{case.n:,}", str(summary_of(case).d), str(case.k), str(case.z), f"`{case.method}`"]
        proved = [f"{taken:.2g}", f"{proof.lower:.2g}", f"{proof.upper / proof.lower:.2f}"]
        rows.append([*setting, *proved, f"{guessing:.2g}", f"{guess.lower / proof.lower:.0%}"])
    return markdown(rows)


if __name__ == "__main__":
    for figure in figures():
        print(figure, flush=True)
    publish([], __doc__, table)
