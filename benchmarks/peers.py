"""corebound against other packages, for one median.

Each set has 65,536 points. [The comparison](../docs/fitted.md#the-comparison) has the method and its caveats. The first
run installs the peers in an environment of their own.
"""

import csv
import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure as Canvas

import corebound as cb
from benchmarks.common import Figure, publish, reference_sets, seconds
from benchmarks.rivals import Entry, run_peers
from corebound.checks import Floats
from corebound.harness.instances import INSTANCES
from corebound.harness.outputs.wording import cell

SIZES, HEADLINE = (64, 256, 1024), 256
OURS, SUBSET, YARDSTICK = "corebound", "corebound, subset", "Compress++"


class Row(NamedTuple):
    instance: str
    method: str
    size: int
    points: int
    lower: float
    upper: float
    seconds: float


def unseen_sets() -> dict[str, Floats]:
    """Sets on which no setting of the fit was tuned."""
    rng, n = np.random.default_rng(2024), 65536
    cluster = rng.choice(12, n, p=rng.dirichlet(np.ones(12)))
    shapes = rng.standard_normal((12, 2, 2)) * rng.lognormal(-1, 0.7, (12, 1, 1))
    blobs = 4 * rng.standard_normal((12, 2))[cluster] + np.einsum(
        "nij,nj->ni", shapes[cluster], rng.normal(size=(n, 2))
    )
    turn = rng.uniform(1.5 * np.pi, 4.5 * np.pi, n)
    roll = np.column_stack([turn * np.cos(turn), rng.uniform(0, 21, n), turn * np.sin(turn)])
    wobble = np.random.default_rng(2027).standard_normal((n, 3))
    return {
        "blobs2": blobs,
        "lognormal3": rng.lognormal(size=(n, 3)),
        "swiss-roll3": roll + 0.3 * rng.standard_normal((n, 3)),
        "random-walk3": np.cumsum(wobble, axis=0),
    }


def built(coords: Floats, method: str, size: int) -> Entry:
    started = time.process_time()
    summary = cb.build(coords, size=size, subset=method == SUBSET)
    return Entry(method, size, summary, time.process_time() - started)


def measured(name: str, coords: Floats) -> Iterator[Row]:
    """Every summary meets `gradient` with a seed that no fit has seen. Ours of the headline size is also proved."""
    points = cb.Points(coords)
    ours = [built(coords, OURS, size) for size in SIZES] + [built(coords, SUBSET, HEADLINE)]
    for entry in run_peers(coords, SIZES) + ours:
        proving = entry.method in (OURS, SUBSET) and entry.size == HEADLINE
        adversary = "auto" if proving else "gradient"
        proof = cb.certify(points, entry.summary, adversary=adversary, seed=1)
        yield Row(name, entry.method, entry.size, entry.summary.n, proof.lower, proof.upper, entry.seconds)


def leads(name: str, d: int, rows: list[Row]) -> Iterator[Figure]:
    at = {(row.method, row.size): row for row in rows}
    best = {size: min(r.lower for r in rows if r.size == size and r.method not in (OURS, SUBSET)) for size in SIZES}
    ours = at[OURS, HEADLINE]
    yield Figure(f"{name}: best peer's lower / our upper, size 256", best[HEADLINE] / ours.upper, at_least=5)
    yield Figure(f"{name}: the same with subset=True", best[HEADLINE] / at[SUBSET, HEADLINE].upper, at_least=3)
    yield Figure(f"{name}: our CPU time / that of {YARDSTICK}", ours.seconds / at[YARDSTICK, HEADLINE].seconds, 1)
    for size in SIZES[::2]:
        yield Figure(f"{name}: best peer's lower / our lower, size {size}", best[size] / at[OURS, size].lower, None, 3)
    slope = np.polyfit(np.log([at[OURS, size].lower for size in SIZES]), np.log(SIZES), 1)[0]
    yield Figure(f"{name}: our exponent a in size ~ eps^-a (theory: {d / (d + 1):.3g})", -slope)


def figures(table: list[Row]) -> Iterator[Figure]:
    """The figures against their targets. Every measurement is added to `table`."""
    cb.build(np.random.default_rng(0).random((500, 2)), size=16, subset=True)  # Compile.
    for name, coords in (reference_sets() | unseen_sets()).items():
        rows = list(measured(name, coords))
        table += rows
        yield from leads(name, coords.shape[1], rows)
    yardstick = statistics.median(row.seconds for row in table if (row.method, row.size) == (YARDSTICK, HEADLINE))
    cities = INSTANCES.create("cities", d=2, weighted=True)
    taken = seconds(lambda: cb.build(cities.make(0), eps=1e-3), 2, time.process_time)
    yield Figure(f"cities by population: CPU time of build(eps=1e-3) / that of {YARDSTICK}", taken / yardstick, 1)


def plot(table: list[Row], path: Path) -> None:
    rows = [row for row in table if row.size == HEADLINE]
    names, methods = (list(dict.fromkeys(row[column] for row in rows)) for column in (0, 1))
    canvas = Canvas(figsize=(10, 4.6), layout="constrained")
    axes = canvas.subplots()
    colours = ["0.7", "0.55", "0.4", "C5", "C2", "C4", "C0", "C9", "C3", "orange"]
    for method, colour, marker in zip(methods, colours, "x+1vs^oD**", strict=True):
        own, proved = [row for row in rows if row.method == method], method in (OURS, SUBSET)
        cpu = statistics.median(row.seconds for row in own)
        axes.scatter(
            [row.upper if proved else row.lower for row in own],
            [names.index(row.instance) for row in own],
            s=170 if proved else 45,
            c=colour,
            marker=marker,
            alpha=0.85,
            zorder=3 if method == OURS else 2,
            label=f"{method} ({cpu:.2g} s)" if cpu >= 0.01 else f"{method} (<0.01 s)",
        )
    axes.set_yticks(range(len(names)), [name if name in reference_sets() else f"{name} (unseen)" for name in names])
    axes.set(xscale="log", ylim=(len(names) - 0.5, -0.5), title="65,536 points summarised by 256, for one median")
    axes.set_xlabel("worst relative error: for corebound a proved upper bound, for the others the worst found")
    axes.grid(alpha=0.3)
    axes.set_axisbelow(True)
    canvas.legend(loc="outside right center", title="method (median CPU time)", frameon=False)
    canvas.savefig(path, dpi=110)


def appendix(table: list[Row], page: Path) -> str:
    """Writes the plot and every measurement beside the page."""
    with page.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
        cells = [[*row[:4], cell("lower", row.lower), cell("upper", row.upper), f"{row.seconds:.3g}"] for row in table]
        csv.writer(file, lineterminator="\n").writerows([Row._fields, *cells])
    plot(table, page.with_suffix(".png"))
    return f"![Errors at size 256]({page.stem}.png)\n\n[{page.stem}.csv]({page.stem}.csv) has every measurement."


if __name__ == "__main__":
    measurements: list[Row] = []
    publish(figures(measurements), __doc__, partial(appendix, measurements))
