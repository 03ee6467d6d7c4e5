"""The queries behind Theorem 3.3 of Huang, Huang, Huang and Wu (ICML 2023)."""

from dataclasses import dataclass

import numpy as np

from corebound.adversaries.subspace.placements import Group, one_centre, two_centres
from corebound.certificate import Budget, Finding
from corebound.checks import Floats, Ints
from corebound.methods import Adversary, Turn
from corebound.numerics.batch_costs import Landscape
from corebound.numerics.threads import serial_blas
from corebound.points import Points
from corebound.problem import Problem


@dataclass(frozen=True)
class Subspace(Adversary):
    """The paper's queries against its kd instances, aimed at what the summary left out. A lower bound only.

    It takes k groups of basis vectors, with a centre for each (`kd_subsets`, `basis_vectors`), or k/2 groups with two
    (`kd_points`). The paper places the centres of all sparse groups alike. Here each group takes whichever of those
    placements adds most to the error, which is never weaker and needs no threshold for sparse.
    """

    proves = False

    def refusal(self, problem: Problem) -> str | None:
        origins = problem.points.derived(_origins)
        if origins is None:
            return "needs a kd instance: equal groups of the first basis vectors, set apart along the first axis"
        groups, members = len(origins), problem.points.n // len(origins)
        if problem.k == groups:
            return None
        if members.bit_count() != 1 or 2 * members >= problem.d:
            return f"needs k={groups} on this instance, not k={problem.k}"
        return None if problem.k == 2 * groups else f"needs k={2 * groups} on this instance, not k={problem.k}"

    def turn(self, problem: Problem) -> Turn | None:
        return Turn(10)

    def attack(self, problem: Problem, summary: Points, budget: Budget) -> Finding:
        points, origins = problem.points, problem.points.derived(_origins)
        assert origins is not None
        place = one_centre if problem.k == len(origins) else two_centres
        own, theirs = _nearest_group(points, origins), _nearest_group(summary, origins)

        def costs(group: Group, centres: Floats) -> Floats:
            return (
                Landscape(*group, problem.z, budget.deadline).costs(centres)
                if len(group[1])
                else np.zeros(len(centres))
            )

        def options(group: int) -> tuple[Floats, Floats, Floats]:
            data, kept = _local(points, own == group, origins[group]), _local(summary, theirs == group, origins[group])
            centres = np.nan_to_num(place(data, kept, problem.z))
            return centres, costs(data, centres), costs(kept, centres)

        # A summary with absurd coordinates may overflow here. That only weakens the witness, which is replayed.
        with serial_blas, np.errstate(all="ignore"):
            try:
                menus, full, summarised = zip(*map(options, range(len(origins))), strict=True)
            except TimeoutError:
                return Finding(origins, stopped="time_limit")
            choice = _worst_choice(np.array(full), np.nan_to_num(np.array(summarised)))
        return Finding(np.vstack([origin + menu[i] for origin, menu, i in zip(origins, menus, choice, strict=True)]))


def _origins(points: Points) -> Floats | None:
    """The origin of each group, or None if the points are not such groups. A lone group may lack the first axis."""
    low, high = points.box
    if points.d < 2 or low[1:].any() or high[1:].max() != 1:
        return None
    first = 0 if points.n == points.d and (points.coords.sum(axis=1) == 1).all() else 1
    local = points.coords[:, first:]
    axes = local.argmax(axis=1)
    if np.count_nonzero(local) != points.n or (local.max(axis=1) != 1).any():
        return None
    offsets, groups = np.unique(points.coords[:, 0] * first, return_inverse=True)
    members = int(axes.max()) + 1
    if not len(offsets) * members == points.n == len(np.unique(groups * members + axes)):
        return None
    return np.outer(offsets, np.eye(1, points.d))


def _nearest_group(points: Points, origins: Floats) -> Ints:
    return np.searchsorted((origins[1:, 0] + origins[:-1, 0]) / 2, points.coords[:, 0])


def _local(points: Points, members: np.ndarray, origin: Floats) -> Group:
    return points.coords[members] - origin, points.weights[members]


def _worst_choice(full: Floats, summarised: Floats) -> Ints:
    """The option for each group that makes the ratio of the summed costs farthest from 1, by Dinkelbach's iteration."""
    groups = np.arange(len(full))
    best, worst = np.zeros_like(groups), 0.0
    for excess in (summarised - full, full - summarised):
        while True:
            choice = np.argmax(excess - worst * full, axis=1)
            error = excess[groups, choice].sum() / full[groups, choice].sum()
            if not error > worst:
                break
            best, worst = choice, error
    return best
