"""The exponential law."""

from dataclasses import dataclass

import numpy as np

from corebound.checks import Floats
from corebound.harness.instances._law import Law


@dataclass(frozen=True)
class Exponential(Law):
    """Exponential coordinates: skewed, with a light tail."""

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.standard_exponential(shape)
