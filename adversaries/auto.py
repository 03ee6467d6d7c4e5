"""Picks the adversaries that apply, and combines what they find."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from corebound.certificate import Budget, Finding, Stop
from corebound.methods import Adversary
from corebound.points import Points
from corebound.pricing import replay
from corebound.problem import Problem
from corebound.registry import ADVERSARIES


@dataclass(frozen=True)
class Auto(Adversary):
    """The best witness and the tightest proof among the adversaries that apply.

    Where one of them closes the gap by itself, that one runs. Otherwise, or if it leaves the gap open, searches give
    the witness and closed forms the upper bound. It returns as soon as none of them has more to offer.
    """

    def attack(self, problem: Problem, summary: Points, budget: Budget) -> Finding:
        best = _Best(problem, summary, budget)
        if name := _closer(problem):
            share = 0.9 if name == "branch_and_bound" else 1  # Cut short, it may be looser than the closed forms.
            found = ADVERSARIES.find(name)().attack(problem, summary, budget.share(share))
            if found.stopped in ("gap", "decided") or (found.stopped == "rounding" and found.upper < math.inf):
                return replace(found, proved_by=name)
            best.take(found, name)
        for name, share in _helpers(problem):
            if budget.settled(best.lower, best.upper):
                break
            best.run(name, share)
        return Finding(best.witness, best.upper, best.stopped, best.proved_by)


def _closer(problem: Problem) -> str | None:
    """The adversary that can be expected to close the gap."""
    d, k, z = problem.d, problem.k, problem.z
    if k == 1 and z == 2:
        return "spectral"
    if d == k == z == 1:
        return "scan"
    if d == 1 and ADVERSARIES.find("chain")().refusal(problem) is None:
        return "chain"
    return "branch_and_bound" if k * d <= 4 else None


def _helpers(problem: Problem) -> Iterator[tuple[str, float]]:
    """The others, in order, each with the share of the time left that it may take."""
    yield from (("subspace", 1), ("gradient", 1 / 2), ("energy", 2 / 3), ("transport", 1))
    # Boxes still close here, slowly. With more coordinates, minutes of them rarely match the closed forms.
    if problem.k == 1 and problem.d == 5 and problem.z != 2:
        yield "branch_and_bound", 1


class _Best:
    """The intersection of the intervals found so far."""

    def __init__(self, problem: Problem, summary: Points, budget: Budget) -> None:
        self.problem, self.summary, self.budget = problem, summary, budget
        self.lower, self.upper, self.witness = 0.0, math.inf, summary.coords[:1]
        self.proved_by: str | None = None
        self.stopped: Stop = "exhausted"

    def run(self, name: str, share: float) -> None:
        from corebound.adversaries._bounding import Bounding

        adversary = ADVERSARIES.find(name)()
        if adversary.refusal(self.problem):
            return
        budget = replace(self.budget.share(share), report=self._report)
        if isinstance(adversary, Bounding):
            self._tighten(adversary.bound(self.problem, self.summary, budget), name, budget.remaining <= 0)
        else:
            self.take(adversary.attack(self.problem, self.summary, budget), name)

    def take(self, found: Finding, name: str) -> None:
        if (lower := replay(self.problem.points, self.summary, found.witness, self.problem.z)) > self.lower:
            self.lower, self.witness = lower, found.witness
        self._tighten(found.upper, name, found.stopped == "time_limit")

    def _tighten(self, upper: float, name: str, cut_short: bool) -> None:
        if upper < self.upper:
            self.upper, self.proved_by = upper, name
        if cut_short:
            self.stopped = "time_limit"
        self._report(self.lower, self.upper)

    def _report(self, lower: float, upper: float) -> None:
        self.budget.report(max(lower, self.lower), min(upper, self.upper))
