"""Every method, on small and large awkward inputs.

The input has heavy tails, many repeated points, and weights that range widely. Each method runs on the first and the
last of these shapes that it takes: d=1, k=1; d=1, k=3; d=2, k=1; d=8, k=1; d=8, k=3. All have z=1, or else z=2. A time
is the wall time of one call from the bare arrays. A star marks a call that reached its `time_limit`, which is 5 s for
a construction and 2 s for an adversary. Adversaries judge a `sensitivity` sample.
"""

import math
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import corebound as cb
from benchmarks.common import Figure, digits, markdown, publish, seconds
from corebound.checks import Floats
from corebound.harness.outputs.rounding import rounded
from corebound.numerics import clock
from corebound.problem import Problem
from corebound.registry import ADVERSARIES, CONSTRUCTIONS, Registry

SHAPES = [(1, 1), (1, 3), (2, 1), (8, 1), (8, 3)]
SCALES = [(100, 16), (10**4, 256), (10**6, 256)]  # Points, and size.
HEADINGS = [f"n={n:,}, size {size:,}" for n, size in SCALES]
BUILDING, CERTIFYING = 5, 2  # Time limits.


@cache
def awkward(n: int, d: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng([n, d])
    coords = rng.standard_t(1.5, (n, d))
    coords[::4] = coords[rng.zipf(1.2, n // 4) % n]
    return coords, rng.lognormal(0, 2, n)


def cases(registry: Registry[Any]) -> Iterator[tuple[str, int, int, int]]:
    for name in registry.names:
        refusal, taken = registry.create(name).refusal, list[tuple[int, int, int]]()
        for z in (1, 2):
            taken = taken or [(d, k, z) for d, k in SHAPES if not refusal(Problem(cb.Points(np.eye(9, d)), k, z))]
        yield from ((name, *shape) for shape in dict.fromkeys(taken[:1] + taken[-1:]))


def built(name: str, d: int, k: int, z: int, n: int, size: int, limit: float = BUILDING) -> str:
    arrays = awkward(n, d)
    taken = seconds(lambda: cb.build(cb.Points(*arrays), name, k, z, size, time_limit=limit), 1, clock.now)
    return digits(taken, 2) + "\\*" * (taken >= limit)


def certified(name: str, d: int, k: int, z: int, n: int, size: int, limit: float = CERTIFYING) -> tuple[str, str]:
    """The seconds, and the interval."""
    arrays = awkward(n, d)
    summary, started = cb.build(cb.Points(*arrays), "sensitivity", k, z, size), clock.now()
    proof = cb.certify(cb.Points(*arrays), summary, k, z, name, time_limit=limit)
    lower = rounded(proof.lower, "down", 3)
    interval = f"{lower} to {rounded(proof.upper, 'up', 3)}" if proof.upper < math.inf else f"at least {lower}"
    return digits(clock.now() - started, 2) + "\\*" * (proof.stopped == "time_limit"), interval


def constructions() -> Iterator[list[object]]:
    yield ["Construction", "d", "k", "z", *HEADINGS]
    for case in cases(CONSTRUCTIONS):
        built(*case, 1000, 16, 0.3)  # Loads its kernels.
        yield [f"`{case[0]}`", *case[1:], *(built(*case, *scale) for scale in SCALES)]


def adversaries() -> Iterator[list[object]]:
    yield ["Adversary", "d", "k", "z", *HEADINGS, *(f"ε at n={n:,}" for n, _ in SCALES[1:])]
    for case in cases(ADVERSARIES):
        certified(*case, 1000, 16, 0.3)
        times, intervals = zip(*(certified(*case, *scale) for scale in SCALES), strict=True)
        yield [f"`{case[0]}`", *case[1:], *times, *intervals[1:]]


def latency(job: Callable[[], object], delay: float) -> float:
    """Seconds from a SIGINT after this delay until the job has stopped."""
    timer, started = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)), time.perf_counter()
    try:
        timer.start()
        while True:
            job()
    except KeyboardInterrupt:
        return time.perf_counter() - started - delay


def interruptions() -> Iterator[list[object]]:
    yield ["Adversary", "d", "k", "Seconds"]
    normal = cache(lambda d: np.random.default_rng(d).standard_normal((10**6, d)))
    jobs = [("chain", 1, 300), ("lp", 1, 20), ("branch_and_bound", 4, 1), ("branch_and_bound", 2, 2), ("grid", 3, 3)]
    for name, d, k in [*jobs, ("barycentric", 3, 10), ("sphere", 64, 1), ("auto", 64, 10)]:
        summary = cb.build(normal(d), "buckets" if d == 1 else "centroids" if d < 64 else "uniform", k, size=2560)
        cb.certify(normal(d)[:5000], summary, k, adversary=name, time_limit=0.1)
        worst = max(latency(partial(cb.certify, normal(d), summary, k, adversary=name), delay) for delay in (0.3, 1.2))
        print(Figure(f"{name}, d={d}, k={k}: seconds from Ctrl-C to the stop", worst, at_most=1))
        yield [f"`{name}`", d, k, digits(worst, 2)]


def shown(rows: Iterator[list[object]]) -> str:
    table = markdown(list(rows))
    print(table, flush=True)
    return table


def main() -> None:
    warnings.filterwarnings("ignore", "time_limit")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    parts = [
        "## Seconds to build",
        shown(constructions()),
        "## Seconds to certify, and the interval",
        shown(adversaries()),
    ]
    parts += ["## From Ctrl-C to the stop", "The worse of two moments, on 10⁶ Gaussian points and a summary of 2,560."]
    parts.append(markdown(list(interruptions())))
    publish([], __doc__, lambda _: "\n\n".join(parts))


if __name__ == "__main__":
    main()
