"""The unit sphere."""

from dataclasses import dataclass

import numpy as np

from corebound.checks import Floats
from corebound.harness.instances._law import Law, directions


@dataclass(frozen=True)
class Sphere(Law):
    """Random unit vectors."""

    d: int = 3

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return directions(rng, shape)
