"""A mixture of Gaussians."""

from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.checks import Floats
from corebound.harness.instances._law import Law


@dataclass(frozen=True)
class Mixture(Law):
    """Unit Gaussians about `spread` apart, with shares in proportion to 1, 1/2, 1/3, ..."""

    clusters: int = 5
    spread: float = 10.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("clusters", self.clusters, most=checks.MAX_K)
        checks.real("spread", self.spread, 0, 1e100)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        centres = self.spread * rng.standard_normal((self.clusters, self.d))
        shares = 1 / np.arange(1, self.clusters + 1)
        return centres[rng.choice(self.clusters, self.n, p=shares / shares.sum())] + rng.standard_normal(shape)
