"""The default for many centres: errors and seconds.

An error is the worst that `gradient` finds, so it is a lower bound for every method alike. Ours is the mean of three
seeds at k=10, z=2, and one seed elsewhere. The baseline is the best of `streamkm`, `centroids` and `sensitivity`, or
for subsets of the first and the last; [kmeans](kmeans.md) has the others. The four real sets were tuned on. The
second attack is Adam on a soft minimum, and shares no code with corebound. Seconds are CPU time on one thread, and
`KMeans` is scikit-learn's, with ten starts on the whole input.

The random problems were not tuned on, though others of the same twelve kinds were. They have ties, outliers and, for
half of them, weights; n is 600 to 12,000, d 1 to 130, k 2 to 20 and z 1 to 3. The rival is the best of every other
construction that takes the problem.
"""

import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

import corebound as cb
from benchmarks.common import Figure, digits, markdown, on_all_cores, publish, reference_sets, seconds
from benchmarks.problems import random_problem
from corebound.harness.instances import INSTANCES
from corebound.numerics.threads import at_most_threads
from corebound.problem import Problem
from corebound.registry import CONSTRUCTIONS
from tests.soft_minimum import soft_attack

REAL = ("letter", "optdigits", "cities-lonlat", "china-rgb")
CASES = [(name, 10, z, 500, subset) for z, subset in ((2, False), (2, True), (1, False)) for name in REAL]
CASES.append(("letter", 50, 2, 2500, False))
TARGETS = {("letter", 10): 0.042, ("optdigits", 10): 0.044, ("letter", 50): 0.037}
TIMED = [("letter", 20_000, 10, 500), ("letter", 20_000, 50, 2500), ("china-rgb", 20_000, 10, 500)]
TIMED += [("40 Gaussians", 10**5, 20, size) for size in (500, 2000, 20_000)] + [("40 Gaussians", 10**6, 20, 2000)]
SEEDS = range(9000, 9072)


@cache
def point_set(name: str) -> cb.Points:
    if name == "40 Gaussians":
        rng = np.random.default_rng(0)
        return cb.Points(rng.standard_normal((10**6, 50)) + rng.standard_normal((40, 50))[rng.integers(40, size=10**6)])
    return INSTANCES.create(name).make(0) if name in REAL[:2] else cb.Points(reference_sets()[name])


def found(points: cb.Points, summary: cb.Points, effort: float = 1, enough: float | None = None) -> float:
    return cb.certify(points, summary, adversary="gradient", effort=effort, eps=enough).lower


def real_case(name: str, k: int, z: int, size: int, subset: bool) -> tuple[float, float, float]:
    """Our error, the second attack's share of that of the first seed, and the best baseline's error."""
    points, seeds = point_set(name), range(3 if (k, z, subset) == (10, 2, False) else 1)
    ours = [cb.build(points, k=k, z=z, size=size, seed=seed, subset=subset) for seed in seeds]
    errors, query = [found(points, each) for each in ours], soft_attack(points, ours[0], k, z, starts=4)
    second = abs(cb.cost(ours[0], query, z) / cb.cost(points, query, z) - 1)
    baselines = ("streamkm", "sensitivity") if subset else ("streamkm", "sensitivity", "centroids")
    theirs = min(found(points, cb.build(points, method, k, z, size)) for method in baselines)
    return float(np.mean(errors)), second / errors[0], theirs


def random_case(seed: int) -> tuple[float, float, float]:
    """Points for each centre, the rival's error over ours up to 1.5, and the cost of solving on ours over all."""
    points, k, z, size = random_problem(seed)
    ours, problem = cb.build(points, k=k, z=z, size=size), Problem.checked(points, k, z)
    error, lead = found(points, ours, 0.5), 1.5
    for method in CONSTRUCTIONS.defaults():
        if error > 1e-9 and method.name not in ("auto", "merge_reduce") and not method.refusal(problem):
            rival = cb.build(points, method.name, k, z, size)
            if rival.n != ours.n or not np.array_equal(rival.coords, ours.coords):
                lead = min(lead, found(points, rival, 0.5, min(lead * error, 0.99)) / error)
    return size / k, lead, cb.cost(points, cb.solve(ours).centres, z) / cb.solve(points, k, z).cost


def cpu(call: Callable[[], object]) -> float:
    with threadpool_limits(1), at_most_threads(1):
        return seconds(call, 1, time.process_time)


def timed_case(name: str, n: int, k: int, size: int) -> tuple[float, float]:
    """Our seconds, and those of KMeans."""
    return cpu(partial(cb.build, point_set(name).coords[:n], k=k, z=2, size=size)), means_seconds(name, n, k)


@cache
def means_seconds(name: str, n: int, k: int) -> float:
    return cpu(partial(KMeans(k, n_init=10, random_state=0).fit, point_set(name).coords[:n].copy()))


@cache
def measured() -> tuple[list[tuple[float, float, float]], np.ndarray, list[tuple[float, float]]]:
    real, random = on_all_cores(real_case, CASES), on_all_cores(random_case, zip(SEEDS))
    timed_case("china-rgb", 2000, 10, 50)  # Loads the kernels.
    return real, np.array(random), [timed_case(*case) for case in TIMED]


def figures() -> Iterator[Figure]:
    real, random, times = measured()
    for (name, k, z, size, subset), (ours, second, theirs) in zip(CASES, real, strict=True):
        what = f"{name}, k={k}, z={z}, size {size}{', subset' * subset}"
        yield Figure(f"{what}: error", ours, at_most=TARGETS.get((name, k)) if z == 2 and not subset else None)
        yield Figure(f"{what}: gradient / the second attack", 1 / second, at_least=0.98)
        yield Figure(f"{what}: baseline / ours", theirs / ours, at_least=2 if subset else 3 if z == 1 else 5)
    yield Figure("random problems: least rival / ours", random[:, 1].min(), at_least=1 / 1.1)
    yield Figure("random problems: greatest cost of solving on the summary / on all", random[:, 2].max(), 1.03)
    for (name, n, k, size), (ours, theirs) in zip(TIMED, times, strict=True):
        target = {20_000: 2, 10**6: 0.5}.get(n)
        yield Figure(f"{name}, n={n:,}, k={k}, size {size:,}: time / KMeans", ours / theirs, target)


def tables(page: Path) -> str:
    real, random, times = measured()
    errors = [["Input", "k", "z", "Size", "Subset", "Error", "Second attack", "Best baseline", "Baseline / ours"]]
    for (name, k, z, size, subset), (ours, second, theirs) in zip(CASES, real, strict=True):
        numbers = [digits(ours), f"{second:.0%}", digits(theirs), f"{theirs / ours:.1f}"]
        errors.append([name, str(k), str(z), f"{size:,}", "yes" * subset, *numbers])
    speeds = [["Input", "n", "d", "k", "Size", "Seconds", "`KMeans`, seconds"]]
    for (name, n, k, size), pair in zip(TIMED, times, strict=True):
        speeds.append([name, f"{n:,}", str(point_set(name).d), str(k), f"{size:,}", *(digits(x, 2) for x in pair)])
    grid = [["Points for each centre", "Problems", "Rival 10% better", "Least rival / ours", "Rival 1.5 times worse"]]
    grid[0].append("Cost of solving on the summary / on all, at most")
    for label, rows in (("2 to 5", random[random[:, 0] <= 5]), ("15 to 50", random[random[:, 0] > 5])):
        _, leads, costs = rows.T
        counts = [len(rows), (leads < 1 / 1.1).sum(), f"{leads.min():.2f}", (leads >= 1.5).sum()]
        grid.append([label, *map(str, counts), f"{costs.max():.3f}"])
    return "\n\n".join(
        ["## Errors", markdown(errors), "## Seconds", markdown(speeds), "## Random problems", markdown(grid)]
    )


if __name__ == "__main__":
    for figure in figures():
        print(figure, flush=True)
    publish([], __doc__, tables)
