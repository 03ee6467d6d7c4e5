"""Adversaries whose proof names no query."""

import threading
from abc import abstractmethod
from contextvars import copy_context
from dataclasses import dataclass, field, replace

from corebound.certificate import Budget, Evidence, Finding
from corebound.methods import Adversary
from corebound.numerics.threads import thread_count
from corebound.points import Points
from corebound.problem import Problem
from corebound.registry import ADVERSARIES
from corebound.replay import replay


@dataclass(frozen=True)
class Bound:
    """At least the error, and what a checker needs to confirm it."""

    upper: float
    evidence: Evidence = field(default_factory=dict)


class ClosedForm(Adversary):
    """An upper bound in closed form, beside the witness that `gradient` finds."""

    @abstractmethod
    def prove(self, problem: Problem, summary: Points, budget: Budget) -> Bound:
        """The bound is looser or infinite if the time runs out. `budget.known` tells how hard it is worth trying."""

    def prepare(self, problem: Problem, budget: Budget) -> None:
        """Work on the input alone, which is kept with it for `prove`. It runs beside the search, or not at all."""

    def attack(self, problem: Problem, summary: Points, budget: Budget) -> Finding:
        beside = threading.Thread(target=copy_context().run, args=(self.prepare, problem, budget), daemon=True)
        if thread_count() > 1:
            beside.start()
        found = ADVERSARIES.create("gradient").attack(problem, summary, budget.share(1 / 3))
        if beside.is_alive():
            beside.join()
        lower = replay(problem.points, summary, found.witness, problem.z)
        bound = self.prove(problem, summary, replace(budget, known=(lower, found.upper)))
        stopped = "time_limit" if budget.remaining <= 0 else found.stopped
        return Finding(found.witness, bound.upper, stopped, evidence=bound.evidence)
