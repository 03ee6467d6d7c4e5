"""Searches over a construction's one knob, its fineness, for a size or for a proved error."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from corebound.certificate import Budget, Certificate
from corebound.errors import UnprovedError, UnsupportedError
from corebound.numerics import clock
from corebound.points import Points
from corebound.problem import Problem

Family = Callable[[float], Points]
Certifier = Callable[[Problem, Points, Budget, str], Certificate]

UNPROVED = "With proved=False (--unproved), eps need only hold against a search, which takes fewer points"
_COARSEST, _FINEST = 1e-4, 1e60
_STEPS = 60


@dataclass(frozen=True)
class Job:
    """What a construction is handed: the problem, a seed, the time allowed, and the adversaries."""

    problem: Problem
    seed: int
    deadline: float  # As told by `clock.now`.
    certifier: Certifier
    report: Callable[[str], None] = lambda stage: None  # Takes a few words for the status line.

    def rng(self) -> np.random.Generator:
        """A fresh generator. It is independent of `default_rng(seed)`, which may have made the data."""
        return np.random.default_rng([self.seed, 0xC07E])

    def certify(self, summary: Points, budget: Budget, adversary: str = "auto") -> Certificate:
        """Measure a summary of this job's problem with the named adversary."""
        return self.certifier(self.problem, summary, budget, adversary)

    def check(self, summary: Points, eps: float, share: float = 1 / 3) -> Certificate:
        """Decide whether the error is at most eps, in that share of the time left."""
        self.report(f"checking {summary.n:,} points")
        return self.certify(summary, Budget(gap=1e-3, deadline=self.deadline, seed=self.seed, eps=eps).share(share))


def whole_input(job: Job, eps: float) -> Points:
    """The input's distinct points with their proof, or its rows unmerged if merging rounds by more than eps."""
    points = job.problem.points
    summary = points.distinct()
    if (proof := job.check(summary, eps)).upper > eps:
        summary = points.take(np.arange(points.n))
        proof = job.check(summary, eps)
    return summary.labelled(proof=proof)


def smallest_proved(
    job: Job, eps: float, make: Family, fineness: float, exponent: float, slack: float = 0.01
) -> Points:
    """The smallest summary tried whose error is proved to be at most eps, starting from this fineness.

    It extrapolates along fineness ~ error^-exponent until one summary passes and one fails, then bisects. Sizes within
    `slack` of each other are not told apart. `make` may raise `TimeoutError`.
    """
    points = job.problem.points
    best: Points | None = None
    doubt = ""  # Describes the last summary that may well be good enough, but has no proof.
    failing, passing, failed_size = 0.0, math.inf, 0
    for step in range(_STEPS):
        try:
            summary = make(fineness)
        except TimeoutError:
            doubt = doubt or ": building one takes too long"
            break
        share = 3 / 4 if best is None else 1 / 3  # The first proof matters most.
        proof = job.check(summary, eps, share) if points.exceeds(summary.n) else None
        if proof is None:
            passing, error = fineness, 0.0
        elif proof.upper <= eps:
            passing = fineness
            best = summary.labelled(proof=proof) if best is None or summary.n < best.n else best
        else:
            failing, failed_size = fineness, summary.n
            unproved = proof.stopped in ("time_limit", "exhausted") and proof.lower < eps / 2
            if unproved and points.exceeds(4 * summary.n - 1):
                doubt = f": one of {summary.n} points has an error in [{proof.lower:.3g}, {proof.upper:.3g}]"
        loose = False
        if proof is not None:
            # A bound that has nothing tighter to offer is itself what has to shrink.
            loose = proof.stopped == "exhausted" and proof.upper < math.inf
            error = proof.upper if loose else proof.lower
            if doubt and best is None and error < eps / 8:
                break
        ratio, least = min(error / eps, 1e6) ** exponent, 1 + min(max(slack, 0.05), 0.3)
        close = best is not None and best.n - failed_size <= max(1, slack * best.n)
        spent = passing == fineness and ratio > 1 - slack
        if close or spent or passing <= failing * (1 + slack / 5) or clock.now() >= job.deadline:
            break
        if passing == math.inf:
            fineness *= min(max(least * ratio, least + 0.25 * step), 16)
        elif failing == 0:
            fineness *= max(min(ratio / 1.05, 1 / (least + 0.25 * step)), 1 / 16)
        elif loose:  # Such a bound follows the law closely enough to aim by.
            margin = (passing / failing) ** 0.2
            fineness = min(max(fineness * ratio * (1 + slack / 2), failing * margin), passing / margin)
        else:
            fineness = math.sqrt(failing * passing)
        if not _COARSEST <= fineness <= _FINEST:
            break
    if best is not None:
        return best
    if not doubt and (passing < math.inf or clock.now() < job.deadline):
        return whole_input(job, eps)
    raise UnprovedError(
        f"no summary could be proved to reach eps={eps:g} in the time allowed{doubt}. "
        f"Ask for a size= instead, or raise time_limit. {UNPROVED}"
    )


def smallest_found(job: Job, eps: float, construct: Callable[[int, None], Points], exponent: float) -> Points:
    """About the smallest summary in which a search finds no error above eps. Nothing is proved."""

    def searched(problem: Problem, summary: Points, budget: Budget, _: str) -> Certificate:
        # Another seed than the construction's, which may have trained against the same search.
        found = job.certifier(problem, summary, replace(budget, eps=None, seed=job.seed + 1), "gradient")
        cut_short = found.stopped == "time_limit" and found.lower <= eps
        return found if cut_short or found.upper <= eps else replace(found, upper=found.lower, stopped="exhausted")

    def make(size: float) -> Points:
        return construct(max(1, round(size)), None)

    try:
        summary = smallest_proved(replace(job, certifier=searched), eps, make, 8.0 * job.problem.k, exponent, 0.1)
    except UnprovedError:
        raise UnprovedError(
            f"the search reached no summary that seems to err by at most eps={eps:g} in the time allowed. "
            "Ask for a size= instead, or raise time_limit"
        ) from None
    return summary.labelled(proof=None)


def finest_within(size: int, make: Family, deadline: float) -> Points:
    """The finest summary tried that has at most `size` points. Past the deadline, half that many will do."""
    best: Points | None = None
    fitting, overflowing, fineness = 0.0, math.inf, float(size)
    for _ in range(_STEPS):
        summary = make(fineness)
        if summary.n <= size:
            best, fitting = summary, fineness
        else:
            overflowing = fineness
        late = best is not None and 2 * best.n >= size and clock.now() >= deadline
        if late or overflowing <= fitting * (1 + min(1e-3, 0.5 / size)):
            break
        if overflowing == math.inf:
            fineness *= max(size / summary.n, 2)
        else:
            fineness = math.sqrt(fitting * overflowing) if fitting else fineness / 4
        if not _COARSEST <= fineness <= _FINEST:
            break
    if best is None:
        raise UnsupportedError(f"size={size} is too small: this construction needs {summary.n} points on this input")
    return best
