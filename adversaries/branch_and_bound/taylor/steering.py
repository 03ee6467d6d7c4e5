"""Hints for a box from its enclosures: where the error is, which side to halve, and how finely to bound the halves."""

import numpy as np

from corebound.adversaries.branch_and_bound.cover import ESTIMATE, HINTS, LOWER, NOISE, SIDE, TOLERANCE
from corebound.adversaries.branch_and_bound.taylor.blame import blame_slack, spread_blame
from corebound.adversaries.branch_and_bound.taylor.bounds import (
    Bounder,
    Enclosed,
    Scratch,
    most_of,
    scratch_for,
    size_up,
)
from corebound.adversaries.branch_and_bound.taylor.enclosure import MAGNITUDE, OVER, UNDER, Frontiers, enclose
from corebound.adversaries.branch_and_bound.taylor.opening import choose
from corebound.adversaries.branch_and_bound.taylor.series import TaylorSeries
from corebound.checks import Floats, Ints
from corebound.numerics import clock
from corebound.numerics.jit import inner, kernel
from corebound.numerics.rounding import UNDERFLOW

_COARSENESS = 0.35  # The share of a box's room that unopened nodes may use up.
_TILT = 1 / 16


def judge(
    bounder: Bounder,
    centres: Floats,
    halves: Floats,
    tolerances: Floats,
    level: float,
    relative: float = 0.0,
) -> tuple[Floats, Floats]:
    """A bound on each box, which is tightest where it is near `level`, and its hints.

    Past the scene's deadline a long job stops. The boxes left have an infinite bound, and hints of zero.
    """
    uppers, hints, first = np.full(len(centres), np.inf), np.zeros((len(centres), HINTS)), 0
    forest, tables, rule = bounder.forest, bounder.tables, bounder.rule
    while first < len(centres) and (first == 0 or clock.now() < bounder.scene.deadline):
        sources, starts, coarse = choose(forest, rule, centres[first:], halves[first:], tolerances[first:], relative)
        rows, frontiers = slice(first, first + len(coarse)), Frontiers(sources, starts)
        trees = enclose(forest, tables, rule, centres[rows], halves[rows], frontiers)
        enclosed = bounder.enclosed(trees)
        levels = _estimate(enclosed, level, hints[rows])
        uppers[rows] = bounds = bounder.uppers(enclosed, halves[rows], levels)
        wanted = np.flatnonzero(bounds > level)
        blame = blame_slack(forest, centres[rows], halves[rows], frontiers, trees, coarse, wanted, level)
        found = bounds, levels, coarse, tolerances[rows]
        _plan(tables, enclosed, halves[rows], found, wanted, bounder.allowance, blame, hints[rows])
        first = rows.stop
    return uppers, hints


def probe(bounder: Bounder, centres: Floats, accuracy: float) -> Floats:
    """The hints for single queries, with costs good to about that relative accuracy."""
    return judge(bounder, centres, np.zeros_like(centres), np.zeros(len(centres)), 0.0, accuracy)[1]


@kernel
def _estimate(enclosed: Enclosed, level: float, hints: Floats) -> Floats:
    """Fill in the error in the middle of each box. Returns the level at which to bound it."""
    full, full_slack, summary, slack = enclosed
    levels = np.empty(len(full))
    for box in range(len(full)):
        cost = difference = 0.0
        for j in range(full.shape[1]):
            cost, difference = cost + full[box, j, 0], difference + (summary[box, j, 0] - full[box, j, 0])
        hints[box, ESTIMATE] = estimate = difference / cost if cost > 0 else 0.0
        levels[box] = max(level, abs(estimate))
        under, over = slack[box, UNDER] + full_slack[box, OVER], slack[box, OVER] + full_slack[box, UNDER]
        lower = max(difference - under, -difference - over) / (cost + full_slack[box, OVER])
        hints[box, LOWER] = lower if lower > 0 else 0.0
    return levels


@kernel
def _plan(
    tables: TaylorSeries,
    enclosed: Enclosed,
    halves: Floats,
    found: tuple[Floats, Floats, Floats, Floats],
    wanted: Ints,
    allowance: float,
    blame: Floats,
    hints: Floats,
) -> None:
    """Fill in how to go on with the boxes wanted, from their bounds, levels, coarse slack and tolerances."""
    (full, full_slack, _, slack), (uppers, levels, removable, tolerances) = enclosed, found
    scratch = scratch_for(full)
    for box in wanted:
        full_noise, u = allowance * full_slack[box, MAGNITUDE] + UNDERFLOW, levels[box]
        noise = allowance * slack[box, MAGNITUDE] + UNDERFLOW
        size_up(tables, halves[box], scratch)
        for sign in (1.0, -1.0):
            if not most_of(tables, enclosed, box, sign, -sign - u, halves[box], scratch) <= 0:
                _blame_claim(scratch, noise + full_noise, halves[box], blame[box])
        hints[box, SIDE] = np.argmax(blame[box])
        most = most_of(tables, enclosed, box, 0.0, 1.0, halves[box], scratch)
        hints[box, NOISE] = (noise + (2 + u) * full_noise) / most if uppers[box] < np.inf else 0.0

        # Unopened nodes should take a fixed share of the room, or of the slack if that is more.
        cost = coarse = 0.0
        for j in range(full.shape[1]):
            cost += full[box, j, 0]
            coarse += (1 + u) * removable[box, 0, j] + removable[box, 1, j] + removable[box, 2, j]
        whole = ((1 + u) * (full_slack[box, UNDER] + full_slack[box, OVER]) + slack[box, UNDER] + slack[box, OVER]) / 2
        target = _COARSENESS * max((u - abs(hints[box, ESTIMATE])) * cost, whole - coarse)
        if coarse > target:
            hints[box, TOLERANCE] = min(tolerances[box], coarse) * max(target / coarse, 1 / 16)
        else:
            hints[box, TOLERANCE] = min(tolerances[box] * min(target / coarse, 2.0), target)


@inner
def _blame_claim(scratch: Scratch, noise: float, halves: Floats, blame: Floats) -> None:
    """Blame the sides for a claim that stays open, whose polynomial is in the scratch."""
    k, d = halves.shape
    for j in range(k):
        spread_blame(scratch.curved[j] + (noise if j == 0 else 0.0), j, halves, blame)
    for axis in range(d):  # Slopes cost the bound nothing, but hide where in the box the error is worst.
        shared = 0.0
        for j in range(k):
            shared += scratch.mixed[j, 1 + axis]
            blame[j, axis] += _TILT * abs(scratch.mixed[j, 1 + axis]) * halves[j, axis] if j else 0.0
        blame[0, axis] += (_TILT * abs(shared) + UNDERFLOW) * halves[0, axis]
