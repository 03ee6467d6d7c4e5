"""What the commands cost.

Each time is that of the whole command, start-up included, with kernels already compiled and one worker for each core.
The page of each experiment gives its own time.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

import corebound as cb
from benchmarks.common import Figure, digits, markdown, publish, seconds
from corebound.harness.instances import INSTANCES

SIZES = list(range(4, 24))
SWEEP = ["run", "-m", "experiment=curve", "instance=gaussian", "instance.n=1000", "construction=uniform"]
SWEEP += ["adversary=scan"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}


def timed(*words: str, repeats: int = 1) -> float:
    command = [sys.executable, "-m", "corebound", *words]
    return seconds(partial(subprocess.run, command, check=True, capture_output=True, env=ENVIRONMENT), repeats)


def bare() -> None:
    """The work in 1,000 measurements, through the API."""
    points = INSTANCES.create("gaussian", n=1000).make(0)
    for seed in range(50):
        for size in SIZES:
            cb.certify(points, cb.build(points, "uniform", size=size, seed=seed), adversary="scan")


def files(folder: str) -> Iterator[list[object]]:
    yield ["Rows", "d", "k", "Size", "`build`", "`certify`"]
    data, summary = f"{folder}/data.csv", f"{folder}/summary.csv"
    for n, d, k, size in ((1000, 1, 1, 32), (1000, 1, 3, 32), (1000, 2, 1, 32), (10**6, 2, 1, 256)):
        cb.save(points := INSTANCES.create("gaussian", n=n, d=d).make(0), data)
        if n == 1000:
            cb.certify(points, cb.build(points, k=k, size=size))  # Compiles.
        times = timed("build", data, "-k", str(k), "--size", str(size), "-o", summary), timed("certify", data, summary)
        print(Figure(f"corebound certify, {n:,} rows, d={d}, k={k}, seconds", times[1], 1.5 if n == 1000 else None))
        yield [f"{n:,}", d, k, size, *(digits(taken, 2) for taken in times)]


def sweeps(folder: str) -> Iterator[list[object]]:
    yield ["Sweep", "First run", "Rerun", "The same work through the API"]
    small = [*SWEEP, "size=[4,16,64]", "tracking=false", f"output={folder}/small"]
    first, again, work = timed(*small), timed(*small), seconds(bare, 2)
    print(Figure("3 measurements, with their plot and page, seconds", first, at_most=3))
    yield ["3 measurements, without MLflow", digits(first, 2), digits(again, 2), ""]
    shapes = {10: [f"size={SIZES}", "seed=range(5)"], 200: [f"size={SIZES[::4]}"]}
    for curves, words in shapes.items():
        sweep = [*SWEEP, *words, f"data_seed=range({curves})", f"output={folder}/{curves}"]
        what, first, again = f"1,000 measurements in {curves} curves", timed(*sweep), timed(*sweep)
        print(Figure(f"{what}: ms added to each", first - work, at_most=20))  # Seconds for a thousand.
        print(Figure(f"{what}: seconds to rerun", again, at_most=5))
        yield [what, *(digits(taken, 2) for taken in (first, again, work))]


def main() -> None:
    print(start := Figure("corebound --help, seconds", timed("--help", repeats=5), at_most=0.3))
    with tempfile.TemporaryDirectory() as folder:
        parts = ["## Seconds on a CSV file", f"Gaussian points, z=1. `corebound --help` takes {start.value:.2f} s."]
        parts += [markdown(list(files(folder))), "## Seconds for a sweep"]
        parts += ["Samples of 1,000 points on the line, with tables, plots and report.", markdown(list(sweeps(folder)))]
    publish([], __doc__, lambda _: "\n\n".join(parts))


if __name__ == "__main__":
    main()
