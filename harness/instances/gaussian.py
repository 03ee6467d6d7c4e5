"""The normal law."""

from dataclasses import dataclass

import numpy as np

from corebound.checks import Floats
from corebound.harness.instances._law import Law


@dataclass(frozen=True)
class Gaussian(Law):
    """Standard normal coordinates."""

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.standard_normal(shape)
