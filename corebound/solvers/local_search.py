"""Clustering in any dimension, by local search."""

import math

import numpy as np

from corebound.checks import Floats
from corebound.numerics.batch_costs import Frame, Landscape
from corebound.points import Points
from corebound.solvers import stand_in
from corebound.solvers.seeding import assign, draw, seed_centres

_STEPS = 500
_STEP_WORK = 1e7  # Queries descend side by side until one step of them all takes this much.


def solve_space(
    points: Points, k: int, z: float, rng: np.random.Generator, deadline: float = math.inf, *, quick: bool = False
) -> Floats:
    """At most k centres at a local minimum of the cost, which for k=1 is the global one. Weights must be positive.

    It descends from several seedings, then moves the least useful centres for as long as that pays. On a large input
    it does so on a sample first. With `quick` it only takes a few steps from one seeding.
    """
    seeding = seed_centres(points, k, z, rng, deadline)
    if not points.exceeds(len(seeding.rows)):
        return points.coords[seeding.rows]
    frame = Frame.around(points)
    full = Landscape(frame.inward(points.coords), points.weights / points.total, z, deadline)
    centres = frame.inward(points.coords[seeding.rows])
    if quick:
        return frame.outward(_descend(full, centres[None], 1e-3)[0])
    if k > 1:
        sample = stand_in.sample(points, seeding, z, max(20_000, 200 * k), rng)
        centres = _explore(Points(frame.inward(sample.coords), sample.weights), centres, z, rng, deadline)
    tolerance = 1e-14 if k == 1 else min(1e-12 * points.n, 1e-5)
    centres = frame.outward(_descend(full, centres[None], tolerance)[0])
    return _snap(points, centres, z, deadline) if z < 2 else centres


def rough_centres(
    points: Points, k: int, z: float, deadline: float, start: Floats | None = None
) -> tuple[Floats, float]:
    """Centres a few steps from `start` or from a good one, and about their cost. Lengths must be of order 1."""
    if start is None:
        rng = np.random.default_rng(0)
        sample = stand_in.sample(points, seed_centres(points, k, z, rng, deadline), z, max(1500, 20 * k), rng)
        landscape = Landscape(sample.coords, sample.weights, z, deadline)
        tries = int(np.clip(_STEP_WORK / 10 / landscape.work(k), 1, 10))
        rows = [np.resize(seed_centres(sample, k, z, rng, deadline).rows, k) for _ in range(tries)]
        start = _descend(landscape, sample.coords[rows], 3e-3)[0]
    return _descend(Landscape(points.coords, points.weights, z, deadline), np.array([start]), 3e-3)


def _explore(points: Points, centres: Floats, z: float, rng: np.random.Generator, deadline: float) -> Floats:
    """The best centres that restarts and swaps find."""
    k, landscape = len(centres), Landscape(points.coords, points.weights, z, deadline)
    width = int(np.clip(_STEP_WORK / landscape.work(k), 1, 16))
    starts = [points.coords[np.resize(seed_centres(points, k, z, rng, deadline).rows, k)] for _ in range(width)]
    centres, cost = _descend(landscape, np.array([centres, *starts[1:]]), 1e-4)
    failures = 0
    for _ in range(int(min(30 * _STEP_WORK / landscape.work(k), 10 + k))):
        labels, distances = assign(points.coords, centres, deadline)
        if failures * width >= 12 + k / 2 or not distances.any():
            break
        masses, trials = np.bincount(labels, points.weights, k), np.repeat(centres[None], width, axis=0)
        for trial, row in zip(
            trials, draw(points.weights * (distances / distances.max()) ** z, width, rng), strict=True
        ):
            # Of a random half of the centres, drop the one whose points could most cheaply join the other half.
            some, others = np.array_split(rng.permutation(k), 2)
            losses = masses[some] * assign(centres[some], centres[others])[1] ** z
            trial[some[np.argmin(losses)]] = points.coords[row]
        swapped, new_cost = _descend(landscape, trials, 1e-4)
        failures = 0 if new_cost < (1 - 1e-4) * cost else failures + 1
        centres, cost = (swapped, new_cost) if new_cost < cost else (centres, cost)
    return centres


def _descend(landscape: Landscape, queries: Floats, tolerance: float) -> tuple[Floats, float]:
    """The best query and its cost after Lloyd's steps for z=2, or Weiszfeld's for z=1, with an adaptive stride."""
    z = landscape.z
    _, pulls, stiffness = landscape.slopes(queries)
    # The first step is always taken: the points under the seeds, which the slopes leave out, could make it look bad.
    costs, strides = np.full(len(queries), np.inf), np.full(len(queries), 1 / max(z - 1, 1))
    live = np.arange(len(queries))
    for _ in range(_STEPS):
        trials = queries[live] + strides[live, None, None] * pulls[live] / np.maximum(stiffness[live], 1e-300)
        new_costs, new_pulls, new_stiffness = landscape.slopes(trials)
        settled = np.abs(new_costs - costs[live]) <= tolerance * new_costs
        better = new_costs < costs[live]
        moved = live[better]
        queries[moved], costs[moved] = trials[better], new_costs[better]
        pulls[moved], stiffness[moved] = new_pulls[better], new_stiffness[better]
        # A long stride can land across the valley at the same height, which is no sign of being at its floor.
        settled &= strides[live] <= 1
        strides[live] = np.where(better, strides[live] * 1.3, np.minimum(strides[live] / 2, 1))
        live = live[~settled & (strides[live] > 1e-6)]
        if not len(live):
            break
    return queries[np.argmin(costs)], float(costs.min())


def _snap(points: Points, centres: Floats, z: float, deadline: float) -> Floats:
    """Move each centre onto its nearest point where that is no dearer: steps only creep towards such a minimum."""
    labels, distances = assign(points.coords, centres, deadline)
    least = np.full(len(centres), np.inf)
    np.minimum.at(least, labels, distances)
    rows = np.flatnonzero(distances == least[labels])
    snapped = centres.copy()
    snapped[labels[rows]] = points.coords[rows]
    unit = distances.max() or 1.0
    steps = (points.coords - snapped[labels]) / unit
    gains = points.weights * ((distances / unit) ** z - np.einsum("ij,ij->i", steps, steps) ** (z / 2))
    return np.where(np.bincount(labels, gains, len(centres))[:, None] >= 0, snapped, centres)
