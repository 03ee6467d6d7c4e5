"""Summaries for one centre, trained for the proof of `sphere`. docs/one-centre.md explains both."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from corebound import checks, size_search
from corebound.algorithms.fitted import Fitted
from corebound.algorithms.lifted.training import trained
from corebound.certificate import Budget
from corebound.errors import UnprovedError, UnsupportedError
from corebound.methods import Construction
from corebound.numerics import clock
from corebound.numerics.scaling import ExactUnits
from corebound.points import Points
from corebound.problem import Problem
from corebound.size_search import Job
from corebound.sphere import SCOPE, refusal_of
from corebound.sphere.rungs import MOST_SUMMARY, LiftedInput, Pair, expected_ratios, linear_algebra

LEAST_D = 5  # In fewer dimensions, boxes prove tighter bounds than the sphere does.
_MOST_COORDINATES = 2**21  # Of a summary that is trained here by default.
_SIZE_BY_ERROR = 0.35  # The usual product of the size and the proved error, for z=1.
_MANY = 20_000  # With more points an estimate reads few of the blocks, and a failed proof is dear.
_TRIES, _SLACK = 12, 0.04  # Sizes within this share of each other are not told apart.


@dataclass(frozen=True)
class Lifted(Construction):
    """Free points trained on a sphere for one centre in high dimension: about 0.4/eps of them give a proved eps.

    They minimise a kernel distance to the input that the bound of `sphere` follows. Weights are positive, and are
    scaled so that costs err as much upwards as downwards, which moves their total by at most the error.
    Time is linear in n, and the size is at most 4,096. With `quick`, training is short, and `eps` takes the first of
    some generous sizes that is proved, not the smallest.
    """

    quick: bool = False

    scope = SCOPE

    def refusal(self, problem: Problem) -> str | None:
        return refusal_of(problem)

    def strength(self, problem: Problem, size: int | None) -> float:
        if problem.d < LEAST_D or problem.z == 2:
            return 0
        if size is None:
            return 70
        return 70 if size <= min(MOST_SUMMARY, _MOST_COORDINATES / problem.d) and not _is_flat(problem.points) else 0

    def sized(self, job: Job, size: int) -> Points:
        if size > MOST_SUMMARY:
            raise UnsupportedError(f"lifted needs size<={MOST_SUMMARY}, not size={size}")
        try:
            summary = self._trained(job, size)
        except OverflowError:
            return Fitted().sized(job, size)
        # Scaled up by far more than its error, a summary errs most where it overstates, and the other way round.
        budget, shift = Budget(deadline=job.deadline, seed=job.seed, work=0.5), min(1 / size, 0.25)
        if budget.remaining <= 0:
            return summary
        job.report("balancing the weights")
        over, under = (job.certify(_scaled(summary, 1 + s), budget, "gradient").lower for s in (shift, -shift))
        middle = ((1 + over) / (1 + shift) + (1 - under) / (1 - shift)) / 2
        return _scaled(summary, 1 / middle) if under < 1 and budget.remaining > 0 else summary

    def proved(self, job: Job, eps: float) -> Points:
        points = job.problem.points
        target = eps * (0.95 if points.n > _MANY else 1)
        size = math.ceil((1.7 if self.quick else 1) * _SIZE_BY_ERROR / max(eps, 1e-3))
        with suppress(OverflowError):
            while found := self._smallest(job, target, size):
                if (proof := job.check(found, eps, share=1)).upper <= eps:
                    return found.labelled(proof=proof)
                excess = min(1.02 * proof.upper / eps, 1.25)
                target, size = target / excess, math.ceil(excess * found.n)
        late = clock.now() >= job.deadline
        if points.n <= 4 * max(_SIZE_BY_ERROR / eps, 0 if late else MOST_SUMMARY):
            return size_search.whole_input(job, eps)
        limit = "in the time allowed" if late else f"with {MOST_SUMMARY} points"
        remedy = "Ask for a size= instead" + ", or raise time_limit" * late
        raise UnprovedError(f"no summary could be proved to reach eps={eps:g} {limit}. {remedy}")

    def _smallest(self, job: Job, eps: float, size: int) -> Points | None:
        """The smallest summary tried whose bound is expected to be at most eps. An estimate costs less than a proof."""
        best, failing, most, errors = None, 0, MOST_SUMMARY, dict[int, float]()
        halfway = (clock.now() + job.deadline) / 2  # The rest is for the proof.
        for step in range(_TRIES):
            late = clock.now() >= (halfway if best else job.deadline)
            if late or not failing < size <= most or not job.problem.points.exceeds(size):
                break
            summary, errors[size] = self._balanced(job, size, eps)
            if errors[size] <= eps:
                best, most = summary, 0 if self.quick else int(size * (1 - _SLACK))
            else:
                failing = size
            wanted = _crossing(errors, eps * (0.8 if self.quick else 1 - _SLACK / 4))
            if wanted > (most + 1 if best else 2 * most):
                break
            size = max(min(math.ceil(wanted), most), int(failing * (1 + _SLACK * step / 2)) + 1)
        return best

    def _balanced(self, job: Job, size: int, eps: float) -> tuple[Points, float]:
        """A summary scaled for the least bound, and the bound to expect."""
        summary = self._trained(job, size)
        with suppress(TimeoutError), linear_algebra():
            pair = Pair(job.problem.points, summary, job.problem.z, job.deadline, scalable=True)
            low, high = expected_ratios(pair, eps if self.quick else None)
            if low > 0:
                return _scaled(summary, 2 / (low + high)), (high - low) / (high + low)
        return summary, math.inf

    def _trained(self, job: Job, size: int) -> Points:
        points = job.problem.points
        job.report(f"training {size:,} points")
        checks.fits_memory("training", 8 * (points.d + 2) * (2 * points.n + 80 * size + 8 * points.d))
        with linear_algebra():
            lift = points.derived(LiftedInput, job.problem.z)
            return lift.down(trained(lift, size, job.rng(), job.deadline, self.quick))


def _is_flat(points: Points) -> bool:
    """Whether a sample lies so near three dimensions that `fitted` does as well or better."""
    sample = ExactUnits.of(points, points).inward(points.coords[:: -(-points.n // 256)])
    spreads = np.linalg.svd(sample - sample.mean(axis=0), compute_uv=False) ** 2
    return bool(spreads[3:].sum() <= 1e-3 * spreads.sum())


def _scaled(summary: Points, factor: float) -> Points:
    return Points(summary.coords, summary.weights * factor)


def _crossing(errors: dict[int, float], eps: float) -> float:
    """Where the power law through the last two sizes reaches eps. Its exponent is kept near the usual -1."""
    *earlier, (size, error) = errors.items()
    if error == math.inf:
        return 4 * size
    slopes = [math.log(other / error) / math.log(size / former) for former, other in earlier[-1:]]
    return float(size * (error / eps) ** (1 / min(max([*slopes, 0.7]), 4) if slopes else 1))
