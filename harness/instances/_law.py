"""What the synthetic instances share."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from corebound import checks
from corebound.checks import Floats
from corebound.harness.instances import Instance
from corebound.points import Points


@dataclass(frozen=True)
class Law(Instance):
    """`n` independent, unweighted draws in `d` dimensions."""

    n: int = 100_000
    d: int = 1

    def __post_init__(self) -> None:
        n, d = checks.whole("n", self.n, most=checks.MAX_N), checks.whole("d", self.d, most=checks.MAX_D)
        checks.fits_memory(f"{self.name} with n={n:,} and d={d:,}", 24 * n * d)

    def make(self, seed: int) -> Points:
        return Points(self.draw(np.random.default_rng(seed), (self.n, self.d)))

    @abstractmethod
    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        """The coordinates."""


def directions(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    """Uniformly random unit vectors."""
    vectors = rng.standard_normal(shape)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors
