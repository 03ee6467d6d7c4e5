"""Keeping to the time limit: work in short steps, and the summary that is left when they run out of time."""

from abc import abstractmethod
from collections.abc import Iterator

from corebound.algorithms._importance import sample
from corebound.algorithms.lightweight import chances
from corebound.methods import Construction
from corebound.numerics import clock
from corebound.points import Points
from corebound.size_search import Job

_STEP_WORK = 3e7  # Multiplications between two looks at the clock.


class Interruptible(Construction):
    """A construction that may have nothing to show until it ends. Out of time, it gives a one-pass sample."""

    @abstractmethod
    def attempt(self, job: Job, size: int) -> Points:
        """As `sized`, but it may raise `TimeoutError` past the deadline."""

    def sized(self, job: Job, size: int) -> Points:
        try:
            return self.attempt(job, size)
        except TimeoutError:
            return one_pass(job, job.problem.points, size)


def one_pass(job: Job, points: Points, size: int) -> Points:
    """A lightweight sample of these points, with their total weight."""
    rows, weights = sample(points, chances(points, job.problem.z), size, job.rng())
    return points.take(rows, weights / weights.sum() * points.total)


def check(job: Job) -> None:
    """Raise `TimeoutError` past the deadline."""
    if clock.now() >= job.deadline:
        raise TimeoutError


def steps(job: Job, count: int, work: float) -> Iterator[slice]:
    """Consecutive slices of `count` items that take `work` each, with a `check` before each slice."""
    length = max(int(_STEP_WORK / work), 1)
    for start in range(0, count, length):
        check(job)
        yield slice(start, min(start + length, count))
