"""Theorem D.3 and Appendix E of Huang, Huang, Huang and Wu (ICML 2023)."""

from dataclasses import dataclass

from corebound import checks
from corebound.errors import InputError
from corebound.harness.instances import Instance
from corebound.harness.instances._groups import basis_groups
from corebound.points import Points


@dataclass(frozen=True)
class KdPoints(Instance):
    """k/2 distant copies of d/2 basis vectors: even a summary of arbitrary points needs a multiple of kd.

    k is even and d is a power of two. The points have d + 1 coordinates, and each group is meant for two centres.
    """

    k: int = 2
    d: int = 64

    def __post_init__(self) -> None:
        if checks.whole("k", self.k, least=2, most=checks.MAX_K) % 2:
            raise InputError(f"k must be even, not {self.k}")
        if checks.whole("d", self.d, least=8, most=checks.MAX_D - 1).bit_count() != 1:
            raise InputError(f"d must be a power of two, not {self.d}")

    def make(self, seed: int) -> Points:
        return basis_groups(int(self.k) // 2, int(self.d) // 2, int(self.d))
