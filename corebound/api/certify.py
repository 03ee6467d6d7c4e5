"""`certify`: run an adversary, replay its witness and check its claim."""

import math
from typing import Any

from corebound import checks
from corebound.api.degenerate import exact_finding
from corebound.api.lookup import choose_adversary
from corebound.api.progress import proof_progress
from corebound.certificate import Budget, Certificate
from corebound.errors import InputError
from corebound.fingerprints import Fingerprint, fingerprint
from corebound.methods import Adversary
from corebound.numerics import clock
from corebound.numerics.environment import require_ieee
from corebound.points import Points, as_points
from corebound.problem import Problem
from corebound.replay import as_query, replay


def certify(
    points: Any,
    summary: Any,
    k: int | None = None,
    z: float | None = None,
    adversary: Any = "auto",
    gap: float = 0.01,
    time_limit: float = 60,
    seed: checks.Seed = 0,
    eps: float | None = None,
    **options: Any,
) -> Certificate:
    """Bound the worst relative error of `summary` over all choices of k centres.

    The search stops once `upper <= (1 + gap) * lower`, or after `time_limit` seconds. With `eps` it also stops as soon
    as the error is known to be above or below it. `options` are the adversary's own settings.

    `k` and `z` default to those that the summary was built for, or else to 1. Columns with the same names in another
    order are matched by name.
    """
    deadline = clock.now() + checks.real("time_limit", time_limit, 0)
    gap, seed = checks.real("gap", gap, 0, 1e6), checks.seed(seed)
    eps = None if eps is None else checks.real("eps", eps, 0)
    points, summary = as_points(points), as_points(summary)
    problem, method = Problem.checked(points, *summary.question(k, z)), choose_adversary(adversary, options)
    summary = summary.in_order(points.columns)
    hashes = fingerprint(points), fingerprint(summary)  # Those of large sets run beside the proof.
    with proof_progress() as report:
        return measure(problem, summary, Budget(gap, deadline, seed, eps, report), method, hashes)


def measure(
    problem: Problem,
    summary: Points,
    budget: Budget,
    adversary: Adversary | str,
    hashes: tuple[Fingerprint, Fingerprint] | tuple[None, None] = (None, None),
) -> Certificate:
    """`certify`, for settings that are already checked."""
    if summary.d != problem.d:
        raise InputError(f"the summary has dimension {summary.d} but the input has dimension {problem.d}")
    adversary = choose_adversary(adversary, {}) if isinstance(adversary, str) else adversary
    adversary.require(problem)
    require_ieee()
    checks.fits_memory("the witness", 32 * problem.k * problem.d)
    summary = summary.support()
    finding, lower = exact_finding(problem, summary) or (adversary.attack(problem, summary, budget), 0.0)
    found = as_query(finding.witness, problem.d)
    if len(found) > problem.k:
        raise InputError(f"{adversary.name} returned {len(found)} centres, more than k={problem.k}")
    witness = found if len(found) == problem.k else as_query(found.take(range(problem.k), 0, mode="clip"), problem.d)
    lower, upper = max(lower, replay(problem.points, summary, found, problem.z)), float(finding.upper)
    if not lower <= upper:
        raise AssertionError(f"bug: {adversary.name} claims eps <= {upper!r}, but its witness errs by {lower!r}")
    proved_by = (finding.proved_by or adversary.name) if math.isfinite(upper) else None
    # An adversary that reached the gap in its own arithmetic, but not after the replay, is at rounding level.
    unsettled = "rounding" if finding.stopped in ("gap", "decided") else finding.stopped
    stopped = budget.settled(lower, upper) or unsettled
    return Certificate(lower, upper, witness, proved_by, stopped, problem.k, problem.z, finding.evidence, *hashes)
