"""Streams from Parquet.

The points are lognormal, with a centre that drifts from file to file, and a file has a million rows. Workers are Dask
processes on one machine. The figures for 10^12 points are [estimates](../docs/streams.md#what-it-costs), not runs.

The second table is for `Stream(k=10, size=256)` on a mixture of 25 Gaussian clusters, held in memory. The pass reduces
each chunk and proves its error. `lower` is what `gradient` finds against all the points.
"""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet

import corebound as cb
from benchmarks.common import Figure, digits, markdown, peak_gigabytes, publish, seconds, timed
from benchmarks.shapes import mixture
from corebound.api.distributed import fold, fold_on_dask
from corebound.files.readers.table import Reading
from corebound.harness.commands._one_pass import cluster, plan_tasks

ROWS = 10**6  # A file.


def write_files(folder: Path, files: int, d: int) -> None:
    """Lognormal points whose centre drifts from file to file."""
    folder.mkdir()
    for index in range(files):
        coords = np.random.default_rng(index).lognormal(size=(d, ROWS)) + index / files
        table = pyarrow.table(list(coords), names=list("xy"[:d]))
        pyarrow.parquet.write_table(table, folder / f"{index:03}.parquet")


def read_and_sort(folder: Path) -> None:
    for file in sorted(folder.iterdir()):
        np.sort(pyarrow.parquet.ParquetFile(file).read(use_threads=False)["x"].to_numpy())


def streamed(folder: Path, eps: float, run=fold) -> cb.Points:
    return run(plan_tasks(folder, Reading(), cb.Stream(eps=eps))).summary()


def everything(folder: Path) -> cb.Points:
    return cb.Points(np.concatenate([cb.load(file).coords for file in sorted(folder.iterdir())]))


def line(folder: Path, files: int = 100, eps: float = 1e-4) -> Iterator[Figure]:
    write_files(folder, files, 1)
    name = f"line, n={files * ROWS:.0e}, eps={eps:g}"
    yield Figure(f"{name}: peak GB of the process", peak_gigabytes(partial(streamed, folder, eps)), at_most=1)
    alone = seconds(partial(streamed, folder, eps))
    yield Figure(f"{name}: seconds in one process", alone)
    yield Figure(f"{name}: time / reading and sorting", alone / seconds(partial(read_and_sort, folder)), at_most=2)
    times = []
    for workers in (1, 2):
        with cluster(workers, None):
            times.append(seconds(partial(streamed, folder, eps, fold_on_dask), 2))
    yield Figure(f"{name}: speed of two workers / one, both already started", times[0] / times[1], at_least=1.5)
    yield Figure(
        "line: estimated worker-hours for n=1e12, from one worker's time", times[0] * 1e12 / (files * ROWS) / 3600
    )
    offline = cb.build(everything(folder), eps=eps)
    yield Figure(f"{name}: size / offline size", streamed(folder, eps).n / offline.n, at_most=2)


def plane(folder: Path, files: int = 10, eps: float = 1e-3) -> Iterator[Figure]:
    write_files(folder, files, 2)
    name = f"plane, n={files * ROWS:.0e}, eps={eps:g}"
    points = everything(folder)
    cb.build(points.coords[:20_000], "merge_reduce", eps=0.05, chunk=5000)  # Compiles.
    started = time.perf_counter()
    stream = fold(plan_tasks(folder, Reading(), cb.Stream(eps=eps)))
    passed = time.perf_counter()
    summary = stream.summary()
    yield Figure(f"{name}: seconds for the last reduction", time.perf_counter() - passed)
    yield Figure(f"{name}: seconds for the pass, in one process", passed - started)
    yield Figure("plane: estimated worker-hours for n=1e12, from the pass", (passed - started) * 1e12 / points.n / 3600)
    yield Figure(f"{name}: size", summary.n)
    yield Figure(f"{name}: size / offline size", summary.n / cb.build(points, eps=eps, time_limit=300).n, at_most=2)
    centre = cb.solve(summary).centres
    for what, use in ("a query", partial(cb.cost, centres=centre)), ("solving", cb.solve):
        yield Figure(
            f"{name}: speed-up of {what} on the summary",
            seconds(partial(use, points), 1) / seconds(partial(use, summary)),
        )
    yield Figure(
        f"{name}: proved excess of that solution over the optimum",
        cb.guarantee(summary, centre, stream.upper).factor - 1,
    )


def sized() -> Iterator[list[object]]:
    yield ["n", "d", "z", "Seconds for the pass", "Seconds for the summary", "`lower`", "`upper`"]
    for d, z in (2, 2), (2, 1), (10, 2), (100, 2):
        cb.build(mixture(3000, d), "merge_reduce", 3, z, 16, chunk=1000)  # Compiles.
        coords, stream = mixture(10**6 // d, d), cb.Stream(k=10, z=z, size=256)
        passed = timed(partial(stream.update, coords))[1]
        summary, finished = timed(stream.summary)
        lower = cb.certify(coords, summary, adversary="gradient", effort=0.3).lower
        yield [f"{len(coords):,}", d, z, *(digits(each, 2) for each in (passed, finished, lower, stream.upper))]


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from line(Path(scratch, "line"))
        yield from plane(Path(scratch, "plane"))


if __name__ == "__main__":
    publish(figures(), __doc__, lambda _: markdown(list(sized())))
