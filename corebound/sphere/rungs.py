"""Ever dearer ways to prove one summary: larger blocks, then more kernels. Each is estimated before it is proved."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property

import numpy as np

from corebound.certificate import Budget, Evidence
from corebound.checks import Floats, Ints
from corebound.numerics import clock
from corebound.numerics.rounding import rounded_up
from corebound.numerics.threads import at_most_threads, in_chunks, serial_blas, thread_count
from corebound.points import Points
from corebound.problem import Problem
from corebound.sphere import refusal_of, search
from corebound.sphere.bound import (
    CHECKER_MARGIN,
    TENSOR_D,
    Blocks,
    Inequality,
    Side,
    cubic_form,
    eigenvalue_bound,
    whole_cubic_form,
)
from corebound.sphere.lift import Lift
from corebound.sphere.squares import EXACT_POWERS, Kernel

MOST_SUMMARY = 4096
WORTHWHILE = 12.0  # Nominal seconds for one proof. A pending decision on eps is worth any number.
_BLOCKS = (256, 512, 1024, 2048, 4096, 8192)
_FLOPS = 7e10  # Of a nominal core, in a second.
_FIRST = 4  # The cheapest rung may cost this many times more.
_SHORT = 0.02  # How far a short run of Lanczos' method falls short.
_LOOSE = 1.7  # The ladder does not help a bound that is within this factor of the error.
_CROWDED = 0.015  # Nor does it help if the mean square of the products of input points is less.
_PRICE = 0.025  # The share of the bound that a nominal second must save.
_GAIN = 2.5  # No one rung tightens the bound by more.
_MATRIX_ENTRIES = 2**27  # That all threads together may hold.


class LiftedInput(Lift):
    """The lift, with the work on the input alone, which serves every summary. Get it from `Points.derived`."""

    def __init__(self, points: Points, z: float) -> None:
        super().__init__(points, z)
        self._cubics: dict[int, Floats] = {}

    @cached_property
    def order(self) -> Ints:
        return search.spatial_order(self.input)

    def blocks(self, count: int) -> Blocks:
        return search.dealt(self.input, self.order if count > 1 else np.arange(len(self.input.x)), count)

    def cubic_form(self, blocks: Blocks, deadline: float) -> Floats:
        key = blocks.count if self.d > TENSOR_D else 0
        if key not in self._cubics:
            self._cubics[key] = blocks.cubic_form(deadline) if key else whole_cubic_form(self.input, deadline)
        return self._cubics[key]


class Pair:
    """An input and a summary on the sphere. It raises `OverflowError` as `Lift` does, and `TimeoutError` when late.

    With `scalable`, estimates are for the summary with its weights scaled by the best factor.
    """

    def __init__(self, points: Points, summary: Points, z: float, deadline: float, scalable: bool = False) -> None:
        self.lift, self.deadline, self.scalable = points.derived(LiftedInput, z), deadline, scalable
        self.summary, self.shape = self.lift.up(summary), (points.n, summary.n, points.d, z)

    @cached_property
    def cubics(self) -> list[Floats]:
        parts, summary = self.lift.input.slices(4096), self.summary
        crosses = in_chunks(
            lambda which: sum(cubic_form(part, summary) for part in parts[which]),
            len(parts),
            1024 * summary.x.size,
            self.deadline,
        )
        return [cubic_form(summary, summary), np.asarray(sum(crosses))]


class Rung:
    """One way to prove a pair. Its `ratios` are the least and the most of cost(S) / cost(P) that it expects to show."""

    def __init__(self, pair: Pair, count: int, ladder: bool, seconds: float) -> None:
        self.pair, self.blocks, self.seconds = pair, pair.lift.blocks(count), seconds
        self.squares = search.squares_for(pair.lift.d, pair.lift.z, ladder)
        self.cubics = [*pair.cubics, pair.lift.cubic_form(self.blocks, pair.deadline)]
        ratio = float(pair.summary.weights.sum())
        guesses = self._levels(min(count, max(count // 4, 4), 12), ratio, ratio, confirm=False)
        inequality = self._inequality(guesses[..., 1].mean(axis=1) * count)
        start = search.first_side(inequality, 1.0, ratio)
        self.sides = [search.settled(inequality, start._replace(sign=sign), rough=True) for sign in (-1.0, 1.0)]
        low, high = _ratios(self.sides)
        self.ratios = low - _SHORT * (high - low), high + _SHORT * (high - low)

    @property
    def estimate(self) -> float:
        low, high = self.ratios
        return (high - low) / (high + low) if self.pair.scalable and low > 0 else max(1 - low, high - 1)

    def proof(self) -> tuple[float, Evidence]:
        """The bound and its evidence."""
        low, high = self.ratios
        for margin in (0.08, 0.3, 2):
            if not high - low < 1e50:
                break
            window = low - margin * (high - low) - 1e-5, high + margin * (high - low) + 1e-5
            levels = self._levels(self.blocks.count, *window, confirm=True)
            if not np.isfinite(levels).all():
                break
            inequality = self._inequality(levels[..., 1].sum(axis=1))
            sides = [side and search.settled(inequality, side, rough=False) for side in self.sides]
            low, high = _ratios(sides)
            if window[0] <= low <= high <= window[1] and all(side and inequality.holds(side) for side in sides):
                lift = self.pair.lift
                parts = {"origin": lift.origin, "radius": lift.radius, **self.squares.bands._asdict()}
                parts |= {"order": self.blocks.order.astype(np.uint32), "window": window, "levels": levels[..., 0]}
                parts |= {"sides": [side[1:] for side in sides if side]}
                upper = rounded_up(max(1 - Fraction(low), Fraction(high) - 1))
                return upper, {f"sphere.{name}": np.array(part) for name, part in parts.items()}
        return math.inf, {}

    def _inequality(self, eigenvalues: Floats) -> Inequality:
        return Inequality(self.blocks, self.pair.summary, self.squares, self.cubics, eigenvalues)

    def _levels(self, count: int, low: float, high: float, confirm: bool) -> Floats:
        """`_eigenvalues` by kernel, for the first `count` blocks."""
        kernels = self.squares.kernels
        tasks = [(kernel, index) for kernel in kernels for index in range(count)]

        def run(which: slice) -> list[Floats]:
            if clock.now() > self.pair.deadline:
                raise TimeoutError
            return [
                _eigenvalues(kernel, *self.blocks.beside(index, self.pair.summary, low, high), confirm)
                for kernel, index in tasks[which]
            ]

        side = len(self.blocks.order) // self.blocks.count + len(self.pair.summary.x)
        with at_most_threads(min(thread_count(), max(_MATRIX_ENTRIES // (2 * side**2), 1))):
            results = [each for chunk in in_chunks(run, len(tasks), side**3 / 16, self.pair.deadline) for each in chunk]
        return np.array(results).reshape(len(kernels), count, 2, 2)


@contextmanager
def linear_algebra() -> Iterator[None]:
    """Holds numpy's and scipy's BLAS to one thread, so that no result depends on the cores."""
    import scipy.linalg  # noqa: F401

    with serial_blas:
        yield


def within_reach(problem: Problem, size: int, work: float) -> bool:
    """Whether `climb` finds some rung worth its work, for a summary of this size."""
    limit = min(work, _FIRST * WORTHWHILE)
    return not refusal_of(problem) and bool(_rungs(problem.points.n, size, problem.d, problem.z, limit))


def climb(pair: Pair, budget: Budget, worthwhile: float = WORTHWHILE) -> Iterator[Rung]:
    """Rungs that each promise enough over the one before, or to settle the budget's question."""
    lower, reached = budget.known[0], math.inf
    held, spent, plain = budget.known[1], 0.0, list[float]()
    limits = min(budget.work, worthwhile), min(budget.work, math.inf if budget.eps else _FIRST * worthwhile)
    for index, (count, ladder, seconds) in enumerate(_rungs(*pair.shape, *limits)):
        if ladder and np.linalg.norm(pair.lift.input.moments[:-1, :-1]) ** 2 < _CROWDED:
            continue
        needed = held * max(0.97 - _PRICE * (seconds - spent), 0.6)
        affordable = seconds <= (worthwhile if index else _FIRST * worthwhile)
        # Larger blocks gain less each time, so the last gain tells how much the next rung can promise.
        promised = _LOOSE * lower if ladder else max(lower, plain[-1] ** 2 / plain[-2] if plain[1:] else 0)
        hopeful = budget.eps is not None and (not index or reached < _GAIN * budget.eps)
        if hopeful or (affordable and needed > promised):
            rung = Rung(pair, count, ladder, seconds)
            reached = min(reached, rung.estimate)
            if not ladder and 0 < rung.estimate < math.inf:
                plain.append(rung.estimate)
            if rung.estimate <= budget.level(lower) or (affordable and rung.estimate < needed):
                held, spent = rung.estimate, seconds
                yield rung


def expected_ratios(pair: Pair, enough: float | None) -> tuple[float, float]:
    """The `ratios` of the best rung that is worth its work, or of the first whose estimate is `enough`."""
    work, ratios = max(WORTHWHILE, 2.5 * _rungs(*pair.shape, math.inf)[0][2]), (-math.inf, math.inf)
    for rung in climb(pair, Budget(eps=enough, work=work), work):
        ratios = rung.ratios
        if rung.estimate <= (enough or 0):
            break
    return ratios


def _rungs(n: int, m: int, d: int, z: float, *limits: float) -> list[tuple[int, bool, float]]:
    """How many blocks, whether with the ladder, and the nominal seconds. Each limit gets the best ladder within it."""

    def rung(count: int, ladder: bool) -> tuple[int, bool, float]:
        side, kernels = n / count + m, 3 if ladder else z not in EXACT_POWERS
        flops = kernels * count * (2 / 3 * side**3 + (4 * d + (1100 if z in (1, 3) else 3000)) * side**2 + 1e8)
        cubic = 2 * d * n * (2 * m + (n / count if d > TENSOR_D else d * d / 3))
        return count, ladder, (flops + cubic + 80 * d**3) / _FLOPS

    sizes = [size for size in _BLOCKS if size >= 2 * max(m, d)]
    counts = sorted({-(-n // size) for size in sizes}, reverse=True)
    found = {rung(count, False) for count in counts}
    for limit in limits if z not in EXACT_POWERS else ():
        found |= set([each for count in counts if (each := rung(count, True))[2] <= limit][-1:])
    return sorted((each for each in found if each[2] <= max(limits)), key=lambda each: (each[2], each))


def _eigenvalues(kernel: Kernel, x: Floats, weights: Floats, confirm: bool) -> Floats:
    """For each row of weights, a level and the bound on the eigenvalue that its test gave. Or a guess at both."""
    matrix, error = kernel.matrix(x), CHECKER_MARGIN * kernel.error
    guesses = search.largest_eigenvalues(matrix, weights, error, 24 if confirm else 12)
    results = np.array([guesses, guesses]).T
    for result, row, guess in zip(results, weights, guesses, strict=True) if confirm else ():
        margin = 0.01 * guess + 0.03 * (guesses.max() - guess)
        for level in guess + margin * 4.0 ** np.arange(16):
            result[:] = level, eigenvalue_bound(matrix, row, error, level)
            if result[1] < math.inf:
                break
    return results


def _ratios(sides: list[Side | None]) -> tuple[float, float]:
    low, high = sides
    return (low.ratio, high.ratio) if low and high else (-math.inf, math.inf)
