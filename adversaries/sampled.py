"""The evaluation that coreset papers use."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.adversaries._error_surface import Errors
from corebound.certificate import Budget, Finding
from corebound.checks import Floats
from corebound.methods import Adversary, Turn
from corebound.numerics.batch_costs import Frame, Landscape
from corebound.points import Points
from corebound.problem import Problem
from corebound.solvers.centres import best_centres
from corebound.solvers.seeding import seed_centres

_BATCH_WORK = 3e8


@dataclass(frozen=True)
class Sampled(Adversary):
    """The worst of random queries, seedings and a solution on the summary: the usual evaluation, which proves nothing.

    `queries` are uniform in the input's bounding box, `seedings` are D^z seedings of the input, and with `solution`
    the summary's points of positive weight are solved. It is here to show how much of the error such tests miss.
    """

    queries: int = 1000
    seedings: int = 5
    solution: bool = True
    proves = False

    def __post_init__(self) -> None:
        checks.whole("seedings", self.seedings, least=0)
        checks.whole("queries", self.queries, least=0 if self.seedings or self.solution else 1)

    def turn(self, problem: Problem) -> Turn | None:
        return None

    def attack(self, problem: Problem, summary: Points, budget: Budget) -> Finding:
        frame = Frame.around(problem.points, summary)
        errors = Errors(Landscape, problem.points, summary, problem.z, frame, budget.deadline)
        worst, witness = -1.0, summary.coords[: problem.k]
        try:
            for batch in self._batches(problem, summary, budget, int(_BATCH_WORK / errors.work(problem.k)) + 8):
                found = np.abs(errors.at(frame.inward(batch)))
                if found.max() > worst:
                    worst, witness = found.max(), batch[np.argmax(found)]
                budget.report(worst, np.inf)
        except TimeoutError:
            return Finding(witness, stopped="time_limit")
        return Finding(witness)

    def _batches(self, problem: Problem, summary: Points, budget: Budget, size: int) -> Iterator[Floats]:
        points, k, z = problem.points, problem.k, problem.z
        rng = np.random.default_rng([budget.seed, 0x5A3])
        if self.solution and summary.weight_range[1] > 0:
            positive = summary.take(np.flatnonzero(summary.weights > 0))
            yield best_centres(Problem(positive, k, z), rng, budget.deadline)[None]
        for _ in range(int(self.seedings)):
            yield points.coords[seed_centres(points, k, z, rng, budget.deadline).rows][None]
        for done in range(0, int(self.queries), size):
            yield rng.uniform(*points.box, (min(size, int(self.queries) - done), k, points.d))
