"""Checking proofs with the separate checker.

Each check is one call of `corebound.checker.check`, from arrays in memory and a proof file on disk, with the hashes and
the witness. Every one confirms its claim in full. A proof is `certify` from the bare array, on all cores; the checker
uses one, apart from its matrix products. On the line the summaries are `buckets`, and elsewhere as named.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import corebound as cb
from benchmarks.common import Figure, digits, markdown, publish, reference_sets, seconds, timed
from benchmarks.line import interval, laws
from corebound import checker
from corebound.checks import Floats


def cases() -> Iterator[tuple[str, Floats, str, int, int, int, str]]:
    """A name, the input, the construction, k, z, the size and the adversary."""
    rng, sets = np.random.default_rng(0), reference_sets()
    for name, x in laws(10**6):
        yield from ((name, x, "buckets", 10, z, 1000, "auto") for z in (1, 2))
    yield name, x, "buckets", 1, 1, 1000, "auto"
    yield "Gaussian", rng.standard_normal(20_000), "buckets", 50, 1, 300, "auto"
    yield "gauss2, default", sets["gauss2"], "auto", 1, 1, 256, "auto"
    yield "cities-lonlat, default", sets["cities-lonlat"], "auto", 1, 1, 256, "auto"
    yield "Gaussian, `uniform`", rng.standard_normal((65_536, 32)), "uniform", 1, 2, 256, "auto"
    yield "Gaussian, `uniform`", rng.standard_normal((4096, 32)), "uniform", 1, 1, 256, "sphere"
    for z in (1, 2):
        yield "cities-lonlat, `centroids`", sets["cities-lonlat"], "centroids", 10, z, 256, "barycentric"


def row(path: Path, name: str, x: Floats, method: str, k: int, z: int, size: int, adversary: str) -> list[str]:
    summary = cb.build(x, method, k, z, size)
    prove = partial(cb.certify, x, summary, k, z, adversary, time_limit=60)
    proof, proving = timed(prove)
    if proving < 0.7:  # The first call loads kernels.
        proving = seconds(prove, 1)
    cb.save(proof, path)
    verdict, taken = timed(partial(checker.check, x, (summary.coords, summary.weights), path))
    assert verdict.status == 0, verdict.text
    if (len(x), k) == (10**6, 10):
        print(Figure(f"{name}, n=1e6, k=10, z={z}: check / np.sort", taken / seconds(partial(np.sort, x), 5), 300))
    if verdict.by == "plane":
        print(Figure(f"{name}, n=65,536: check / proof", taken / proving, at_most=100))
    cells = [name, f"{len(x):,}", summary.d, k, z, f"{summary.n:,}", interval(proof), f"`{verdict.by}`"]
    return [*map(str, cells), *(digits(value, 2) for value in (path.stat().st_size / 1e3, proving, taken))]


def size_bound(path: Path) -> str:
    x = dict(laws(10**6))["Student t(2)"]
    size = cb.size_lower_bound(x, 1e-4, k=2, proof=path)
    verdict, taken = timed(partial(checker.check, x, None, path))
    assert verdict.status == 0, verdict.text
    return f"""A size bound for 1,000,000 points of Student t(2), that k=2 and eps=1e-4 need {size:,} points, takes
{digits(taken, 2)} s to check."""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "a.proof")
        header = ["Input", "n", "d", "k", "z", "Size", "Interval", "Part", "File, kB", "Proof, s", "Check, s"]
        text = f"{markdown([header, *(row(file, *case) for case in cases())])}\n\n{size_bound(file)}"
    publish([], __doc__, lambda page: text)
