"""The search for one side's proof: a plan, then t, then a floor or bids. `inequality` says what they are worth."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from corebound.adversaries.barycentric.descent import Aim, Descent
from corebound.adversaries.barycentric.edges import far_moves, merged, nearest
from corebound.adversaries.barycentric.inequality import Coupling, Targets, reach_of
from corebound.adversaries.barycentric.interior import Programme
from corebound.certificate import Evidence
from corebound.checks import Floats, Ints
from corebound.numerics.products import squared_lengths
from corebound.numerics.rounding import below
from corebound.points import Points
from corebound.problem import Problem
from corebound.solvers.floor import best_floor, named
from corebound.solvers.floor.bids import MOST_K, Groups, Tariff, group_count, reaches
from corebound.solvers.floor.boxes import MOST_D, Limits, Terms, least_sum
from corebound.solvers.floor.corners import Corners
from corebound.solvers.floor.located import HASTY, QUICK, Effort, displaced
from corebound.solvers.seeding import assign

# By dimension: the sources' cost that a plan is made for, over the floor. Then the overload of a source that a credit
# can make up for, over the plan's relative cost, for z=1 and z=2.
_SCALES, _OVERLOADS = {1: 0.75, 2: 0.75, 3: 1.5}, {1: (0.33, 0.6), 2: (0.33, 0.6), 3: (0.5, 0.7)}
_PLAN_GAP, _PLAN_WORK, _BOX_GAP, _BOX_WORK = 0.04, 1.5e10, 0.05, 6e8
_GAIN = 0.015  # For each of up to three dimensions, the share of the bound that another floor must promise to save.
_KEPT = 0.75  # About the share of the drifts' scatter that no centres can serve.
_STEPS, _LEAST_SHARE = 16, 1e-5
_ROOMY = 0.02  # A quick plan often reaches an aim above this, so with little work allowed it goes first.
_HEAVY = 0.08  # In the plane, edges with this share of a load are priced one by one. In space that would take too long.


@dataclass(frozen=True)
class Setting:
    """What both sides share: the floor, some good centres and their cost, and the limits."""

    k: int
    z: float
    floor: float
    centres: Floats
    cost: float
    work: float  # As a share of the usual limits.
    deadline: float


@dataclass(frozen=True)
class Proof:
    """t * (the sources' cost) - (the targets' cost) is at least -deficit."""

    t: float
    deficit: float
    evidence: Evidence


def proofs(
    setting: Setting, sources: Corners, targets: Targets, edges: tuple[Ints, Ints], enough: float, careful: bool
) -> Iterator[Proof]:
    """Proofs, the cheapest first. A relative excess of `enough` over the ratio of the total weights would do.

    A `careful` plan takes longer. It pays where a source has few targets around it, and a drift of 0 is within reach.
    """
    d, level = sources.coords.shape[1], _level(setting, float(sources.weights.sum()))
    careful = careful and d <= MOST_D and len(targets.weights) <= 2 * len(sources.weights)
    if not careful or (setting.work < 1 and enough > _ROOMY):
        yield from _settled(setting, _descended(setting, sources, targets, edges), enough)
    if not careful:
        return
    scale, bearable = _SCALES[d], _OVERLOADS[d][setting.z == 2]
    plan = _planned(setting, sources, targets, edges, scale, enough)
    overload = (plan.least_t / plan.even - 1) / (plan.moments[2].sum() / plan.even / level + 1e-9)
    if overload > bearable and plan.least_t > plan.even * (1 + enough):
        # No credit can bring t under the heaviest load. A plan for dearer sources loads them more evenly.
        yield next(_settled(setting, plan, enough))
        if overload > 2 * bearable:  # Some region's targets outweigh its sources, and near edges cannot mend that.
            room = plan.even * sources.weights
            tails, heads, _ = far_moves(sources.coords, room, targets.coords, targets.weights, setting.deadline)
            edges = np.append(edges[0], tails), np.append(edges[1], heads)
        plan = _planned(setting, sources, targets, edges, scale * min(1.2 * overload / bearable, 1.7) ** 2, enough)
    yield from _settled(setting, plan, enough)


def effort_for(work: float) -> Effort:
    return HASTY if work < 1 else QUICK


def _level(setting: Setting, total: float) -> float:
    """What the sources cost in squared distances when they cost about the floor."""
    return float(setting.floor if setting.z == 2 else 1.2 * setting.floor**2 / total)


def _planned(
    setting: Setting, sources: Corners, targets: Targets, edges: tuple[Ints, Ints], scale: float, enough: float
) -> Coupling:
    tails, heads, _ = merged(*edges)
    offsets, total = targets.coords.take(heads, 0) - sources.coords.take(tails, 0), float(sources.weights.sum())
    costs = squared_lengths(offsets) + targets.variances[heads]
    programme = Programme(tails, heads, offsets, costs, sources.weights, targets.weights)
    if not programme.width:
        return _descended(setting, sources, targets, edges)
    limits = Limits(0.97 * enough if setting.z == 2 else 0, _PLAN_GAP, setting.work * _PLAN_WORK, setting.deadline)
    return _plan(sources, targets, tails, heads, programme.flows(_level(setting, total) / total, scale, limits), 0.0)


def _descended(setting: Setting, sources: Corners, targets: Targets, edges: tuple[Ints, Ints]) -> Coupling:
    d, w, u = sources.coords.shape[1], sources.weights, targets.weights
    served = min(0.3, 0.6 * setting.k / d) if setting.z == 2 or d <= MOST_D else 0.0
    aim = Aim(_level(setting, float(w.sum())) / w.sum(), served, _STEPS if d > 2 else 2 * _STEPS)
    descent = Descent(sources.coords, w, targets.coords, u, merged(*edges)[:2], aim)
    return _plan(sources, targets, *descent.plan(setting.deadline), _LEAST_SHARE)


def _plan(sources: Corners, targets: Targets, tails: Ints, heads: Ints, flows: Floats, least: float) -> Coupling:
    """It leaves out edges with under the `least` share both of their source's load and of their target."""
    shares = flows / np.bincount(heads, flows)[heads]
    used = (shares > 1e-30) & (np.maximum(shares, flows / np.bincount(tails, flows)[tails]) > least)
    return Coupling(sources, targets, tails[used], heads[used], shares[used].astype(np.float32))


def _settled(setting: Setting, plan: Coupling, enough: float) -> Iterator[Proof]:
    counts = np.bincount(plan.tails, minlength=len(plan.sources.weights))
    common = {"counts": counts.astype(np.int32), "heads": plan.heads.astype(np.int32), "shares": plan.shares}
    for t, deficit, evidence in _squared(setting, plan) if setting.z == 2 else _rooted(setting, plan, enough):
        yield Proof(t, deficit, {**common, **evidence, "t": np.array(t)})


def _squared(setting: Setting, plan: Coupling) -> Iterator[tuple[float, float, Evidence]]:
    """For z=2: first with no credit for the spare weight, and then with a floor on its cost."""
    k, floor, deadline, sources = setting.k, setting.floor, setting.deadline, plan.sources
    loads, drifts, squares = plan.moments
    lengths, fixed = squared_lengths(drifts), squares.sum() + plan.least_t * sources.spreads.sum()

    def scatter(t: float) -> float:
        return float((lengths / (t * sources.weights - loads)).sum())

    t = _best_t(plan, lambda t: (fixed + scatter(t)) / floor, 1e-9 * plan.least_t, 1e6 * plan.least_t)
    debt = plan.squared(t)[3]
    yield t, debt, {}

    # The credit is forecast from what the spare weight costs at good centres, and from the scatter that drifts add.
    steps = sources.coords - setting.centres[assign(sources.coords, setting.centres, deadline)[0]]
    costs, d = squared_lengths(steps) * floor / setting.cost, sources.coords.shape[1]
    slope = float(sources.weights @ costs)
    owed = fixed * (1.1 if d <= MOST_D else 1) + loads @ costs + 2 * np.vdot(drifts, steps) * floor / setting.cost
    del steps
    served = min(1 - _KEPT * floor / setting.cost, 1.5 * k / d)

    def deficit(t: float) -> float:
        return float(owed + served * scatter(t) - t * slope)

    best = t + debt / floor
    room = best - plan.least_t
    for _ in range(1 if setting.work < 1 else 2 if d > MOST_D and len(loads) > 20_000 else 3):
        t = _best_t(plan, lambda t: max(deficit(t), 0) / floor, room / 100, room)
        if t + max(deficit(t), 0) / floor > best - _GAIN * min(d, MOST_D + 1) * (best - plan.even):
            return
        coords, weights, errors, debt = plan.squared(t)
        problem = Problem(Points(coords, weights), k, 2)
        found = best_floor(problem, deadline, effort_for(setting.work), checkable=True)
        credit = max(displaced(found.cost(problem), weights, errors, 2), 0)
        yield t, -below(credit - debt), named("floor", found.evidence)
        best = min(best, t + max(debt - credit, 0) / floor)
        served = min(max(served + (debt - credit - deficit(t)) / (scatter(t) + 1e-300), served / 3), 10)
        owed += debt - credit - deficit(t)


def _best_t(plan: Coupling, penalty: Callable[[float], float], least: float, most: float) -> float:
    """About the t that minimises t + penalty(t), between these distances past the least."""
    from scipy.optimize import minimize_scalar

    def loss(exponent: float) -> float:
        return math.exp(exponent) + penalty(plan.least_t + math.exp(exponent))

    found = minimize_scalar(loss, bounds=(math.log(least), math.log(most)), options={"xatol": 0.015})
    return plan.least_t + math.exp(found.x)


def _rooted(setting: Setting, plan: Coupling, enough: float) -> Iterator[tuple[float, float, Evidence]]:
    """For z=1: first by the triangle inequality, and then by pricing the terms themselves."""
    k, deadline, coords = setting.k, setting.deadline, plan.sources.coords
    yield plan.least_t, plan.first_order(plan.least_t), {}
    if coords.shape[1] > MOST_D or k > MOST_K:
        return
    heavy = _HEAVY if coords.shape[1] < MOST_D else 2.0
    terms = plan.rooted(plan.least_t, heavy)[0]
    owners, pieces = np.repeat(np.arange(len(coords)), np.diff(terms.starts)), terms.pieces
    distances, labels = nearest(coords, setting.centres, 3, deadline)
    excess = np.empty_like(distances)
    for choice, rows in enumerate(labels.T):
        steps = (coords - setting.centres[rows])[owners] + pieces[:, 2:]
        beyond = np.sqrt(np.einsum("ij,ij->i", steps, steps) + pieces[:, 1]) - distances[owners, choice]
        excess[:, choice] = np.bincount(owners, pieces[:, 0] * beyond, len(coords))

    def shortfall(t: float) -> float:
        values = plan.spare(t)[:, None] * distances * (0.93 * setting.floor / setting.cost) - excess
        return max(-float(values.min(axis=1).sum()), 0) / setting.floor

    least, wanted = 0.1 * (plan.least_t - plan.even) + 1e-9 * plan.least_t, plan.even * (1 + enough)
    t = _best_t(plan, lambda t: 2 * shortfall(t), least, 2 * least + 2 * shortfall(plan.least_t + least))
    t = max(t, plan.even * (1 + 0.85 * enough))  # A larger t never proves less, up to itself, and is priced sooner.
    for _ in range(2):
        terms, debt = plan.rooted(t, heavy)
        bids, gap = _bids(plan, terms, heavy, setting), _BOX_GAP * (t - plan.even) * setting.floor
        allowed = 0.98 * max(wanted - t, 0) / max(wanted, 1) * setting.floor
        limits = Limits(debt - allowed, gap, setting.work * _BOX_WORK, deadline)
        total, priced = least_sum(terms, bids, k, reach_of(terms, bids), limits)
        yield t, (deficit := -below(total - debt)), {"bids": bids, "heavy": np.array(heavy), **priced}
        # Centres can make more of the drifts than those at hand did. Then a larger t gains more than it costs.
        if not 0.5 * (t - plan.even) < deficit / setting.floor < math.inf:
            return
        t += 0.45 * deficit / setting.floor


def _bids(plan: Coupling, terms: Terms, heavy: float, setting: Setting) -> Floats:
    """Learnt as if each term depended on the distance alone, from a place that its drift has moved."""
    (loads, drifts, squares), spare = plan.moments, terms.masses
    loads = np.maximum(loads, 1e-9 * spare)
    across = squares * (1 if heavy > 1 else 1 - 0.8 / drifts.shape[1]) + 3 * plan.sources.spreads
    places = terms.coords - drifts / (1.5 * spare[:, None])
    groups = Groups.of(places, spare, group_count(setting.k), 1, setting.deadline)
    held = np.bincount(groups.labels, loads)
    costs = Tariff(1, held / groups.masses, np.sqrt(np.bincount(groups.labels, across) / held))
    radii = reaches(groups, setting.k, costs, setting.deadline)[0][groups.labels]
    return np.asarray(spare * radii - across / (np.sqrt(radii**2 + across / loads) + radii + 1e-100))
