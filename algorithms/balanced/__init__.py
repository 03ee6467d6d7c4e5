"""Means of groups, weighted so that the two sides of the barycentric bound are equal."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from corebound import checks
from corebound.algorithms._limits import Interruptible, check
from corebound.algorithms.balanced.groups import Grouping
from corebound.certificate import Budget, Certificate
from corebound.errors import UnprovedError
from corebound.points import Points
from corebound.problem import Problem, Scope
from corebound.size_search import UNPROVED, Job, whole_input
from corebound.two_sides import centred

_SKEW = 0.5  # Over the usual share of the error by which to lighten the means.
_TRIALS, _MANY = 12, 20_000
_STAND_IN = 32  # Cells for each point of the summary, in the stand-in on which a large input is first tried.


@dataclass(frozen=True)
class Balanced(Interruptible):
    """The fewest means of groups whose error `barycentric` can prove, with their weights scaled to centre its interval.

    That bound grows with the variance within groups, which Ward's merges and Lloyd's steps make small. It is larger for
    overstating a cost than for understating it, so slightly lighter weights prove more. The search for a size stops
    once the bound is within a share `slack` of eps, and with `slack=1` at the first that is proved. With `size`, one
    proof sets the weights.
    """

    slack: float = 0.04

    scope = Scope(z=(1, 2))
    exponent = 1.0

    def __post_init__(self) -> None:
        checks.real("slack", self.slack, 0, 1)

    def strength(self, problem: Problem, size: int | None) -> float:
        return 15 if size is None and problem.k > 1 else 0

    def attempt(self, job: Job, size: int) -> Points:
        means = (trials := _Trials(job)).grouping.means(size)
        with suppress(TimeoutError):
            summary = trials.measured(means, trials.grouping.error(size), trials.reduced(size), None)[0]
            check(job)  # A proof that was cut short is lopsided.
            return summary
        return means

    def proved(self, job: Job, eps: float) -> Points:
        best, doubt = None, ""
        with suppress(TimeoutError):
            for summary, proof in self._search(job, eps):
                if proof.upper <= eps and (best is None or summary.n < best.n):
                    best = summary.labelled(proof=proof)
                doubt = f": for {summary.n:,} points the bound was {proof.upper:.3g}" * (proof.upper < math.inf)
            best = best or whole_input(job, eps)
        if best is None:
            raise UnprovedError(
                f"no summary could be proved to reach eps={eps:g} in the time allowed{doubt}. "
                f"Ask for a size= instead, or raise time_limit. {UNPROVED}"
            )
        if self.slack == 1 or best.proof is None or best.proof.proved_by != "barycentric":
            return best
        job.report("searching for the worst query")
        found = job.certify(best, Budget(deadline=job.deadline, seed=job.seed, work=0.6).share(1 / 2), "gradient")
        return best.labelled(proof=replace(best.proof, lower=found.lower, witness=found.witness))

    def _search(self, job: Job, eps: float) -> Iterator[tuple[Points, Certificate]]:
        """Summaries with their proofs. The bound follows a power of the forecast, and each trial aims by the last."""
        problem, trials, hasty = job.problem, _Trials(job), self.slack == 1
        slow = problem.z == 1 or (problem.d > 3 and problem.points.n > _MANY)
        slack = max(self.slack, 0.1) if slow else self.slack
        power = 1.0 if problem.d <= 3 else 0.75 if problem.z == 2 else 0.5
        aim, passed, failed = eps * (1 - min(slack / 2, 0.25)), math.inf, 0
        level = aim if power > 0.5 else aim**2 / 4
        for trial in range(_TRIALS):
            size = max(trials.grouping.size(level), math.ceil(1.02 * failed))
            if size >= passed or not problem.points.exceeds(round(size * (2 if hasty else 1.15))):
                return  # Little could be saved, and slowly.
            job.report(f"checking {size:,} points")
            measured = problem if trial or hasty or problem.d > 3 else trials.reduced(size)
            summary, proof = trials.measured(trials.grouping.means(size), aim, measured, eps if hasty else None)
            if measured is problem:
                yield summary, proof
                if proof.upper > eps:
                    aim, failed = aim * (1 - 0.01 * trial), size
                elif proof.upper >= eps * (1 - slack):
                    return
                else:
                    passed = size
            check(job)
            level *= min(max(aim / (proof.upper + 1e-300), 0.25), 2) ** (1 / power)


class _Trials:
    """Means, and their proofs."""

    def __init__(self, job: Job) -> None:
        self.job, self.grouping = job, Grouping(job.problem, job.deadline)

    def reduced(self, size: int) -> Problem:
        """The problem, on a stand-in if that is far smaller."""
        problem, cells = self.job.problem, _STAND_IN * size
        return (
            replace(problem, points=self.grouping.stand_in(cells, self.job.rng()))
            if problem.points.n > 6 * cells
            else problem
        )

    def measured(
        self, means: Points, error: float, problem: Problem, enough: float | None
    ) -> tuple[Points, Certificate]:
        """The means with the best weights for their proof on that problem, whose bound should be about `error`."""
        check(self.job)
        # The proof takes care over its lower side only where that is the worse one, so the weights start too light.
        summary = Points(means.coords, means.weights / (1 + error * (_SKEW if enough is None else _SKEW / 2)))
        budget = Budget(1e-3, self.job.deadline, self.job.seed, enough, witness=False)
        proof = self.job.certifier(problem, summary, budget, "barycentric")
        if "barycentric.sides" not in proof.evidence or proof.upper >= 1:
            return means, replace(proof, lower=0.0, upper=math.inf, evidence={})
        summary, upper, evidence = centred(problem.points, summary, proof.evidence)
        return summary, replace(proof, lower=0.0, upper=upper, evidence=evidence)
