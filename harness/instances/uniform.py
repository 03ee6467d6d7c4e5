"""The uniform law."""

from dataclasses import dataclass

import numpy as np

from corebound.checks import Floats
from corebound.harness.instances._law import Law


@dataclass(frozen=True)
class Uniform(Law):
    """Uniform in the unit cube."""

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.random(shape)
