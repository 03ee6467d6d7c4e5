"""Slow references on the line, in exact arithmetic. They share no code with the product."""

import math
from fractions import Fraction
from itertools import combinations

import numpy as np
from hypothesis import strategies as st

import corebound as cb


def pairs(points):
    return [(Fraction(x), Fraction(w)) for x, w in zip(points.coords[:, 0], points.weights, strict=True)]


def cost(weighted, centres, z=1):
    return sum(w * min(abs(x - c) for c in centres) ** z for x, w in weighted)


def ratio(excess, full):
    return Fraction(abs(excess), full) if full else math.inf if excess else Fraction(0)


def query_error(points, summary, centres, z=1):
    centres = [Fraction(c) for c in np.ravel(centres)]
    full = cost(pairs(points), centres, z)
    return ratio(cost(pairs(summary), centres, z) - full, full)


def worst_error(points, summary, k):
    """The error for z=1. It peaks at infinity, or where each centre is a point or another centre reflected in one."""
    both = pairs(points), pairs(summary)
    length, weight = (max(pair[i].denominator for side in both for pair in side) for i in (0, 1))
    full, other = ([(int(x * length), int(w * weight)) for x, w in side if w] for side in both)
    places = {x for x, _ in full + other}
    queries = {frozenset([x]) for x in places}
    for _ in range(k - 1):
        queries = {q | {c} for q in queries for c in places | {2 * x - old for x in places for old in q}}
    total = sum(w for _, w in full)
    worst = ratio(sum(w for _, w in other) - total, total)
    for query in queries:
        price = cost(full, query)
        worst = max(worst, ratio(cost(other, query) - price, price))
    return worst


def optimum(points, k, z):
    """The least cost, over every way to cut the sorted points into k runs."""
    ordered = sorted(pair for pair in pairs(points) if pair[1])

    def run(part):
        centres = [x for x, _ in part] if z == 1 else [sum(x * w for x, w in part) / sum(w for _, w in part)]
        return min(cost(part, [centre], z) for centre in centres)

    runs = {(i, j): run(ordered[i:j]) for i, j in combinations(range(len(ordered) + 1), 2)}
    cuts = combinations(range(1, len(ordered)), min(k, len(ordered)) - 1)
    return min(sum(runs[i, j] for i, j in zip((0, *cut), (*cut, len(ordered)), strict=True)) for cut in cuts)


def random_case(rng, offset=0.0, apart=0.0, most=6):
    """An input with ties and zero weights, and a summary that may be signed, foreign or of another total."""
    n, m = rng.integers(1, most + 1), rng.integers(1, 5)

    def places(count):
        spread = rng.integers(-6, 7, count) if whole else rng.standard_t(1.5, count)
        return spread + offset + apart * rng.integers(0, 2, count)

    whole, kind = rng.random() < 0.5, rng.integers(4)
    x, w = places(n), rng.choice([0, 1, 1, 2, 0.1, 7.3], n)
    w[0] = 1
    if kind == 0:
        summary = cb.Points(places(m), rng.normal(1, 1.5, m))
    elif kind == 1:
        summary = cb.Points(rng.choice(x, m), np.full(m, w.sum() / m))
    elif kind == 2:
        keep = slice(4)
        summary = cb.Points(x[keep] + rng.normal(0, 1e-3, n)[keep], (w * rng.normal(1, 1e-3, n))[keep])
    else:
        runs = [run for run in np.array_split(np.argsort(x), m) if w[run].sum()]
        summary = cb.Points([np.average(x[run], weights=w[run]) for run in runs], [w[run].sum() for run in runs])
    return cb.Points(x, w), summary


generators = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def inputs(draw, most=300):
    """Inputs of many shapes, weighted or not."""
    rng, n = draw(generators), draw(st.integers(1, most))
    shapes = [rng.standard_normal(n), rng.standard_cauchy(n), rng.integers(0, 12, n), rng.pareto(1, n), rng.random(n)]
    x = shapes[draw(st.integers(0, 4))] * draw(st.sampled_from([1, 1e-100, 1e100]))
    weights = [None, rng.lognormal(0, 3, n), np.append(1, rng.integers(0, 3, n - 1))]
    return cb.Points(x, weights[draw(st.integers(0, 2))])
