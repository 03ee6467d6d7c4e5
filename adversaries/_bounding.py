"""Adversaries whose proof names no query."""

from abc import abstractmethod

from corebound.adversaries.gradient import Gradient
from corebound.certificate import Budget, Finding
from corebound.methods import Adversary
from corebound.points import Points
from corebound.problem import Problem


class Bounding(Adversary):
    """An upper bound in closed form, beside the witness that `gradient` finds."""

    @abstractmethod
    def bound(self, problem: Problem, summary: Points, budget: Budget) -> float:
        """At least the error. It is looser or infinite if the time runs out."""

    def attack(self, problem: Problem, summary: Points, budget: Budget) -> Finding:
        found = Gradient().attack(problem, summary, budget.share(1 / 3))
        upper = self.bound(problem, summary, budget)
        if budget.remaining <= 0:
            return Finding(found.witness, upper, "time_limit")
        return Finding(found.witness, upper, found.stopped)
