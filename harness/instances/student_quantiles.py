"""The hardest known input for one median on the line."""

from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.harness.instances import Instance
from corebound.points import Points


@dataclass(frozen=True)
class StudentQuantiles(Instance):
    """Evenly spaced quantiles of Student's t with 2 degrees of freedom, on the line.

    In the limit the cost of a centre x is proportional to sqrt(2 + x^2), and the smallest coreset for k=1, z=1 has
    ceil(pi / (4 atan(sqrt(eps)))) points.
    """

    n: int = 1_000_000

    def __post_init__(self) -> None:
        checks.fits_memory(self.name, 32 * checks.whole("n", self.n, most=checks.MAX_N))

    def make(self, seed: int) -> Points:
        levels = (np.arange(self.n) + 0.5) / self.n
        return Points((2 * levels - 1) / np.sqrt(2 * levels * levels[::-1]))
