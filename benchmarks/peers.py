"""corebound against other packages, for one median.

The task is k=1 and z=1 on 65,536 points. A peer's error is the worst that a search found, for the best of its seeds, so
its true error is no smaller. Ours is for seed 0 alone, and at size 256 it is a proved upper bound. The peers were built
for other aims: [the comparison](../docs/comparison.md) has the method and its caveats.
"""

import csv
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure as Canvas

import corebound as cb
from benchmarks.common import Figure, digits, markdown, on_all_cores, publish, reference_sets, timed
from benchmarks.rivals import Entry, peer_summaries, run_peers
from corebound.checks import Floats
from corebound.harness.outputs.wording import cell

SEEDS, HEADLINE = {64: 5, 256: 5, 1024: 2}, 256  # How many seeds a peer has at each size.
OURS, SUBSET, YARDSTICK, UNSEEDED = "corebound", "corebound, subset", "Compress++", "coreax herding"
PEERS = ("uniform", "coresets", "bico", "twinning", "KMeans", UNSEEDED, YARDSTICK, "Compress++ refined")
UNSEEN, TIMED = ("blobs2", "lognormal3", "random-walk3"), ("gauss2", "china-rgb")
JOBS = [
    (peer, size, seed) for peer in PEERS for size in SEEDS for seed in range(1 if peer == UNSEEDED else SEEDS[size])
]


class Row(NamedTuple):
    instance: str
    method: str
    size: int
    seed: int
    points: int
    lower: float
    upper: float


Seconds = dict[str, dict[str, float]]  # By set, then by method.


def point_sets() -> dict[str, Floats]:
    rng, n = np.random.default_rng(2024), 65536
    cluster = rng.choice(12, n, p=rng.dirichlet(np.ones(12)))
    shapes = rng.standard_normal((12, 2, 2)) * rng.lognormal(-1, 0.7, (12, 1, 1))
    blobs = 4 * rng.standard_normal((12, 2))[cluster] + np.einsum(
        "nij,nj->ni", shapes[cluster], rng.normal(size=(n, 2))
    )
    turn = rng.uniform(1.5 * np.pi, 4.5 * np.pi, n)
    roll = np.column_stack([turn * np.cos(turn), rng.uniform(0, 21, n), turn * np.sin(turn)])
    skewed, walk = rng.lognormal(size=(n, 3)), np.random.default_rng(2027).standard_normal((n, 3)).cumsum(axis=0)
    tuned = reference_sets() | {"swiss-roll3": roll + 0.3 * rng.standard_normal((n, 3))}
    return tuned | dict(zip(UNSEEN, (blobs, skewed, walk), strict=True))


def built(coords: Floats, method: str, size: int) -> Entry:
    build = partial(cb.build, coords, size=size, subset=method == SUBSET, time_limit=600)
    return Entry(method, size, 0, *timed(build, time.process_time))


def errors(name: str, coords: Floats) -> list[Row]:
    """Every summary meets `gradient` with a seed that no fit has seen. Ours of the headline size are also proved."""
    points = cb.Points(coords)
    ours = [built(coords, OURS, size) for size in SEEDS] + [built(coords, SUBSET, HEADLINE)]
    summaries = dict(zip(JOBS, peer_summaries(coords, JOBS), strict=True))
    summaries |= {(entry.method, entry.size, entry.seed): entry.summary for entry in ours}
    rows = []
    for (method, size, seed), summary in summaries.items():
        proving = method in (OURS, SUBSET) and size == HEADLINE
        proof = cb.certify(points, summary, adversary="auto" if proving else "gradient", seed=1, time_limit=600)
        rows.append(Row(name, method, size, seed, summary.n, proof.lower, proof.upper))
    return rows


def timings() -> Seconds:
    cb.build(np.random.default_rng(0).random((500, 2)), size=16, subset=True)  # Compile.
    sets, found = point_sets(), {}
    for name in TIMED:
        entries = run_peers(sets[name], [(peer, HEADLINE, 0) for peer in PEERS])
        entries += [built(sets[name], method, HEADLINE) for method in (OURS, SUBSET)]
        found[name] = {entry.method: entry.seconds for entry in entries}
    return found


def best(table: list[Row], name: str, methods: tuple[str, ...], size: int = HEADLINE) -> Row:
    rows = (row for row in table if (row.instance, row.size) == (name, size) and row.method in methods)
    return min(rows, key=lambda row: row.lower)


def lead(table: list[Row], name: str, method: str = OURS, size: int = HEADLINE) -> float:
    """The best peer's error over ours, which at the headline size is the proved one."""
    ours = best(table, name, (method,), size)
    return best(table, name, PEERS, size).lower / (ours.upper if size == HEADLINE else ours.lower)


def instances(table: list[Row]) -> list[str]:
    return list(dict.fromkeys(row.instance for row in table))


def shown(name: str) -> str:
    return f"{name} (unseen)" if name in UNSEEN else name


def figures(table: list[Row], seconds: Seconds) -> Iterator[Figure]:
    for name in instances(table):
        yield Figure(f"{name}: best peer's lower / our upper, size {HEADLINE}", lead(table, name), at_least=5)
        yield Figure(f"{name}: the same with subset=True", lead(table, name, SUBSET), at_least=3)
        for size in sorted(SEEDS.keys() - {HEADLINE}):
            yield Figure(f"{name}: best peer's lower / our lower, size {size}", lead(table, name, OURS, size), None, 3)
    for name, taken in seconds.items():
        yield Figure(f"{name}: our CPU time / that of {YARDSTICK}", taken[OURS] / taken[YARDSTICK], at_most=1)


def plot(table: list[Row], path: Path) -> None:
    names, canvas = instances(table), Canvas(figsize=(10, 4.6), layout="constrained")
    axes = canvas.subplots()
    colours = ["0.7", "0.55", "0.4", "C5", "C2", "C4", "C0", "C9", "C3", "orange"]
    for method, colour, marker in zip((*PEERS, OURS, SUBSET), colours, "x+1vs^oD**", strict=True):
        rows, proved = [best(table, name, (method,)) for name in names], method in (OURS, SUBSET)
        axes.scatter(
            [row.upper if proved else row.lower for row in rows],
            range(len(names)),
            s=170 if proved else 45,
            c=colour,
            marker=marker,
            alpha=0.85,
            zorder=3 if method == OURS else 2,
            label=method,
        )
    axes.set_yticks(range(len(names)), list(map(shown, names)))
    axes.set(xscale="log", ylim=(len(names) - 0.5, -0.5), title="One median: 65,536 points summarised by 256")
    axes.set_xlabel("worst relative error: ours is a proved upper bound, a peer's is found on its best of five seeds")
    axes.grid(alpha=0.3)
    axes.set_axisbelow(True)
    canvas.legend(loc="outside right center", frameon=False)
    canvas.savefig(path, dpi=110)


def sections(table: list[Row], seconds: Seconds, page: Path) -> Iterator[str]:
    """The page's text. The plot and every measurement are written beside it."""
    with page.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
        cells = [[*row[:5], cell("lower", row.lower), cell("upper", row.upper)] for row in table]
        csv.writer(file, lineterminator="\n").writerows([Row._fields, *cells])
    plot(table, page.with_suffix(".png"))
    yield f"![Errors at size {HEADLINE}]({page.stem}.png)"
    headline = [["Set", "Best peer", "Its error ≥", "Ours ≤", "Ratio", "Our subset ≤", "Ratio"]]
    by_size = [["Set", *(f"Ratio at size {size:,}" for size in SEEDS), "Our a in size ~ ε^-a"]]
    for name in instances(table):
        peer = best(table, name, PEERS)
        headline.append([shown(name), peer.method, cell("lower", peer.lower)])
        for method in (OURS, SUBSET):
            headline[-1] += [cell("upper", best(table, name, (method,)).upper), f"{lead(table, name, method):.1f}"]
        slope = np.polyfit(np.log([best(table, name, (OURS,), size).lower for size in SEEDS]), np.log([*SEEDS]), 1)[0]
        by_size.append([shown(name), *(f"{lead(table, name, OURS, size):.1f}" for size in SEEDS), f"{-slope:.2f}"])
    yield from (f"## Errors at size {HEADLINE}", markdown(headline), "## Other sizes")
    yield "The ratio is the best peer's error over ours. At sizes 64 and 1,024 ours too is the worst that was found."
    yield from (markdown(by_size), f"[{page.stem}.csv]({page.stem}.csv) has the error of every seed.", "## CPU seconds")
    yield f"One run with seed 0, at size {HEADLINE}, on two of the sets. The best of five seeds costs a peer more."
    rows = [[method, *(digits(taken[method], 2) for taken in seconds.values())] for method in (*PEERS, OURS, SUBSET)]
    yield markdown([["Method", *seconds], *rows])


def main() -> None:
    seconds = timings()  # This also installs the peers, before the workers need them.
    table = [row for rows in on_all_cores(errors, point_sets().items()) for row in rows]
    print(*figures(table, seconds), sep="\n")
    publish([], __doc__, lambda page: "\n\n".join(sections(table, seconds, page)))


if __name__ == "__main__":
    main()
