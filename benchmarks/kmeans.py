"""k-means summaries: the published evaluation, and what a search finds.

Everything is for k=10, z=2 and size 500, as a mean ± standard deviation over seeds 0 to 9. With r the summary's cost
over the input's, the error is |r − 1| and the distortion is max(r, 1/r). Each is that of a real query, so the true one
is no smaller; nothing here is proved from above. `sensitivity` runs with `published=True`, and `bico` uses no seed.
[Baselines](../docs/baselines.md) describes the methods and the instance.

`gradient` searches the baselines with `effort=0.3`. corebound's default also meets it with `effort=1`, and the greater
error counts. It was tuned on letter, optdigits and smaller forms of one_hot_blocks, so none of these is unseen.
"""

import time
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure as Canvas

import corebound as cb
from benchmarks.common import Figure, digits, markdown, on_all_cores, publish, timed
from benchmarks.published import HABITS, PUBLISHED, SAMPLE, SIZE, K, sample_of
from benchmarks.rivals import agreement
from corebound.checks import Floats
from corebound.harness.instances import INSTANCES

OURS, HARD, SEEDS, EFFORT = "auto", "one_hot_blocks", range(10), 0.3
METHODS = (OURS, "uniform", "lightweight", *PUBLISHED)
USUAL = {HARD: "planted", "letter": "sampled", "optdigits": "sampled"}  # Each set's usual evaluation.


class Trial(NamedTuple):
    """One summary: its points, its share of the input's weight, and r at the witnesses of two adversaries."""

    points: int
    weight: float
    usual: float
    searched: float


class Results(NamedTuple):
    trials: dict[tuple[str, str], list[Trial]]  # By set and method.
    habits: dict[str, Floats]  # r at the planted witness: a row for each seed, without the habit and with it.
    agreements: list[agreement.Agreement]
    seconds: dict[tuple[str, str], float]


@cache
def point_set(name: str) -> cb.Points:
    return INSTANCES.create(name, **({"blocks": 6} if name == HARD else {})).make(0)


@cache
def balanced_part() -> cb.Points:
    """10,000 rows of the instance: every combination of four blocks, and in the other two, sums that mix them."""
    rng, codes = np.random.default_rng(0), np.arange(K**4)
    last = [sum(rng.permutation(K)[codes // K**block % K] for block in range(4)) % K for _ in range(2)]
    return point_set(HARD).take(codes + last[0] * K**4 + last[1] * K**5, np.full(K**4, K**2))


def built(name: str, method: str, seed: int) -> cb.Points:
    options: dict[str, Any] = {"published": True} if method == "sensitivity" else {}
    return cb.build(point_set(name), method, k=K, z=2, size=SIZE, seed=seed, time_limit=600, **options)


def ratio(name: str, summary: cb.Points, adversary: str, seed: int, part: bool = False, **options: float) -> float:
    """r on the whole set, at the witness that the adversary finds on it or on its balanced part."""
    points = point_set(name)
    searched = balanced_part() if part else points
    witness = cb.certify(searched, summary, K, 2, adversary, seed=seed, time_limit=600, **options).witness
    return _cost(summary, witness) / _cost(points, witness)


def _cost(points: cb.Points, centres: Floats) -> float:
    """By one matrix product. `cb.cost` gives more digits, which on the million points would take a tenth of the run."""
    shifted = (centres**2).sum(axis=1)[:, None] - 2 * centres @ points.coords.T
    return float(points.weights @ (shifted.min(axis=0) + points.derived(_squared_norms)))


def _squared_norms(points: cb.Points) -> Floats:
    norms: Floats = np.einsum("ij,ij->i", points.coords, points.coords)
    return norms


def trial(name: str, method: str, seed: int) -> Trial:
    """A small error is the hardest to find, so ours meets a longer search as well."""
    summary, hard = built(name, method, seed), name == HARD
    searches = [(hard, 1.0), (False, EFFORT)] if method == OURS else [(hard, EFFORT)]
    ratios = [ratio(name, summary, "gradient", seed, part, effort=effort) for part, effort in searches]
    usual = ratio(name, summary, USUAL[name], seed)
    return Trial(summary.n, summary.total / point_set(name).total, usual, max(ratios, key=lambda r: abs(r - 1)))


def habit(method: str, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    return [ratio(HARD, each, "planted", seed) for each in HABITS[method][1](sample_of(point_set(HARD), rng), rng)]


def timings() -> Iterator[tuple[tuple[str, str], float]]:
    for method in METHODS:
        built("optdigits", method, 0)  # Compile.
    for name in USUAL:
        point_set(name)
        for method in METHODS:
            yield (name, method), timed(partial(built, name, method, 1), time.process_time)[1]


def measured() -> Results:
    cases = list(product(USUAL, METHODS))
    trials = iter(on_all_cores(trial, [(*case, seed) for case in cases for seed in SEEDS]))
    ratios = np.reshape(on_all_cores(habit, product(HABITS, SEEDS)), (len(HABITS), len(SEEDS), 2))
    return Results(
        {case: list(islice(trials, len(SEEDS))) for case in cases},
        dict(zip(HABITS, ratios, strict=True)),
        agreement.agreements(),
        dict(timings()),
    )


def column(results: Results, name: str, method: str, field: str) -> Floats:
    return np.array([getattr(each, field) for each in results.trials[name, method]], float)


def errors(results: Results, name: str, method: str, field: str = "searched") -> Floats:
    return np.abs(column(results, name, method, field) - 1)


def ranked(results: Results, name: str, field: str = "searched") -> list[str]:
    return sorted(METHODS, key=lambda method: errors(results, name, method, field).mean())


def distortions(ratios: Floats) -> Floats:
    return np.maximum(ratios, 1 / ratios)


def spread(values: Floats) -> str:
    return f"{values.mean():.3f} ± {values.std(ddof=1):.3f}"


def shown(method: str) -> str:
    return "corebound" if method == OURS else method


def figures(results: Results) -> Iterator[Figure]:
    for method, (mean, deviation) in PUBLISHED.items():
        gap = abs(distortions(column(results, HARD, method, "usual")).mean() - mean)
        allowed = deviation if method in ("sensitivity", "group_sampling") else 0.15 * mean
        yield Figure(f"{method}: distance from the published distortion", gap, allowed)
    for name in USUAL:
        best = min(errors(results, name, method).mean() for method in METHODS[1:])
        yield Figure(f"{name}: best baseline's error / ours", best / errors(results, name, OURS).mean(), at_least=1)
    yield from agreement.figures(results.agreements)


def plot(results: Results, path: Path) -> None:
    canvas = Canvas(figsize=(10, 3.6), layout="constrained")
    for axes, name in zip(canvas.subplots(1, len(USUAL), sharex=True), USUAL, strict=True):
        methods = ranked(results, name)
        for field, label, colour in (("usual", "the usual evaluation", "0.55"), ("searched", "gradient", "C3")):
            found = np.array([errors(results, name, method, field) for method in methods])
            means, places = found.mean(axis=1), range(len(methods))
            reach = [means - found.min(axis=1), found.max(axis=1) - means]
            axes.errorbar(means, places, xerr=reach, fmt="o", color=colour, label=label)
        axes.set_yticks(places, list(map(shown, methods)))
        axes.set(xscale="log", ylim=(len(methods) - 0.5, -0.5), title=name, xlabel="worst relative error found")
        axes.grid(alpha=0.3)
    title = "k=10, size 500: mean and range of ten seeds"
    canvas.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False, title=title)
    canvas.savefig(path, dpi=110)


def ranking(results: Results, name: str) -> Iterator[list[object]]:
    usual = f"`{USUAL[name]}`"
    yield ["Method", "Points", "Weight kept", "Error by `gradient`", f"By {usual}", "Its rank", "Share that it finds"]
    for method in ranked(results, name):
        found, seen = (errors(results, name, method, field) for field in ("searched", "usual"))
        points, weight = (column(results, name, method, field).mean() for field in ("points", "weight"))
        rank, share = 1 + ranked(results, name, "usual").index(method), seen.mean() / found.mean()
        yield [shown(method), f"{points:.0f}", f"{weight:.3f}", spread(found), spread(seen), rank, f"{share:.0%}"]


def reproduction(results: Results) -> Iterator[list[object]]:
    yield ["Method", "Published", "Here, by `planted`", "Within their spread", "Here, by `gradient`"]
    for method, (mean, deviation) in PUBLISHED.items():
        planted, searched = (distortions(column(results, HARD, method, field)) for field in ("usual", "searched"))
        within = "yes" if abs(planted.mean() - mean) <= deviation else f"no: {planted.mean() / mean - 1:+.0%}"
        yield [method, f"{mean} ± {deviation:.{3 if mean < 2 else 2}f}", spread(planted), within, spread(searched)]


def habits(results: Results) -> Iterator[list[object]]:
    yield ["Method", "Habit", "Without it", "With it", "Published"]
    for method, ratios in results.habits.items():
        yield [method, HABITS[method][0], *map(spread, distortions(ratios).T), PUBLISHED[method][0]]


def packages(results: Results) -> Iterator[list[object]]:
    yield ["Set", "Method", "Our points", "Their points", "Our error", "Their error", "A draw's weight differs by"]
    for row in results.agreements:
        gap = "" if row.weight_gap is None else f"{row.weight_gap:.0e}"
        yield [*row[:2], *(f"{n:.0f}" for n in row.points), *(f"{error:.3f}" for error in row.errors), gap]


def sections(results: Results, page: Path) -> Iterator[str]:
    def table(rows: Iterable[list[object]]) -> str:
        return markdown(list(rows))

    plot(results, page.with_suffix(".png"))
    yield f"![Errors by the usual evaluation and by gradient]({page.stem}.png)"
    for name in USUAL:
        yield f"## The ranking on {name}: {point_set(name).n:,} points in {point_set(name).d} dimensions"
        if name == HARD:
            yield (
                f"`gradient` searches a balanced part of {balanced_part().n:,} points, and its witness is priced on "
                "all. corebound's shorter search is on all points."
            )
        yield table(ranking(results, name))
    yield "## The published distortions"
    yield "Schwiegelshohn and Sheikh-Omar, *An Empirical Evaluation of k-Means Coresets* (ESA 2022), on one_hot_blocks."
    yield table(reproduction(results))
    yield (
        "Two [habits of the authors' programs](../docs/baselines.md#where-the-published-figures-differ) bear on those "
        f"that differ. Here each is switched off and on, for summaries made of {SAMPLE:,} random rows, under `planted`."
    )
    yield from (table(habits(results)), "## Against the packages bico and coresets")
    yield f"Means over {len(agreement.SEEDS)} seeds. Points are distinct ones; errors are by `gradient`, `effort=0.3`."
    yield from (table(packages(results)), "## CPU seconds to build", "One run, with one seed.")
    rows = [[shown(method), *(digits(results.seconds[name, method], 2) for name in USUAL)] for method in METHODS]
    yield markdown([["Method", *USUAL], *rows])


def main() -> None:
    results = measured()
    print(*figures(results), sep="\n")
    publish([], __doc__, lambda page: "\n\n".join(sections(results, page)))


if __name__ == "__main__":
    main()
