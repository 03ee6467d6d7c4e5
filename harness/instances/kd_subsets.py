"""Theorem C.1 of Huang, Huang, Huang and Wu (ICML 2023)."""

from dataclasses import dataclass

from corebound import checks
from corebound.harness.instances import Instance
from corebound.harness.instances._groups import basis_groups
from corebound.points import Points


@dataclass(frozen=True)
class KdSubsets(Instance):
    """k distant copies of the d basis vectors: a subset needs about kd of them once eps is below 1/sqrt(d).

    The points have d + 1 coordinates. The bound does not bind a summary that makes up points of its own.
    """

    k: int = 2
    d: int = 32

    def __post_init__(self) -> None:
        checks.whole("k", self.k, most=checks.MAX_K)
        checks.whole("d", self.d, least=2, most=checks.MAX_D - 1)

    def make(self, seed: int) -> Points:
        return basis_groups(int(self.k), int(self.d), int(self.d))
