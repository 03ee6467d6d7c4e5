"""What the benchmarks share: timing, the reference point sets, and the table of figures against targets."""

import os
import platform
import resource
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import resources
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

import numpy as np
from llvmlite.binding import get_host_cpu_name

from corebound.checks import Floats
from corebound.numerics.machine import cores

T = TypeVar("T")


@dataclass(frozen=True)
class Figure:
    """One measured figure, usually a ratio of two times from the same run, and its target if it has one."""

    what: str
    value: float
    at_most: float | None = None
    at_least: float | None = None

    def __str__(self) -> str:
        return "{:<90} {:>9} {:>10} {}".format(*self.cells)

    @property
    def cells(self) -> list[str]:
        bounds = [("<=", self.at_most), (">=", self.at_least)]
        target = ", ".join(f"{sign} {bound:,g}" for sign, bound in bounds if bound is not None)
        above = self.at_least is None or self.value >= self.at_least
        below = self.at_most is None or self.value <= self.at_most
        return [self.what, digits(self.value), target, ("met" if above and below else "missed") if target else ""]


def digits(value: float, count: int = 3) -> str:
    """So many significant digits, and no exponent for a large value."""
    return f"{value:,.0f}" if value >= 10**count - 1 else f"{value:.{count}g}"


def seconds(call: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter) -> float:
    """The least time of several calls, which leaves out compilation and noise."""
    return min(timed(call, clock)[1] for _ in range(repeats))


def timed(call: Callable[[], T], clock: Callable[[], float] = time.perf_counter) -> tuple[T, float]:
    """The result of one call, and its seconds."""
    started = clock()
    return call(), clock() - started


def on_all_cores(function: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
    """The results for these arguments, from a single-threaded process on each core. Time nothing in them."""
    threads = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    with patch.dict(os.environ, threads), ProcessPoolExecutor(cores(), get_context("spawn")) as pool:
        return list(pool.map(function, *zip(*calls, strict=True)))


def peak_gigabytes(call: Callable[[], object]) -> float:
    """The peak memory of a new process that makes this call. It starts from this one's peak, so measure it first."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(_peak_after, call).result()


def _peak_after(call: Callable[[], object]) -> float:
    call()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


def reference_sets() -> dict[str, Floats]:
    """The four sets of 65,536 points on which constructions and certifiers are compared."""
    data = resources.files("corebound.harness.instances") / "data"
    sets = {f"gauss{d}": np.random.default_rng(0).standard_normal((65536, d)) for d in (2, 3)}
    return sets | {name: np.load(str(data / f"{name}.npy")).astype(float) for name in ("cities-lonlat", "china-rgb")}


def markdown(rows: Sequence[Sequence[object]]) -> str:
    """A table whose first row is its header."""
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def machine() -> str:
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba"))
    return f"{os.cpu_count()} cores, {get_host_cpu_name()}, Python {platform.python_version()}, {versions}"


def publish(figures: Iterable[Figure], method: str | None, appendix: Callable[[Path], str] = lambda page: "") -> None:
    """Print each figure and its target. If the command line names a page, write the figures and method there."""
    rows = [["Figure", "Value"]]
    for figure in figures:
        rows.append(figure.cells[:2])
        print(figure, flush=True)
    if len(sys.argv) > 1:
        page = Path(sys.argv[1])
        title, _, text = str(method).partition("\n")
        command = f"`python -m benchmarks.{page.stem}`, on {machine()}."
        parts = [f"# {title.rstrip('.')}", text.strip(), command, markdown(rows) if rows[1:] else "", appendix(page)]
        page.write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")
