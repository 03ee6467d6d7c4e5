"""The contracts of constructions and adversaries. A method is a frozen dataclass of its settings."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from corebound import checks, size_search
from corebound.certificate import Budget, Finding
from corebound.errors import InputError, UnsupportedError
from corebound.points import Points
from corebound.problem import Problem, Scope
from corebound.size_search import Job


class Method(ABC):  # noqa: B024
    """Something that a registry finds by name. The first line of its docstring is what `corebound list` shows."""

    @property
    def name(self) -> str:
        """The name of the module or package that holds the class."""
        return type(self).__module__.rpartition(".")[2]


class Scoped(Method):
    """A method that applies to some problems only."""

    scope: ClassVar[Scope] = Scope()

    def refusal(self, problem: Problem) -> str | None:
        """Why this method cannot take the problem, worded to follow its name, or None."""
        return self.scope.refusal(problem)

    def require(self, problem: Problem) -> None:
        """Raise the refusal, if there is one."""
        if reason := self.refusal(problem):
            raise UnsupportedError(f"{self.name} {reason}")


@dataclass(frozen=True)
class Turn:
    """When `auto` runs an adversary: in rising `order`, with that `share` of the time left.

    Orders under 10 are for those that can be expected to close the gap alone, and only the first of them runs. Searches
    follow from 10, and other proofs from 20, cheapest first.
    """

    order: float
    share: float = 1.0

    @property
    def closes(self) -> bool:
        return self.order < 10


class Adversary(Scoped):
    """Searches for the worst query and, where it can, proves that none is worse."""

    proves: ClassVar[bool] = True  # Whether its upper bound can be finite.

    def turn(self, problem: Problem) -> Turn | None:
        """Its place in `auto`, for a problem that it takes. None where it adds nothing to the others."""
        return Turn(50)

    @abstractmethod
    def attack(self, problem: Problem, summary: Points, budget: Budget) -> Finding:
        """The input has more than k distinct points. The summary's weights have any sign and any total."""


class Construction(Scoped):
    """Makes summaries."""

    exponent: ClassVar[float | None] = None  # The a in size ~ eps^-a that theory gives, if it gives one.
    signed: ClassVar[bool] = False  # Whether its weights can be negative.

    def strength(self, problem: Problem, size: int | None) -> float:
        """The default is the strongest construction that takes the problem. A size of None stands for a proved eps."""
        return 0.0

    def construct(self, job: Job, size: int | None, eps: float | None) -> Points:
        """A summary of at most `size` points, or one whose `proof` shows an error of at most `eps`."""
        points = job.problem.points
        if eps is not None and size is None:
            return self.proved(job, eps) if points.exceeds(job.problem.k) else size_search.whole_input(job, eps)
        if size is not None and eps is None:
            return self.sized(job, size) if points.exceeds(size) else points.distinct()
        raise InputError("give exactly one of size and eps")

    @abstractmethod
    def sized(self, job: Job, size: int) -> Points:
        """At most `size` points, of an input with more distinct points than that. A subset comes from `take`."""

    def proved(self, job: Job, eps: float) -> Points:
        """The smallest summary found that the job's certifier passes, with its `proof`."""
        start = 16.0 * job.problem.k
        return size_search.smallest_proved(
            job, eps, lambda size: self.construct(job, max(1, round(size)), None), start, self.exponent or 1.0
        )


@dataclass(frozen=True)
class ToleranceConstruction(Construction):
    """A construction steered by a tolerance and not by a size.

    With `nominal_eps`, and neither size nor eps, it runs once at that tolerance, with only its theorem's promise.
    """

    nominal_eps: float | None = None

    def __post_init__(self) -> None:
        if self.nominal_eps is not None:
            checks.epsilon(self.nominal_eps, "nominal_eps")

    @abstractmethod
    def within(self, job: Job, tolerance: float) -> Points:
        """The summary for a positive tolerance. A smaller one gives more points, by and large."""

    def construct(self, job: Job, size: int | None, eps: float | None) -> Points:
        if self.nominal_eps is None:
            return super().construct(job, size, eps)
        if size is not None or eps is not None:
            raise InputError("give exactly one of size, eps and nominal_eps")
        points = job.problem.points
        return self.within(job, self.nominal_eps) if points.exceeds(job.problem.k) else points.distinct()

    def sized(self, job: Job, size: int) -> Points:
        return size_search.finest_within(size, lambda fineness: self.within(job, 1 / fineness), job.deadline)

    def proved(self, job: Job, eps: float) -> Points:
        return size_search.smallest_proved(job, eps, lambda fineness: self.within(job, 1 / fineness), 1 / eps, 1.0)
