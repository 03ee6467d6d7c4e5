"""A lattice of queries over all of space. docs/derivations/boxes.md derives the bound in each of its boxes."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.adversaries._scaled_pair import Scene
from corebound.adversaries.branch_and_bound import BranchAndBound
from corebound.adversaries.branch_and_bound.taylor.halves import lattice
from corebound.adversaries.branch_and_bound.taylor.search import HalvingSearch
from corebound.certificate import Budget, Finding
from corebound.methods import Turn
from corebound.points import Points
from corebound.problem import Problem


@dataclass(frozen=True)
class Grid(BranchAndBound):
    """A lattice of at most `cells` boxes of queries, dense over the data and ever wider beyond it.

    The witness is the worst of their centres and of the summary's points. The upper bound holds in all of space, and
    is as fine as the lattice.
    """

    cells: int = 16_384

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("cells", self.cells, least=2, most=10**7)

    def refusal(self, problem: Problem) -> str | None:
        most, coordinates = int(math.log2(self.cells)), problem.k * problem.d
        return f"needs k*d<={most} with {self.cells} cells, not {coordinates}" if coordinates > most else None

    def turn(self, problem: Problem) -> Turn | None:
        return None

    def search(self, scene: Scene, summary: Points, budget: Budget, pool: Executor, threads: int) -> Finding:
        search = HalvingSearch(scene, budget, pool, threads)
        search.start()
        whole, unit = search.cover.boxes, search.far.spread / 2
        steps = np.linspace(-1, 1, int(self.cells ** (1 / whole.halves.size) + 1e-9) + 1)[1:-1]
        marks = unit * np.sinh(np.arcsinh(whole.halves.reshape(-1, 1) / unit) * steps)
        search.cover.boxes = search.judged(lattice(whole, scene.origin, marks), accuracy=min(search.lower, 1) / 50)
        return search.finding(search.cover.upper, "exhausted" if budget.remaining > 0 else "time_limit")
