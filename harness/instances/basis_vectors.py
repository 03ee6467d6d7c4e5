"""The lower side of the sqrt(d)/eps law."""

from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.harness.instances import Instance
from corebound.points import Points


@dataclass(frozen=True)
class BasisVectors(Instance):
    """The d standard basis vectors: any half of them errs by about 1/(2 sqrt(d)) at k=1, z=1."""

    d: int = 64

    def __post_init__(self) -> None:
        checks.whole("d", self.d, most=checks.MAX_D)

    def make(self, seed: int) -> Points:
        checks.fits_memory("the instance", 16 * self.d**2)
        return Points(np.eye(int(self.d)))
