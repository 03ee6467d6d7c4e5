"""The lognormal law."""

from dataclasses import dataclass

import numpy as np

from corebound.checks import Floats
from corebound.harness.instances._law import Law


@dataclass(frozen=True)
class Lognormal(Law):
    """Lognormal coordinates: skewed, with a long tail."""

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.lognormal(size=shape)
