"""Picks the adversaries that apply, and combines what they find."""

from dataclasses import dataclass, replace

from corebound.certificate import Budget, Finding
from corebound.methods import Adversary
from corebound.points import Points
from corebound.problem import Problem
from corebound.registry import ADVERSARIES


@dataclass(frozen=True)
class Auto(Adversary):
    """The best witness and the tightest proof among the adversaries that apply."""

    def attack(self, problem: Problem, summary: Points, budget: Budget) -> Finding:
        name = "gradient"
        if problem.d == 1 and problem.z in (1, 2):
            name = "scan" if problem.k == problem.z == 1 else "chain"
        return replace(ADVERSARIES.find(name)().attack(problem, summary, budget), proved_by=name)
