"""The Taylor series of |y + v| ** z in v: its tables, its remainder, and the kernels that sum it over many sources."""

import math
from collections import Counter
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from corebound.checks import Floats, Ints
from corebound.numerics.jit import summing_kernel

BLOCK = 128  # Sources that are expanded together.
LANES = 32  # Blocks are padded to a multiple of this, so that vector loops leave no scalar tail.
RATIO = 0.8  # The largest |v| / |y| at which the series is used.
STEPS = 32  # The remainder is bounded in this many equal steps of that ratio.
_ANGLES, _DEGREES = 128, 256  # Later degrees carry RATIO**240, which is far below rounding.


class TaylorSeries(NamedTuple):
    """Monomials in d variables up to some order, listed by degree: 1, then the d variables, and so on."""

    factors: Ints  # Each monomial as (an earlier monomial, the axis that multiplies it).
    even: Ints  # Whether all of its exponents are even.
    squares: Ints  # The monomial that is each axis squared, or 0 if the order is 1.
    steps: Ints  # The recurrence: (monomial, axis, it over the axis, it over the axis squared).
    step_weights: Floats
    terms: Ints  # (a, b, a * b) for all products within the order. Those with b = 1 come first.
    term_weights: Floats


class Remainder(NamedTuple):
    """For t = |v| / |y| in step i or before it, the series errs by at most factors[i] * |y|**z * t**(order + 1)."""

    z: float
    order: int
    factors: Floats


def order_for(d: int, k: int, z: float) -> int:
    """The order that was quickest. With several centres the bisectors limit the accuracy, so a low one does."""
    most = {1: 8, 2: 6, 3: 5, 4: 4}.get(d, 3 if d <= 6 else 2 if d <= 16 else 1)
    return min(most, 2) if z == 2 else min(most, 3) if k > 1 else most


@lru_cache(maxsize=32)
def remainder(z: float, order: int) -> Remainder:
    """|y + v|**z is |y|**z times two conjugate binomial series in t. Their product's tail is summed on a lattice."""
    j, ratios = np.arange(_DEGREES), np.arange(STEPS + 1) * (RATIO / STEPS)
    binomials = np.cumprod(np.append(1.0, (z / 2 - j[:-1]) / j[1:]))
    turned = binomials * np.exp(1j * np.outer(np.linspace(0, np.pi, _ANGLES + 1), j))
    tails = np.array([np.convolve(row, row.conj())[order + 1 : _DEGREES].real for row in turned])
    sizes, j = np.convolve(np.abs(binomials), np.abs(binomials))[order + 1 : _DEGREES], j[: -order - 1]
    powers = ratios[:, None] ** j
    on_lattice = np.abs(np.einsum("aj,tj->ta", tails, powers)).max(axis=1)
    # Between the lattice's lines, a function passes its interpolant by at most step**2 / 8 times its curvature.
    curved = ((j + order + 1) * np.pi / _ANGLES) ** 2 + j * (j - 1) / np.arange(1, STEPS + 1)[:, None] ** 2
    between = (sizes * powers[1:] * (curved / 8 + 1e-9)).sum(axis=1)
    return Remainder(z, order, np.maximum.accumulate(on_lattice)[1:] + between)


def growth(z: float, order: int) -> float:
    """Bounds the sum of the moduli of the series' terms, over (|y| + |v|) ** z. It runs their recurrence on moduli."""
    before, size, total = 0.0, 1.0, 1.0
    for n in range(1, order + 1):
        before, size = size, (abs(z - 2 * n + 2) * size + abs(z - n + 2) * before) / n
        t = min(n / (z - n), RATIO) if n < z else RATIO  # Where t**n / (1 + t)**z is greatest.
        total += size * t**n / (1 + t) ** z
    return total


@lru_cache(maxsize=32)
def series(d: int, z: float, order: int) -> TaylorSeries:
    """The tables for one dimension, power and order. A monomial is written as the sorted tuple of its axes."""
    by_degree = [list(combinations_with_replacement(range(d), degree)) for degree in range(order + 1)]
    index = {monomial: place for place, monomial in enumerate(sum(by_degree, []))}  # noqa: RUF017
    steps, step_weights, terms, term_weights = [], [], [], []
    for monomial, place in index.items():
        n = len(monomial)
        for axis, power in Counter(monomial).items():
            first = monomial.index(axis)
            once, twice = (index[monomial[:first] + monomial[first + cut :]] for cut in (1, min(power, 2)))
            steps.append((place, axis, once, twice))
            step_weights.append(((z - (2 * n - 2)) / n, (z - (n - 2)) / n if power > 1 else 0.0))
        for other in sum(by_degree[: order + 1 - n], []):  # noqa: RUF017
            product = tuple(sorted(other + monomial))
            terms.append((index[other], place, index[product]))
            ways = math.prod(math.comb(product.count(axis), power) for axis, power in Counter(monomial).items())
            term_weights.append(float((-1) ** n * ways))
    return TaylorSeries(
        np.array([(index[monomial[:-1]], monomial[-1] if monomial else 0) for monomial in index]),
        np.array([int(monomial[::2] == monomial[1::2]) for monomial in index]),
        np.array([index.get((axis, axis), 0) for axis in range(d)]),
        np.array(steps),
        np.array(step_weights),
        np.array(terms),
        np.array(term_weights),
    )


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector load spans two."""
    room = np.zeros(math.prod(shape) + 8)
    return room[-room.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)


@summing_kernel
def expand(
    tables: TaylorSeries, terms: int, count: int, slopes: Floats, taylor: Floats, moments: Floats, out: Floats
) -> None:
    """Add to `out` the polynomial of a block of sources, from the first `terms` terms.

    Each column is a source. `slopes` holds y / |y|**2 and, in its last row, 1 / |y|**2. `taylor` holds |y|**z in row 0,
    and its other rows are filled here with the coefficients of the series.
    """
    steps, last, previous = tables.steps, len(slopes) - 1, 0
    for step in range(len(steps)):
        row, axis, once, twice = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
        first, second = tables.step_weights[step, 0], tables.step_weights[step, 1]
        if row != previous:
            for i in range(count):
                taylor[row, i] = first * slopes[axis, i] * taylor[once, i] + second * slopes[last, i] * taylor[twice, i]
        else:
            for i in range(count):
                taylor[row, i] += (
                    first * slopes[axis, i] * taylor[once, i] + second * slopes[last, i] * taylor[twice, i]
                )
        previous = row
    for term in range(terms):
        moment, row = tables.terms[term, 1], tables.terms[term, 2]
        total = 0.0
        for i in range(count):
            total += moments[moment, i] * taylor[row, i]
        out[tables.terms[term, 0]] += tables.term_weights[term] * total


@summing_kernel
def add_moments(factors: Ints, count: int, offsets: Floats, monomials: Floats, out: Floats) -> None:
    """Add to `out` the moments of a block of points, whose weights are in row 0 of `monomials`."""
    total = 0.0
    for i in range(count):
        total += monomials[0, i]
    out[0] += total
    for row in range(1, len(factors)):
        earlier, axis, total = factors[row, 0], factors[row, 1], 0.0
        for i in range(count):
            value = monomials[earlier, i] * offsets[axis, i]
            monomials[row, i] = value
            total += value
        out[row] += total
