"""The unit ball."""

from dataclasses import dataclass

import numpy as np

from corebound.checks import Floats
from corebound.harness.instances._law import Law, directions


@dataclass(frozen=True)
class Ball(Law):
    """Uniform in the unit ball."""

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return directions(rng, shape) * rng.random((self.n, 1)) ** (1 / self.d)
